"""Random numbers that depend on a word or a sentence and not on its position, so that new text changes few of them."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from xxhash import xxh3_64_intdigest

from lexmill.corpus.arrays import mix_bits

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
CHUNK_ROWS = 512  # The temporary arrays then stay in the CPU's cache.

mix_key: Any = register_jitable(forceinline=True)(mix_bits)  # Now also callable on one uint64, in compiled code.


def hash_words(words: list[str], seed: int) -> np.ndarray:
    return np.fromiter((xxh3_64_intdigest(word.encode(), seed % 2**64) for word in words), np.uint64, len(words))


def fill_random_rows(matrix: np.ndarray, keys: np.ndarray, scale: float) -> None:
    """Fill each key's row with uniform values between -`scale` and `scale`."""
    size = matrix.shape[1]
    counters = mix_bits(np.arange(-(-size // 4), dtype=np.uint64))  # Each hash gives four 16-bit values.
    for start in range(0, len(keys), CHUNK_ROWS):
        values = mix_bits(keys[start : start + CHUNK_ROWS, None] + counters).view(np.int16)[:, :size]
        matrix[start : start + CHUNK_ROWS] = values * np.float32(scale / 2**15)
