"""A softmax over the vocabulary, exact or sampled, with its loss and gradients."""

from typing import NamedTuple

import numpy as np

from lexmill.models.optimizers import Gradient
from lexmill.models.softmax_kernels import apply_softmax
from lexmill.models.sparse_matrix import SparseMatrix

SAMPLING_POWER = 0.75
# A candidate with a lower probability is backpropagated at random, with this weight. That adds at most this fraction
# to the variance that the choice of the target causes, and leaves an example a few dozen candidates.
MIN_BACKPROPAGATED_PROBABILITY = 0.03


class Candidates(NamedTuple):
    """The subset of the vocabulary that one batch scores. It includes the batch's targets."""

    words: np.ndarray  # Ascending ids.
    log_probabilities: np.ndarray  # Of being included when not the example's target.
    uniforms: np.ndarray | None = None  # One per word and per example, to sample the gradient. None keeps it exact.


class CandidateSampler:
    """Selects a batch's targets and about `samples` more words, weighted by frequency (Jean et al. 2015)."""

    def __init__(self, frequencies: np.ndarray, samples: int, batch_size: int) -> None:
        distribution = frequencies**SAMPLING_POWER / np.sum(frequencies**SAMPLING_POWER)
        sampled = -np.expm1(-samples * distribution)
        self._sampling_probabilities = sampled.astype(np.float32)
        self._log_probabilities = np.log1p(-(1 - sampled) * (1 - frequencies) ** (batch_size - 1)).astype(np.float32)

    def draw_candidates(self, targets: np.ndarray, rng: np.random.Generator) -> Candidates:
        is_selected = rng.random(len(self._sampling_probabilities), np.float32) < self._sampling_probabilities
        is_selected[targets] = True
        words = np.flatnonzero(is_selected)
        return Candidates(words, self._log_probabilities[words], rng.random(len(words) + len(targets), np.float32))


class SoftmaxLoss(NamedTuple):
    """The mean cross-entropy of a batch, and its gradient with respect to each input."""

    loss: float
    features: np.ndarray
    weights: Gradient
    bias: Gradient


def compute_softmax_loss(
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray | None = None,
    candidates: Candidates | None = None,
    examples: np.ndarray | None = None,
) -> SoftmaxLoss:
    """Compute the loss for `features` (examples x width) and `weights` (words x width), exact without `candidates`.

    `examples` gives each target's row in `features`. By default each row has one target.
    """
    if examples is None:
        examples = np.arange(len(targets))
    if candidates is None:
        words, columns = np.arange(len(weights)), targets
    else:
        words, columns = candidates.words, np.searchsorted(candidates.words, targets)
        weights = weights[words]
    offsets = np.zeros(len(words), features.dtype) if bias is None else bias[words]

    scores = features @ weights.T
    target_scores = scores[examples, columns] + offsets[columns]
    if candidates is not None:
        # Dividing each non-target term by its inclusion probability makes the sum an unbiased estimate of the full sum.
        offsets -= candidates.log_probabilities
        scores[examples, columns] += candidates.log_probabilities[columns]
    example_weight = 1 / len(targets)
    log_partitions = apply_softmax(scores, offsets, np.bincount(examples, minlength=len(scores)) * example_weight)
    loss = float(np.mean(log_partitions[examples] - target_scores))

    np.subtract.at(scores, (examples, columns), scores.dtype.type(example_weight))
    grad_scores: np.ndarray | SparseMatrix = scores
    if candidates is not None and candidates.uniforms is not None:
        grad_scores = SparseMatrix.sample(scores, MIN_BACKPROPAGATED_PROBABILITY * example_weight, candidates.uniforms)
    grad_weights, grad_bias = grad_scores.T @ features, np.ones(len(scores), scores.dtype) @ scores
    return SoftmaxLoss(loss, grad_scores @ weights, Gradient(words, grad_weights), Gradient(words, grad_bias))
