"""Words with their counts and vectors: the output of every model, and the input of every export format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lexmill.io.files import read_json, write_json
from lexmill.io.paths import is_existing_path
from lexmill.release_format.file_names import VECTORS_FILE, VOCABULARY_FILE
from lexmill.release_format.schemas import VocabularyFile
from lexmill.vectors.lookup import WordLookup


@dataclass(frozen=True)
class WordTable(WordLookup):
    """Rows are sorted by descending frequency, then by word."""

    words: list[str]
    counts: np.ndarray  # int64
    vectors: np.ndarray  # float32, words x dimensions
    ids: np.ndarray | None = None  # int64; stable ids, which only a release has

    def select_rows(self, rows: slice | list[int]) -> WordTable:
        words = self.words[rows] if isinstance(rows, slice) else [self.words[row] for row in rows]
        return WordTable(words, self.counts[rows], self.vectors[rows], None if self.ids is None else self.ids[rows])

    def save(self, directory: Path) -> None:
        words, counts = self.words, self.counts.tolist()
        vocabulary = VocabularyFile(words=words, counts=counts)
        if self.ids is not None:
            vocabulary = VocabularyFile(words=words, ids=self.ids.tolist(), counts=counts)
        write_json(directory / VOCABULARY_FILE, vocabulary)
        np.save(directory / VECTORS_FILE, np.ascontiguousarray(self.vectors, np.float32))

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Load the table with its vectors memory-mapped and read-only."""
        vocabulary: VocabularyFile = read_json(directory / VOCABULARY_FILE)
        ids = np.array(vocabulary["ids"], np.int64) if "ids" in vocabulary else None
        vectors = np.load(directory / VECTORS_FILE, mmap_mode="r")
        return cls(vocabulary["words"], np.array(vocabulary["counts"], np.int64), vectors, ids)


def estimate_word_probabilities(counts: np.ndarray) -> np.ndarray:
    """A file without counts lists its words by descending frequency, so Zipf's law estimates theirs."""
    frequencies = counts if counts.any() else 1 / np.arange(1, len(counts) + 1)
    return frequencies / frequencies.sum()


def has_vectors(directory: Path) -> bool:
    return is_existing_path(directory / VECTORS_FILE)
