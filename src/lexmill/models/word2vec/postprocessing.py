"""Turn trained weights into the vectors that are published."""

import numpy as np

from lexmill.models.word2vec.settings import ResolvedSettings
from lexmill.vectors.alignment import Transform

MAX_FITTED_WORDS = 50_000  # The most frequent ones, which have nearly all the weight.


def fit_postprocessing(vectors: np.ndarray, counts: np.ndarray, settings: ResolvedSettings, scale: float) -> Transform:
    """Return the affine map that centers `vectors`, damps their strongest components and divides them by `scale`."""
    mean = vectors.mean(axis=0, dtype=np.float64) * settings.center
    matrix = np.eye(settings.vector_size)
    if settings.damped_components:
        rows = slice(MAX_FITTED_WORDS)
        matrix = _compute_damping_matrix(vectors[rows] - mean, counts[rows], settings.damped_components)
    matrix /= scale
    return Transform(matrix.astype(np.float32), (-mean @ matrix).astype(np.float32))


def _compute_damping_matrix(vectors: np.ndarray, counts: np.ndarray, component_count: int) -> np.ndarray:
    """The strongest components of running text mostly encode word frequency, and would dominate a text's mean vector.

    Mu and Viswanath (2018) remove them. Capping them instead is continuous, also where two components change rank.
    """
    variances, components = np.linalg.eigh((vectors.T * counts) @ vectors)
    limit = variances[max(len(variances) - 1 - component_count, 0)]
    if limit <= variances[-1] * np.finfo(np.float32).eps:  # The vectors span no more than those components.
        return np.eye(len(variances))
    return components * np.sqrt(limit / np.maximum(variances, limit)) @ components.T
