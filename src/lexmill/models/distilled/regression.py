"""Fit static vectors whose sum over a span points where the teacher's vector of that span does."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from lexmill.models.distilled.spans import Spans
from lexmill.vectors.search import normalize_rows

RIDGE_PENALTY, SHARED_MAP_PENALTY = 3.0, 100.0
MAX_RARE_SPAN_COUNT, MIN_MEAN_SPANS = 20, 100
ITERATION_COUNT = 6
# A span is weighted by its vector's length to minus this. With 1 the loss is the cosine's; more favors short spans.
SPAN_LENGTH_EXPONENT, MIN_SPAN_LENGTH = 1.5, 0.3
DOCUMENT_WEIGHT = 0.5  # Of its document's mean in a span's target, which ties a name to the topics that it occurs in.
WHITENING_EXPONENT = 0.25  # 0.5 would whiten fully, which suits similarity but harms classification.
MIN_SPAN_COUNT = 2  # The count assumed for anything rarer, or not fitted.


@dataclass(frozen=True)
class Regression:
    """Its rows are the teacher's subwords, then words that have a row of their own."""

    spans: Spans
    composition: csr_array  # The sample's words x rows.
    isolated_vectors: np.ndarray  # The teacher's vector of each row's subword or word alone, centered.
    span_vectors: np.ndarray  # The teacher's, of unit length.
    is_fitted: np.ndarray  # By row.
    prior_weights: np.ndarray  # By row; they scale the rows that are not fitted.
    subword_count: int

    def fit_rows(self, mask: np.ndarray) -> tuple[np.ndarray, float]:
        """Fit on the spans that `mask` selects. Return the rows, and their mean cosine with those spans' targets."""
        targets = self._compute_targets(mask)
        whitening = _compute_whitening(targets)
        targets = normalize_rows(targets @ whitening)
        design = self.spans.counts[mask] @ self.composition
        span_counts = np.bincount(design.indices, minlength=design.shape[1]) * self.is_fitted
        # A row's length is its weight in a mean, so consumers need no weighting of their own.
        weights = _compute_idf(span_counts, len(targets)) * np.where(span_counts, 1, self.prior_weights)
        rows = self.isolated_vectors @ whitening
        rows *= weights[:, None] / np.linalg.norm(rows[: self.subword_count], axis=1).mean().clip(1e-12)
        lengths = np.linalg.norm(design @ rows, axis=1) + MIN_SPAN_LENGTH
        design = diags_array((lengths / lengths.mean()) ** -SPAN_LENGTH_EXPONENT) @ design
        indices = np.flatnonzero(span_counts)
        fitted_design, is_rare = design[:, indices], span_counts < MAX_RARE_SPAN_COUNT
        residuals = _compute_residuals(design @ rows, targets)
        corrections = solve_ridge(fitted_design, residuals)
        # Rare rows have too few spans of their own, so they share a linear map, learned from those that are fitted.
        inputs = fitted_design @ (rows[indices] * is_rare[indices, None])
        residuals -= fitted_design @ (corrections * ~is_rare[indices, None])
        gram = inputs.T @ inputs + SHARED_MAP_PENALTY * np.eye(rows.shape[1], dtype=np.float32)
        rows[is_rare] += rows[is_rare] @ np.linalg.solve(gram, inputs.T @ residuals)
        rows[indices] += solve_ridge(fitted_design, _compute_residuals(design @ rows, targets))
        return rows, float(np.einsum("sd,sd->s", normalize_rows(design @ rows), targets).mean())

    def _compute_targets(self, mask: np.ndarray) -> np.ndarray:
        # The mean of very few spans is their topics, and not what all of the corpus's texts share.
        mean = self.span_vectors[mask].sum(axis=0) / np.float32(max(mask.sum() + 1, MIN_MEAN_SPANS))
        vectors = self.span_vectors - mean
        documents = self.spans.create_document_matrix(mask)
        document_means = documents @ vectors / documents.sum(axis=1).clip(1)[:, None]
        return vectors[mask] + DOCUMENT_WEIGHT * document_means[self.spans.document_indices[mask]]


def solve_ridge(design: csr_array, targets: np.ndarray) -> np.ndarray:
    """Minimize |design @ x - targets|² + RIDGE_PENALTY |x|², by conjugate gradients with Jacobi preconditioning.

    SciPy's solvers take one column at a time, which is many times slower.
    """
    transposed = design.T.tocsr()
    diagonal = design.power(2).sum(axis=0)[:, None] + np.float32(RIDGE_PENALTY)
    residual = transposed @ targets
    solution, direction = np.zeros_like(residual), residual / diagonal
    residual_norm = np.einsum("rd,rd->d", residual, direction)
    for _ in range(ITERATION_COUNT):
        product = transposed @ (design @ direction) + RIDGE_PENALTY * direction
        step = residual_norm / np.einsum("rd,rd->d", direction, product).clip(1e-30)
        solution += step * direction
        residual -= step * product
        preconditioned = residual / diagonal
        previous_norm, residual_norm = residual_norm, np.einsum("rd,rd->d", residual, preconditioned)
        direction = preconditioned + residual_norm / previous_norm.clip(1e-30) * direction
    return solution


def _compute_residuals(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Only directions matter, so each target takes the length of its prediction."""
    return targets * np.linalg.norm(predictions, axis=1, keepdims=True) - predictions


def _compute_idf(span_counts: np.ndarray, total: int) -> np.ndarray:
    """Return 1 for the rarest."""
    idf = 1 + np.log((MIN_SPAN_COUNT + total) / np.maximum(span_counts, MIN_SPAN_COUNT))
    return idf / (1 + np.log(1 + total / MIN_SPAN_COUNT))


def _compute_whitening(vectors: np.ndarray) -> np.ndarray:
    """The matrix is symmetric (ZCA), so it rotates nothing, and a little more text changes it little."""
    variances, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    # With fewer vectors than dimensions, the largest variances are those of single spans, and must not be damped.
    floor = variances.mean() * max(1, (vectors.shape[1] / max(len(vectors), 1)) ** 2) + 1e-12
    scales = (variances + floor) ** -WHITENING_EXPONENT
    return ((axes * scales / scales.mean()) @ axes.T).astype(np.float32)
