"""A word's vector as the mean of its own row and its character n-grams' rows, in both directions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from lexmill.vectors.subwords import Subwords


class NgramCounts(NamedTuple):
    matrix: csr_array  # Words x n-gram rows.

    @classmethod
    def create(cls, subwords: Subwords, words: Sequence[str]) -> Self:
        buckets, offsets = subwords.hash_ngrams_many(words)
        return cls(csr_array((np.ones(len(buckets), np.float32), buckets, offsets), (len(words), len(subwords.ngrams))))

    def select_words(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.matrix[rows])

    def remove_unused_buckets(self) -> tuple[Self, np.ndarray]:
        """Return counts with a column for each bucket that some word hashes to, and those buckets."""
        matrix = self.matrix
        is_used = np.bincount(matrix.indices, minlength=matrix.shape[1]) > 0
        columns, buckets = (np.cumsum(is_used) - 1)[matrix.indices], np.flatnonzero(is_used)
        return type(self)(csr_array((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(buckets)))), buckets

    def compose_vectors(self, word_rows: np.ndarray, ngrams: np.ndarray) -> np.ndarray:
        return (word_rows + self.matrix @ ngrams) / self._count_rows()

    def solve_word_rows(self, vectors: np.ndarray, ngrams: np.ndarray) -> np.ndarray:
        """Return the words' own rows, for which `compose_vectors` gives `vectors`."""
        return vectors * self._count_rows() - self.matrix @ ngrams

    def initialize_ngrams(self, vectors: np.ndarray, ngrams: np.ndarray) -> None:
        """Set each of the words' n-grams to the mean of the `vectors` of the words that have it."""
        counts, buckets = self.remove_unused_buckets()
        ngrams[buckets] = counts.matrix.T @ vectors / counts.matrix.sum(axis=0)[:, None]

    def find_used_ngrams(self, is_selected: np.ndarray) -> np.ndarray:
        """Return a mask of the n-grams that any of the selected words has."""
        return self.matrix.T @ is_selected > 0

    def _count_rows(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)[:, None].astype(np.float32) + 1
