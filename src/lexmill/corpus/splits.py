"""Use the documents' hashes to deduplicate them, assign their splits, and order their sentences."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lexmill.config.corpus import CorpusSettings
from lexmill.corpus.arrays import list_positions, mix_bits
from lexmill.corpus.shard_files import Shard
from lexmill.corpus.store import SPLITS

# Split labels. The first three are indices into SPLITS. REPEATED is training text that is not stored, since other
# documents contain it, but whose words count towards `min_count`.
TRAIN, VALID, TEST, DUPLICATE, REPEATED, NO_WORDS, EXPIRED, SUBSAMPLED, _UNASSIGNED = range(9)
_LABEL_COUNT = _UNASSIGNED  # No document keeps that label.
MIN_DOCUMENTS_TO_HOLD_OUT = 10


class SplitAssignment(NamedTuple):
    split_labels: np.ndarray  # int8, one per document in shard order, like every field except `source_offsets`.
    hashes: np.ndarray
    sort_keys: np.ndarray  # uint64: pseudorandom in train; in valid and test, the index of the first sentence.
    sentence_counts: np.ndarray
    token_counts: np.ndarray
    repeat_counts: np.ndarray  # uint8: how many times a document is stored if it is in train.
    source_offsets: np.ndarray  # Source i has the documents source_offsets[i]:source_offsets[i + 1].

    def sum_by_label(self, values: np.ndarray | None = None) -> np.ndarray:
        """Return the total of the documents' `values`, or the document count, with shape (sources, labels)."""
        totals = [
            np.bincount(self.split_labels[start:end], None if values is None else values[start:end], _LABEL_COUNT)
            for start, end in pairwise(self.source_offsets)
        ]
        return np.array(totals, np.int64)

    def apply_subsampling(self) -> None:
        is_training_text = (self.split_labels == TRAIN) | (self.split_labels == REPEATED)
        self.split_labels[is_training_text & (self.repeat_counts == 0)] = SUBSAMPLED

    def assign_held_out_sort_keys(self) -> None:
        """Set the sort key of each held-out document to the index of its first sentence, keeping their order."""
        for split in (VALID, TEST):
            held_out = np.flatnonzero(self.split_labels == split)
            held_out = held_out[np.argsort(self.sort_keys[held_out])]
            self.sort_keys[held_out] = np.cumsum(self.sentence_counts[held_out]) - self.sentence_counts[held_out]


def assign_splits(
    settings: CorpusSettings,
    shards_by_source: list[list[Shard]],
    forced_holdout: Mapping[int, np.ndarray] | None = None,
) -> SplitAssignment:
    """Each source's window must be given as `min_date`. `forced_holdout` has the indices of documents, by split."""
    shards = [(index, shard) for index, source_shards in enumerate(shards_by_source) for shard in source_shards]
    hashes, token_counts, sentence_counts = (
        np.concatenate([shard.read_documents()[field].copy() for _, shard in shards])
        for field in ("hash", "tokens", "sentences")
    )
    hashes = mix_bits(hashes)
    files = [(source_index, file) for source_index, shard in shards for file in shard.metadata["files"]]
    file_sizes = np.array([file["documents"] for _, file in files], np.int64)  # In documents.
    source_labels = [SPLITS.index(source.split) if source.split else _UNASSIGNED for source in settings.sources]
    split_labels = np.repeat(np.array([source_labels[index] for index, _ in files], np.int8), file_sizes)
    is_expired = [shard.find_expired_documents(settings.sources[index].min_date) for index, shard in shards]
    split_labels[np.concatenate(is_expired)] = EXPIRED
    split_labels[token_counts == 0] = NO_WORDS

    # Files are ordered by digest, so that the result depends on neither their names nor their shards.
    file_order = sorted(range(len(files)), key=lambda index: (files[index][0], files[index][1]["digest"]))
    source_sizes = np.bincount([index for index, _ in files], file_sizes, len(shards_by_source)).astype(np.int64)
    source_offsets = np.append(0, np.cumsum(source_sizes))
    document_order = list_positions(file_sizes, np.array(file_order, np.int64))

    weights = np.array([source.weight for source in settings.sources])
    copies = _find_copies(hashes, split_labels, document_order)
    source_indices = np.searchsorted(source_offsets, copies, "right") - 1
    punctuation_keys = np.concatenate([shard.read_punctuation_keys() for _, shard in shards])[copies]
    copies = copies[np.lexsort((-punctuation_keys, source_indices, -weights[source_indices]))]
    copy_indices = _mark_duplicates(hashes, split_labels, copies, settings.deduplicate)
    holdout_splits = [split for split in (VALID, TEST) if split not in source_labels]
    _assign_holdout_splits(hashes, token_counts, split_labels, settings, holdout_splits)
    for split, indices in (forced_holdout or {}).items():
        split_labels[indices] = split
    sort_keys = mix_bits(hashes + mix_bits(copy_indices + np.uint64(settings.seed << 32)))
    held_out = document_order[((split_labels == VALID) | (split_labels == TEST))[document_order]]
    sort_keys[held_out] = np.arange(len(held_out))

    repeat_counts = np.ones(len(hashes), np.uint8)
    for weight, (start, end) in zip(weights, pairwise(source_offsets), strict=True):
        if weight != 1:
            repeat_counts[start:end] = _draw_repeat_counts(hashes[start:end] + copy_indices[start:end], weight)
    assignment = SplitAssignment(
        split_labels, hashes, sort_keys, sentence_counts, token_counts, repeat_counts, source_offsets
    )
    assignment.assign_held_out_sort_keys()
    return assignment


