import numpy as np
import pytest
from scipy.special import log_softmax

from lexmill.models.output_layer import Candidates, CandidateSampler, compute_softmax_loss


def test_full_softmax_loss_is_the_cross_entropy_even_for_logits_that_would_overflow():
    rng = np.random.default_rng(0)
    features, weights, bias = 300 * rng.normal(size=(4, 3)), rng.normal(size=(9, 3)), rng.normal(size=9)
    targets = np.array([0, 8, 3, 3])
    expected = -log_softmax(features @ weights.T + bias, axis=1)[range(4), targets].mean()
    assert compute_softmax_loss(features, targets, weights, bias).loss == pytest.approx(expected)


def test_sampled_softmax_is_an_unbiased_estimate_of_the_partition_function():
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(1, 301) / np.sum(1 / np.arange(1, 301))
    sampler = CandidateSampler(frequencies, samples=40, batch_size=16)
    weights, bias = rng.normal(size=(300, 2)), np.log(frequencies)
    features, target = np.array([[0.5, -0.3]]), np.array([5])
    inverse_probabilities = []
    for _ in range(2000):
        candidates = sampler.draw_candidates(np.append(target, rng.choice(300, 15, p=frequencies)), rng)
        assert len(candidates.words) < 80
        inverse_probabilities.append(np.exp(compute_softmax_loss(features, target, weights, bias, candidates).loss))
    expected = np.exp(-log_softmax(features[0] @ weights.T + bias)[5])
    assert np.mean(inverse_probabilities) == pytest.approx(expected, rel=0.015)


def test_sampled_gradient_is_an_unbiased_estimate_of_the_gradient_over_its_candidates():
    rng = np.random.default_rng(0)
    features, weights = rng.standard_normal((3, 2), np.float32), rng.standard_normal((200, 2), np.float32)
    targets, words, log_probabilities = np.array([0, 5, 5]), np.arange(200), np.full(200, -0.5, np.float32)

    def compute_gradients(uniforms):
        candidates = Candidates(words, log_probabilities, uniforms)
        softmax = compute_softmax_loss(features, targets, weights, candidates=candidates)
        return np.vstack([softmax.features, softmax.weights.values])

    expected = compute_gradients(None)
    samples = np.array([compute_gradients(rng.random(203, np.float32)) for _ in range(1000)])
    assert np.mean(samples == 0) > 0.3
    np.testing.assert_allclose(samples.mean(axis=0), expected, atol=0.005)
