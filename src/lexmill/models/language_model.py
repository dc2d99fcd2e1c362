"""The base class of all language models."""

from abc import ABC, abstractmethod
from bisect import bisect_left

import numpy as np

from lexmill.corpus.store import Sentences
from lexmill.models.filtering.calibration import Calibration


class LanguageModel(ABC):
    """A distribution over the ids of `words` (from 0), `unknown` and `end` (end of sentence).

    `words` is a prefix of the corpus's vocabulary, with the same ids. A text has one position per token and one per
    sentence end. Methods take this model's ids: pass a corpus's text through `restrict_vocabulary` first.
    """

    words: list[str]
    order: int  # A prediction depends on at most `order - 1` preceding positions.
    calibration: Calibration | None = None  # For filtering. Set when a model that stores one is loaded.

    @property
    def unknown(self) -> int:
        return len(self.words)

    @property
    def end(self) -> int:
        return len(self.words) + 1

    def restrict_vocabulary(self, text: Sentences) -> Sentences:
        """Replace every out-of-vocabulary id in `text` with `unknown`."""
        return Sentences(np.minimum(text.tokens, self.unknown), text.offsets)

    def get_targets(self, text: Sentences) -> np.ndarray:
        """Return the id to predict at each position."""
        return np.insert(text.tokens, text.offsets[1:], self.end)

    @abstractmethod
    def compute_log_probabilities(self, text: Sentences) -> np.ndarray:
        """Return the exact natural log probability of each position's target, as float64."""

    @abstractmethod
    def compute_distributions(self, text: Sentences) -> np.ndarray:
        """Return float32 probabilities of shape (positions, words + 2), which the caller ensures fit in memory."""

    @abstractmethod
    def score_and_predict(self, text: Sentences) -> tuple[np.ndarray, np.ndarray]:
        """Return each position's log probability and most probable id, for a text of any length."""

    def compute_distribution_range(self, text: Sentences, start: int, stop: int) -> np.ndarray:
        """Return the distributions at positions start:stop, for a text of any length."""
        segment, rows = self.slice_with_context(text, start, stop)
        return self.compute_distributions(segment)[rows]

    def slice_with_context(self, text: Sentences, start: int, stop: int) -> tuple[Sentences, slice]:
        """Return the segment that the predictions at start:stop depend on, and those positions' slice within it."""
        context_length = min(start, self.order - 1)
        return slice_positions(text, start - context_length, stop), slice(context_length, context_length + stop - start)

    def compute_independent_log_probabilities(self, text: Sentences, starts: np.ndarray) -> np.ndarray:
        """Compute log probabilities for unrelated documents that begin at the sentence indices `starts`."""
        return self.compute_log_probabilities(text)

    def has_pruned_bigrams(self, text: Sentences) -> bool:
        """Return whether the model omits a bigram of its training `text`, which no other file may then reveal."""
        return False

    def compute_context_features(self, text: Sentences) -> np.ndarray:
        """Return the inputs of a mixture's gates: shape (positions, features), each of about unit scale."""
        return np.empty((count_positions(text), 0))


def count_positions(text: Sentences) -> int:
    return len(text.tokens) + len(text)


def slice_positions(text: Sentences, start: int, stop: int) -> Sentences:
    """Return positions start:stop, regardless of sentence boundaries. A truncated last sentence gains an end."""
    first, last = (
        bisect_left(range(len(text)), position, key=lambda sentence: text.offsets[sentence + 1] + sentence)
        for position in (start, stop - 1)
    )
    begin, end = start - first, min(stop - last, text.offsets[last + 1])
    return Sentences(text.tokens[begin:end], np.clip(text.offsets[first : last + 2], begin, end) - begin)
