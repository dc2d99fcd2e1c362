"""Exact nearest neighbors and analogies by cosine, for many queries at once, in bounded memory."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

AnalogyMethod = Literal["3cosadd", "3cosmul"]
type BlockScorer = Callable[[np.ndarray, slice], np.ndarray]

QUERIES_PER_BATCH = 1024
SCORES_PER_BLOCK = 2**20  # 4 MB, which stays in the CPU cache between the product and the selection.
ROWS_PER_GROUP = 16
COSMUL_EPSILON = 1e-6  # gensim's value


class SearchResult(NamedTuple):
    """Queries x topn, by descending score, then by row. With too few words, the padding is row -1 and score -inf."""

    rows: np.ndarray
    scores: np.ndarray


def compute_inverse_norms(vectors: np.ndarray) -> np.ndarray:
    """Return 1 / norm for each vector, and 0 for a zero vector, which then has cosine 0 with every vector."""
    norms = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors * compute_inverse_norms(vectors)[..., None]


class Index:
    """Searches unnormalized vectors in place, so a memory-mapped table is never copied.

    `exclude` has the rows to omit from each query's result: queries x any number, padded with -1.
    """

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = np.asarray(vectors, np.float32)

    @cached_property
    def _inverse_norms(self) -> np.ndarray:
        return compute_inverse_norms(self.vectors)

    def find_nearest(self, queries: np.ndarray, topn: int, exclude: np.ndarray | None = None) -> SearchResult:
        """Return the rows with the highest cosine to each query. `queries` is queries x dimensions."""
        return self._search(normalize_rows(queries), self._compute_cosines, topn, exclude)

    def find_nearest_among(
        self, candidate_rows: np.ndarray, queries: np.ndarray, topn: int, exclude: np.ndarray
    ) -> SearchResult:
        """As `find_nearest`, over `candidate_rows` alone, which are distinct and ascending."""
        excluded_indices = np.where(np.isin(exclude, candidate_rows), np.searchsorted(candidate_rows, exclude), -1)
        result = Index(self.vectors[candidate_rows]).find_nearest(queries, topn, excluded_indices)
        return result._replace(rows=np.append(candidate_rows, -1)[result.rows])

    def find_neighbors(self, rows: np.ndarray, topn: int) -> SearchResult:
        """Return the nearest other rows to each of `rows`."""
        rows = np.asarray(rows, np.int64)
        return self.find_nearest(self.vectors[rows], topn, rows[:, None])

    def solve_analogies(
        self, triples: np.ndarray, topn: int, exclude: np.ndarray | None = None, method: AnalogyMethod = "3cosadd"
    ) -> SearchResult:
        """Solve a:b :: c:?. `triples` is questions x 3 x dimensions (Levy and Goldberg 2014, eq. 3 and 4)."""
        unit_queries = normalize_rows(triples)
        if method == "3cosmul":
            return self._search(unit_queries, self._compute_cosmul, topn, exclude)
        return self.find_nearest(unit_queries[:, 1] - unit_queries[:, 0] + unit_queries[:, 2], topn, exclude)

    def _compute_cosines(self, unit_queries: np.ndarray, block: slice) -> np.ndarray:
        """Return rows x queries."""
        vectors, scale = self.vectors[block], self._inverse_norms[block, None]
        if len(unit_queries) < vectors.shape[1]:  # Scale whichever is smaller, the scores or the vectors.
            return (vectors @ unit_queries.T) * scale
        return (vectors * scale) @ unit_queries.T

    def _compute_cosmul(self, unit_queries: np.ndarray, block: slice) -> np.ndarray:
        a, b, c = (np.maximum(1 + self._compute_cosines(unit_queries[:, index], block), 0) / 2 for index in range(3))
        return b * c / (a + COSMUL_EPSILON)

    def _search(
        self, queries: np.ndarray, score_block: BlockScorer, topn: int, exclude: np.ndarray | None
    ) -> SearchResult:
        topn = min(topn, len(self.vectors))
        result = SearchResult(np.full((len(queries), topn), -1), np.full((len(queries), topn), -np.inf, np.float32))
        exclude = np.full((len(queries), 1), -1) if exclude is None else np.asarray(exclude)
        for batch_start in range(0, len(queries) if topn else 0, QUERIES_PER_BATCH):
            batch = slice(batch_start, batch_start + QUERIES_PER_BATCH)
            selector = _TopKSelector(result.rows[batch], result.scores[batch])
            block_size = max(SCORES_PER_BLOCK // len(selector.rows) // ROWS_PER_GROUP, 1) * ROWS_PER_GROUP
            for block_start in range(0, len(self.vectors), block_size):
                scores = score_block(queries[batch], slice(block_start, block_start + block_size))
                excluded_rows = exclude[batch] - block_start
                is_in_block = (excluded_rows >= 0) & (excluded_rows < len(scores))
                scores[excluded_rows[is_in_block], is_in_block.nonzero()[0]] = -np.inf
                selector.add_block(scores, block_start)
            selector.merge_candidates()
        return result


class _TopKSelector:
    """Keeps each query's top rows so far, in place.

    Few scores exceed a query's threshold, its lowest kept score, so only the groups of rows whose maximum does are
    scanned. That is several times faster than partitioning every block.
    """

    def __init__(self, rows: np.ndarray, scores: np.ndarray) -> None:
        self.rows, self.scores = rows, scores
        self._candidates: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # query, row, score

    def add_block(self, scores: np.ndarray, first_row: int) -> None:
        query_count, topn = self.rows.shape
        groups = scores.reshape(math.gcd(len(scores), ROWS_PER_GROUP), -1)  # A column is one group, for one query.
        maxima, thresholds = groups.max(axis=0).reshape(-1, query_count), self.scores[:, -1].copy()
        if len(maxima) > topn and np.count_nonzero(maxima > thresholds) > 2 * self.rows.size:
            thresholds = np.maximum(thresholds, np.nextafter(np.partition(maxima, -topn, axis=0)[-topn], -np.inf))
        group_indices = np.flatnonzero(maxima > thresholds)
        members, columns = np.nonzero(groups.take(group_indices, axis=1) > thresholds[group_indices % query_count])
        rows, queries = np.divmod(members * maxima.size + group_indices[columns], query_count)
        self._candidates.append((queries, rows + first_row, scores[rows, queries]))
        if sum(len(queries) for queries, _, _ in self._candidates) >= self.rows.size:
            self.merge_candidates()

    def merge_candidates(self) -> None:
        query_count, topn = self.rows.shape
        current = (np.repeat(np.arange(query_count), topn), self.rows.ravel(), self.scores.ravel())
        queries, rows, scores = map(np.concatenate, zip(current, *self._candidates, strict=True))
        order = np.argsort(queries << 32 | _to_descending_keys(scores), kind="stable")  # Ties go to the lower row.
        top_indices = order[np.searchsorted(queries[order], np.arange(query_count))[:, None] + np.arange(topn)]
        self.rows[:], self.scores[:] = rows[top_indices], scores[top_indices]
        self._candidates.clear()


def _to_descending_keys(scores: np.ndarray) -> np.ndarray:
    """Map float32 scores to 32-bit integers in reverse order. One integer key sorts several times faster than two."""
    bits = (scores + np.float32(0)).view(np.int32).astype(np.int64)  # Adding zero converts -0 to 0.
    return np.where(bits < 0, bits + 2**32, 2**31 - 1 - bits)
