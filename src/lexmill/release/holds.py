"""Keep a candidate out while it has the cause for which an earlier one was held or rolled back.

That cause is all that the rejected version changed from the release in use. Once any part of it is undone, the gates
decide again.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lexmill.corpus.document_sample import SAMPLE_FILE, restrict_to_shared_range
from lexmill.io.files import read_json
from lexmill.release.candidate import Candidate, StagedRelease
from lexmill.release.corpus_change import SURGE_FACTOR
from lexmill.release.rolling_window import has_drained_window
from lexmill.release.settings_diff import flatten_settings, list_changed_keys
from lexmill.release.store import ReleaseStore
from lexmill.release_format.file_names import WORD_COUNTS_FILE, WORDS_FILE
from lexmill.release_format.manifest import FileEntry, GateResult, Manifest, ModelEntry, Provenance, read_manifest
from lexmill.vectors.alignment import MIN_WELL_TRAINED_COUNT

MIN_UNDONE_FRACTION = 0.1  # Of the documents that one file gained or lost. Ordinary edits touch fewer.
MIN_SURVIVING_FRACTION = 0.2  # Of the other documents. With fewer, a new tokenizer has made the samples incomparable.
MAX_REMAINING_FRACTION = 0.25  # Of the surplus tokens of the words that a cleanup has reduced.


class _Inputs(NamedTuple):
    settings: dict[str, Any]
    files: list[FileEntry]
    sample: np.ndarray | None
    word_counts: dict[str, int]  # Empty for format 1.
    has_selection: bool  # Whether a source has `where` or a window.

    @property
    def checksums(self) -> set[str]:
        return {file["sha256"] for file in self.files}


def find_active_rejections(candidate: Candidate, staged: StagedRelease, store: ReleaseStore) -> list[GateResult]:
    """Return a failed gate for the oldest rejected version whose cause the candidate has."""
    if staged.previous is None:
        return []
    old_manifest = read_manifest(staged.previous)
    old = _load_inputs(store, old_manifest)
    new = _collect_inputs(
        candidate.provenance, staged.models, staged.directory, candidate.corpus.directory / SAMPLE_FILE
    )
    for version, manifest in store.iter_manifests(store.list_recent_versions()[1:]):
        is_held = manifest["verdict"] == "held"
        has_other_gates = manifest["settings"]["gates"] != candidate.provenance["settings"]["gates"]
        if (is_held and has_other_gates) or store.find_integrity_error(version):
            continue
        if is_held and has_drained_window(manifest, old_manifest):
            continue  # Expired text never returns, so the gates decide when enough new text has arrived.
        rejected = _load_inputs(store, manifest)
        if rejected.settings == old.settings and rejected.checksums == old.checksums and _is_same_text(rejected, old):
            # Only the software differed. A gate that it failed measures it again, but a rollback has no such measure.
            has_cause = not is_held and manifest["libraries"] == staged.libraries
        else:
            has_cause = not (_is_setting_undone(old, rejected, new) or _is_text_undone(old, rejected, new))
        if has_cause:
            message = (
                f"{version.name} was {'held' if is_held else 'rolled back'}, "
                f"and what it changed since {staged.previous.name} is still among the inputs."
            )
            gate = GateResult(
                name="earlier_rejection", model=None, status="failed", value=None, limit=None, message=message
            )
            return [gate | {"rejected_version": version.name}]
    return []


def _load_inputs(store: ReleaseStore, manifest: Manifest) -> _Inputs:
    return _collect_inputs(
        manifest, manifest["models"], store.directory / manifest["version"], store.get_sample_path(manifest["version"])
    )


def _collect_inputs(
    provenance: Provenance, models: Mapping[str, ModelEntry], directory: Path, sample_path: Path
) -> _Inputs:
    settings = flatten_settings(provenance) | {"tokenizer_key": provenance["tokenizer_key"]}
    settings |= {f"models.{name}.input_sha256": model["input_sha256"] or None for name, model in models.items()}
    del settings["sources"]  # What they read is compared instead.
    for index, source in enumerate(provenance["settings"]["sources"]):
        if source.get("weight", 1) != 1:
            settings[f"sources[{index}].weight"] = source["weight"]
    files, sample = [file for source in provenance["sources"] for file in source["files"]], None
    with suppress(OSError, ValueError, EOFError):
        sample = np.load(sample_path)
    word_counts = {}
    with suppress(FileNotFoundError):
        word_counts = dict(
            zip(read_json(directory / WORDS_FILE), np.load(directory / WORD_COUNTS_FILE).tolist(), strict=True)
        )
    has_selection = any(source.get("where") or source.get("date_field") for source in provenance["settings"]["sources"])
    return _Inputs(settings, files, sample, word_counts, has_selection)


def _is_same_text(first: _Inputs, second: _Inputs) -> bool:
    """The same files give other documents under another `where`, or on another date."""
    if first.sample is None or second.sample is None or not (first.has_selection or second.has_selection):
        return True
    return np.array_equal(np.sort(first.sample["hash"]), np.sort(second.sample["hash"]))


def _is_setting_undone(old: _Inputs, rejected: _Inputs, new: _Inputs) -> bool:
    keys = list_changed_keys(rejected.settings, old.settings)
    return any(new.settings.get(key) != rejected.settings.get(key) for key in keys)


def _is_text_undone(old: _Inputs, rejected: _Inputs, new: _Inputs) -> bool:
    """Use the most precise evidence there is: surging words, then documents, then whole files."""
    if not (old.checksums - rejected.checksums).isdisjoint(new.checksums):
        return True
    if (remaining_fraction := _measure_cleanup(old, rejected, new)) is not None:
        return remaining_fraction < MAX_REMAINING_FRACTION
    missing_files = rejected.checksums - old.checksums - new.checksums
    if old.sample is None or rejected.sample is None or new.sample is None:
        return bool(missing_files)
    old_sample, rejected_sample, new_sample = restrict_to_shared_range(old.sample, rejected.sample, new.sample)
    is_added = ~np.isin(rejected_sample["hash"], old_sample["hash"])
    is_present, surviving_fraction = np.isin(rejected_sample["hash"], new_sample["hash"]), 1.0
    if new.settings["tokenizer_key"] != rejected.settings["tokenizer_key"]:  # It changes some documents' hashes.
        surviving_fraction = int(is_present[~is_added].sum()) / max(int((~is_added).sum()), 1)
        if surviving_fraction < MIN_SURVIVING_FRACTION:
            return sum(file["bytes"] for file in new.files) < sum(file["bytes"] for file in rejected.files)
    removed = old_sample[~np.isin(old_sample["hash"], rejected_sample["hash"])]
    sampled_files = {rejected.files[index]["sha256"] for index in np.unique(rejected_sample["file"]).tolist()}
    # Twice the others' loss allows for chance.
    limit = min(MIN_UNDONE_FRACTION + 2 * (1 - surviving_fraction), 0.95)
    return (
        (not len(removed) and not sampled_files.issuperset(missing_files))
        or _is_any_file_undone(rejected_sample["file"][is_added], ~is_present[is_added], limit)
        or _is_any_file_undone(removed["file"], np.isin(removed["hash"], new_sample["hash"]), MIN_UNDONE_FRACTION)
    )


def _measure_cleanup(old: _Inputs, rejected: _Inputs, new: _Inputs) -> float | None:
    """Of the words that surged in `rejected` and have fallen since, return the fraction of the surge that remains.

    Those are the words of the text that the operator has begun to remove. Return None if there are none.
    """
    if not old.word_counts or new.settings["tokenizer_key"] != rejected.settings["tokenizer_key"]:
        return None
    surplus = remainder = 0
    for word, count in rejected.word_counts.items():
        old_count, new_count = old.word_counts.get(word, 0), new.word_counts.get(word, 0)
        has_surged = count >= max(SURGE_FACTOR * old_count, MIN_WELL_TRAINED_COUNT)
        if has_surged and new_count < (1 - MIN_UNDONE_FRACTION / 2) * count:
            surplus, remainder = surplus + count - old_count, remainder + max(new_count - old_count, 0)
    return remainder / surplus if surplus else None


def _is_any_file_undone(file_indices: np.ndarray, is_undone: np.ndarray, min_fraction: float) -> bool:
    return bool((np.bincount(file_indices, is_undone) > min_fraction * np.bincount(file_indices)).any())
