import numpy as np
import pytest

from lexmill.vectors.pooling import compute_frequency_weights, pool_word_vectors

VECTORS = np.float32([[1, 0], [0, 1], [4, 4]])


def test_pooling_averages_known_words_and_gives_zeros_without_any():
    pooled = pool_word_vectors(VECTORS, np.array([0, -1, 0, 2, 3, 1]), np.array([0, 4, 4, 5, 6, 6]))
    assert pooled.dtype == np.float32
    assert np.allclose(pooled, [[2, 4 / 3], [0, 0], [0, 0], [0, 1], [0, 0]])


def test_frequency_weights_downweight_frequent_words():
    weights = compute_frequency_weights(np.array([990, 9, 1]))
    assert weights == pytest.approx([1 / 991, 1 / 10, 1 / 2])
    assert np.allclose(pool_word_vectors(VECTORS, np.array([1, 2]), np.array([0, 2]), weights), [[10 / 3, 3.5]])


def test_weights_without_counts_assume_descending_frequency():
    assert (np.diff(compute_frequency_weights(np.zeros(5, np.int64))) > 0).all()


def test_a_very_long_text_loses_no_precision():
    rows = np.tile([0, 1], 1_000_000)
    assert np.allclose(pool_word_vectors(VECTORS, rows, np.array([0, len(rows)])), [[0.5, 0.5]], rtol=1e-6)
