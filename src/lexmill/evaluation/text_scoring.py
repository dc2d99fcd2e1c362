"""Score texts' feature rows, which are a model's dense vectors or a baseline's sparse weights. No tie earns credit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lexmill.vectors.search import normalize_rows

type Features = Any  # Texts x features: an ndarray or a csr_array. A dot product of two rows is their similarity.
type Weighting = Callable[[Features, Features], tuple[Features, Features]]  # Of queries and of texts.

WINDOW_COUNT = 4  # Averaging over several ways to halve a segment narrows the intervals by a quarter.
DISTRACTOR_COUNT, CUTOFF_RANK = 100, 10
DISCOUNTS = 1 / np.log2(np.arange(CUTOFF_RANK) + 2)
TIE_TOLERANCE = 1e-6  # So that rounding does not rank equal vectors.
MAX_BLOCK_SCORES = 2**21


def round_cosines(cosines: np.ndarray) -> np.ndarray:
    """Remove the rounding errors that would rank the pairs of equal texts. `cosines` are computed in float64."""
    return cosines.round(10)


def normalize_vectors(queries: np.ndarray, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return normalize_rows(queries), normalize_rows(texts)


def compute_ndcg(queries: Features, texts: Features, matches: np.ndarray) -> np.ndarray:
    """Return each query's nDCG at CUTOFF_RANK among all `texts`. `matches` has (query, text) rows, sorted by query.

    A match ranks below every other text that it ties with, and is never found if its row or its query's is zero.
    """
    query_count, columns = queries.shape[0], _transpose(texts)
    is_findable = _find_nonzero_rows(queries)[matches[:, 0]] & _find_nonzero_rows(texts)[matches[:, 1]]
    gains, block_size = np.zeros(query_count), max(MAX_BLOCK_SCORES // texts.shape[0], 1)
    for start in range(0, query_count, block_size):
        block = slice(*np.searchsorted(matches[:, 0], [start, start + block_size]))
        scores = _to_dense(queries[start : start + block_size] @ columns)
        rows, text_indices = matches[block, 0] - start, matches[block, 1]
        match_scores = np.where(is_findable[block], scores[rows, text_indices], -np.inf)
        scores[rows, text_indices] = -np.inf  # Leaves the distractors.
        match_scores = match_scores[np.lexsort((-match_scores, rows))]
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)  # Among the query's matches.
        is_candidate = (ranks < CUTOFF_RANK) & np.isfinite(match_scores)
        rows, thresholds = rows[is_candidate], match_scores[is_candidate, None] - TIE_TOLERANCE
        ranks = ranks[is_candidate] + np.count_nonzero(scores[rows] >= thresholds, axis=1)
        np.add.at(gains, start + rows[ranks < CUTOFF_RANK], DISCOUNTS[ranks[ranks < CUTOFF_RANK]])
    return gains / DISCOUNTS.cumsum()[np.minimum(np.bincount(matches[:, 0]), CUTOFF_RANK) - 1]


def score_segments(offsets: np.ndarray, encode: Callable[[np.ndarray], Features], weighting: Weighting) -> np.ndarray:
    """Return each segment's mean nDCG over WINDOW_COUNT windows of half its length, each against the rest and back.

    `encode` takes a mask of the tokens, and returns a row for each segment.
    """
    lengths = np.repeat(np.diff(offsets), np.diff(offsets))
    positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    scores: list[np.ndarray] = []
    for index in range(WINDOW_COUNT):
        start = lengths * index // (2 * WINDOW_COUNT)
        is_inside = (start <= positions) & (positions < start + lengths // 2)
        inner, outer = encode(is_inside), encode(~is_inside)
        scores += compute_expected_ndcg(inner, outer, weighting), compute_expected_ndcg(outer, inner, weighting)
    return np.mean(scores, axis=0)


def compute_expected_ndcg(queries: Features, answers: Features, weighting: Weighting = normalize_vectors) -> np.ndarray:
    """Return each query's expected nDCG at CUTOFF_RANK, among DISTRACTOR_COUNT draws from the other answers.

    Unlike a rank among all answers, this does not fall as the corpus grows. A tie counts against the query.
    """
    queries, answers = weighting(queries, answers)
    scores = _to_dense(queries @ _transpose(answers))
    better_counts = (scores >= scores.diagonal()[:, None] - TIE_TOLERANCE).sum(axis=1) - 1
    ranks, fractions = np.arange(CUTOFF_RANK), better_counts[:, None] / max(len(scores) - 1, 1)
    combinations = np.cumprod([1, *((DISTRACTOR_COUNT - ranks[:-1]) / ranks[1:])])
    return (combinations * fractions**ranks * (1 - fractions) ** (DISTRACTOR_COUNT - ranks)) @ DISCOUNTS


def _find_nonzero_rows(features: Features) -> np.ndarray:
    return (features != 0).sum(axis=1) > 0


def _transpose(features: Features) -> Features:
    return features.T if isinstance(features, np.ndarray) else features.T.tocsr()


def _to_dense(scores: Features) -> np.ndarray:
    return scores if isinstance(scores, np.ndarray) else scores.toarray()
