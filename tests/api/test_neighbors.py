"""`most_similar` with gensim's `positive` and `negative`, and with limits on its results."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from gensim.models import KeyedVectors

import lexmill
from lexmill.cli.main import run_lexmill

VECTOR = np.linspace(-1, 2, 12, dtype=np.float32)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    generator, keyed_vectors = np.random.default_rng(0), KeyedVectors(12)
    table = generator.normal(size=(200, 12)) * generator.uniform(0.1, 5, (200, 1))
    keyed_vectors.add_vectors([f"w{index}" for index in range(200)], table)
    keyed_vectors.save_word2vec_format(path := tmp_path_factory.mktemp("vectors") / "vectors.bin", binary=True)
    return path


def assert_same_ranking(actual, expected):
    assert [word for word, _ in actual] == [word for word, _ in expected]
    assert [score for _, score in actual] == pytest.approx([score for _, score in expected], abs=1e-5)


@pytest.mark.parametrize(
    "arguments",
    [
        {"positive": "w1"},
        {"positive": VECTOR},
        {"negative": ["w1"]},
        {"positive": ["w1", "w2"], "negative": "w3"},
        {"positive": [VECTOR, "w2"], "negative": ["w3", "w4"]},
        {"positive": [("w1", 2.5), "w2"], "negative": [("w3", -0.5)]},
    ],
)
def test_positive_and_negative_match_gensim(path, arguments):
    expected = KeyedVectors.load_word2vec_format(path, binary=True).most_similar(**arguments, topn=20)
    assert_same_ranking(lexmill.load_vectors(path).most_similar(**arguments, topn=20), expected)


@pytest.mark.parametrize("seed", range(5))
def test_limits_filter_the_complete_ranking(path, seed):
    vectors, generator = lexmill.load_vectors(path), np.random.default_rng(seed)
    candidates = ["w1", "missing", *generator.choice(vectors.words, 10 * seed)]
    ranking = KeyedVectors.load_word2vec_format(path, binary=True).most_similar("w1", topn=200)
    expected = [(word, score) for word, score in ranking if word in candidates and score >= 0.1][:8]
    limits = {"topn": 8, "candidates": list(map(str.upper, candidates)), "min_similarity": 0.1}
    assert_same_ranking(vectors.most_similar("w1", **limits), expected)
    assert_same_ranking(vectors.most_similar(positive=["w1"], **limits), expected)
    assert vectors.most_similar("w1", candidates=[]) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "has no query"),
        ({"query": "w1", "positive": ["w2"]}, "both a query and `positive`"),
        ({"query": "w1", "candidates": "w2"}, "not one string"),
        ({"query": "w1", "min_similarity": 60}, "from -1 to 1"),
        ({"positive": ["w1"], "negative": ["missing"]}, "not in the vocabulary"),
    ],
)
def test_invalid_arguments_are_rejected(path, arguments, message):
    with pytest.raises(lexmill.LexmillError, match=message):
        lexmill.load_vectors(path).most_similar(**arguments)


def test_similar_command_has_the_same_options(path, tmp_path):
    candidates = [f"w{index}" for index in range(50)]
    (candidates_file := tmp_path / "products.txt").write_text("\ufeff" + "\r\n".join(candidates), "utf-8")
    options = ["--positive", "w2", "--negative", "w3", "--candidates", candidates_file, "--min-similarity", "0.3"]
    rows = json.loads(
        CliRunner().invoke(run_lexmill, list(map(str, ["similar", path, "w1", *options, "--json"]))).stdout
    )
    ranking = KeyedVectors.load_word2vec_format(path, binary=True).most_similar(["w1", "w2"], ["w3"], topn=200)
    expected = [(word, score) for word, score in ranking if word in candidates and score >= 0.3][:10]
    assert expected
    assert_same_ranking([(row["word"], row["cosine"]) for row in rows], expected)
