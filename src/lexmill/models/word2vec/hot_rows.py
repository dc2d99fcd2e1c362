"""Which rows each thread copies, and how its updates to them are merged into the shared rows.

Summing the threads' updates is correct while together they remove less than a row's whole error. Beyond that the sum
overshoots and they must be averaged, so the row learns at one thread's rate. A frequent word is therefore merged rarely
and averaged, and any other is merged often enough to be summed.
"""

from typing import NamedTuple

import numpy as np

from lexmill.models.word2vec.huffman import NO_LISTS, RowLists
from lexmill.models.word2vec.windows import WindowSampler

WINDOWS_PER_BLOCK = 128
MAX_HOT_WORDS = 512  # Their rows should fit in a core's private cache.
MAX_PERIOD_BLOCKS = 64
CONVERGENCE_TOKENS = 25_000  # Occurrences that train a word's rows well. At 5,000, CBOW's scores fell by 0.015.
# The fraction of a row's error that one update removes, at alpha = 1. It is overestimated for safety:
# with 32 threads in lockstep, skip-gram still converged at 0.3 and diverged at 0.1.
CORRECTION_PER_UPDATE = 1.0
MIN_ACCESSES_PER_MERGE = 16  # Merging a row more often would cost as much as sharing it.


class HotRows(NamedTuple):
    """One entry for each of the matrix's first rows."""

    periods: np.ndarray  # uint32: blocks between merges, a power of two.
    merge_weights: np.ndarray  # float32: the fraction of a thread's update that is added to the shared row.


def plan_hot_rows(sampler: WindowSampler, thread_count: int, paths: RowLists = NO_LISTS) -> HotRows:
    settings, counts = sampler.settings, sampler.corpus.counts
    subsampled_counts = counts * sampler.keep_probabilities[:-1]
    context_size = settings.window + 1 if settings.shrink_windows else 2 * settings.window
    pair_count = 1 if settings.kind == "cbow" else context_size  # Updates to a context row per access.
    total_correction = thread_count * (settings.alpha * CORRECTION_PER_UPDATE)

    # By word, for its word row and for its context row: the tokens that train it, and its accesses per window.
    row_counts = np.column_stack([subsampled_counts, subsampled_counts])
    if len(paths.offsets):  # A node is a target for every word below it.
        node_counts = np.bincount(paths.values // 2, np.repeat(subsampled_counts, np.diff(paths.offsets)), len(counts))
        row_counts[:, 1] = np.maximum(node_counts, subsampled_counts)
    rates = row_counts / subsampled_counts.sum()
    rates[:, 1] += (settings.negative or 0) * sampler.negative_probabilities

    # The updates that a thread may make to a row between merges, and those that it makes per block.
    max_slowdown = np.maximum(row_counts[:MAX_HOT_WORDS] * settings.epochs / CONVERGENCE_TOKENS, 1)
    max_updates = np.where(max_slowdown < thread_count, max_slowdown / total_correction, np.inf)
    hot_count = np.count_nonzero(max_updates[:, 1] >= MIN_ACCESSES_PER_MERGE * pair_count) if thread_count > 1 else 0
    updates = WINDOWS_PER_BLOCK * rates[:hot_count] * (context_size, pair_count)

    periods = 2 ** np.log2(np.clip(max_updates[:hot_count] / updates, 1, MAX_PERIOD_BLOCKS)).astype(np.uint32)
    merge_weights = 1 / np.clip(total_correction * updates * periods, 1, thread_count)
    return HotRows(periods.ravel(), merge_weights.ravel().astype(np.float32))
