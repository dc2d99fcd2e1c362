"""The arguments of `most_similar`: weighted queries as in gensim, and limits on the results."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lexmill.api.validation import validate_iterable, validate_positive
from lexmill.api.vocabulary import Vocabulary
from lexmill.errors import LexmillError
from lexmill.vectors.search import Index, SearchResult, normalize_rows

type Query = str | np.ndarray  # A word, or a vector such as a text's.
type WeightedQueries = Query | Iterable[Query | tuple[Query, float]]
type QueryResolver = Callable[[list[Query]], tuple[np.ndarray, np.ndarray]]


class SearchLimits(NamedTuple):
    topn: int
    candidates: Iterable[str] | None
    min_similarity: float | None


def combine_queries(
    positive: WeightedQueries | None, negative: WeightedQueries | None, resolve_queries: QueryResolver
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted sum and the rows to exclude. As in gensim, only the vectors of words are normalized."""
    weighted_queries = _list_weighted_queries(positive, 1.0) + _list_weighted_queries(negative, -1.0)
    if not weighted_queries:
        raise LexmillError("most_similar has no query", "pass a word or a vector, or `positive` or `negative`")
    queries, weights = map(list, zip(*weighted_queries, strict=True))
    vectors, rows = resolve_queries(queries)
    is_word = [isinstance(query, str) for query in queries]
    vectors[is_word] = normalize_rows(vectors[is_word])
    return np.array(weights, np.float32) @ vectors, rows


def find_neighbors(
    index: Index, vocabulary: Vocabulary, queries: np.ndarray, excluded_rows: np.ndarray, limits: SearchLimits
) -> SearchResult:
    """A result outside `limits` has row -1."""
    topn, candidates, min_similarity = limits
    validate_positive("topn", topn)
    if min_similarity is not None and not -1 <= min_similarity <= 1:
        raise LexmillError(f"min_similarity is {min_similarity}", "it is a cosine, from -1 to 1")
    if candidates is None:
        result = index.find_nearest(queries, topn, excluded_rows)
    else:
        result = index.find_nearest_among(_find_candidate_rows(candidates, vocabulary), queries, topn, excluded_rows)
    result.rows[~queries.any(axis=1)] = -1  # A zero vector embeds a text with no known word, and has no neighbors.
    if min_similarity is not None:
        result.rows[result.scores.astype(np.float64) < min_similarity] = -1
    return result


def _find_candidate_rows(candidates: Iterable[str], vocabulary: Vocabulary) -> np.ndarray:
    """Return the distinct rows in ascending order. A candidate that is not in the vocabulary is skipped."""
    if isinstance(candidates, str):
        raise LexmillError("`candidates` must be an iterable of words, not one string", f"pass [{candidates!r}]")
    words = set()
    for candidate in validate_iterable("candidates", candidates):
        if not isinstance(candidate, str):
            raise LexmillError(f"a candidate must be a string, not {candidate!r:.40}", "convert it with str()")
        words.add(vocabulary.find(candidate))
    return np.sort(vocabulary.find_rows(word for word in words if word is not None))


def _list_weighted_queries(queries: Any, default_weight: float) -> list[tuple[Query, float]]:
    if queries is None:
        return []
    if isinstance(queries, str) or (
        isinstance(queries, np.ndarray) and queries.ndim == 1 and queries.dtype.kind == "f"
    ):
        return [(queries, default_weight)]
    items = validate_iterable("positive" if default_weight > 0 else "negative", queries)
    return [(item[0], item[1]) if _is_weighted(item) else (item, default_weight) for item in items]


def _is_weighted(item: object) -> bool:
    is_pair = isinstance(item, tuple | list) and len(item) == 2
    return is_pair and isinstance(item[0], str | np.ndarray) and isinstance(item[1], Real)  # type: ignore[index]
