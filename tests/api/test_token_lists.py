"""Every method that takes texts takes lists of tokens."""

import numpy as np
import pytest

import lexmill
from tests.api.release_builder import add_trained_model, make_release

TEXTS = ["母亲在家", "父亲买了螺蛳粉", ""]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    path = make_release(directory / "latest")
    add_trained_model(path, directory / "training", name="kn5", kind="kneser_ney")
    return lexmill.load(directory / "latest")


@pytest.mark.parametrize("method", ["embed", "encode", "coverage"])
def test_vector_methods_give_the_same_result_for_tokens(release, method):
    function, tokens = getattr(release.vectors("skipgram"), method), release.tokenize_many(TEXTS)
    np.testing.assert_equal(function(tokens), function(TEXTS))
    np.testing.assert_equal(function([np.array(tokens[0]), TEXTS[1], ()]), function(TEXTS))


@pytest.mark.parametrize("method", ["score", "score_texts", "score_tokens", "perplexity", "compute_bits_per_character"])
def test_language_model_methods_give_the_same_result_for_tokens(release, method):
    function = getattr(release.language_model("kn5"), method)
    assert function(release.tokenize_many(TEXTS * 100)) == function(TEXTS * 100)


def test_predict_takes_tokens(release):
    model = release.language_model("kn5")
    assert model.predict(["母亲", "在"]) == model.predict("母亲 在")
    assert model.predict([]) == model.predict("")


def test_tokens_are_normalized_and_never_split(release):
    tokens = ["母親", " ", "母亲在家", "，", "New York", "ＧＰＵ", "bob@example.com"]
    assert release.tokenize(tokens) == ["母亲", "母亲在家", "new_york", "gpu", "<email>"]


def test_token_that_is_not_a_string_is_rejected(release):
    with pytest.raises(lexmill.LexmillError, match="a token must be a string, not 7"):
        release.vectors("skipgram").embed([["a", 7]])


def test_function_is_rejected_where_the_release_has_none(release):
    with pytest.raises(lexmill.LexmillError, match="takes no function"):
        lexmill.load(release.directory, tokenizer=str.split)
