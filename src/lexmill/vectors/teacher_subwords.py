"""Compose a distilled model's vector for any word, from its vocabulary and its teacher's subwords.

An OOV word is a sum of stored vectors, so a subword tokenizer such as model2vec's can reproduce it.
"""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from lexmill.io.files import write_json
from lexmill.release_format.file_names import SUBWORD_SETTINGS_FILE, SUBWORD_VECTORS_FILE
from lexmill.vectors.alignment import Transform
from lexmill.vectors.table import WordTable

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DISTILLED_KIND = "distilled"
COMPOSITION_FILE = "subwords.npz"
CONTINUATION_PREFIX = "##"
MAX_SUBWORD_CHARACTERS = 18
ASCII_RUN, HAN_RUN = "[a-z0-9]+", "[\u3400-\u9fff]+"
BUCKET_COUNT, HASH_COUNT = 4096, 4
CHARACTER_WEIGHT = 0.7  # Of a Chinese word's characters, relative to the word. Two segmentations of a name then match.
MAX_CACHED_WORDS = 100_000
_RUN, _HAN_RUN = re.compile(f"{ASCII_RUN}|{HAN_RUN}"), re.compile(HAN_RUN)
_ACCENT = re.compile("[\u0300-\u036f]")


def find_runs(word: str) -> list[str]:
    """Return the runs of ASCII letters and digits, and of ideographs, in lowercase and without accents."""
    word = word.lower()
    return _RUN.findall(word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", word)))


def split_word(word: str, subword_rows: Mapping[str, int]) -> tuple[list[int], float]:
    """Return the rows of the word's subwords, longest match first, and their weight. Other characters are skipped."""
    rows, continuation_count = [], 0
    for run in find_runs(word):
        start, prefix = 0, ""
        while start < len(run):
            for end in range(min(len(run), start + MAX_SUBWORD_CHARACTERS), start, -1):
                if (row := subword_rows.get(prefix + run[start:end])) is not None:
                    rows.append(row)
                    continuation_count += bool(prefix)
                    break
            start, prefix = end, CONTINUATION_PREFIX * run.isascii()
    return rows, (1 + continuation_count) ** -0.5  # A word does not matter more for having many fragments.


def iter_segments(word: str, vocabulary: Container[str], subwords: Container[str]) -> Iterator[str]:
    """Yield each ASCII run, and the longest words, subwords or else characters of each run of ideographs."""
    for run in find_runs(word) or [word]:
        if run.isascii() or not _HAN_RUN.fullmatch(run):
            yield run
            continue
        start = 0
        while start < len(run):
            end = min(len(run), start + MAX_SUBWORD_CHARACTERS)
            while end > start + 1 and run[start:end] not in vocabulary and run[start:end] not in subwords:
                end -= 1
            yield run[start:end]
            start = end


def create_weight_matrix(entries: Sequence[tuple[list[int], float]], column_count: int) -> csr_array:
    """Each entry gives a row's columns, and the weight that they all have."""
    from scipy.sparse import csr_array

    lengths = [len(columns) for columns, _ in entries]
    weights = np.repeat(np.array([weight for _, weight in entries], np.float32), lengths)
    columns = np.fromiter(chain.from_iterable(columns for columns, _ in entries), np.int32, len(weights))
    return csr_array((weights, columns, np.cumsum([0, *lengths])), shape=(len(entries), column_count))


def create_bucket_matrix(words: Sequence[str]) -> csr_array:
    """Return words x buckets, with rows of about unit length. A Chinese word also has a bucket for each character."""
    from scipy.sparse import csr_array

    digests = (hashlib.blake2s(word.encode(errors="surrogatepass"), digest_size=2 * HASH_COUNT) for word in words)
    buckets = np.frombuffer(b"".join(digest.digest() for digest in digests), "<u2") % BUCKET_COUNT
    characters = [[] if word.isascii() else [ord(character) % BUCKET_COUNT for character in word] for word in words]
    lengths = np.array(list(map(len, characters)))
    scales = np.where(lengths, (1 + CHARACTER_WEIGHT**2) ** -0.5, 1).astype(np.float32)
    weights = np.repeat(scales / HASH_COUNT**0.5, HASH_COUNT)
    matrix = csr_array((weights, buckets, np.arange(len(words) + 1) * HASH_COUNT), shape=(len(words), BUCKET_COUNT))
    character_weights = CHARACTER_WEIGHT * scales / np.sqrt(np.maximum(lengths, 1))
    return matrix + create_weight_matrix(list(zip(characters, character_weights, strict=True)), BUCKET_COUNT)


def create_spelling_matrix(words: Sequence[str], subwords: Sequence[str]) -> csr_array:
    """Return words x buckets. A Latin word has the buckets of its subwords, in the vocabulary as out of it."""
    keys = {subword: row for row, subword in enumerate(subwords)}
    subword_rows, entries = keys.copy(), []
    for word in words:
        rows = [] if _HAN_RUN.search(word) else split_word(word, subword_rows)[0]
        entries.append((rows, len(rows) ** -0.5) if rows else ([keys.setdefault(word, len(keys))], 1.0))
    return create_weight_matrix(entries, len(keys)) @ create_bucket_matrix(list(keys))


@dataclass(frozen=True)
class TeacherSubwords:
    """A subword's vector is its row of `vectors` @ projection + the sum of its buckets."""

    vectors: np.ndarray  # float16, subwords x the teacher's reduced dimensions
    subwords: list[str]
    projection: np.ndarray  # float32, those dimensions x the model's
    buckets: np.ndarray  # float16, BUCKET_COUNT x the model's dimensions
    translation: np.ndarray  # float32; added once to each word

    @classmethod
    def load(cls, directory: Path) -> Self:
        with np.load(directory / COMPOSITION_FILE) as stored:
            arrays = dict(stored)
        subwords = arrays.pop("code_points").tobytes().decode("utf-32-le").split()
        return cls(np.load(directory / SUBWORD_VECTORS_FILE, mmap_mode="r"), subwords, **arrays)

    def save(self, directory: Path) -> None:
        np.save(directory / SUBWORD_VECTORS_FILE, self.vectors)
        write_json(directory / SUBWORD_SETTINGS_FILE, {"kind": DISTILLED_KIND})
        self.save_composition(directory)

    def save_composition(self, directory: Path) -> None:
        """Store the subwords as numbers. They are public, but a search for an erased name would report some."""
        code_points = np.frombuffer(" ".join(self.subwords).encode("utf-32-le"), "<u4")
        arrays = {name: getattr(self, name) for name in ("projection", "buckets", "translation")}
        np.savez(directory / COMPOSITION_FILE, code_points=code_points, **arrays)

    def apply_transform(self, transform: Transform) -> Self:
        return replace(
            self,
            projection=self.projection @ transform.matrix,
            buckets=(self.buckets @ transform.matrix).astype(np.float16),
            translation=transform.apply(self.translation),
        )

    def compose_vectors(self, words: Sequence[str], table: WordTable) -> np.ndarray:
        """Return the sum of each word's segments. A segment that is in `table` has its vector there."""
        word_indices = {word: index for index, word in enumerate(dict.fromkeys(words))}
        indices: dict[str, int] = {}
        entries = [
            ([indices.setdefault(item, len(indices)) for item in iter_segments(word, table.rows, self._rows)], 1.0)
            for word in word_indices
        ]
        rows, segments = table.find_rows(indices), list(indices)
        vectors = table.vectors[rows] - self.translation
        vectors[rows < 0] = self._compose_segments([segments[index] for index in np.flatnonzero(rows < 0)])
        composed = create_weight_matrix(entries, len(segments))[[word_indices[word] for word in words]] @ vectors
        composed += self.translation
        return composed

    def compute_subword_vectors(self, rows: np.ndarray) -> np.ndarray:
        spellings = self._hash_spellings([self.subwords[row] for row in rows])
        return self.vectors[rows].astype(np.float32) @ self.projection + spellings

    def _compose_segments(self, segments: list[str]) -> np.ndarray:
        """Return the weighted sum of each segment's subwords. One that has none gets its own buckets."""
        matrix = create_weight_matrix(list(map(self._split_word, segments)), len(self.subwords))
        subword_vectors, is_computed = self._subword_cache
        new_rows = np.unique(matrix.indices[~is_computed[matrix.indices]])
        subword_vectors[new_rows] = self.compute_subword_vectors(new_rows)
        is_computed[new_rows] = True
        vectors, unmatched = matrix @ subword_vectors, np.flatnonzero(np.diff(matrix.indptr) == 0)
        vectors[unmatched] = self._hash_spellings([segments[index] for index in unmatched])
        return vectors

    def _hash_spellings(self, words: list[str]) -> np.ndarray:
        return create_bucket_matrix(words) @ self._float_buckets

    @cached_property
    def _float_buckets(self) -> np.ndarray:
        return self.buckets.astype(np.float32)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {subword: row for row, subword in enumerate(self.subwords)}

    @cached_property
    def _split_word(self) -> Callable[[str], tuple[list[int], float]]:
        return lru_cache(MAX_CACHED_WORDS)(partial(split_word, subword_rows=self._rows))

    @cached_property
    def _subword_cache(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the subwords' vectors, and a mask of those that are computed. Each is computed when first used."""
        return np.zeros((len(self.subwords), len(self.translation)), np.float32), np.zeros(len(self.subwords), bool)
