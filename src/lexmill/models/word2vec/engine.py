"""What the engines that train by SGD have in common."""

from abc import ABC, abstractmethod

import numpy as np

from lexmill.models.keyed_random import fill_random_rows, hash_words
from lexmill.models.word2vec.huffman import NO_LISTS
from lexmill.models.word2vec.ngram_counts import NgramCounts
from lexmill.models.word2vec.settings import ResolvedSettings
from lexmill.progress import Progress


class Engine(ABC):
    weights: dict[str, np.ndarray]  # `words`, `contexts` (gensim's syn1neg or syn1) and, with subwords, `ngrams`.
    huffman_paths = NO_LISTS
    ngram_counts: NgramCounts | None = None
    buckets: np.ndarray  # Of the rows of `ngrams`.

    @abstractmethod
    def train_epoch(self, epoch: int, is_frozen: np.ndarray, progress: Progress) -> None:
        """Update all but the word vectors masked by `is_frozen`. Random draws depend on the seed and `epoch`."""

    def randomize_word_vectors(self, words: list[str], settings: ResolvedSettings) -> None:
        """Draw uniform values that depend on each word's spelling: of `initial_norm`, or else as small as gensim's."""
        size = settings.vector_size
        max_value = settings.initial_norm * (3 / size) ** 0.5 or 1 / size
        fill_random_rows(self.weights["words"], hash_words(words, 2 * settings.seed), max_value)

    def get_word_vectors(self, rows: np.ndarray) -> np.ndarray:
        if self.ngram_counts is None:
            return self.weights["words"][rows]
        counts, ngram_rows = self.ngram_counts.select_words(rows).remove_unused_buckets()
        return counts.compose_vectors(self.weights["words"][rows], self.weights["ngrams"][ngram_rows])

    def set_word_vectors(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        if self.ngram_counts is not None:
            counts = self.ngram_counts.select_words(rows)
            counts.initialize_ngrams(vectors, self.weights["ngrams"])
            vectors = counts.solve_word_rows(vectors, self.weights["ngrams"])
        self.weights["words"][rows] = vectors
