"""Embed a dataset's texts as `Vectors.embed` does by default."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lexmill.evaluation.dataset import EvaluationDataset
from lexmill.io.paths import is_existing_path
from lexmill.release_format.file_names import SUBWORD_VECTORS_FILE
from lexmill.vectors.pooling import pool_word_vectors
from lexmill.vectors.subwords import Subwords
from lexmill.vectors.table import WordTable


def load_subwords(directory: Path) -> Subwords | None:
    return Subwords.load(directory) if is_existing_path(directory / SUBWORD_VECTORS_FILE) else None


@dataclass(frozen=True)
class TextEmbedder:
    vectors: np.ndarray
    rows: np.ndarray  # Each token's row in `vectors`, or -1 if it has no vector.
    offsets: np.ndarray

    @classmethod
    def create(cls, table: WordTable, subwords: Subwords | None, dataset: EvaluationDataset) -> Self:
        word_rows = table.find_rows(dataset.words, "exact" if dataset.has_verbatim_tokens else "lowercase")
        vectors = table.vectors
        if subwords:
            vectors, word_rows, _ = subwords.build_token_vectors(dataset.words, word_rows, vectors)
        return cls(vectors, word_rows[dataset.tokens], dataset.offsets)

    @property
    def has_known_word(self) -> np.ndarray:
        """A mask of the texts."""
        return np.diff(np.concatenate([[0], np.cumsum(self.rows >= 0)])[self.offsets]) > 0

    def embed_texts(self, mask: np.ndarray | None = None) -> np.ndarray:
        """Return texts x dimensions, from the tokens that `mask` selects; by default, all."""
        rows = self.rows if mask is None else np.where(mask, self.rows, -1)
        return pool_word_vectors(self.vectors, rows, self.offsets)
