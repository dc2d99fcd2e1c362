"""A cache model (Kuhn and De Mori 1990): each recent position adds a weighted count to its word.

The weight depends on the position's match length (the common suffix of its context and the current context), and on
its bucket (its distance from the current position, and its word's frequency band).
"""

import numpy as np

from lexmill.jit import compile_kernel

WINDOW_SIZE = 2048  # In positions.
MATCH_LENGTH_COUNT = 3  # 0, 1, and 2 or more.
DISTANCE_LIMITS = np.array([2, 8, 32, 128, 512, WINDOW_SIZE])
RANK_LIMITS = np.array([30, 300, 3000])  # Ids are frequency ranks.
BAND_COUNT = len(RANK_LIMITS) + 2  # The last band is for the unknown word and the end of a sentence.
BUCKET_COUNT = len(DISTANCE_LIMITS) * BAND_COUNT
_FIRST_BUCKET_BY_DISTANCE = np.searchsorted(DISTANCE_LIMITS, np.arange(WINDOW_SIZE + 1)) * BAND_COUNT
# (match lengths, buckets). Used unchanged without a valid split: about 1% per distance range at match length 0.
_UNMATCHED_WEIGHTS = np.repeat(0.01 / np.maximum(DISTANCE_LIMITS, 32), BAND_COUNT)
INITIAL_LOG_WEIGHTS = np.log(np.outer(30.0 ** np.arange(MATCH_LENGTH_COUNT), _UNMATCHED_WEIGHTS))


def get_frequency_bands(ids: np.ndarray, unknown_id: int) -> np.ndarray:
    return np.where(ids < unknown_id, np.searchsorted(RANK_LIMITS, ids, side="right"), BAND_COUNT - 1)


@compile_kernel
def _get_match_length(ids: np.ndarray, document_start: int, cached: int, position: int) -> int:
    n = 0
    while n < MATCH_LENGTH_COUNT - 1 and cached - n > document_start and ids[cached - n - 1] == ids[position - n - 1]:
        n += 1
    return n


@compile_kernel
def compute_counts(
    ids: np.ndarray, bands: np.ndarray, start: int, document_starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cache counts of the targets and of all words, each of shape (match lengths, positions, buckets).

    The positions begin at `start`, and `document_starts` has the first position of each one's document.
    """
    target_counts = np.zeros((MATCH_LENGTH_COUNT, len(document_starts), BUCKET_COUNT), np.float32)
    cache_counts = np.zeros_like(target_counts)
    for row, document_start in enumerate(document_starts):
        position = start + row
        for cached in range(max(document_start, position - WINDOW_SIZE), position):
            match_length = _get_match_length(ids, document_start, cached, position)
            bucket = _FIRST_BUCKET_BY_DISTANCE[position - cached] + bands[cached]
            cache_counts[match_length, row, bucket] += 1
            if ids[cached] == ids[position]:
                target_counts[match_length, row, bucket] += 1
    return target_counts, cache_counts


@compile_kernel
def add_weighted_counts(
    ids: np.ndarray, bands: np.ndarray, start: int, gates: np.ndarray, weights: np.ndarray, distributions: np.ndarray
) -> None:
    """Add to one document's rows from `start`. `gates` is (rows, match lengths), `weights` (match lengths, buckets)."""
    for row in range(len(distributions)):
        position = start + row
        for cached in range(max(0, position - WINDOW_SIZE), position):
            match_length = _get_match_length(ids, 0, cached, position)
            bucket = _FIRST_BUCKET_BY_DISTANCE[position - cached] + bands[cached]
            distributions[row, ids[cached]] += gates[row, match_length] * weights[match_length, bucket]
