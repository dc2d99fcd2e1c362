"""releases/<corpus>/imported/: the vectors that each training starts from, which outlive their own version."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.files import (
    compute_sha256,
    read_json,
    remove_path,
    write_atomically,
    write_directory_atomically,
    write_json,
)
from lexmill.io.paths import is_existing_path
from lexmill.models.initial_vectors import match_rows
from lexmill.release_format.file_names import IMPORT_DIRECTORY, IMPORT_FILE, VECTORS_FILE, VOCABULARY_FILE
from lexmill.release_format.manifest import ModelEntry
from lexmill.release_format.schemas import VocabularyFile
from lexmill.vectors.corrupt_rows import NO_WORD
from lexmill.vectors.formats import remove_skipped_rows
from lexmill.vectors.table import WordTable


class ImportFile(TypedDict):
    model: str
    dimensions: int
    has_ids: bool
    sha256: str  # Of the vectors as they were imported.


@dataclass(frozen=True)
class ImportedVectors:
    directory: Path
    model: str
    dimensions: int
    has_ids: bool

    @classmethod
    def create(cls, corpus_directory: Path, model: str, table: WordTable, has_ids: bool) -> Self:
        remove_path(target := corpus_directory / IMPORT_DIRECTORY)  # An interrupted import may have left it.
        with write_directory_atomically(target) as directory:
            table.save(directory)
            dimensions, sha256 = table.vectors.shape[1], compute_sha256(directory / VECTORS_FILE)
            write_json(
                directory / IMPORT_FILE, ImportFile(model=model, dimensions=dimensions, has_ids=has_ids, sha256=sha256)
            )
        return cls(target, model, dimensions, has_ids)

    @classmethod
    def find(cls, corpus_directory: Path) -> Self | None:
        if not is_existing_path(directory := corpus_directory / IMPORT_DIRECTORY):
            return None
        try:
            record: ImportFile = read_json(directory / IMPORT_FILE)
            return cls(directory, record["model"], record["dimensions"], record["has_ids"])
        except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
            raise LexmillError(f"{directory} is corrupted", "restore it from a backup") from error

    def compute_input_sha256(self) -> list[str]:
        """Return the `input_sha256` of a model that starts from these vectors."""
        return [compute_sha256(self.directory / IMPORT_FILE)]

    def is_init_of(self, models: Mapping[str, ModelEntry]) -> bool:
        return self.model in models and models[self.model]["input_sha256"] == self.compute_input_sha256()

    def load_table(self) -> WordTable:
        return remove_skipped_rows(WordTable.load(self.directory))

    def restrict_vocabulary(self, words: Iterable[str]) -> None:
        """Erase every row that none of `words` starts from. A row that matches in another case gets that spelling."""
        table, kept_words = WordTable.load(self.directory), sorted(words)
        new_words = [NO_WORD] * len(table)
        for index, row in zip(*match_rows(table, kept_words, self.has_ids), strict=True):
            if new_words[row] != table.words[row]:
                new_words[row] = kept_words[index]
        is_kept = np.array(new_words, object) != NO_WORD
        # Rows keep their positions, so the two files agree even if a kill falls between the writes.
        if new_words != table.words:
            counts = (table.counts * is_kept).tolist()
            write_json(self.directory / VOCABULARY_FILE, VocabularyFile(words=new_words, counts=counts))
        if table.vectors.any(axis=1)[~is_kept].any():
            with write_atomically(self.directory / VECTORS_FILE) as temporary_path:
                np.save(temporary_path, np.where(is_kept[:, None], table.vectors, 0))
