"""The distribution of negative samples, as a table that changes little when the corpus grows.

Each word puts points on a ring, at positions that its spelling determines and in proportion to its probability, and a
slot belongs to the point before it (consistent hashing, Karger et al. 1997). A random number then usually selects the
same word tomorrow. The price is that a word with n points gets its probability only to within 1 / sqrt(n).
"""

import numpy as np

from lexmill.jit import compile_kernel
from lexmill.models.keyed_random import GOLDEN_RATIO, hash_words, mix_key

# The number of points is constant for most vocabularies, so that new words add no others' points.
POINT_COUNT, MIN_POINTS_PER_WORD, MAX_POINTS_PER_WORD = 2**20, 16, 512
UPPER_HALF = np.uint64(2**64 - 2**32)


def compute_negative_distribution(counts: np.ndarray, ns_exponent: float) -> np.ndarray:
    weights = counts.astype(np.float64) ** ns_exponent
    return weights / weights.sum()


def build_negative_table(words: list[str], probabilities: np.ndarray, seed: int) -> np.ndarray:
    """Return a word id for each slot. The slot count is a power of two, and a longer table only refines a shorter."""
    point_count = int(np.clip(POINT_COUNT, MIN_POINTS_PER_WORD * len(words), MAX_POINTS_PER_WORD * len(words)))
    slot_bits = point_count.bit_length()
    point_counts = np.maximum(np.rint(probabilities * point_count), 1).astype(np.int64)
    points = np.zeros(2**slot_bits, np.uint64)
    _fill_ring(points, hash_words(words, seed), point_counts, np.uint64(64 - slot_bits))
    return points.astype(np.uint32)


@compile_kernel
def _fill_ring(points: np.ndarray, keys: np.ndarray, point_counts: np.ndarray, shift: np.uint64) -> None:
    """An entry has a point's position in its upper half and its word in the lower. A slot's last point wins it."""
    for word, key in enumerate(keys):
        for index in range(point_counts[word]):
            position = mix_key(key + np.uint64(index) * GOLDEN_RATIO)
            points[position >> shift] = max(points[position >> shift], position & UPPER_HALF | np.uint64(word))
    previous = np.uint64(0)
    for slot, point in enumerate(points):
        previous = points[slot] = max(previous, point)
