from pathlib import Path

import numpy as np
import pytest
import yaml

from lexmill.errors import LexmillError
from lexmill.models import word2vec
from lexmill.models.initial_vectors import InitialWeights
from lexmill.models.word2vec.defaults import resolve_settings
from lexmill.models.word2vec.softmax import compute_loss_and_gradients, iter_batches, train_softmax
from lexmill.vectors.search import normalize_rows
from tests.models.finite_differences import assert_gradients_match
from tests.support import make_corpus, make_job, make_topic_sentences

EXAMPLES = Path(__file__).parents[3] / "examples"
KINDS = pytest.mark.parametrize("kind", ["cbow", "skipgram"])


def make_settings(corpus, kind, **options):
    return resolve_settings(word2vec.Settings(name="exact", kind=kind, objective="softmax", **options), corpus)


def find_nearest(words, vectors):
    cosines = normalize_rows(vectors) @ normalize_rows(vectors).T - 3 * np.eye(len(words))
    return {word: words[row] for word, row in zip(words, cosines.argmax(axis=1), strict=True)}


@KINDS
def test_loss_and_gradients_match_the_reference(kind):
    rng = np.random.default_rng(0)
    weights = {"words": rng.normal(size=(5, 3)), "contexts": rng.normal(size=(5, 3))}
    windows = [(0, [1, 1, 4]), (2, [0]), (0, [3, 2])]
    centers, context_ids = np.array([0, 2, 0]), np.array([[1, 1, 4, -1], [-1, -1, 0, -1], [-1, 3, 2, -1]])

    def compute_surprisal(inputs, target):
        scores = np.exp(weights["contexts"] @ weights["words"][inputs].mean(axis=0))
        return -np.log(scores[target] / scores.sum())

    def compute_reference_loss():
        if kind == "cbow":
            return np.mean([compute_surprisal(context_words, word) for word, context_words in windows])
        return np.mean([compute_surprisal([word], other) for word, context_words in windows for other in context_words])

    loss, gradients = compute_loss_and_gradients(kind, weights, centers, context_ids)
    assert loss == pytest.approx(compute_reference_loss())
    assert_gradients_match(compute_reference_loss, weights, gradients)


def test_windows_skip_unknown_words_and_stay_within_their_sentence(tmp_path):
    corpus = make_corpus(tmp_path, ["a <unk> b c d", "e", "f g"])
    settings = make_settings(corpus, "cbow", window=2, shrink_windows=False, sample=0)
    windows = {
        corpus.words[center]: "".join(corpus.words[other] for other in context_words if other >= 0)
        for centers, context_ids, _ in iter_batches(corpus, settings, np.random.default_rng(0))
        for center, context_words in zip(centers, context_ids, strict=True)
    }
    assert windows == {"a": "bc", "b": "acd", "c": "abd", "d": "bc", "f": "g", "g": "f"}


@pytest.mark.parametrize("seed", range(6))
def test_in_the_teaching_example_love_and_like_are_nearest_to_each_other(tmp_path, seed):
    corpus = make_corpus(tmp_path, ["I love watching movie", "I like watching movie"])
    for model in yaml.safe_load((EXAMPLES / "teaching.yaml").read_text())["models"]:
        table = word2vec.train(word2vec.Settings(**model, seed=seed), make_job(corpus, tmp_path / model["name"])).table
        actual = find_nearest(table.words, table.vectors)
        assert (table.vectors.shape, actual["love"], actual["like"]) == ((5, 3), "like", "love")


@KINDS
def test_words_cluster_by_topic_and_frozen_vectors_are_unchanged(tmp_path, kind):
    corpus = make_corpus(tmp_path, make_topic_sentences(400))
    initial = InitialWeights(np.array([3]), np.full((1, 16), 0.5, np.float32))
    settings = make_settings(corpus, kind, vector_size=16, epochs=4, freeze=True, init_from="given")
    words, _, history = train_softmax(settings, make_job(corpus, tmp_path / "model"), initial)
    assert (words[3] == 0.5).all()
    assert sum(word[:2] == other[:2] for word, other in find_nearest(corpus.words, words).items()) >= 71
    assert history[-1]["loss"] < np.log(12) + 0.2


@pytest.mark.parametrize(("alpha", "cause"), [(1e3, "diverged"), (1e-12, "learned nothing")])
def test_extreme_alpha_raises_with_the_cause(tmp_path, alpha, cause):
    corpus = make_corpus(tmp_path, make_topic_sentences(300))
    with pytest.raises(LexmillError, match=f"{cause}.*alpha"):
        train_softmax(make_settings(corpus, "cbow", alpha=alpha, epochs=1), make_job(corpus, tmp_path / "model"), None)


@KINDS
def test_a_noisy_loss_on_one_short_line_is_not_divergence(tmp_path, kind):
    corpus = make_corpus(tmp_path, ["cat cat cat dog dog eel"])
    _, _, history = train_softmax(make_settings(corpus, kind), make_job(corpus, tmp_path / "model"), None)
    assert np.mean([row["loss"] for row in history[-50:]]) < np.log(3)
