"""Fit one table of vectors onto another, by a rotation, a scale and a translation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lexmill.io.paths import is_existing_path
from lexmill.release_format.file_names import ANCHORS_FILE
from lexmill.vectors.table import WordTable

MIN_WELL_TRAINED_COUNT = 20  # The vectors of rarer words are mostly noise.
MAX_ANCHORS = 10_000
MIN_ANCHORS_PER_DIMENSION = 10  # With fewer, the rotation overfits the anchor words.
# A word's weight is its count to this power. Text vectors are made mostly of frequent words.
COUNT_EXPONENT = 0.75
IDENTITY_PRIOR = 1e-9  # Relative to the norm of the covariance, so that it only breaks ties.


@dataclass(frozen=True)
class Transform:
    matrix: np.ndarray  # A scaled rotation.
    translation: np.ndarray

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        transformed = vectors @ self.matrix
        transformed += self.translation
        return transformed


def find_shared_rows(new: WordTable, old: WordTable) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the shared words' rows in `new` and in `old`, by descending count, and how many are well trained."""
    old_rows = old.find_rows(new.words)
    new_rows = np.flatnonzero(old_rows >= 0)
    counts = _get_shared_counts(new.counts[new_rows], old.counts[old_rows[new_rows]])
    new_rows = new_rows[np.argsort(-counts, kind="stable")]
    return new_rows, old_rows[new_rows], int((counts >= MIN_WELL_TRAINED_COUNT).sum())


def fit_transform(new: WordTable, old: WordTable) -> Transform | None:
    """Return the transform that brings `new` nearest to `old`, or None if they share no word."""
    source, target, weights = _select_anchor_pairs(new, old)
    if not len(weights):
        return None
    source_mean, target_mean = weights @ source, weights @ target
    source_variance, target_variance = _compute_variance(source, weights), _compute_variance(target, weights)
    # Equal variances (Horn 1987), since the least-squares scale would shrink the vectors by their noise.
    scale = np.sqrt(target_variance / source_variance) if source_variance and target_variance else 1
    matrix = scale * solve_procrustes((source - source_mean) * weights[:, None], target - target_mean)
    return Transform(matrix.astype(np.float32), (target_mean - source_mean @ matrix).astype(np.float32))


def solve_procrustes(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the orthogonal R that brings source @ R nearest to target (Schönemann 1966).

    With fewer words than dimensions, many do. The one nearest to the identity leaves OOV words' vectors as they are.
    """
    covariance = source.astype(np.float64).T @ target
    left, _, right = np.linalg.svd(covariance + IDENTITY_PRIOR * np.linalg.norm(covariance) * np.eye(len(covariance)))
    return left @ right


def compute_residual(new: WordTable, old: WordTable) -> float:
    """Return the distance between a word's two vectors, with no transform, relative to the spread of `old`'s vectors.

    Both are weighted root mean squares. Equal tables give 0, and unrelated ones of equal spread give 1.41.
    """
    source, target, weights = _select_anchor_pairs(new, old)
    variance = _compute_variance(target, weights)
    return float(np.sqrt(weights @ np.square(source - target).sum(axis=1) / variance)) if variance else 0.0


def update_anchors(anchors: WordTable | None, aligned: WordTable) -> WordTable:
    """Return the reference for the next release: `aligned`'s frequent words, each with its first vector and count.

    A word that leaves the vocabulary leaves the anchors too, so that deleted text leaves no trace in them.
    """
    well_trained_count = int((aligned.counts >= MIN_WELL_TRAINED_COUNT).sum())
    table = aligned.select_rows(slice(_get_anchor_count(well_trained_count, aligned)))
    counts, vectors = table.counts.copy(), np.array(table.vectors)
    if anchors is not None:
        rows = anchors.find_rows(table.words)
        counts[rows >= 0], vectors[rows >= 0] = anchors.counts[rows[rows >= 0]], anchors.vectors[rows[rows >= 0]]
    return WordTable(table.words, counts, vectors)


def save_anchors(anchors: WordTable, directory: Path) -> None:
    """The words are the first rows of the table in `directory`."""
    np.savez(directory / ANCHORS_FILE, counts=anchors.counts, vectors=anchors.vectors)


def load_anchors(table: WordTable, directory: Path) -> WordTable:
    """A model without stored anchors is its own reference."""
    if not is_existing_path(directory / ANCHORS_FILE):
        return update_anchors(None, table) if table.counts.any() else table  # Any row may be a frequent word's.
    with np.load(directory / ANCHORS_FILE) as arrays:
        return WordTable(table.words[: len(arrays["counts"])], arrays["counts"], arrays["vectors"])


def _get_shared_counts(new_counts: np.ndarray, old_counts: np.ndarray) -> np.ndarray:
    """An imported vector file has no counts, which are then 0."""
    return np.where(old_counts > 0, np.minimum(new_counts, old_counts), new_counts)


def _get_anchor_count(well_trained_count: int, table: WordTable) -> int:
    return max(min(well_trained_count, MAX_ANCHORS), MIN_ANCHORS_PER_DIMENSION * table.vectors.shape[1])


def _select_anchor_pairs(new: WordTable, old: WordTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the frequent shared words' vectors in `new` and in `old`, and weights that sum to 1."""
    new_rows, old_rows, well_trained_count = find_shared_rows(new, old)
    new_rows, old_rows = (rows[: _get_anchor_count(well_trained_count, new)] for rows in (new_rows, old_rows))
    weights = np.maximum(_get_shared_counts(new.counts[new_rows], old.counts[old_rows]), 1) ** COUNT_EXPONENT
    return new.vectors[new_rows].astype(np.float64), old.vectors[old_rows].astype(np.float64), weights / weights.sum()


def _compute_variance(vectors: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ np.square(vectors - weights @ vectors).sum(axis=1))
