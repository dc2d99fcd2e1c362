"""Exact t-SNE (van der Maaten and Hinton 2008) for the few hundred words of a map.

At this size dense float32 arithmetic is several times faster than scikit-learn's Barnes-Hut method.
"""

import numpy as np

PERPLEXITY = 20
EARLY_STEPS, LATE_STEPS = 80, 220
EXAGGERATION = 8


def compute_tsne(unit_vectors: np.ndarray) -> np.ndarray:
    """Return points x 2. Initialization by principal components gives similar maps across releases."""
    point_count = len(unit_vectors)
    coordinates = _project_onto_principal_plane(unit_vectors)
    if point_count < 5:
        return coordinates
    affinities = _compute_affinities(unit_vectors)
    coordinates *= 1e-4 / max(coordinates.std(), 1e-12)
    gains, step = np.ones_like(coordinates), np.zeros_like(coordinates)
    for exaggeration, momentum, step_count in ((EXAGGERATION, 0.5, EARLY_STEPS), (1, 0.8, LATE_STEPS)):
        attraction = affinities * exaggeration
        learning_rate = point_count / exaggeration / 4  # Belkina et al. 2019
        for _ in range(step_count):
            gradient = compute_gradient(coordinates, attraction)
            gains = np.maximum(np.where(gradient * step < 0, gains + 0.2, gains * 0.8), 0.01)
            step = momentum * step - learning_rate * gains * gradient
            coordinates += step
        coordinates -= coordinates.mean(axis=0)
    return coordinates


def compute_gradient(coordinates: np.ndarray, affinities: np.ndarray) -> np.ndarray:
    """Differentiate the Kullback-Leibler divergence with respect to `coordinates` (the paper's equation 5)."""
    squared_norms = np.einsum("nd,nd->n", coordinates, coordinates)[:, None]
    ones = np.ones_like(squared_norms)
    # 1 + distance ** 2
    kernel = np.hstack([coordinates, squared_norms + 1, ones]) @ np.hstack([-2 * coordinates, ones, squared_norms]).T
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    forces = kernel * (-1 / (kernel @ ones).sum())
    forces += affinities
    forces *= kernel
    weighted_sums = forces @ np.hstack([coordinates, ones])
    return 4 * (weighted_sums[:, 2:] * coordinates - weighted_sums[:, :2])


def _project_onto_principal_plane(unit_vectors: np.ndarray) -> np.ndarray:
    centered = unit_vectors - unit_vectors.mean(axis=0)
    components = np.linalg.eigh(centered.T @ centered)[1][:, :-3:-1]
    plane = np.zeros((len(unit_vectors), 2), np.float32)
    plane[:, : components.shape[1]] = centered @ components
    return plane * np.where((plane**3).sum(axis=0) < 0, np.float32(-1), np.float32(1))  # An axis's sign is arbitrary.


def _compute_affinities(unit_vectors: np.ndarray) -> np.ndarray:
    """Fit each point's Gaussian over its nearest neighbors to the target perplexity, and symmetrize."""
    point_count = len(unit_vectors)
    perplexity = min(PERPLEXITY, (point_count - 1) / 3)
    distances = 1 - unit_vectors @ unit_vectors.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argpartition(distances, round(3 * perplexity), axis=1)[:, : round(3 * perplexity)]
    distances = np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
    distances -= distances.min(axis=1, keepdims=True)
    log_precision = np.full((point_count, 1), 5.0)
    for iteration in range(20):
        scaled = distances * np.exp(log_precision)
        weights = np.exp(-scaled)
        totals = weights.sum(axis=1, keepdims=True)
        entropy = np.log(totals) + (weights * scaled).sum(axis=1, keepdims=True) / totals
        log_precision += np.sign(entropy - np.log(perplexity)) * 8 / 2**iteration
    conditional = np.zeros((point_count, point_count), np.float32)
    np.put_along_axis(conditional, nearest, weights / totals, axis=1)
    return (conditional + conditional.T) / (2 * point_count)
