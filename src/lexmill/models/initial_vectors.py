"""Pretrained vectors from `init_from`, matched to a corpus's vocabulary."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.paths import is_directory, is_regular_file, list_directory
from lexmill.release_format.file_names import IMPORT_FILE, VECTORS_FILE, VOCABULARY_FILE
from lexmill.release_format.manifest import is_release
from lexmill.vectors.formats import find_word_file, read_vectors
from lexmill.vectors.table import WordTable, has_vectors


class InitialWeights(NamedTuple):
    rows: np.ndarray  # int64, ascending: the ids of the corpus's words that have a vector.
    vectors: np.ndarray  # float32, one for each of `rows`.
    context_vectors: np.ndarray | None = None  # Only in a warm start.
    new_text_fraction: float = 1.0  # The fraction of the corpus, by word counts, that these were not trained on.


def read_initial_weights(path: Path, words: Sequence[str], vector_size: int | None, has_ids: bool) -> InitialWeights:
    """Read the vectors that `path` has for `words`. A `vector_size` of None accepts any size."""
    table = read_vectors(_resolve_model_path(path))
    size = table.vectors.shape[1]
    if vector_size not in (None, size):
        problem = f"{path} has {size} dimensions, but vector_size={vector_size}"
        raise LexmillError(problem, f"set vector_size to {size}", key="init_from")
    rows, table_rows = match_rows(table, words, has_ids)
    if not len(rows):
        raise LexmillError(f"{path} has no word of the corpus", "use vectors of the same language", key="init_from")
    return InitialWeights(rows, np.array(table.vectors[table_rows], np.float32))


def match_rows(table: WordTable, words: Sequence[str], has_ids: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return indices into `words`, and their rows in `table`. Except for ids, a match may differ in case."""
    table_rows = table.find_rows(words, "exact" if has_ids else "any")
    rows = np.flatnonzero(table_rows >= 0)
    return rows, table_rows[rows]


def list_input_files(init_from: Path | None) -> tuple[Path, ...]:
    if init_from is None:
        return ()
    if is_regular_file(init_from / IMPORT_FILE):  # Cleaning removes only rows that no training reads.
        return (init_from / IMPORT_FILE,)
    if is_directory(init_from):
        return tuple(_resolve_model_path(init_from) / name for name in (VECTORS_FILE, VOCABULARY_FILE))
    word_file = find_word_file(init_from) if init_from.suffix.lower() == ".npy" else None
    return (init_from, word_file) if word_file else (init_from,)


def _resolve_model_path(path: Path) -> Path:
    """Resolve a release to its only model with vectors."""
    models = list(filter(has_vectors, list_directory(path))) if is_release(path) else [path]
    if len(models) != 1:
        choices = " or ".join(map(str, models)) or "a model with word vectors"
        raise LexmillError(f"{path} has {len(models)} models with vectors", f"use {choices}", key="init_from")
    return models[0]
