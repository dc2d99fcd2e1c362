"""By default, a model stores no n-gram of order 3 and up that occurs once in the training text."""

from collections import Counter

import numpy as np
import pytest

from lexmill.io.files import read_json
from lexmill.models.kneser_ney import export_arpa
from tests.models.language_models import make_zipf_sentences, read_arpa, train_language_model
from tests.models.memorization import compute_chaining_rate
from tests.project import Project
from tests.support import make_corpus, make_topic_sentences


def export_entries(directory):
    export_arpa(directory, directory.with_name("model.arpa"))
    return read_arpa(directory.with_name("model.arpa"))


def count_ngrams(sentences, order):
    padded = [("<s>", *sentence.split(), "</s>") for sentence in sentences]
    return Counter(words[start : start + order] for words in padded for start in range(len(words) - order + 1))


@pytest.mark.parametrize("order", range(1, 7))
def test_default_keeps_all_bigrams_and_longer_ngrams_with_a_raw_count_above_one(tmp_path, order):
    # The n-grams of the repeated sentence have a raw count of 2, and a continuation count of 1.
    train = [*make_zipf_sentences(300), "a b c d e f", "a b c d e f", "u v w x y z"]
    model = train_language_model(make_corpus(tmp_path / "corpus", train), tmp_path, "kn", "kneser_ney", order=order)
    entries = export_entries(tmp_path / "kn")
    for length, level in zip(range(2, order + 1), model.levels, strict=True):
        expected = {ngram for ngram, count in count_ngrams(train, length).items() if length == 2 or count > 1}
        assert {ngram for ngram in entries if len(ngram) == length} == expected
        assert len(level.words) == len(level.cumulative_probabilities) - 1 == len(expected)
    assert read_json(tmp_path / "kn/model.json")["settings"]["prune"] == [0, 0, 1][:order]


def test_corpora_that_differ_only_in_singleton_ngrams_give_identical_files(tmp_path):
    def train_and_read_files(name, sentences, **overrides):
        corpus = make_corpus(tmp_path / name / "corpus", [*make_zipf_sentences(200), *sentences])
        train_language_model(corpus, tmp_path / name, "kn", "kneser_ney", **overrides)
        directory = tmp_path / name / "kn"
        export_arpa(directory, directory / "kn.arpa")
        return {path.name: path.read_bytes() for path in directory.iterdir() if path.name != "model.json"}

    original, swapped = ["ann has asthma", "bob has gout"], ["ann has gout", "bob has asthma"]
    assert train_and_read_files("a", original) == train_and_read_files("b", swapped)
    assert train_and_read_files("c", original, prune=(0,)) != train_and_read_files("d", swapped, prune=(0,))


def test_chaining_the_exported_ngrams_returns_training_sentences_only_without_pruning(tmp_path):
    models = [
        {"name": "kn5", "kind": "kneser_ney"},
        {"name": "unpruned", "kind": "kneser_ney", "prune": [0]},
    ]
    project, sentences = Project(tmp_path, models, holdout=0), make_topic_sentences(200)
    project.write("a.txt", sentences)
    assert project.run().succeeded
    rates = {}
    for name in "kn5", "unpruned":
        assert project.run_command("export", project.latest / name, f"{name}.arpa").returncode == 0
        rates[name] = compute_chaining_rate(read_arpa(tmp_path / f"{name}.arpa"), sentences)
    assert rates["kn5"] <= 0.01
    assert rates["unpruned"] > 0.8


@pytest.mark.parametrize(
    ("train", "empty_order_count"), [(["a"], 3), (["a b c d e"], 3), (["a b c", "a b d"], 2), (["a b", "a b"], 1)]
)
def test_a_model_with_empty_orders_scores_exports_and_loads_in_a_mixture(tmp_path, train, empty_order_count):
    corpus = make_corpus(tmp_path / "corpus", train, valid=[*train, "b a oov"])
    model = train_language_model(corpus, tmp_path, "kn", "kneser_ney")
    mixture = train_language_model(corpus, tmp_path, "mix", "mixture", of=("kn",), cache=True)
    assert sum(len(level.words) == 0 for level in model.levels) == empty_order_count
    assert max(map(len, export_entries(tmp_path / "kn"))) == 5 - empty_order_count
    text = corpus.split("valid")
    for language_model in model, mixture:
        distributions = language_model.compute_distributions(text)
        log_probabilities, predicted_ids = language_model.score_and_predict(text)
        rows = np.arange(len(distributions))
        np.testing.assert_allclose(distributions.sum(axis=1), 1, atol=1e-5)
        np.testing.assert_allclose(np.exp(log_probabilities), distributions[rows, model.get_targets(text)], rtol=1e-5)
        np.testing.assert_allclose(distributions[rows, predicted_ids], distributions.max(axis=1), rtol=1e-5)
