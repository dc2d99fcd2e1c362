import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import vstack

from lexmill.errors import LexmillError
from lexmill.models import svd
from lexmill.models.subsampling import BREAK
from lexmill.models.svd import training
from lexmill.models.svd.ppmi import PpmiMatrix
from lexmill.vectors.search import normalize_rows
from tests.support import make_corpus, make_job, make_topic_sentences


def train_svd(corpus, directory, threads=1, **options):
    return svd.train(svd.Settings(name="svd", **options), make_job(corpus, directory, threads=threads))


def compute_reference_ppmi(sentences, word_count, window, smoothing=0.75):
    cooccurrences = np.zeros((word_count, word_count))
    for sentence in sentences:
        for i, word in enumerate(sentence):
            for j, context in enumerate(sentence):
                if 0 < abs(i - j) <= window:
                    cooccurrences[word, context] += (window + 1 - abs(i - j)) / window
    smoothed = cooccurrences.sum(axis=0) ** smoothing
    with np.errstate(all="ignore"):
        pmi = np.log(cooccurrences / cooccurrences.sum(axis=1, keepdims=True) / (smoothed / smoothed.sum()))
    return np.where(pmi > 0, pmi, 0)


@given(
    st.lists(st.lists(st.integers(0, 6), max_size=9), min_size=1, max_size=6),
    st.integers(1, 4),
    st.integers(1, 7),
    st.integers(1, 400),
)
def test_ppmi_matches_the_reference_for_any_block_size(sentences, window, context_count, max_bytes):
    text = np.array([token for sentence in sentences for token in [BREAK, *sentence]], np.int32)
    matrix = PpmiMatrix(text, 7, context_count, window, 0.75)
    actual = vstack([matrix.compute_block(rows) for rows in matrix.split_rows(max_bytes, 1)]).toarray()
    np.testing.assert_allclose(actual, compute_reference_ppmi(sentences, 7, window)[:, :context_count], atol=1e-5)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_vectors_match_an_exact_svd(tmp_path, monkeypatch, power):
    monkeypatch.setattr(training, "MAX_BLOCK_BYTES", 10_000)
    sentences = make_topic_sentences(600)
    corpus = make_corpus(tmp_path, sentences)
    options = {"vector_size": 6, "window": 3, "sample": 0, "smoothing": 0.75, "singular_power": power}
    vectors = train_svd(corpus, tmp_path / "model", threads=2, **options).table.vectors
    ids = [[corpus.words.index(word) for word in sentence.split()] for sentence in sentences]
    left, values, _ = np.linalg.svd(compute_reference_ppmi(ids, len(corpus.words), 3))
    expected = left[:, :6] * values[:6] ** power
    np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-3)


def test_two_sentences_give_the_requested_size_and_equal_vectors_for_equal_contexts(tmp_path):
    corpus = make_corpus(tmp_path, ["I love watching movie", "I like watching movie"])
    table = train_svd(corpus, tmp_path / "model", threads=2).table
    cosines = normalize_rows(table.vectors) @ normalize_rows(table.vectors)[table.rows["love"]]
    assert table.vectors.shape == (5, 100)
    assert [word for word, cosine in zip(table.words, cosines, strict=True) if cosine > 0.99] == ["like", "love"]


def test_one_word_sentences_raise_and_leave_no_intermediate_files(tmp_path):
    with pytest.raises(LexmillError, match="learned nothing: no two words occur together"):
        train_svd(make_corpus(tmp_path, ["a", "b", "c"] * 400), tmp_path / "model")
    assert not list((tmp_path / "model-checkpoints").iterdir())


def test_tiny_corpus_of_one_word_only_warns(tmp_path, caplog):
    table = train_svd(make_corpus(tmp_path, ["otter"]), tmp_path / "model").table
    assert (table.words, table.vectors.tolist()) == (["otter"], [[0] * 100])
    assert "learned nothing" in caplog.text


def test_matrix_larger_than_memory_mb_is_factorized_within_it(tmp_path):
    # Over 10 million entries, at 8 bytes each.
    corpus = make_corpus(tmp_path, make_topic_sentences(3000, topics=2, words=4000, length=100))
    options = {"vector_size": 2, "window": 60, "sample": 0, "center": True, "passes": 4, "memory_mb": 50}
    train_svd(make_corpus(tmp_path / "warm", ["a b c"]), tmp_path / "compiled")
    tracemalloc.start()
    table = train_svd(corpus, tmp_path / "model", threads=2, **options).table
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 50 * 2**20
    is_similar = normalize_rows(table.vectors) @ normalize_rows(table.vectors)[table.rows["t0w0"]] > 0
    assert np.mean(is_similar == [word.startswith("t0") for word in table.words]) > 0.99
