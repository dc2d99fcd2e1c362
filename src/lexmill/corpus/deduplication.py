"""Remove repeated passages, and hold out other documents if that empties a split."""

from pathlib import Path

import numpy as np

from lexmill.config.corpus import CorpusSettings
from lexmill.corpus.merging import MergedShards
from lexmill.corpus.shard_files import Shard
from lexmill.corpus.splits import (
    MIN_DOCUMENTS_TO_HOLD_OUT,
    REPEATED,
    TEST,
    TRAIN,
    VALID,
    SplitAssignment,
    assign_splits,
)
from lexmill.corpus.store import SPLITS


def merge_without_repeats(
    settings: CorpusSettings,
    shards_by_source: list[list[Shard]],
    assignment: SplitAssignment,
    temporary_directory: Path,
    threads: int,
) -> MergedShards:
    def merge_with_splits(trial_assignment: SplitAssignment) -> MergedShards:
        merged = MergedShards([shard for shards in shards_by_source for shard in shards], trial_assignment, threads)
        merged.remove_repeats(temporary_directory)
        return merged

    merged, labels = merge_with_splits(assignment), assignment.split_labels
    explicit_splits = [source.split for source in settings.sources]
    empty_splits = [split for split in (VALID, TEST) if SPLITS[split] not in explicit_splits and split not in labels]
    is_unassigned = np.repeat([split is None for split in explicit_splits], np.diff(assignment.source_offsets))
    document_count = np.count_nonzero(is_unassigned & (labels <= REPEATED))
    if not empty_splits or document_count * settings.holdout < 1:
        return merged

    # Holding out every document shows which keep enough text after removal to stay held out.
    candidates = np.flatnonzero(is_unassigned & (labels == TRAIN))
    trial = merge_with_splits(assign_splits(settings, shards_by_source, {VALID: candidates})).assignment
    is_eligible = (trial.split_labels == VALID) & (trial.token_counts <= settings.max_holdout_tokens)
    candidates = candidates[is_eligible[candidates]]
    if not MIN_DOCUMENTS_TO_HOLD_OUT <= len(candidates) <= document_count / 2:
        return merged
    candidates = candidates[np.argsort(trial.hashes[candidates])]
    count = max(int(len(candidates) * settings.holdout), 1)
    holdout = {split: candidates[:count] if split == VALID else candidates[-count:] for split in empty_splits}
    return merge_with_splits(assign_splits(settings, shards_by_source, holdout))
