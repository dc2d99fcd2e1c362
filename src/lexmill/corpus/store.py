"""A corpus on disk: a vocabulary, and each split as token ids with sentence offsets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from lexmill.io.files import read_json
from lexmill.io.paths import is_existing_path
from lexmill.release_format.file_names import TOKENIZER_DIRECTORY, VOCABULARY_FILE
from lexmill.release_format.schemas import VocabularyFile

SPLITS = ("train", "valid", "test")
REPETITIONS_FILE = "train.repetitions.npy"
SUMMARY_FILE = "summary.json"
SKIPPED_MEMBERS_FILE = "skipped-members.json"


@dataclass(frozen=True)
class Sentences:
    """Sentence i is tokens[offsets[i]:offsets[i + 1]]. No `<s>` or `</s>` token is stored."""

    tokens: np.ndarray  # int32
    offsets: np.ndarray  # int64, of length sentence count + 1

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def from_lists(cls, sentences: Iterable[Sequence[int]]) -> Self:
        sentences = list(sentences)
        offsets = np.cumsum([0, *map(len, sentences)], dtype=np.int64)
        return cls(np.fromiter(chain.from_iterable(sentences), np.int32, offsets[-1]), offsets)


@dataclass(frozen=True)
class Corpus:
    """Word ids are in order of descending count in train, then of the word. Any other token has the id `unknown`."""

    directory: Path

    @cached_property
    def _vocabulary(self) -> VocabularyFile:
        return read_json(self.directory / VOCABULARY_FILE)

    @property
    def words(self) -> list[str]:
        return self._vocabulary["words"]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.array(self._vocabulary["counts"], np.int64)

    @property
    def unknown(self) -> int:
        return len(self.words)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Counts for the manifest and the report."""
        return read_json(self.directory / SUMMARY_FILE)

    @cached_property
    def skipped_members(self) -> list[list[tuple[int, str, str]]]:
        """For each source, what its readers skipped: the file's index, any archive member's name, and the reason."""
        return read_json(self.directory / SKIPPED_MEMBERS_FILE)

    @property
    def language(self) -> str:
        return self.summary["language"]

    @property
    def has_ids(self) -> bool:
        """Whether its words are ids, of which two may differ only in case."""
        return self.summary.get("tokenizer_kind") == "ids"

    @property
    def tokenizer_directory(self) -> Path:
        return self.directory / TOKENIZER_DIRECTORY

    def load_repetition_flags(self) -> np.ndarray | None:
        """Return whether each training sentence is a repetition that `weight` added, or None if none is."""
        path = self.directory / REPETITIONS_FILE
        return np.load(path, mmap_mode="r") if is_existing_path(path) else None

    def split(self, name: str) -> Sentences:
        """Memory-map a split, read-only. Train is shuffled; valid and test keep their order and may be empty."""
        return Sentences(
            *(np.asarray(np.load(path, mmap_mode="r")) for path in get_split_paths(self.directory, name)[:2])
        )

    def load_sentence_keys(self) -> np.ndarray:
        """Return a uint64 for each sentence of train. It depends on the sentence's document, and on no other text."""
        return np.asarray(np.load(get_split_paths(self.directory, "train")[2], mmap_mode="r"))


def get_split_paths(directory: Path, split: str) -> tuple[Path, ...]:
    return tuple(directory / f"{split}.{name}.npy" for name in ("tokens", "offsets", "keys"))
