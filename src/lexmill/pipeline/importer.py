"""Make existing vectors a corpus's first release."""

from datetime import UTC, datetime
from pathlib import Path

from lexmill.config.model import ModelSettings
from lexmill.config.validation import format_suggestion
from lexmill.errors import LexmillError
from lexmill.evaluation.results import save_results
from lexmill.io.files import remove_path, write_json
from lexmill.io.paths import is_existing_path
from lexmill.model_resolution.project_config import Config, CorpusEntry
from lexmill.pipeline.imported_init import find_init_conflict, list_variants, set_init_from
from lexmill.pipeline.paths import RELEASES_DIRECTORY
from lexmill.pipeline.provenance import compute_tokenizer_key, describe_configured_models, describe_corpus_settings
from lexmill.pipeline.scan import FileScanner
from lexmill.pipeline.steps.tokenize import TokenizerInput
from lexmill.progress import log
from lexmill.release.candidate import list_library_versions
from lexmill.release.ids import FIRST_WORD_ID, Registry, save_registry
from lexmill.release.imported_vectors import ImportedVectors
from lexmill.release.model_writer import write_vectors
from lexmill.release.store import ReleaseStore
from lexmill.release_format import file_names
from lexmill.release_format.manifest import FORMAT_VERSION, ModelEntry, ReleaseDescription
from lexmill.release_format.schemas import ModelDescription, ModelFile
from lexmill.release_format.tables import build_metrics_dataframe, write_metrics_csv
from lexmill.report.rendering import render_template, write_page
from lexmill.sources.delimiters import escape_id
from lexmill.text.patterns import join_words
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.corrupt_rows import NO_WORD
from lexmill.vectors.formats import FIELD_SEPARATOR, create_validated_table, remove_skipped_rows
from lexmill.vectors.gensim_models import read_trusted_vectors
from lexmill.vectors.table import WordTable

FIRST_VERSION = "v0001"


def import_vectors(path: Path, config: Config, corpus: CorpusEntry, model_name: str) -> Path:
    """Return the new version's directory. The caller holds the run lock."""
    store = ReleaseStore(RELEASES_DIRECTORY / corpus.name)
    if store.list_versions() or is_existing_path(store.directory / file_names.ID_REGISTRY_FILE):
        raise LexmillError(
            f"the corpus `{corpus.name}` already has releases, whose ids and vectors an import would replace",
            f"import into a corpus with another name or, if nothing uses them, delete {store.directory}",
        )
    if not (variants := list_variants(config, corpus, model_name)):
        names = [group.name for group in config.get_corpus_groups(corpus) if group.select]
        hint = format_suggestion(model_name, [*names, *config.get_corpus_models(corpus)])
        raise LexmillError(f"the corpus `{corpus.name}` publishes no model named `{model_name}`", hint)
    rows = read_trusted_vectors(path)
    for variant in variants:
        if conflict := find_init_conflict(variant, rows.vectors.shape[1]):
            raise conflict
    tokenizer_files = FileScanner().scan_tokenizer_files(corpus)
    tokenizer = TokenizerInput.from_settings(corpus.tokenizer, corpus.language, tokenizer_files).create_tokenizer()
    rows = create_validated_table(path, _convert_words(rows.words, tokenizer, path), rows.counts, rows.vectors)
    registry: Registry = [word or None for word in [NO_WORD] * FIRST_WORD_ID + rows.words]
    table = remove_skipped_rows(rows)
    with store.lock(), store.create_staging_directory() as directory:
        remove_path(store.get_sample_path(FIRST_VERSION))  # Of a deleted version with the same name.
        imported = ImportedVectors.create(store.directory, model_name, table, tokenizer.has_ids)
        tokenizer.save(directory / file_names.TOKENIZER_DIRECTORY)
        write_json(directory / file_names.WORDS_FILE, table.words)
        write_json(directory / file_names.METRICS_FILE, [])
        write_metrics_csv(build_metrics_dataframe([]), directory / file_names.METRICS_CSV_FILE)
        entry = _write_model(variants[0], table, registry, imported, directory / model_name)
        corpus, tokenizer_key = set_init_from(config, corpus, imported), compute_tokenizer_key(corpus, tokenizer_files)
        description = _describe_release(config, corpus, tokenizer_key, {model_name: entry}, len(registry))
        write_page(directory / file_names.REPORT_FILE, render_template("imported.html", manifest=description))
        version = store.add_version(directory, description, publish=True)
        save_registry(store, registry)
    return version


def _convert_words(words: list[str], tokenizer: Tokenizer, path: Path) -> list[str]:
    """Write whitespace in a word as the tokenizer does. A blank word, or one that it would mask, becomes NO_WORD."""
    if private_words := set(filter(tokenizer.contains_personal_data, words)):
        log.warning("%s: skipped %d words that `mask_pii` or a blocklist would hide", path, len(private_words))
    replacements = {
        word: escape_id(word) if tokenizer.has_ids else join_words(word.split())
        for word in filter(FIELD_SEPARATOR.search, words)
    } | dict.fromkeys(private_words, NO_WORD)
    words = [replacements.get(word, word) for word in words]
    if not any(words):
        raise LexmillError("has no word that can be published", "check the file and `mask_pii`", file=path)
    return words


def _write_model(
    model: ModelSettings, table: WordTable, registry: Registry, imported: ImportedVectors, directory: Path
) -> ModelEntry:
    write_vectors(table, {word: word_id for word_id, word in enumerate(registry) if word}, directory)
    save_results([], directory / file_names.RESULTS_FILE)
    # The other settings did not produce these vectors.
    settings = model.model_dump(include={"kind", "freeze"}) | {
        "name": imported.model,
        "vector_size": imported.dimensions,
    }
    description = ModelDescription(kind=model.kind, settings=settings, train_seconds=0)
    write_json(directory / file_names.MODEL_FILE, ModelFile(**description, curve=[], details={}), indent=1)
    return {
        **description,
        "details": {},
        "input_sha256": imported.compute_input_sha256(),
        "words": len(table),
        "dimensions": imported.dimensions,
        "language_model": False,
        "aligned_to": None,
    }


def _describe_release(
    config: Config, corpus: CorpusEntry, tokenizer_key: str, models: dict[str, ModelEntry], id_count: int
) -> ReleaseDescription:
    (model,) = models.values()
    return {
        "format_version": FORMAT_VERSION,
        "version": FIRST_VERSION,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "is_imported": True,
        "previous": None,
        "id_count": id_count,
        "corpus": corpus.name,
        "language": corpus.language,
        "settings": describe_corpus_settings(corpus),
        "configured_models": describe_configured_models(config.get_corpus_models(corpus)),
        "tokenizer_key": tokenizer_key,
        # No run has these keys, so the next one publishes, and scores these vectors to compare with them.
        "key": "imported",
        "scoring_key": "imported",
        "sources": [],
        "evaluation": [],
        "stages": [],
        "summary": {"language": corpus.language, "vocabulary": model["words"], "splits": {"train": {"tokens": 0}}},
        "grids": {},
        "models": models,
        "libraries": list_library_versions(),
        "verdict": "published",
        "gates": [],
        "changes": [],
        "drift": None,
        "continuity": {"kept": True, "problems": []},
    }
