"""Training sentences with their punctuation and documents, from which phrases and terms are learned."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lexmill.corpus.shard_files import PUNCTUATION_FLAG, WORD_ID_MASK
from lexmill.io.files import read_json, write_json
from lexmill.text.patterns import UNKNOWN, is_punctuation

_WORDS_FILE, _ARRAYS_FILE = "text-sample.json", "text-sample.npz"
SPECIAL_TOKEN = re.compile(r"</?\w+>")


def is_ordinary_word(word: str) -> bool:
    """Return False for punctuation, and for a special token such as `<unk>` or `<email>`."""
    return not (is_punctuation(word) or SPECIAL_TOKEN.search(word))


@dataclass(frozen=True)
class TextSample:
    words: list[str]
    tokens: np.ndarray  # Indices into `words`.
    is_clause_end: np.ndarray  # Per token: whether dropped punctuation or the end of the sentence follows it.
    lengths: np.ndarray  # Per sentence, as are the hashes.
    document_hashes: np.ndarray

    @classmethod
    def create(
        cls, words: list[str], tokens: np.ndarray, lengths: np.ndarray, document_hashes: np.ndarray, min_count: int
    ) -> Self:
        """`tokens` index `words`, and may have PUNCTUATION_FLAG. Words below `min_count` become UNKNOWN."""
        is_clause_end, tokens = tokens >= PUNCTUATION_FLAG, tokens & WORD_ID_MASK
        is_clause_end[np.cumsum(lengths, dtype=np.int64) - 1] = True
        is_frequent = np.bincount(tokens, minlength=len(words)) >= min_count
        is_frequent[words.index(UNKNOWN)] = False
        word_ids = sorted(np.flatnonzero(is_frequent).tolist(), key=words.__getitem__)  # Independent of the shards.
        new_ids = np.zeros(len(words), np.int32)
        new_ids[word_ids] = np.arange(1, len(word_ids) + 1)
        sample_words = [UNKNOWN, *map(words.__getitem__, word_ids)]
        return cls(sample_words, new_ids.take(tokens), is_clause_end, lengths, document_hashes)

    def replace_rare_words(self, min_count: int) -> Self:
        """Return a sample in which the words below `min_count` are UNKNOWN."""
        flagged_tokens = self.tokens | np.where(self.is_clause_end, PUNCTUATION_FLAG, 0)
        return self.create(self.words, flagged_tokens, self.lengths, self.document_hashes, min_count)

    @classmethod
    def load(cls, directory: Path) -> Self:
        with np.load(directory / _ARRAYS_FILE) as arrays:
            return cls(read_json(directory / _WORDS_FILE), **arrays)

    def save(self, directory: Path) -> None:
        write_json(directory / _WORDS_FILE, self.words)
        np.savez(directory / _ARRAYS_FILE, **{name: value for name, value in vars(self).items() if name != "words"})
