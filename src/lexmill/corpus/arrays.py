"""Hash integers, and index the ranges of a flat array."""

import numpy as np


def mix_bits(values: np.ndarray) -> np.ndarray:
    """Apply SplitMix64's output function (Steele, Lea and Flood 2014), a bijection with full avalanche."""
    values = values ^ (values >> np.uint64(30))
    values *= np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


def concatenate_ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, start + size)` for each pair."""
    values = np.repeat(starts - (np.cumsum(sizes) - sizes).astype(starts.dtype), sizes)
    values += np.arange(len(values), dtype=values.dtype)
    return values


def list_positions(lengths: np.ndarray, selection: np.ndarray) -> np.ndarray:
    """An array consists of ranges with these `lengths`. Return the positions in those that `selection` indexes."""
    return concatenate_ranges((np.cumsum(lengths, dtype=np.int64) - lengths)[selection], lengths[selection])
