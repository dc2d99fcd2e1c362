"""A text's n-grams, extracted on demand, so that memory does not limit the corpus size."""

import numpy as np

from lexmill.corpus.store import Sentences


class NGrams:
    """One n-gram per token and sentence end. The ids of unknown, end and start follow the words' ids."""

    def __init__(self, text: Sentences, word_count: int, context_size: int) -> None:
        self.unknown, self.end, self.start = word_count, word_count + 1, word_count + 2
        self._tokens = text.tokens if len(text.tokens) else np.zeros(1, np.int32)
        self._offsets = text.offsets
        self._first_positions = text.offsets + np.arange(len(text.offsets))
        self._lags = np.arange(-context_size, 1)

    def __len__(self) -> int:
        return int(self._first_positions[-1])

    def get_examples(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each position's context, oldest word first, and its target."""
        sentences = np.searchsorted(self._first_positions, positions, side="right") - 1
        token_indices = (positions - sentences)[:, None] + self._lags
        ids = np.minimum(self._tokens.take(token_indices, mode="clip"), self.unknown)
        ids[token_indices < self._offsets[sentences, None]] = self.start
        ids[token_indices[:, -1] == self._offsets[sentences + 1], -1] = self.end
        return ids[:, :-1], ids[:, -1]

    def sample(self, size: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return all n-grams, or a deterministic sample of `size`."""
        if size is None or size >= len(self):
            return self.get_examples(np.arange(len(self)))
        return self.get_examples(np.sort(np.random.default_rng(0).choice(len(self), size, replace=False)))