def _draw_repeat_counts(hashes: np.ndarray, weight: float) -> np.ndarray:
    """Round `weight` up or down by each document's hash, which is mixed again to be independent of its split."""
    return int(weight) + (mix_bits(~hashes) < np.uint64(weight % 1 * 2**64))


def _find_copies(hashes: np.ndarray, labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return the indices in `order` of the documents whose hash repeats, and of a few others."""
    sorted_hashes = np.sort(hashes)
    repeated_hashes = sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]
    del sorted_hashes
    # A bitmap of the top bits finds every copy, with few false positives, without an argsort of all documents.
    shift = np.uint64(64 - (len(hashes).bit_length() + 2))
    bitmap = np.zeros(2 ** (64 - int(shift)), bool)
    bitmap[repeated_hashes >> shift] = True
    return order[(bitmap[hashes >> shift] & (labels != NO_WORDS) & (labels != EXPIRED))[order]]


def _mark_duplicates(hashes: np.ndarray, labels: np.ndarray, copies: np.ndarray, deduplicate: bool) -> np.ndarray:
    """Update the split `labels` of duplicates, and return each document's index among its copies.

    Copy 0, which is kept, is one labeled test, else valid, else train, else the first in `copies`. Without
    `deduplicate`, explicit splits are unchanged, and unassigned copies join train or are dropped, to prevent leakage.
    """
    copy_indices = np.zeros(len(hashes), np.uint32)
    precedence = np.where(labels[copies] == _UNASSIGNED, 1, -labels[copies])
    copies = copies[np.lexsort((precedence, hashes[copies]))]
    group_starts = np.searchsorted(hashes[copies], hashes[copies])
    copy_indices[copies] = np.arange(len(copies)) - group_starts
    if deduplicate:
        labels[copy_indices > 0] = DUPLICATE
    else:
        first_labels, is_unassigned = labels[copies[group_starts]], labels[copies] == _UNASSIGNED
        labels[copies[is_unassigned & (first_labels == TRAIN)]] = TRAIN
        labels[copies[is_unassigned & np.isin(first_labels, (VALID, TEST))]] = DUPLICATE
    return copy_indices


def _assign_holdout_splits(
    hashes: np.ndarray, token_counts: np.ndarray, labels: np.ndarray, settings: CorpusSettings, splits: list[int]
) -> None:
    """Assign the lowest hashes to valid and the highest to test, so more text can only move a document into train."""
    is_eligible = labels == _UNASSIGNED
    labels[is_eligible] = TRAIN
    unassigned_count = np.count_nonzero(is_eligible)
    if unassigned_count < MIN_DOCUMENTS_TO_HOLD_OUT or unassigned_count * settings.holdout < 1:
        return
    is_eligible &= token_counts <= settings.max_holdout_tokens
    for split in splits:
        distances = hashes if split == VALID else ~hashes
        held_out = np.flatnonzero(is_eligible & (distances < np.uint64(settings.holdout * 2**64)))
        held_out = held_out[np.argsort(distances[held_out])]
        over_limit = held_out[np.cumsum(token_counts[held_out]) > settings.max_holdout_tokens]
        if len(over_limit):  # Truncated by hash, so that all copies of a document are in one split.
            held_out = held_out[distances[held_out] < distances[over_limit[0]]]
        labels[held_out] = split
    if not np.any(labels == TRAIN):
        labels[is_eligible] = TRAIN
