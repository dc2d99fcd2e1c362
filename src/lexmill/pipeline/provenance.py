"""What a manifest records of the config, for a trained release and an imported one alike."""

from collections.abc import Mapping

from lexmill.config.model import ModelSettings
from lexmill.model_resolution.project_config import CorpusEntry
from lexmill.pipeline.cache_keys import compute_key
from lexmill.pipeline.step import SourceFile
from lexmill.release_format.redaction import redact_settings
from lexmill.release_format.schemas import StoredSettings


def compute_tokenizer_key(corpus: CorpusEntry, files: Mapping[str, list[SourceFile]]) -> str:
    """Releases are compared by this key, so its formula is fixed. Both engines give the same tokens."""
    settings = corpus.tokenizer.resolve_for_language(corpus.language).remove_file_paths()
    rules = settings.model_dump(mode="json", exclude={"engine"}, exclude_defaults=True)
    return compute_key(rules, {key: [file.sha256 for file in key_files] for key, key_files in files.items()})


def describe_corpus_settings(corpus: CorpusEntry) -> StoredSettings:
    return redact_settings(corpus.model_dump(mode="json", exclude={"model_overrides"}))


def describe_configured_models(models: Mapping[str, ModelSettings]) -> dict[str, StoredSettings]:
    """Return only the keys that the config sets."""
    return {name: redact_settings(model.model_dump(mode="json", exclude_unset=True)) for name, model in models.items()}
