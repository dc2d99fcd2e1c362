"""A release of each format, with every model type, gives the answers that it gave when it was written."""

from pathlib import Path

import numpy as np
import pytest

import lexmill
from lexmill.io.files import read_json
from lexmill.release_format.integrity import find_corruption

FIXTURES = Path(__file__).parents[1] / "fixtures"  # Never regenerate them.
PATHS = {1: ("project-v1/releases/tiny/v0002", "project-v1"), 2: ("release-v2", "release-v2")}

pytestmark = pytest.mark.parametrize("format_version", PATHS)


@pytest.fixture
def release(format_version):
    return lexmill.load(FIXTURES / PATHS[format_version][0])


@pytest.fixture
def answers(format_version):
    return read_json(FIXTURES / f"{PATHS[format_version][1]}.answers.json")


def test_release_is_intact(release, format_version):
    assert (release.manifest["format_version"], find_corruption(release.directory)) == (format_version, [])


def test_tokenizer_with_user_dictionary_and_phrases_gives_the_stored_tokens(release, answers):
    assert release.tokenize_many(answers["texts"]) == answers["tokens"]


@pytest.mark.parametrize("model", ["cbow", "skipgram", "subword", "svd", "nnlm"])
def test_vector_model_gives_the_stored_ids_embeddings_and_neighbors(release, answers, model):
    vectors, expected = release.vectors(model), answers["vectors"][model]
    assert vectors.encode(answers["texts"]).tolist() == expected["ids"]
    np.testing.assert_allclose(vectors.embed(answers["texts"]), expected["embeddings"], atol=1e-6)
    assert [word for word, _ in vectors.most_similar("母親", topn=3)] == expected["neighbors"]


@pytest.mark.parametrize("model", ["nnlm", "kn3", "mix"])
def test_language_model_gives_the_stored_scores_and_predictions(release, answers, model):
    language_model, expected = release.language_model(model), answers["language_models"][model]
    np.testing.assert_allclose(language_model.score(answers["texts"]), expected["scores"], atol=1e-4)
    assert [word for word, _ in language_model.predict("银行，贷款", topn=3)] == expected["predictions"]
