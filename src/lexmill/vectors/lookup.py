"""Find a word's row in a vocabulary, as written or ignoring letter case."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import numpy as np

# What matches a word:
#   exact          only itself
#   lowercase      itself, else its lowercase form, as a corpus would have normalized it
#   any            itself, else the most frequent word that differs only in case
#   most_frequent  the most frequent word that differs only in case, as in gensim's evaluators
type CaseMatching = Literal["exact", "lowercase", "any", "most_frequent"]


class WordLookup:
    words: list[str]  # By descending frequency.

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def _rows_by_uppercase(self) -> dict[str, int]:
        return {self.words[row].upper(): row for row in reversed(range(len(self.words)))}

    def find_row(self, word: str, case: CaseMatching = "exact") -> int:
        """Return -1 for an OOV word."""
        if case == "exact" or (case != "most_frequent" and word in self.rows):
            return self.rows.get(word, -1)
        return self.rows.get(word.lower(), -1) if case == "lowercase" else self._rows_by_uppercase.get(word.upper(), -1)

    def find_rows(self, words: Iterable[str], case: CaseMatching = "exact") -> np.ndarray:
        return np.fromiter((self.find_row(word, case) for word in words), np.int64)
