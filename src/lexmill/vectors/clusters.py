"""K-means clustering of word vectors."""

import numpy as np

from lexmill.vectors.search import Index, normalize_rows

SAMPLES_PER_CLUSTER = 256  # More samples slow the fit and change the centroids negligibly.
MIN_SAMPLE_SIZE = 20_000


def compute_cluster_labels(vectors: np.ndarray, cluster_count: int, seed: int) -> np.ndarray:
    """Fit k-means to the first (most frequent) rows, normalized; label each row by its nearest centroid by cosine."""
    from sklearn.cluster import KMeans

    sample = normalize_rows(vectors[: max(cluster_count * SAMPLES_PER_CLUSTER, MIN_SAMPLE_SIZE)])
    centroids = KMeans(cluster_count, n_init=3, random_state=seed).fit(sample).cluster_centers_
    return Index(centroids).find_nearest(vectors, 1).rows[:, 0]
