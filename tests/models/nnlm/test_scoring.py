import numpy as np
import pytest
from scipy.special import log_softmax

from lexmill.corpus.store import Sentences
from lexmill.models.nnlm import Settings, scoring
from lexmill.models.nnlm.model import NeuralModel
from lexmill.models.nnlm.network import Network

WORD_COUNT = 1100  # Two whole tiles and a partial one.


@pytest.fixture(params=[0, 10**9], ids=["kernel", "numpy"], autouse=True)
def set_scoring_path(request, monkeypatch):
    monkeypatch.setattr(scoring, "MIN_KERNEL_LOGITS", request.param)
    monkeypatch.setattr(scoring, "TILE_WORDS", 512)


def make_network(order=3, scale=1):
    settings = Settings(name="n", order=order, vector_size=8, hidden_size=6)
    rng, untrained = np.random.default_rng(0), Network.initialize(settings, np.ones(WORD_COUNT + 2))
    weights = {name: rng.standard_normal(weight.shape, np.float32) for name, weight in untrained.weights.items()}
    weights["projection"] *= scale
    return Network(settings, weights)


def make_examples(order=3):
    """Return more distinct contexts than one block holds, many of them repeated with other targets."""
    rng = np.random.default_rng(1)
    return rng.integers(30, size=(1500, order - 1)), rng.integers(WORD_COUNT + 2, size=1500)


@pytest.mark.parametrize(("order", "scale"), [(1, 1), (3, 0.1), (3, 5)])
def test_scores_predictions_and_distributions_match_a_float64_softmax(order, scale):
    network, (contexts, targets) = make_network(order, scale), make_examples(order)
    weights = {name: weight.astype(np.float64) for name, weight in network.weights.items()}
    inputs = weights["embeddings"][contexts].reshape(len(targets), -1)
    outputs = np.maximum(inputs @ weights["hidden"] + weights["hidden_bias"], 0) @ weights["projection"]
    expected = log_softmax(outputs @ weights["embeddings"][:-1].T + weights["output_bias"], axis=1)
    tolerance = 1e-6 * np.abs(expected).max()

    log_probabilities, predicted_ids = scoring.score_and_predict(network, contexts, targets)
    np.testing.assert_allclose(log_probabilities, expected[np.arange(len(targets)), targets], atol=tolerance)
    assert predicted_ids.tolist() == expected.argmax(axis=1).tolist()
    distributions = scoring.compute_distributions(network, contexts)
    np.testing.assert_allclose(distributions, np.exp(expected), rtol=tolerance, atol=1e-25)


def test_tied_logits_predict_the_lowest_id():
    network = make_network(scale=0)
    network.weights["output_bias"][[600, 700, 1050]] = 9
    assert set(scoring.score_and_predict(network, *make_examples())[1]) == {600}


@pytest.mark.parametrize("word_id", [0, 700, WORD_COUNT + 1])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_non_finite_weight_makes_every_score_non_finite(word_id, value):
    network = make_network()
    network.weights["output_bias"][word_id] = value
    assert not np.isfinite(scoring.score_and_predict(network, *make_examples())[0]).any()


def test_scores_do_not_depend_on_chunk_boundaries(monkeypatch):
    model = NeuralModel(list(map(str, range(WORD_COUNT))), make_network())
    text = Sentences.from_lists([[1, 2, 3, 4, 5], [], [1, 2, 900]] * 3)
    expected = model.compute_log_probabilities(text)
    monkeypatch.setattr("lexmill.models.nnlm.model.IDS_PER_CHUNK", 4 * model.order)
    np.testing.assert_allclose(model.compute_log_probabilities(text), expected, atol=1e-4)
