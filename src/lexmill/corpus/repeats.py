"""Find the passages that occur in several documents, and select the one copy of each that is kept.

A passage is compared window by window. The windows of the train document with the lowest hash are kept, and every
other copy is removed. A held-out copy is never the one that is kept: an earlier corpus may have trained on another.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from lexmill.corpus.arrays import concatenate_ranges, mix_bits
from lexmill.corpus.batches import BatchReader, ShardBatch
from lexmill.corpus.run_file import RunFile
from lexmill.corpus.spans import merge_spans
from lexmill.corpus.splits import EXPIRED, TEST, TRAIN, SplitAssignment
from lexmill.corpus.windows import WINDOW_TOKENS, hash_half_windows, join_half_windows

MAX_EXHAUSTIVE_TOKENS = 1_000_000  # In a larger corpus, only the sentences that have a repeated anchor are compared.
_HELD_OUT_BIT = np.uint64(2**63)


@contextmanager
def find_repeated_windows(
    reader: BatchReader, assignment: SplitAssignment, temporary_directory: Path
) -> Iterator[RunFile]:
    """Partition i of the result has the position and the copy count of each window to remove from batch i."""
    is_candidate = np.repeat(assignment.split_labels <= TEST, assignment.sentence_counts)
    if assignment.token_counts[assignment.split_labels != EXPIRED].sum() > MAX_EXHAUSTIVE_TOKENS:
        is_candidate = _find_repeated_anchors(reader, is_candidate, temporary_directory)
    candidate_token_count = int(reader.token_count * is_candidate.mean())  # An estimate.
    with TemporaryFile(dir=temporary_directory) as file, TemporaryFile(dir=temporary_directory) as removed_file:
        windows = RunFile(file, (np.uint64, np.int64, np.uint64), 4 * candidate_token_count // reader.batch_tokens + 1)
        batch_starts = []
        hash_windows = partial(_hash_windows, is_candidate, assignment)
        for first_token, hashes, *columns in reader.map_batches(hash_windows, "finding repeats"):
            windows.add_records(_get_partition_indices(hashes, windows.partition_count), hashes, *columns)
            batch_starts.append(first_token)

        removed_windows = RunFile(removed_file, (np.int64, np.int64), len(batch_starts))
        with ThreadPoolExecutor(reader.threads) as pool:
            select = partial(_select_removed_windows, windows)
            for removed in pool.map(select, range(windows.partition_count), buffersize=reader.threads):
                bounds = np.searchsorted(removed[0], [*batch_starts, reader.token_count])
                removed_windows.add_run(removed, [bounds, bounds])
        yield removed_windows


def _find_repeated_anchors(reader: BatchReader, is_retained: np.ndarray, temporary_directory: Path) -> np.ndarray:
    """Return whether each sentence has an anchor that occurs twice among the sentences that `is_retained` selects."""
    index_mask = np.uint64(2 ** len(is_retained).bit_length() - 1)
    partition_count = sum(shard.count_anchors() for shard in reader.shards) // reader.batch_tokens + 1
    partition_starts = np.array([2**64 * index // partition_count for index in range(partition_count)], np.uint64)
    is_candidate = np.zeros(len(is_retained), bool)
    with TemporaryFile(dir=temporary_directory) as file:
        anchors = RunFile(file, (np.uint64,), partition_count)
        for hashes, sentence_indices in _read_anchors(reader):
            keys = (hashes & ~index_mask | sentence_indices.view(np.uint64))[is_retained.take(sentence_indices)]
            keys.sort()
            anchors.add_run([keys], [np.append(np.searchsorted(keys, partition_starts & ~index_mask), len(keys))])
        for partition_index in range(partition_count):
            (keys,) = anchors.read_partition(partition_index)
            is_candidate[_select_matching_indices(keys, index_mask)] = True
    return is_candidate


def _select_matching_indices(keys: np.ndarray, index_mask: np.uint64) -> np.ndarray:
    """Each key is a hash with an index in the bits of `index_mask`. Return the indices of the hashes that repeat.

    That sorts several times as fast as an argsort, but the shorter hashes can match falsely.
    """
    keys, is_match = np.sort(keys), np.zeros(len(keys) + 1, bool)
    is_match[1:-1] = keys[1:] ^ keys[:-1] <= index_mask
    return (keys[is_match[1:] | is_match[:-1]] & index_mask).view(np.int64)


def _read_anchors(reader: BatchReader) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    first_sentence = 0
    for shard in reader.shards:
        for hashes, anchor_counts in shard.read_anchors(reader.batch_tokens):
            yield hashes, np.repeat(np.arange(first_sentence, first_sentence + len(anchor_counts)), anchor_counts)
            first_sentence += len(anchor_counts)


def _hash_windows(
    is_candidate: np.ndarray, assignment: SplitAssignment, batch: ShardBatch
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """Return `batch.first_token`, and the hash, position and rank of each window that overlaps a candidate sentence."""
    sentence_indices = np.flatnonzero(is_candidate[batch.sentence_range])
    sentence_ends = np.cumsum(batch.lengths, dtype=np.int64)[sentence_indices]
    document_offsets = np.append(0, np.cumsum(batch.documents["tokens"]))
    document_indices = np.searchsorted(document_offsets, sentence_ends) - 1
    margin = WINDOW_TOKENS - 1
    starts, ends = merge_spans(
        np.maximum(sentence_ends - batch.lengths[sentence_indices] - margin, document_offsets[document_indices]),
        np.minimum(sentence_ends + margin, document_offsets[document_indices + 1]),
    )
    positions = concatenate_ranges(starts, ends - starts)

    first_halves, second_halves = hash_half_windows(mix_bits(batch.convert_tokens(positions).astype(np.uint64)))
    window_counts = np.maximum(ends - starts - margin, 0)
    indices = concatenate_ranges(np.cumsum(ends - starts) - (ends - starts), window_counts)

    document_indices = np.searchsorted(document_offsets, starts, "right") - 1 + batch.document_range.start
    is_held_out = assignment.split_labels[document_indices] != TRAIN
    ranks = np.repeat(assignment.hashes[document_indices] >> 1 | is_held_out * _HELD_OUT_BIT, window_counts)
    # A periodic window, such as a row of equal numbers, is not a passage that was copied.
    is_aperiodic = (first_halves != second_halves).take(indices)
    indices = indices[is_aperiodic]
    hashes = join_half_windows(first_halves, second_halves).take(indices)
    return batch.first_token, hashes, positions.take(indices) + batch.first_token, ranks[is_aperiodic]


def _get_partition_indices(hashes: np.ndarray, partition_count: int) -> np.ndarray:
    return ((hashes >> 32) * np.uint64(partition_count) >> 32).view(np.int64)


def _select_removed_windows(windows: RunFile, partition_index: int) -> tuple[np.ndarray, np.ndarray]:
    """Select the windows that are also in another document, except those of the lowest rank if that is in train.

    Return their sorted positions, and the number of copies of each.
    """
    hashes, positions, ranks = windows.read_partition(partition_index)
    index_mask = np.uint64(2 ** len(hashes).bit_length() - 1)
    order = _select_matching_indices(hashes & ~index_mask | np.arange(len(hashes), dtype=np.uint64), index_mask)
    if not len(order):
        return order, order
    order = order[np.argsort(hashes.take(order))]
    hashes, ranks = hashes.take(order), ranks.take(order)
    is_first = np.append(True, hashes[1:] != hashes[:-1])
    group_starts, group_indices = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    min_ranks = np.minimum.reduceat(ranks, group_starts).take(group_indices)
    is_removed = ranks != min_ranks
    has_other_document = np.zeros(len(group_starts), bool)
    has_other_document[group_indices[is_removed]] = True
    is_removed |= (ranks >= _HELD_OUT_BIT) & has_other_document.take(group_indices)
    positions = positions.take(order[is_removed])
    copy_counts = np.diff(group_starts, append=len(hashes)).take(group_indices[is_removed])
    order = np.argsort(positions)
    return positions.take(order), copy_counts.take(order)
