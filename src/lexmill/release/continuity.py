"""Find the changes that a consumer must act on when it moves from one release to another."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lexmill.corpus.store import Corpus
from lexmill.io.files import read_json
from lexmill.model_resolution.model_registry import MODEL_TYPES
from lexmill.release.comparison_result import ComparedRelease
from lexmill.release.settings_diff import flatten_settings
from lexmill.release_format.file_names import TOKENIZER_DIRECTORY, TOKENIZER_FILE
from lexmill.release_format.manifest import ModelDrift, ModelEntry
from lexmill.release_format.schemas import TokenizerFile
from lexmill.text.patterns import join_words
from lexmill.vectors.alignment import MIN_WELL_TRAINED_COUNT

# Ordinary growth gives up to 0.7, and doubling a small corpus up to 0.9. New settings get the stricter limit.
MAX_RESIDUAL, MAX_RESIDUAL_WITH_NEW_SETTINGS = 1.0, 0.75
MIN_MEASURED_WORDS = 30
MAX_LISTED_PHRASES = 5


class ContinuityBreak(NamedTuple):
    message: str
    is_unexpected: bool = False  # No change to the config explains it.
    is_drift: bool = False


def find_continuity_breaks(
    new: ComparedRelease, old: ComparedRelease, drifts: Mapping[str, ModelDrift | None]
) -> Iterator[ContinuityBreak]:
    version, hint = old.version, "anything built on its old vectors must be rebuilt."
    is_same_config = flatten_settings(new.provenance) == flatten_settings(old.provenance)
    if new.provenance["tokenizer_key"] != old.provenance["tokenizer_key"]:
        message = f"The tokenizer has changed since {version}: text that it tokenized or encoded must be retokenized."
        yield ContinuityBreak(message)
        new_count, old_count = (_count_dictionary_entries(release.directory) for release in (new, old))
        if new_count < old_count / 2:
            message = f"The user dictionaries went from {old_count:,} to {new_count:,} entries."
            yield ContinuityBreak(message, is_same_config)
    for name, old_model in old.models.items():
        if (new_model := new.models.get(name)) is None:
            yield ContinuityBreak(
                f"{name} is no longer published: its consumers must pin {version} or use another model."
            )
        elif old_model["dimensions"] is not None:
            is_unexpected = is_same_config and new_model["input_sha256"] == old_model["input_sha256"]
            if problem := _describe_new_space(new_model, old_model, version):
                yield ContinuityBreak(f"{name}{problem}: {hint}", is_unexpected)
            elif new_model["aligned_to"] is None and not _has_same_frozen_vectors(new_model, old_model):
                yield ContinuityBreak(f"{name} is not aligned with {version}: {hint}")
            elif (drift := drifts.get(name)) and drift["n"] >= MIN_MEASURED_WORDS:
                limit = MAX_RESIDUAL if is_unexpected else MAX_RESIDUAL_WITH_NEW_SETTINGS
                if (residual := drift["residual"] or 0) > limit:
                    message = f"{name}'s residual after alignment with {version} is {residual:.2f} (limit {limit})"
                    yield ContinuityBreak(f"{message}: {hint}", is_unexpected, is_drift=True)


def list_stable_models(new: ComparedRelease, old: ComparedRelease) -> list[str]:
    """Return the models that have the same tokenizer and input files in both releases, and train stably in both."""
    if new.provenance["tokenizer_key"] != old.provenance["tokenizer_key"]:
        return []
    return [
        name
        for name, model in new.models.items()
        if (old_model := old.models.get(name))
        and model["input_sha256"] == old_model["input_sha256"]
        and all(MODEL_TYPES[entry["kind"]].is_stable(entry["settings"]) for entry in (model, old_model))
    ]


def compare_phrases(corpus: Corpus, directory: Path, previous: Path) -> tuple[list[str], list[str]]:
    """Return continuity problems and warnings. Most nights learn a few rare phrases, which break nothing."""
    new, old = (set(map(join_words, _read_tokenizer(path)["phrases"])) for path in (directory, previous))
    if new == old:
        return [], []
    added_phrases = new - old
    rows = [row for row, word in enumerate(corpus.words) if word in added_phrases]
    examples = f" ({', '.join(corpus.words[row] for row in rows[:MAX_LISTED_PHRASES])})" if rows else ""
    message = (
        f"The tokenizer joins {len(added_phrases):,} new phrases{examples}, and no longer joins {len(old - new):,}"
    )
    if rows and corpus.counts[rows[0]] >= MIN_WELL_TRAINED_COUNT:
        return [f"{message}: text that {previous.name} tokenized or encoded must be retokenized."], []
    return [], [f"{message}."]


def _read_tokenizer(release: Path) -> TokenizerFile:
    return read_json(release / TOKENIZER_DIRECTORY / TOKENIZER_FILE)


def _count_dictionary_entries(release: Path) -> int:
    """Count the forced and the weighted entries. The unprintable word that pads the frequencies is not one."""
    tokenizer = _read_tokenizer(release)
    weighted_words = tokenizer["settings"].get("rules", {}).get("word_frequencies", {})
    return len({*tokenizer["entries"], *filter(str.isprintable, weighted_words)})


def _describe_new_space(new: ModelEntry, old: ModelEntry, version: str) -> str | None:
    if new["dimensions"] != old["dimensions"]:
        sizes = f"from {old['dimensions']} to {new['dimensions'] or 'none'}"
        return f"'s vector size changed {sizes}, so it cannot be aligned with {version}"
    if new["kind"] != old["kind"]:
        return f" is now {new['kind']} and was {old['kind']} in {version}"
    return f" is no longer frozen, as it was in {version}" if _is_frozen(old) and not _is_frozen(new) else None


def _is_frozen(model: ModelEntry) -> bool:
    return MODEL_TYPES[model["kind"]].is_frozen(model["settings"])


def _has_same_frozen_vectors(new: ModelEntry, old: ModelEntry) -> bool:
    """Check for words frozen at the same initial vectors, which keep two models aligned without a transform."""
    return _is_frozen(new) and _is_frozen(old) and new["input_sha256"] == old["input_sha256"]
