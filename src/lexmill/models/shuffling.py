"""A pseudorandom permutation of more examples than an index array could hold in memory."""

import math

import numpy as np


def get_shuffled_indices(total: int, start: int, count: int, seed: int) -> np.ndarray:
    """Return items `start` to `start + count` of an infinite sequence of permutations of `range(total)`.

    Each permutation uses a random stride coprime to `total`, so it needs no memory and allows random access.
    """
    segments = []
    while count:
        pass_index, offset = divmod(start, total)
        rng = np.random.default_rng([seed, pass_index])
        origin, stride = int(rng.integers(total)), int(total * rng.uniform(0.1, 0.9))
        while math.gcd(stride, total) != 1:
            stride += 1
        length = min(count, total - offset)
        segments.append(((origin + offset * stride) % total + np.arange(length) * stride) % total)
        start, count = start + length, count - length
    return np.concatenate(segments)
