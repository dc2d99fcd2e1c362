"""Invariants of every language model type."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexmill.corpus.store import Sentences
from lexmill.models import kneser_ney, mixture
from lexmill.models.language_model import count_positions, slice_positions
from tests.models.language_models import make_zipf_sentences, train_language_model
from tests.support import make_corpus

NNLM_SETTINGS = {"kind": "nnlm", "vector_size": 8, "hidden_size": 16, "epochs": 2}
MODEL_SETTINGS = {
    "kn1": {"kind": "kneser_ney", "order": 1},
    "kn5": {"kind": "kneser_ney"},
    "pruned": {"kind": "kneser_ney", "order": 4, "prune": (0, 1, 2)},
    "nnlm": NNLM_SETTINGS,
    "capped": {**NNLM_SETTINGS, "max_vocabulary": 12, "order": 7},
    "mix": {"kind": "mixture", "of": ("nnlm", "kn5")},
    "mixed_vocabularies": {"kind": "mixture", "of": ("capped", "pruned", "kn1"), "cache": True},
    "capped_with_cache": {"kind": "mixture", "of": ("capped",), "cache": True},
}
texts = st.lists(st.lists(st.integers(0, 5) | st.integers(0, 70), max_size=12), min_size=1, max_size=5).map(
    Sentences.from_lists
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return make_corpus(
        tmp_path_factory.mktemp("corpus"), make_zipf_sentences(500), make_zipf_sentences(90, seed=1), min_count=3
    )


@pytest.fixture(scope="module")
def models(corpus, tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {name: train_language_model(corpus, root, name, **overrides) for name, overrides in MODEL_SETTINGS.items()}


@pytest.mark.parametrize("name", MODEL_SETTINGS)
@settings(max_examples=25)
@given(text=texts)
def test_probabilities_sum_to_one_in_any_context(models, name, text):
    model = models[name]
    text = model.restrict_vocabulary(text)
    distributions = model.compute_distributions(text)
    assert distributions.shape == (count_positions(text), len(model.words) + 2)
    assert distributions.min() > 0
    np.testing.assert_allclose(distributions.sum(axis=1), 1, atol=1e-5)
    target_probabilities = distributions[np.arange(len(distributions)), model.get_targets(text)]
    np.testing.assert_allclose(np.log(target_probabilities), model.compute_log_probabilities(text), atol=1e-4)


@pytest.mark.parametrize("name", MODEL_SETTINGS)
def test_score_and_predict_returns_the_argmax_of_each_distribution(models, corpus, name, monkeypatch):
    model = models[name]
    text = model.restrict_vocabulary(corpus.split("valid"))
    distributions, expected = model.compute_distributions(text), model.compute_log_probabilities(text)
    monkeypatch.setattr(mixture.model, "BLOCK_PROBABILITIES", 1)
    log_probabilities, predicted_ids = model.score_and_predict(text)
    np.testing.assert_allclose(
        distributions[np.arange(len(predicted_ids)), predicted_ids], distributions.max(axis=1), 1e-5
    )
    np.testing.assert_allclose(log_probabilities, expected, atol=1e-4)


@pytest.mark.parametrize("name", MODEL_SETTINGS)
def test_scores_do_not_depend_on_block_boundaries(models, corpus, name, monkeypatch):
    model = models[name]
    text = model.restrict_vocabulary(corpus.split("train"))  # Longer than the cache's window.
    expected, distributions = model.compute_log_probabilities(text), model.compute_distributions(text)
    monkeypatch.setattr(kneser_ney.model, "BLOCK_POSITIONS", 50)
    monkeypatch.setattr(mixture.model, "BLOCK_POSITIONS", 333)
    np.testing.assert_allclose(model.compute_log_probabilities(text), expected, atol=1e-4)
    np.testing.assert_allclose(model.compute_distribution_range(text, 2501, 2540), distributions[2501:2540], rtol=1e-4)


@given(text=texts, data=st.data())
def test_slice_positions_returns_the_requested_range(text, data):
    def get_targets(sentences):
        return np.insert(sentences.tokens, sentences.offsets[1:], -1).tolist()

    start = data.draw(st.integers(0, count_positions(text) - 1))
    expected = get_targets(text)[start : data.draw(st.integers(start + 1, count_positions(text)))]
    assert get_targets(slice_positions(text, start, start + len(expected))) == expected + [-1] * (expected[-1] != -1)
