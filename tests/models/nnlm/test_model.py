import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from lexmill.corpus.store import Sentences
from lexmill.models import nnlm
from lexmill.models.nnlm.model import NeuralModel
from lexmill.models.nnlm.network import Network
from lexmill.models.nnlm.ngrams import NGrams

WORDS = list("abcde")
UNKNOWN, END, START = 5, 6, 7
SENTENCE_LISTS = st.lists(st.lists(st.integers(0, UNKNOWN), max_size=8), max_size=4)


def make_random_model(**options):
    settings = nnlm.Settings(name="n", vector_size=4, hidden_size=6, **options)
    rng = np.random.default_rng(0)
    weights = Network.initialize(settings, np.full(7, 1 / 7)).weights
    weights = {name: rng.standard_normal(weight.shape, np.float32) for name, weight in weights.items()}
    return NeuralModel(WORDS, Network(settings, weights))


def test_contexts_are_padded_with_start_tokens_and_never_cross_sentences():
    contexts, targets = NGrams(Sentences.from_lists([[0, 9, 2], [], [3]]), len(WORDS), 2).sample(None)
    assert np.column_stack([contexts, targets]).tolist() == [
        [START, START, 0],
        [START, 0, UNKNOWN],
        [0, UNKNOWN, 2],
        [UNKNOWN, 2, END],
        [START, START, END],
        [START, START, 3],
        [START, 3, END],
    ]


@pytest.mark.parametrize(("name", "function"), [("tanh", np.tanh), ("sigmoid", expit), ("relu", lambda x: x * (x > 0))])
def test_direct_connections_match_bengio_formula(name, function):
    model = make_random_model(order=3, activation=name, direct=True, tied=False)
    weights = model.network.weights
    x = np.concatenate([weights["embeddings"][3], weights["embeddings"][1]])
    u, w = np.hsplit(weights["output"], [6])
    expected = softmax(u @ function(x @ weights["hidden"] + weights["hidden_bias"]) + w @ x + weights["output_bias"])
    np.testing.assert_allclose(model.compute_distributions(Sentences.from_lists([[0, 3, 1]]))[-1], expected, rtol=1e-4)


@given(SENTENCE_LISTS, st.integers(1, 6), st.integers(0, 3), st.booleans(), st.booleans())
def test_probabilities_sum_to_one_and_all_scoring_methods_agree(sentences, order, pooled_words, tied, direct):
    model = make_random_model(order=order, pooled_words=pooled_words, tied=tied, direct=direct)
    text = Sentences.from_lists(sentences)
    distributions, (log_probabilities, predicted_ids) = model.compute_distributions(text), model.score_and_predict(text)
    np.testing.assert_allclose(distributions.sum(axis=1), 1, atol=1e-5)
    target_probabilities = distributions[np.arange(len(distributions)), model.get_targets(text)]
    np.testing.assert_allclose(np.exp(log_probabilities), target_probabilities, atol=1e-6)
    assert (predicted_ids == distributions.argmax(axis=1)).all()


def test_order_includes_pooled_words_and_bounds_the_context():
    model = make_random_model(order=2, pooled_words=2)
    end_scores = [
        model.compute_log_probabilities(Sentences.from_lists([words]))[-1]
        for words in ([0, 0, 1, 2], [4, 0, 1, 2], [0, 4, 1, 2])
    ]
    assert model.order == 4
    assert end_scores[0] == pytest.approx(end_scores[1])
    assert end_scores[0] != pytest.approx(end_scores[2])


def test_loaded_model_gives_identical_scores_from_concurrent_threads(tmp_path):
    model = make_random_model(direct=True, activation="tanh", pooled_words=2)
    model.save(tmp_path)
    expected = np.tile(model.compute_log_probabilities(Sentences.from_lists([[0, 1, 2, 3]])), 700)
    with ThreadPoolExecutor(4) as pool:
        for actual in pool.map(
            NeuralModel.load(tmp_path).compute_log_probabilities, [Sentences.from_lists([[0, 1, 2, 3]] * 700)] * 8
        ):
            np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_scoring_does_not_import_numba_scipy_or_gensim(tmp_path):
    make_random_model().save(tmp_path)
    script = """if True:
        import pathlib, sys
        from lexmill.corpus.store import Sentences
        from lexmill.models import nnlm
        nnlm.load(pathlib.Path(sys.argv[1]), None).score_and_predict(Sentences.from_lists([[0]]))
        print(sorted({"numba", "scipy", "gensim"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "[]\n"
