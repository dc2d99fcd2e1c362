import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance
from scipy.stats import pearsonr

from lexmill.vectors import search
from lexmill.vectors.clusters import compute_cluster_labels
from lexmill.vectors.search import Index
from lexmill.vectors.similarity import SIMILARITY_METRICS


def make_random_vectors(word_count, dimensions=8, seed=0):
    return np.random.default_rng(seed).standard_normal((word_count, dimensions), np.float32)


@given(
    word_count=st.integers(2, 150), topn=st.integers(1, 20), block_size=st.integers(11, 900), seed=st.integers(0, 99)
)
def test_neighbors_match_a_full_sort_for_any_block_size(word_count, topn, block_size, seed):
    vectors = make_random_vectors(word_count, seed=seed)
    cosines = 1 - distance.cdist(vectors, vectors, "cosine")
    np.fill_diagonal(cosines, -np.inf)
    with patch.multiple(search, SCORES_PER_BLOCK=block_size, QUERIES_PER_BATCH=11):
        rows, scores = Index(vectors).find_neighbors(np.arange(word_count), topn)
    assert np.allclose(scores, -np.sort(-cosines)[:, :topn], atol=1e-5)
    assert np.allclose(np.take_along_axis(cosines, rows, 1)[rows >= 0], scores[rows >= 0], atol=1e-5)


@pytest.mark.parametrize(("method", "gensim_method"), [("3cosadd", "most_similar"), ("3cosmul", "most_similar_cosmul")])
def test_analogies_match_gensim(method, gensim_method):
    keyed_vectors = KeyedVectors(8)
    keyed_vectors.add_vectors([str(row) for row in range(300)], make_random_vectors(300))
    questions = np.arange(60).reshape(20, 3)
    result = Index(keyed_vectors.vectors).solve_analogies(keyed_vectors.vectors[questions], 5, questions, method)
    for (a, b, c), rows, scores in zip(questions.astype(str).tolist(), *result, strict=True):
        words, expected = zip(*getattr(keyed_vectors, gensim_method)([b, c], [a], topn=5), strict=True)
        assert tuple(rows.astype(str)) == words
        assert np.allclose(scores, expected, rtol=1e-4)


def test_ties_go_to_the_lower_row_and_a_zero_vector_has_cosine_zero():
    vectors = np.float32([[0, 0], *[[2, 0]] * 30, [-1, 0]])
    with patch.object(search, "SCORES_PER_BLOCK", 13):
        assert Index(vectors).find_neighbors([2], 3).rows.tolist() == [[1, 3, 4]]
        rows, scores = Index(vectors).find_neighbors([31], 2)
    assert (rows.tolist(), scores.tolist()) == ([[0, 1]], [[0, -1]])


def test_result_is_padded_when_topn_exceeds_the_candidates():
    assert Index(np.eye(2)).find_neighbors([0], 5).rows.tolist() == [[1, -1]]


def test_memory_stays_far_below_queries_times_words():
    vectors = make_random_vectors(100_000)
    tracemalloc.start()
    Index(vectors).find_neighbors(np.arange(1000), 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # All the scores would take 400 MB.


def test_similarity_metrics_match_scipy():
    first, second = make_random_vectors(2)
    expected = {
        "cosine": 1 - distance.cosine(first, second),
        "euclidean": distance.euclidean(first, second),
        "manhattan": distance.cityblock(first, second),
        "pearson": pearsonr(first, second).statistic,
    }
    actual = {name: metric(first[None], second[None])[0] for name, metric in SIMILARITY_METRICS.items()}
    assert actual == pytest.approx(expected, abs=1e-5)


def test_clusters_depend_on_direction_and_not_on_norm():
    norms = np.geomspace(0.1, 100, 60, dtype=np.float32)[:, None]
    labels = compute_cluster_labels(
        (np.tile(np.eye(3), (20, 1)) + 0.05 * make_random_vectors(60, 3)) * norms, 3, seed=0
    )
    assert len(set(labels)) == 3
    assert (labels.reshape(20, 3) == labels[:3]).all()
