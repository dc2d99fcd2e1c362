"""The filter's pair model and its threshold, on a corpus that has few of its grammar's word pairs."""

import random
import string

import numpy as np
import pytest

import lexmill
from lexmill.corpus.store import Corpus
from lexmill.model_resolution.model_registry import load_language_model
from lexmill.models.filtering import fit, pair_model, pair_training
from tests.project import Project

SUFFIXES = ("ed", "ing", "ly", "ous", "ment", "ish")
KN3 = {"name": "kn", "kind": "kneser_ney", "order": 3}
MODELS = [
    KN3,
    KN3 | {"name": "pruned", "prune": [0, 1]},
    KN3 | {"name": "unigram", "order": 1},
    {"name": "mix", "kind": "mixture", "of": ["pruned"], "cache": True},
]


def make_sentences(count, seed, vocabulary_seed=0):
    """A word's suffix determines the next word's suffix, and its stem is random."""
    rng = random.Random(vocabulary_seed)
    stems = ["".join(rng.choices(string.ascii_lowercase, k=4)) for _ in range(400)]
    rng.seed(seed)
    return [" ".join(rng.choice(stems) + suffix for suffix in SUFFIXES * 2) for _ in range(count)]


def shuffle_words(text):
    return " ".join(random.Random(text).sample(words := text.split(), len(words)))


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"), MODELS, min_count=5)
    project.write("a.txt", make_sentences(2000, seed=0))
    assert project.run().succeeded
    return project.latest


def test_shuffled_text_is_dropped_although_most_good_bigrams_are_new(release):
    model, texts = lexmill.load(release).language_model("kn"), make_sentences(300, seed=1)
    assert len(list(model.filter_texts(texts))) >= 0.95 * len(texts)
    assert len(list(model.filter_texts(map(shuffle_words, texts)))) <= 0.02 * len(texts)


def test_order_of_oov_words_is_scored_by_their_spelling(release):
    model, texts = lexmill.load(release).language_model("kn"), make_sentences(100, seed=1, vocabulary_seed=1)
    good_scores = [result.order_score for result in model.assess_texts(texts)]
    assert np.median(good_scores) > max(result.order_score for result in model.assess_texts(map(shuffle_words, texts)))


@pytest.mark.parametrize(("name", "is_trained"), [("kn", True), ("pruned", False), ("unigram", False), ("mix", False)])
def test_pair_model_is_not_trained_if_the_language_model_has_pruned_bigrams(release, name, is_trained):
    assert np.load(release / name / "filter-pairs.npy").any() == is_trained


def test_corpus_over_the_token_limit_has_a_pair_model(release, monkeypatch):
    monkeypatch.setattr(pair_training, "MAX_TRAINED_TOKENS", 1000)
    corpus = Corpus(next(release.parents[2].glob("results/**/train.tokens.npy")).parent)
    model = load_language_model(release / "kn")
    assert len(pair_training._read_training_text(model, corpus).tokens) == 1008  # 84 sentences of 12 tokens.
    assert pair_training.train_pair_model(model, corpus, model.calibration.counts)[: pair_model.BUCKET_COUNT].any()


def test_copies_from_a_source_weight_are_not_trained_on(tmp_path):
    project = Project(tmp_path, [KN3], holdout=0, sources=[{"path": "text", "weight": 3}])
    project.write("a.txt", make_sentences(50, seed=0))
    assert project.run().succeeded
    corpus = Corpus(next(tmp_path.glob("results/**/train.tokens.npy")).parent)
    text = pair_training._read_training_text(load_language_model(project.latest / "kn"), corpus)
    sentences = [" ".join(corpus.words[token] for token in row) for row in np.split(text.tokens, text.offsets[1:-1])]
    assert (len(corpus.split("train")), sorted(sentences)) == (150, sorted(make_sentences(50, seed=0)))


@pytest.mark.parametrize("chunk_positions", [1, 3, 100])
def test_pair_scores_match_the_formula(monkeypatch, chunk_positions):
    monkeypatch.setattr(pair_model, "CHUNK_POSITIONS", chunk_positions)
    monkeypatch.setattr(pair_model, "MAX_WORD_ROWS", 2)
    weights = np.random.default_rng(0).normal(size=(pair_model.FIRST_WORD_ROW + 2, 2 * pair_model.RANK))
    word_rows = {"a": pair_model.FIRST_WORD_ROW, "银行": pair_model.FIRST_WORD_ROW + 1}

    def compute_embedding(word):
        if word is None:
            return weights[pair_model.END_ROW] + pair_model.FEATURE_COUNT * weights[pair_model.NO_SPELLING_ROW]
        return weights[[word_rows.get(word, pair_model.OOV_ROW), *pair_model.hash_spellings([word])[0]]].sum(axis=0)

    embeddings = np.array(
        [compute_embedding(word) for word in [None, "x", "a", "新词", "", None, "rare", "银行", None]]
    )
    expected = (embeddings[:-1, : pair_model.RANK] * embeddings[1:, pair_model.RANK :]).sum(axis=1)
    model = pair_model.PairModel(weights, ["a", "银行", "rare"])
    assert model.score_pairs(np.array([3, 0, 3, 3, 4, 2, 1, 4]), ["x", "新词", ""]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("mean", [-20, 5, 40])
def test_large_holdout_overrides_the_prior_threshold(mean):
    scores = np.random.default_rng(0).normal(mean, 10, 20_000)
    assert 0.04 < np.mean(scores < fit._estimate_threshold(scores, np.zeros(len(scores), bool))) < 0.05


def test_a_few_outliers_do_not_determine_a_small_holdout_threshold():
    scores = np.append([-20] * 4, np.linspace(2, 20, 146))
    assert 0 <= fit._estimate_threshold(scores, np.zeros(len(scores), bool)) <= 2
