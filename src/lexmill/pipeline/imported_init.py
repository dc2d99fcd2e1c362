"""Initialize a corpus's model from its imported vectors, unless the config sets `init_from` or `warm_start`."""

from lexmill.config.model import ModelSettings
from lexmill.errors import LexmillError
from lexmill.model_resolution.project_config import Config, CorpusEntry
from lexmill.release.imported_vectors import ImportedVectors
from lexmill.release.store import ReleaseStore
from lexmill.release_format.file_names import IMPORT_DIRECTORY
from lexmill.release_format.manifest import Manifest


def list_variants(config: Config, corpus: CorpusEntry, published_name: str) -> list[ModelSettings]:
    """Return the model that is published under this name, or all the variants that it is selected from."""
    models = config.get_corpus_models(corpus)
    for group in config.get_corpus_groups(corpus):
        if group.select:
            variants = [models.pop(model.name) for model in group.variants if model.name in models]
            if group.name == published_name:
                return variants
    return [models[published_name]] if published_name in models else []


def find_init_conflict(model: ModelSettings, dimensions: int) -> LexmillError | None:
    """Return the reason why `model` cannot start from imported vectors of this size."""
    values, subject = model.model_dump(), f"the model `{model.name}`"
    if "init_from" not in values:
        return LexmillError(
            f"{subject} is of kind {model.kind}, which cannot start from vectors", "use cbow or skipgram"
        )
    if values["vector_size"] not in (None, dimensions):
        problem = f"the vectors have {dimensions} dimensions, but {subject} has vector_size={values['vector_size']}"
        return LexmillError(problem, f"set its vector_size to {dimensions}")
    if "init_from" in model.model_fields_set or values.get("warm_start"):
        key = "warm_start" if values.get("warm_start") else "init_from"
        return LexmillError(f"{subject} sets {key}, so it would not start from the imported vectors", f"remove {key}")
    return None


def apply_imported_init(config: Config, corpus: CorpusEntry, store: ReleaseStore, reference: Manifest) -> CorpusEntry:
    """Return `corpus` with `init_from` among its overrides. `reference` is the manifest of the release in use."""
    if imported := ImportedVectors.find(store.directory):
        return set_init_from(config, corpus, imported)
    for name, model in reference["models"].items():
        started_from_import = reference.get("is_imported") or name == reference.get("since_import", {}).get("model")
        variants = list_variants(config, corpus, name) if started_from_import else []
        if not all(find_init_conflict(variant, model["dimensions"] or 0) for variant in variants):
            raise LexmillError(
                f"{store.directory / IMPORT_DIRECTORY} is missing, and `{name}` starts from it",
                "restore it from a backup, or set that model's `init_from: null` to train from scratch",
            )
    return corpus


def set_init_from(config: Config, corpus: CorpusEntry, imported: ImportedVectors) -> CorpusEntry:
    overrides = {
        model.name: corpus.model_overrides.get(model.name, {}) | {"init_from": imported.directory}
        for model in list_variants(config, corpus, imported.model)
        if not find_init_conflict(model, imported.dimensions)
    }
    return corpus.model_copy(update={"model_overrides": corpus.model_overrides | overrides})
