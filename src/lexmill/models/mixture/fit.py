"""Fit a mixture's weights to the valid split by penalized maximum likelihood."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from lexmill.corpus.store import Sentences
from lexmill.models.job import TrainingJob
from lexmill.models.language_model import count_positions
from lexmill.models.mixture import cache
from lexmill.models.mixture.model import Mixture, Observations, Weights
from lexmill.progress import log

MAX_POSITIONS, SEGMENT_COUNT = 100_000, 20  # A longer split is sampled in segments: the cache needs contiguous text.
PRIOR_PRECISION = 2.0  # Of a Gaussian prior around the initial weights, so that a short split changes them little.
MAX_ITERATIONS = 100


def fit_mixture(job: TrainingJob, names: Sequence[str], has_cache: bool) -> dict[str, Any]:
    """Write the mixture to `job.directory`, and return each component's mean weight and the data it was fitted on."""
    components = [job.components[name] for name in names]
    word_counts = job.corpus.counts[: max(component.unknown for component in components)]
    oov_count = max(1, len(job.corpus.split("train").tokens) - word_counts.sum())
    mixture = Mixture(components, np.append(word_counts, oov_count), has_cache)
    valid = mixture.restrict_vocabulary(job.corpus.split("valid"))
    if len(valid):
        with threadpool_limits(job.threads):
            observations = _sample_observations(mixture, valid)
        with threadpool_limits(1):
            mixture.weights = fit_weights(observations)
        total_mass = observations.compute_terms(mixture.weights)[2]
        mean_weights = np.mean(total_mass / total_mass.sum(axis=1, keepdims=True), axis=0)
        details: dict[str, Any] = {"fitted_on": "valid", "fitted_tokens": len(total_mass)}
        if has_cache:
            details["cache_weight"] = round(float(mean_weights[len(components) :].sum()), 4)
    else:
        log.warning("the valid split is empty, so the mixture's components have equal weights; set `holdout` above 0")
        mixture.weights = _initialize_weights(_sample_observations(mixture, Sentences.from_lists([[]])))
        mean_weights = np.full(len(components), 1 / len(components))
        details = {"fitted_on": None, "fitted_tokens": 0}
    mixture.save(job.directory, names)
    return {"weights": dict(zip(names, mean_weights.round(4).tolist(), strict=False)), **details}


def _sample_observations(mixture: Mixture, text: Sentences) -> Observations:
    position_count = count_positions(text)
    count = SEGMENT_COUNT if position_count > MAX_POSITIONS else 1
    document_starts = np.zeros(min(position_count, MAX_POSITIONS) // count, np.int64)
    segments = [mixture.compute_observations(text, position_count * n // count, document_starts) for n in range(count)]
    # Positions are the second-to-last axis of every field.
    return Observations(*(np.concatenate(arrays, axis=-2) for arrays in zip(*segments, strict=True)))


def _initialize_weights(observations: Observations) -> Weights:
    component_count, match_length_count = observations.probabilities.shape[1], len(observations.cache_counts)
    gates = np.zeros((observations.features.shape[1], component_count + match_length_count))
    gates[0, :component_count] = -np.log(component_count)
    return Weights(gates, cache.INITIAL_LOG_WEIGHTS[:match_length_count])


def fit_weights(observations: Observations) -> Weights:
    features, probabilities, target_counts, cache_counts = observations
    initial = _initialize_weights(observations)

    def apply_delta(delta: np.ndarray) -> Weights:
        deltas = np.split(delta, [initial.gates.size])
        return Weights(*(array + flat.reshape(array.shape) for array, flat in zip(initial, deltas, strict=True)))

    def compute_loss_and_gradient(delta: np.ndarray) -> tuple[float, np.ndarray]:
        weights = apply_delta(delta)
        gates, target_mass, total_mass = observations.compute_terms(weights)
        numerators, denominators = target_mass.sum(axis=1, keepdims=True), total_mass.sum(axis=1, keepdims=True)
        gate_gradient = features.T @ (total_mass / denominators - target_mass / numerators)
        cache_gates = gates[:, probabilities.shape[1] :]
        total_term = (cache_gates / denominators).T[:, None].astype(np.float32) @ cache_counts
        target_term = (cache_gates / numerators).T[:, None].astype(np.float32) @ target_counts
        cache_gradient = np.exp(weights.cache) * (total_term - target_term)[:, 0]
        loss = np.log(denominators / numerators).sum() + PRIOR_PRECISION / 2 * delta @ delta
        return loss, np.append(gate_gradient, cache_gradient) + PRIOR_PRECISION * delta

    zero_delta, options = np.zeros(initial.gates.size + initial.cache.size), {"maxiter": MAX_ITERATIONS}
    return apply_delta(minimize(compute_loss_and_gradient, zero_delta, jac=True, method="L-BFGS-B", options=options).x)
