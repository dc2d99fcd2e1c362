"""Find the words that a partly typed word can become."""

from bisect import bisect_left

import numpy as np

from lexmill.text.tokenizer import Tokenizer

# Appended while a prefix is normalized, so that it is not replaced as a whole word, and `don’` becomes `don'`.
WORD_CONTINUATION = "zqz"


class PrefixIndex:
    def __init__(self, words: list[str], tokenizer: Tokenizer) -> None:
        self._words, self._tokenizer = words, tokenizer
        self._sorted_ids = np.array(sorted(range(len(words)), key=words.__getitem__))

    def find_ids(self, prefix: str) -> np.ndarray:
        """Return, in ascending order, the ids of the words that start with `prefix` once it is normalized."""
        normalize, prefix = self._tokenizer.normalize_word, prefix.strip()
        start, stop = self._find_range(normalize(prefix + WORD_CONTINUATION).removesuffix(WORD_CONTINUATION))
        ids = self._sorted_ids[start:stop]
        # As a whole word, the prefix may have a replacement.
        start, stop = self._find_range(word := normalize(prefix))
        if start < stop and self._words[self._sorted_ids[start]] == word:
            ids = np.append(ids, self._sorted_ids[start])
        return np.unique(ids)

    def _find_range(self, prefix: str) -> tuple[int, int]:
        start, stop = (
            bisect_left(self._sorted_ids, bound, key=self._words.__getitem__)
            for bound in (prefix, prefix + "\U0010ffff")
        )
        return start, stop


def select_most_probable(ids: np.ndarray, probabilities: np.ndarray, topn: int) -> np.ndarray:
    """Return `topn` of `ids` by descending probability. Ties keep their order."""
    if topn < len(ids):
        is_candidate = probabilities >= np.partition(probabilities, -topn)[-topn]
        ids, probabilities = ids[is_candidate], probabilities[is_candidate]
    return ids[np.argsort(-probabilities, kind="stable")[:topn]]
