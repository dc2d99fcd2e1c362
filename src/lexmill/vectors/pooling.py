"""Pool word vectors into text vectors."""

import numpy as np

from lexmill.vectors.table import estimate_word_probabilities

SMOOTHING = 1e-3
MAX_SEQUENTIAL_SUM_TOKENS = 10_000  # Summing more vectors one by one in float32 loses precision.


def compute_frequency_weights(counts: np.ndarray) -> np.ndarray:
    """Return a / (a + p(word)), which downweights frequent words (Arora, Liang and Ma 2017)."""
    return SMOOTHING / (SMOOTHING + estimate_word_probabilities(counts))


def pool_word_vectors(
    vectors: np.ndarray, rows: np.ndarray, offsets: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return texts x dimensions: the mean of vectors[rows[offsets[i]:offsets[i + 1]]], weighted by `weights[row]`.

    Rows outside the table, such as -1, are OOV words and are skipped. A text with no known word gets zeros.
    """
    from scipy.sparse import csr_array

    is_known = (rows >= 0) & (rows < len(vectors))
    offsets = np.concatenate([[0], np.cumsum(is_known)])[offsets]
    rows = rows[is_known]
    token_weights = np.ones(len(rows)) if weights is None else weights[rows]
    weight_matrix = csr_array((token_weights, rows, offsets), shape=(len(offsets) - 1, len(vectors)))
    if np.diff(offsets).max(initial=0) > MAX_SEQUENTIAL_SUM_TOKENS:
        weight_matrix.sum_duplicates()
    weight_sums = np.repeat(weight_matrix.sum(axis=1), np.diff(weight_matrix.indptr))
    weight_matrix.data = (weight_matrix.data / weight_sums).astype(np.float32)
    return weight_matrix @ np.asarray(vectors, np.float32)
