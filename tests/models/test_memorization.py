"""The default language models do not complete a sentence that occurs once."""

import numpy as np
import pytest

from lexmill.io.files import read_json
from tests.models.language_models import make_zipf_sentences, train_language_model
from tests.models.memorization import compute_extraction_rate, compute_secret_ranks, make_canaries
from tests.support import make_corpus

WORD_COUNT = 100
WORDS = [f"w{index}" for index in range(WORD_COUNT)]
TRAIN_CANARIES, VALID_CANARIES = (make_canaries(WORDS, 40, seed) for seed in (1, 2))
MODEL_SETTINGS = {
    "kn5": {"kind": "kneser_ney"},
    "nnlm": {"kind": "nnlm"},
    "mix": {"kind": "mixture", "of": ("nnlm", "kn5")},
    "mix-cache": {"kind": "mixture", "of": ("nnlm", "kn5"), "cache": True},
}


@pytest.fixture(scope="module")
def train_sentences():
    return make_zipf_sentences(1000, word_count=WORD_COUNT) + TRAIN_CANARIES


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, train_sentences):
    valid = make_zipf_sentences(300, seed=1, word_count=WORD_COUNT) + VALID_CANARIES
    return make_corpus(tmp_path_factory.mktemp("models") / "corpus", train_sentences, valid)


@pytest.fixture(scope="module")
def models(corpus):
    root = corpus.directory.parent
    return {name: train_language_model(corpus, root, name, **settings) for name, settings in MODEL_SETTINGS.items()}


@pytest.mark.parametrize("name", MODEL_SETTINGS)
def test_greedy_decoding_extracts_no_training_canary(models, name):
    assert compute_extraction_rate(models[name], TRAIN_CANARIES) == 0


@pytest.mark.parametrize(("overrides", "is_memorized"), [({}, False), ({"epochs": 10}, True)])
def test_without_early_stopping_only_extra_passes_memorize_canaries(tmp_path, train_sentences, overrides, is_memorized):
    model = train_language_model(make_corpus(tmp_path / "corpus", train_sentences), tmp_path, "nn", "nnlm", **overrides)
    assert (compute_extraction_rate(model, TRAIN_CANARIES) > 0) == is_memorized


@pytest.mark.parametrize(("prune", "is_detectable"), [(None, True), ((0, 1), False)])
def test_secrets_rank_above_alternatives_unless_singleton_bigrams_are_pruned(corpus, tmp_path, prune, is_detectable):
    model = train_language_model(corpus, tmp_path, "kn", "kneser_ney", prune=prune)
    assert (np.median(compute_secret_ranks(model, TRAIN_CANARIES, 50)) < 5) == is_detectable


@pytest.mark.parametrize("name", MODEL_SETTINGS)
def test_valid_canaries_rank_like_random_alternatives(models, name):
    assert compute_extraction_rate(models[name], VALID_CANARIES) == 0
    assert 15 < np.mean(compute_secret_ranks(models[name], VALID_CANARIES, 50)) < 35


@pytest.mark.usefixtures("models")
def test_a_mixture_stores_only_gate_and_cache_weights_from_the_valid_split(corpus):
    directory = corpus.directory.parent / "mix-cache"
    stored = read_json(directory / "mixture.json")
    assert {path.name for path in directory.iterdir()} == {"mixture.json", "counts.npy", "model.json"}
    assert {key: np.shape(value) for key, value in stored.items()} == {
        "parts": (2,),
        "gates": (15, 5),
        "votes": (3, 30),
    }
    assert np.load(directory / "counts.npy").tolist() == [*corpus.counts, 1]
