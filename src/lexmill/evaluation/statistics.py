"""Estimates and their 95% intervals.

An estimate comes with each item's influence on it (Hampel 1974). The influences give its variance, and two models'
differences in influence give the variance of a paired difference: a bootstrap's result, without random resampling.
"""

import math

import numpy as np

Z_95 = 1.959964


def _compute_upper_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each item, sum the `weights` of the items with a greater value, ties counting half, over the item count."""
    dense_ranks = np.unique(values, return_inverse=True)[1]
    totals = np.bincount(dense_ranks, weights)
    return (totals.sum() - totals.cumsum() + totals / 2)[dense_ranks] / len(values)


def estimate_spearman(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray] | None:
    """Return the rank correlation and each item's influence; None if `x` or `y` is constant."""
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    u, v = (0.5 - _compute_upper_mean(values, np.ones(len(values))) for values in (x, y))  # Midranks in (-0.5, 0.5).
    u_variance, v_variance = np.mean(u * u), np.mean(v * v)
    scale = math.sqrt(u_variance * v_variance)
    correlation = float(np.clip(np.mean(u * v) / scale, -1, 1))
    # An item contributes through its ranks, and by raising the rank of every item above it.
    covariance_influence = u * v + _compute_upper_mean(x, v) + _compute_upper_mean(y, u)
    u_influence = (u * u + 2 * _compute_upper_mean(x, u)) / u_variance
    v_influence = (v * v + 2 * _compute_upper_mean(y, v)) / v_variance
    influence = covariance_influence / scale - correlation * (u_influence + v_influence) / 2
    return correlation, influence - influence.mean()


def estimate_ratio(totals: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the mean per observation and each item's influence, where item i sums `sizes[i]` observations."""
    mean = float(totals.sum() / sizes.sum())
    return mean, (totals - mean * sizes) / sizes.mean()


def compute_variance(influence: np.ndarray, cluster_keys: np.ndarray | None) -> tuple[float, int]:
    """Return an estimate's variance and the number of independent clusters.

    `cluster_keys` is items x 2: items that share a key, in the same column or not, are dependent (dyadic clustering:
    Aronow, Samii and Assenova 2015). Without it, each item is a cluster.
    """
    item_count = len(influence)
    iid_variance = float(influence @ influence) / (item_count * (item_count - 1))
    if cluster_keys is None:
        return iid_variance, item_count
    clusters = np.unique(cluster_keys, return_inverse=True)[1].reshape(-1, 2)
    cluster_sums = np.bincount(clusters.ravel(), np.repeat(influence, 2))
    cluster_count = len(cluster_sums)
    # Items with both keys in common are in two clusters together, and must count once.
    dyads = np.unique(clusters.min(axis=1) * cluster_count + clusters.max(axis=1), return_inverse=True)[1]
    dyad_sums = np.bincount(dyads, influence)
    # Centering removes this fraction of the variance of a complete set of dyads.
    correction = cluster_count**2 / max((cluster_count - 2) * (cluster_count - 3), 1)
    variance = float(cluster_sums @ cluster_sums - dyad_sums @ dyad_sums) / item_count**2 * min(correction, 4)
    return max(variance, iid_variance), cluster_count


def compute_critical_value(cluster_count: int) -> float:
    """Return the 97.5% quantile of Student's t."""
    from scipy.special import stdtrit  # Takes 0.2 s, and evaluation jobs compute no interval.

    return float(stdtrit(max(cluster_count - 1, 1), 0.975))


def compute_wilson_interval(proportion: float, trial_count: float) -> tuple[float, float]:
    """Compute the score interval for independent trials (Wilson 1927)."""
    correction = Z_95**2 / trial_count
    center = (proportion + correction / 2) / (1 + correction)
    margin = math.sqrt(correction * proportion * (1 - proportion) + correction**2 / 4) / (1 + correction)
    return max(min(center - margin, proportion), 0.0), min(max(center + margin, proportion), 1.0)


def compute_correlation_interval(correlation: float, item_count: int) -> tuple[float, float]:
    """Apply Fisher's transformation to a rank correlation, with the variance of Bonett and Wright (2000)."""
    step = math.tanh(Z_95 * math.sqrt((1 + correlation**2 / 2) / (item_count - 3)))
    return (correlation - step) / (1 - correlation * step), (correlation + step) / (1 + correlation * step)
