"""Similarities and distances. Each takes two pairs x dimensions arrays and returns one number per pair."""

from collections.abc import Callable

import numpy as np

from lexmill.vectors.search import normalize_rows


def compute_cosine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.clip((normalize_rows(first) * normalize_rows(second)).sum(axis=1), -1, 1)


def compute_pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return compute_cosine(first - first.mean(axis=1, keepdims=True), second - second.mean(axis=1, keepdims=True))


SIMILARITY_METRICS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cosine": compute_cosine,
    "euclidean": lambda first, second: np.linalg.norm(first - second, axis=1),
    "manhattan": lambda first, second: np.abs(first - second).sum(axis=1),
    "pearson": compute_pearson,
}
