"""A truncated SVD of a sparse matrix stored on disk in row blocks (Halko, Martinsson and Tropp 2011)."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import iadd
from pathlib import Path

import numpy as np
from scipy.linalg import qr
from scipy.sparse import load_npz

from lexmill.progress import Progress

# Below this fraction of the largest, a squared singular value is float32 rounding error.
RANK_TOLERANCE = 1e-6


def get_basis_size(dimensions: int) -> int:
    """Oversample the basis, which speeds up the convergence of the leading `dimensions` vectors."""
    return dimensions + max(dimensions // 4, 10)


def compute_right_singular_vectors(
    block_paths: Sequence[Path], basis: np.ndarray, passes: int, thread_count: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors as columns and their nonzero singular values, in descending order.

    `basis` is a random matrix, columns x basis size, and is overwritten.
    """

    def multiply_blocks(thread_index: int) -> np.ndarray:
        total = np.zeros_like(basis)
        for path in block_paths[thread_index::thread_count]:
            block = load_npz(path)
            total += block.T @ (block @ basis)
            del block  # Otherwise two would be in memory at once.
            progress.advance()
        return total

    image = basis
    with ThreadPoolExecutor(thread_count) as pool:
        for _ in range(passes):
            basis[...] = qr(image, mode="economic", check_finite=False)[0]
            image = reduce(iadd, pool.map(multiply_blocks, range(thread_count)))
    eigenvalues, rotation = np.linalg.eigh((basis.T @ image).astype(np.float64))
    nonzero = np.flatnonzero(eigenvalues > RANK_TOLERANCE * max(eigenvalues[-1], 0))[::-1]
    return basis @ rotation[:, nonzero].astype(np.float32), np.sqrt(eigenvalues[nonzero]).astype(np.float32)
