"""Queries on word vectors that take raw words and texts."""

from collections.abc import Iterable, Sequence, Sized
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from lexmill.api.neighbors import Query, SearchLimits, WeightedQueries, combine_queries, find_neighbors
from lexmill.api.token_batches import embed_batch, iter_token_batches
from lexmill.api.validation import validate_choice, validate_iterable, validate_positive
from lexmill.api.vocabulary import ParentRelease, Vocabulary
from lexmill.api.vocabulary import UnknownWordError as UnknownWordError
from lexmill.errors import LexmillError
from lexmill.release_format.file_names import SUBWORD_VECTORS_FILE
from lexmill.vectors.clusters import compute_cluster_labels
from lexmill.vectors.pooling import compute_frequency_weights
from lexmill.vectors.search import AnalogyMethod, Index, SearchResult
from lexmill.vectors.similarity import SIMILARITY_METRICS
from lexmill.vectors.table import WordTable

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

    from lexmill.text.tokenizer import Text
    from lexmill.vectors.subwords import Subwords

type Ranking = list[tuple[str, float]]
Weighting = Literal["mean", "frequency"]

PADDING_ID, UNKNOWN_ID = 0, 1


class Vectors(Vocabulary):
    """Returned by `Release.vectors` and `lexmill.load_vectors`. For an external file, `release` is None."""

    def __init__(self, table: WordTable, release: ParentRelease | None = None, name: str = "") -> None:
        super().__init__(table.words, release)
        self.table, self.name, self.dimensions = table, name, table.vectors.shape[1]
        self._index = Index(table.vectors)

    def __reduce__(self) -> tuple[Any, ...]:
        return (self.release.vectors, (self.name,)) if self.release else (Vectors, (self.table,))

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words x {self.dimensions}>"

    def __getitem__(self, words: str | Iterable[str]) -> np.ndarray:
        """Return a copy of a word's vector, or a words x dimensions array for several words."""
        return self._resolve_queries([words])[0][0] if isinstance(words, str) else self._resolve_queries(words)[0]

    @property
    def has_subwords(self) -> bool:
        return self.release is not None and f"{self.name}/{SUBWORD_VECTORS_FILE}" in self.release.manifest["files"]

    def has_vector(self, word: str) -> bool:
        """Return whether `word` is in the vocabulary, or this model can compose its vector from subwords."""
        if word in self:
            return True
        normalized = self.has_subwords and self.normalize_word(word)
        return bool(normalized and self._subwords.compose_vectors([normalized]).any())

    def most_similar(
        self,
        query: Query | None = None,
        topn: int = 10,
        *,
        positive: WeightedQueries | None = None,
        negative: WeightedQueries | None = None,
        candidates: Iterable[str] | None = None,
        min_similarity: float | None = None,
    ) -> Ranking:
        """Return the nearest neighbors of a word or a vector, with their cosines. A query word is excluded.

        `positive` and `negative` are as in gensim. `candidates` and `min_similarity` restrict the results.
        """
        if query is not None and positive is None and negative is None:
            return self.most_similar_many([query], topn, candidates=candidates, min_similarity=min_similarity)[0]
        if query is not None and positive is not None:
            raise LexmillError("most_similar has both a query and `positive`", "add the query to `positive`")
        vector, rows = combine_queries(query if positive is None else positive, negative, self._resolve_queries)
        limits = SearchLimits(topn, candidates, min_similarity)
        return self._to_rankings(find_neighbors(self._index, self, vector[None], rows[None], limits))[0]

    def most_similar_many(
        self,
        queries: Iterable[Query],
        topn: int = 10,
        *,
        candidates: Iterable[str] | None = None,
        min_similarity: float | None = None,
    ) -> list[Ranking]:
        vectors, rows = self._resolve_queries(queries)
        limits = SearchLimits(topn, candidates, min_similarity)
        return self._to_rankings(find_neighbors(self._index, self, vectors, rows[:, None], limits))

    def similarity(self, first: Query, second: Query, metric: str = "cosine") -> float:
        """Compare two queries. `cosine` and `pearson` are in [-1, 1]; `euclidean` and `manhattan` are distances."""
        return float(self.similarity_many([(first, second)], metric)[0])

    def similarity_many(self, pairs: Iterable[Sequence[Query]], metric: str = "cosine") -> np.ndarray:
        validate_choice("metric", metric, SIMILARITY_METRICS)
        vectors, _ = self._resolve_tuples(pairs, 2)
        return SIMILARITY_METRICS[metric](vectors[:, 0], vectors[:, 1])

    def analogy(self, a: Query, b: Query, c: Query, topn: int = 10, method: AnalogyMethod = "3cosadd") -> Ranking:
        """Solve "a is to b as c is to ?", excluding a, b and c. `analogy("man", "king", "woman")` should give queen."""
        return self.analogy_many([(a, b, c)], topn, method)[0]

    def analogy_many(
        self, questions: Iterable[Sequence[Query]], topn: int = 10, method: AnalogyMethod = "3cosadd"
    ) -> list[Ranking]:
        validate_choice("method", method, get_args(AnalogyMethod))
        vectors, rows = self._resolve_tuples(questions, 3)
        return self._to_rankings(self._index.solve_analogies(vectors, validate_positive("topn", topn), rows, method))

    def embed(self, texts: str | Iterable[Text], weighting: Weighting = "mean") -> np.ndarray:
        """Return texts x dimensions: the mean of each text's word vectors. `frequency` downweights frequent words.

        Words without a vector are skipped, so a text with no known word gets zeros.
        """
        if isinstance(texts, str):
            return self.embed([texts], weighting)[0]
        validate_choice("weighting", weighting, get_args(Weighting))
        weights = self._frequency_weights if weighting == "frequency" else None
        subwords = self._subwords if self.has_subwords else None
        batches = iter_token_batches(self, texts)
        embeddings = [embed_batch(batch, self._index.vectors, weights, subwords) for batch in batches]
        return np.concatenate([np.empty((0, self.dimensions), np.float32), *embeddings])

    def encode(self, texts: str | Iterable[Text], length: int | None = None) -> np.ndarray:
        """Return texts x length stable ids, as int64, with 1 for an OOV word and 0 as padding.

        Longer texts are truncated to `length`, which defaults to the length of the longest.
        """
        if isinstance(texts, str):
            return self.encode([texts], length)[0]
        encoded: list[np.ndarray] = []
        for _, rows, offsets in iter_token_batches(self, texts):
            encoded += np.split(np.where(rows < 0, UNKNOWN_ID, self._stable_ids[rows]), offsets[1:-1])
        length = max(map(len, encoded), default=0) if length is None else validate_positive("length", length)
        padded = np.full((len(encoded), length), PADDING_ID, np.int64)
        for row, ids in zip(padded, encoded, strict=True):
            row[: len(ids)] = ids[:length]
        return padded

    def embedding_matrix(self) -> np.ndarray:
        """Return a new float32 array indexed by stable id.

        Row 0, padding, is zeros. Row 1, unknown, is the mean vector, as is the row of any id that this model lacks.
        """
        id_count = self.release.manifest["id_count"] if self.release else len(self) + 2
        matrix = np.full((id_count, self.dimensions), self.table.vectors.mean(axis=0, dtype=np.float64), np.float32)
        matrix[PADDING_ID] = 0
        matrix[self._stable_ids] = self.table.vectors
        return matrix

    def clusters(self, count: int, top: int | None = None, seed: int = 0) -> list[list[str]]:
        """Cluster the `top` most frequent words, or all, by k-means. Clusters and words are in frequency order."""
        vectors = self.table.vectors[: None if top is None else validate_positive("top", top)]
        if validate_positive("count", count) > len(vectors):
            raise LexmillError(f"count is {count:,}, but there are {len(vectors):,} words", "decrease `count`")
        clusters: dict[int, list[str]] = {}
        for label, word in zip(compute_cluster_labels(vectors, count, seed).tolist(), self.words, strict=False):
            clusters.setdefault(label, []).append(word)
        return list(clusters.values())

    def to_gensim(self) -> KeyedVectors:
        """Return a copy that includes the word counts."""
        from lexmill.vectors.export import to_keyed_vectors

        return to_keyed_vectors(self.table)

    @cached_property
    def _frequency_weights(self) -> np.ndarray:
        return compute_frequency_weights(self.table.counts)

    @cached_property
    def _stable_ids(self) -> np.ndarray:
        return np.arange(2, len(self) + 2) if self.table.ids is None else self.table.ids

    @cached_property
    def _subwords(self) -> Subwords:
        from lexmill.vectors.subwords import Subwords

        assert self.release
        return self.release.read_path(self.name, Subwords.load)

    def _resolve_queries(self, queries: Iterable[Query]) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's vector, and its row or -1."""
        if isinstance(queries, str):
            raise LexmillError("`queries` must be an iterable of words, not one string", f"pass [{queries!r}]")
        queries = list(validate_iterable("queries", queries))
        words = (self.find(query) if isinstance(query, str) else None for query in queries)
        rows = np.array([-1 if word is None else self.rows[word] for word in words], np.int64)
        vectors = self._index.vectors[rows]
        for index in np.flatnonzero(rows < 0):
            query = queries[index]
            vectors[index] = self._compose_oov_vector(query) if isinstance(query, str) else self._validate_vector(query)
        return vectors, rows

    def _resolve_tuples(self, tuples: Iterable[Sequence[Query]], size: int) -> tuple[np.ndarray, np.ndarray]:
        tuples = list(validate_iterable("queries", tuples))
        for queries in tuples:
            if isinstance(queries, str) or not isinstance(queries, Sized) or len(queries) != size:
                raise LexmillError(f"each query must be {size} words, not {queries!r:.60}", "pass a list of tuples")
        vectors, rows = self._resolve_queries(chain.from_iterable(tuples))
        return vectors.reshape(-1, size, self.dimensions), rows.reshape(-1, size)

    def _validate_vector(self, query: np.ndarray) -> np.ndarray:
        vector = np.asarray(query)
        if vector.shape != (self.dimensions,) or vector.dtype.kind not in "fiu" or not np.isfinite(vector).all():
            problem = f"a query must be a word or {self.dimensions} finite numbers"
            raise LexmillError(problem, "use a *_many method for several queries, or `positive` for their sum")
        return vector

    def _compose_oov_vector(self, word: str) -> np.ndarray:
        if not self.has_vector(word):
            raise self.create_unknown_word_error(word)
        return self._subwords.compose_vectors([self.normalize_word(word)])[0]

    def _to_rankings(self, result: SearchResult) -> list[Ranking]:
        return [
            [(self.words[row], score) for row, score in zip(rows, scores, strict=True) if row >= 0]
            for rows, scores in zip(result.rows.tolist(), result.scores.tolist(), strict=True)
        ]
