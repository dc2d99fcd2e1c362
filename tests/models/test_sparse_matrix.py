import numpy as np
import pytest

from lexmill.models.sparse_matrix import SparseMatrix


@pytest.mark.parametrize("width", [1, 15, 16, 17, 63, 64, 100, 128, 173])
def test_products_match_dense_products_at_any_width(width):
    rng = np.random.default_rng(width)
    matrix = rng.standard_normal((20, 130), np.float32) * (rng.random((20, 130)) < 0.2)
    matrix[3] = 0
    right, left = (rng.standard_normal((row_count, width), np.float32) for row_count in (130, 20))
    np.testing.assert_allclose(SparseMatrix.from_dense(matrix) @ right, matrix @ right, atol=1e-5)
    np.testing.assert_allclose(SparseMatrix.from_dense(matrix).T @ left, matrix.T @ left, atol=1e-5)


def test_product_rejects_a_matrix_with_another_row_count():
    with pytest.raises(ValueError, match="expected a matrix with 3 rows, got 2"):
        SparseMatrix.from_dense(np.ones((2, 3), np.float32)) @ np.ones((2, 4), np.float32)


def test_sampling_is_unbiased_and_keeps_values_above_the_threshold():
    rng, identity = np.random.default_rng(0), np.eye(4, dtype=np.float32)
    matrix = np.array([[0.01, -0.05, 0.7, 0], [-2, 0.09, 0.002, -0.1]], np.float32)
    samples = np.array([SparseMatrix.sample(matrix, 0.1, rng.random(6, np.float32)) @ identity for _ in range(4000)])
    np.testing.assert_allclose(samples.mean(axis=0), matrix, atol=0.003)
    assert (samples[:, 0, 2] == matrix[0, 2]).all()
    assert np.mean(samples[:, 0, 0] != 0) == pytest.approx(0.1, abs=0.02)
