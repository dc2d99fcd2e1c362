import shutil

import numpy as np
import pytest
from pydantic import ValidationError

from lexmill.corpus.store import Sentences
from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.model_resolution.config_loader import parse_config
from lexmill.model_resolution.model_registry import load_language_model
from lexmill.models import mixture
from lexmill.models.mixture import fit
from lexmill.models.mixture.model import Observations
from tests.models.language_models import make_zipf_sentences, train_language_model
from tests.support import make_corpus, make_topic_sentences


def compute_perplexity(model, text):
    return np.exp(-model.compute_log_probabilities(text).mean())


def train_mixture(directory, valid, test=(), **overrides):
    corpus = make_corpus(directory / "corpus", make_zipf_sentences(600), valid, test)
    components = [train_language_model(corpus, directory, f"kn{order}", "kneser_ney", order=order) for order in (1, 2)]
    model = train_language_model(corpus, directory, "mix", "mixture", of=("kn1", "kn2"), **overrides)
    return corpus, components, model, read_json(directory / "mix/model.json")["details"]


def test_fitting_recovers_the_generating_weights():
    # Two components with disjoint support. The first generated 80% of the text in one context and 30% in the other.
    context = np.repeat([0.0, 1.0], 5000)
    is_first = np.tile(np.arange(5000) / 5000, 2) < np.where(context, 0.3, 0.8)
    empty_counts = np.empty((0, len(context), mixture.cache.BUCKET_COUNT), np.float32)
    features = np.column_stack([np.ones(len(context)), context])
    observations = Observations(features, np.column_stack([is_first, ~is_first]) * 0.1, empty_counts, empty_counts)
    gates = observations.compute_terms(fit.fit_weights(observations))[0]
    assert (gates[:, 0] / gates.sum(axis=1))[[0, -1]] == pytest.approx([0.8, 0.3], abs=0.01)


def test_the_component_that_fits_the_valid_split_better_has_more_weight(tmp_path):
    sentences = make_zipf_sentences(300, seed=1)
    reversed_sentences = [" ".join(sentence.split()[::-1]) for sentence in sentences]
    forward_details = train_mixture(tmp_path / "a", sentences)[3]
    reversed_details = train_mixture(tmp_path / "b", reversed_sentences)[3]
    assert forward_details["fitted_on"] == "valid"
    assert forward_details["weights"]["kn2"] > 0.8
    assert reversed_details["weights"]["kn2"] < 0.5


def test_the_test_split_does_not_affect_the_weights(tmp_path):
    for name, test in {"a": ["w1 w8"], "b": make_zipf_sentences(50, seed=2)}.items():
        train_mixture(tmp_path / name, make_zipf_sentences(50, seed=1), test, cache=True)
    assert read_json(tmp_path / "a/mix/mixture.json") == read_json(tmp_path / "b/mix/mixture.json")


def test_an_empty_valid_split_gives_equal_weights_and_is_recorded_in_details(tmp_path):
    corpus, components, model, details = train_mixture(tmp_path, [], make_zipf_sentences(5, seed=2))
    text = corpus.split("test")
    assert details == {"weights": {"kn1": 0.5, "kn2": 0.5}, "fitted_on": None, "fitted_tokens": 0}
    mean = np.mean([np.exp(component.compute_log_probabilities(text)) for component in components], axis=0)
    np.testing.assert_allclose(np.exp(model.compute_log_probabilities(text)), mean)


def test_a_long_valid_split_is_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "MAX_POSITIONS", 400)
    assert train_mixture(tmp_path, make_zipf_sentences(300, seed=1), cache=True)[3]["fitted_tokens"] == 400


@pytest.mark.parametrize(("valid_sentence_count", "max_ratio"), [(300, 0.6), (0, 0.9)])
def test_the_cache_lowers_perplexity_on_text_sorted_by_topic(tmp_path, valid_sentence_count, max_ratio):
    valid, test = (sorted(make_topic_sentences(count, seed)) for seed, count in ((1, valid_sentence_count), (2, 200)))
    corpus = make_corpus(tmp_path / "corpus", make_topic_sentences(300), valid, test)
    unigram_model = train_language_model(corpus, tmp_path, "kn", "kneser_ney", order=1)
    cache_model = train_language_model(corpus, tmp_path, "mix", "mixture", of=("kn",), cache=True)
    text = corpus.split("test")
    assert compute_perplexity(cache_model, text) < max_ratio * compute_perplexity(unigram_model, text)


def test_a_capped_components_unknown_probability_is_distributed_by_word_count(tmp_path):
    corpus = make_corpus(tmp_path / "corpus", ["a a a a b b b c c d"] * 5 + ["rare"], min_count=2)
    ngram_model = train_language_model(corpus, tmp_path, "kn", "kneser_ney")
    capped = train_language_model(corpus, tmp_path, "nn", "nnlm", max_vocabulary=2, vector_size=4, hidden_size=4)
    model = train_language_model(corpus, tmp_path, "mix", "mixture", of=("nn", "kn"))
    text = Sentences.from_lists([[]])
    a, b, unknown, end = capped.compute_distributions(text)[0]
    expanded = np.array([a, b, unknown * 10 / 16, unknown * 5 / 16, unknown / 16, end])
    np.testing.assert_allclose(
        model.compute_distributions(text), (expanded + ngram_model.compute_distributions(text)) / 2, rtol=1e-5
    )


def test_loading_resolves_components_in_sibling_directories_and_names_a_missing_one(tmp_path):
    model = train_mixture(tmp_path / "original", make_zipf_sentences(20, seed=1))[2]
    text = Sentences.from_lists([[0, 1, 2]])
    moved = shutil.move(tmp_path / "original", tmp_path / "moved")
    assert compute_perplexity(load_language_model(moved / "mix"), text) == compute_perplexity(model, text)
    shutil.rmtree(moved / "kn2")
    with pytest.raises(LexmillError, match=r"mix: component \.\./kn2 is missing"):
        load_language_model(moved / "mix")


@pytest.mark.parametrize(("of", "message"), [(["kn"], "only one component"), (["kn", "kn"], "twice")])
def test_a_mixture_of_one_model_is_rejected(of, message):
    with pytest.raises(ValidationError, match=message):
        mixture.Settings(name="mix", of=of)


@pytest.mark.parametrize(("kind", "message"), [("cbow", "predicts no words"), ("mixture", "itself a mixture")])
def test_vector_models_and_mixtures_are_rejected_as_components(kind, message):
    component = {"name": "a", "kind": kind} | ({"of": ["kn"], "cache": True} if kind == "mixture" else {})
    models = [{"name": "kn", "kind": "kneser_ney"}, component, {"name": "mix", "kind": "mixture", "of": ["a", "kn"]}]
    with pytest.raises(LexmillError, match=message):
        parse_config({"corpora": [{"name": "news", "sources": [{"path": "text"}]}], "models": models})
