"""A release written by version 1, and its query results at that time. Never regenerate either."""

from pathlib import Path

import numpy as np
import pytest

import lexmill
from lexmill.io.files import read_json

RELEASE = Path(__file__).parents[1] / "fixtures/release-v1"
EXPECTED = read_json(RELEASE.with_name("release-v1.answers.json"))


def test_text_gets_the_stored_tokens_and_ids():
    release = lexmill.load(RELEASE)
    assert list(map(release.tokenize, EXPECTED["texts"])) == EXPECTED["tokens"]
    assert release.vectors("skipgram").encode(EXPECTED["texts"]).tolist() == EXPECTED["ids"]


@pytest.mark.parametrize("model", ["skipgram", "subword", "nnlm"])
def test_every_word_has_its_stored_vector(model):
    words = read_json(RELEASE / model / "vocab.json")["words"]
    np.testing.assert_array_equal(lexmill.load(RELEASE).vectors(model)[words], np.load(RELEASE / model / "vectors.npy"))


def test_oov_word_gets_the_stored_vector():
    vector = lexmill.load(RELEASE).vectors("subword")["t0w9"]
    np.testing.assert_allclose(vector, EXPECTED["unseen"]["t0w9"], atol=1e-5)


@pytest.mark.parametrize("model", EXPECTED["scores"])
def test_sentences_get_the_stored_scores(model):
    scores = lexmill.load(RELEASE).language_model(model).score(EXPECTED["texts"])
    np.testing.assert_allclose(scores, EXPECTED["scores"][model], atol=1e-3)
