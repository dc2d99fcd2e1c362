import numpy as np
import pytest
from sklearn.manifold import TSNE, trustworthiness

from lexmill.report.tsne import compute_gradient, compute_tsne
from lexmill.vectors.search import normalize_rows


def test_gradient_matches_finite_difference_of_kl_divergence():
    rng = np.random.default_rng(0)
    coordinates, direction = rng.normal(size=(2, 12, 2))
    affinities = np.triu(rng.random((12, 12)), 1)
    affinities = (affinities + affinities.T) / (2 * affinities.sum())

    def compute_divergence(points):
        kernel = 1 / (1 + ((points[:, None] - points) ** 2).sum(axis=2))
        return -(affinities * np.log(kernel / (kernel.sum() - len(points)))).sum()

    expected = (
        compute_divergence(coordinates + 1e-6 * direction) - compute_divergence(coordinates - 1e-6 * direction)
    ) / 2e-6
    assert (compute_gradient(coordinates, affinities) * direction).sum() == pytest.approx(expected, rel=1e-5)


def test_trustworthiness_matches_scikit_learn():
    rng = np.random.default_rng(1)
    unit_vectors = normalize_rows(rng.normal(size=(8, 20)).repeat(15, axis=0) + rng.normal(size=(120, 20)))
    reference = TSNE(perplexity=20, method="exact", max_iter=500, random_state=0).fit_transform(unit_vectors)
    assert trustworthiness(unit_vectors, compute_tsne(unit_vectors)) > trustworthiness(unit_vectors, reference) - 0.02


@pytest.mark.parametrize("count", [1, 2, 5, 6, 40])
@pytest.mark.parametrize("dimensions", [1, 8])
def test_few_or_identical_vectors_get_finite_coordinates(count, dimensions):
    for vectors in (np.random.default_rng(2).normal(size=(count, dimensions)), np.zeros((count, dimensions))):
        coordinates = compute_tsne(normalize_rows(vectors))
        assert coordinates.shape == (count, 2) and np.isfinite(coordinates).all()
