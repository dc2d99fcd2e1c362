"""Vectors of character n-grams, from which OOV words get vectors (Bojanowski et al. 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from lexmill.io.files import read_json, write_json
from lexmill.release_format.file_names import SUBWORD_SETTINGS_FILE, SUBWORD_VECTORS_FILE
from lexmill.release_format.redaction import redact_settings
from lexmill.text.patterns import UNKNOWN
from lexmill.vectors.pooling import pool_word_vectors
from lexmill.vectors.table import WordTable
from lexmill.vectors.teacher_subwords import DISTILLED_KIND, TeacherSubwords

WORDS_PER_BATCH = 5000


class TokenVectors(NamedTuple):
    """A small table with the vectors of some tokens, whether they are in the vocabulary or not."""

    vectors: np.ndarray
    token_rows: np.ndarray  # For each token, its row in `vectors`, or -1 if it has none.
    vocabulary_rows: np.ndarray  # For each row of `vectors`, its row in the model, or -1 if it was composed.


@dataclass(frozen=True)
class Subwords:
    ngrams: np.ndarray  # float16, buckets x dimensions; zero for a bucket that no vocabulary word hashes to
    settings: dict[str, Any]
    # Only a distilled model has these two, and composes vectors from them instead of from n-grams.
    teacher_subwords: TeacherSubwords | None = None
    table: WordTable | None = None

    @classmethod
    def load(cls, directory: Path) -> Self:
        ngrams = np.load(directory / SUBWORD_VECTORS_FILE, mmap_mode="r")
        settings = read_json(directory / SUBWORD_SETTINGS_FILE)
        if settings["kind"] == DISTILLED_KIND:
            return cls(ngrams, settings, TeacherSubwords.load(directory), WordTable.load(directory))
        return cls(ngrams, settings)

    def save(self, directory: Path) -> None:
        np.save(directory / SUBWORD_VECTORS_FILE, self.ngrams)
        write_json(directory / SUBWORD_SETTINGS_FILE, redact_settings(self.settings))

    def hash_ngrams_many(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the buckets of all the words' n-grams and each word's offset, by fastText's FNV-1a of signed bytes."""
        data = np.frombuffer("".join(f"<{word}>" for word in words).encode(errors="surrogatepass"), np.int8)
        byte_offsets = np.flatnonzero(np.append(data >= -64, True))  # Of each character.
        lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
        word_offsets, starts = np.append(0, lengths.cumsum()), np.arange(lengths.sum())
        lengths_to_end = np.repeat(word_offsets[1:], lengths) - starts
        hashes = np.full(len(starts), 2166136261, np.uint32)
        buckets = np.full((len(starts), self.settings["max_n"]), -1)  # By first character and length.
        for length in range(1, self.settings["max_n"] + 1):
            active = starts = starts[lengths_to_end[starts] >= length]
            positions = byte_offsets[active + length - 1]
            while len(active):
                hashes[active] = (hashes[active] ^ data[positions].astype(np.uint32)) * np.uint32(16777619)
                has_more_bytes = positions + 1 < byte_offsets[active + length]
                active, positions = active[has_more_bytes], positions[has_more_bytes] + 1
            if length >= self.settings["min_n"]:
                buckets[starts, length - 1] = hashes[starts] % len(self.ngrams)
        buckets[word_offsets[:-1], 0] = buckets[word_offsets[1:] - 1, 0] = -1  # A lone delimiter is no n-gram.
        return buckets[buckets >= 0], np.append(0, (buckets >= 0).sum(axis=1).cumsum())[word_offsets]

    def compose_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Return the mean of each word's n-gram vectors, which is zero if none of them was trained."""
        if self.teacher_subwords and self.table is not None:
            return self.teacher_subwords.compose_vectors(words, self.table)
        indices = {word: index for index, word in enumerate(dict.fromkeys(words))}
        vectors = [np.zeros((0, self.ngrams.shape[1]), np.float32)]
        for batch in batched(indices, WORDS_PER_BATCH, strict=False):
            buckets, offsets = self.hash_ngrams_many(batch)
            used_buckets, rows = np.unique(buckets, return_inverse=True)
            vectors.append(pool_word_vectors(self.ngrams[used_buckets], rows, offsets))
        return np.concatenate(vectors)[[indices[word] for word in words]]

    def build_token_vectors(self, tokens: list[str], rows: np.ndarray, vectors: np.ndarray) -> TokenVectors:
        """Take each token's row of the model's `vectors`. Where `rows` has -1, compose the token's vector."""
        oov_indices = np.flatnonzero(rows < 0)
        oov_vectors = self.compose_vectors([tokens[index] for index in oov_indices])
        oov_vectors[[tokens[index] == UNKNOWN for index in oov_indices]] = 0  # A special token has no n-grams.
        used_rows, token_rows = np.unique(rows, return_inverse=True)
        token_rows[oov_indices] = np.where(oov_vectors.any(axis=1), len(used_rows) + np.arange(len(oov_indices)), -1)
        vocabulary_rows = np.append(used_rows, rows[oov_indices])
        return TokenVectors(np.concatenate([vectors[used_rows], oov_vectors]), token_rows, vocabulary_rows)
