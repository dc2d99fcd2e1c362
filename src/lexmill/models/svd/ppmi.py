"""The matrix of positive pointwise mutual information, built one row block at a time."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from lexmill.jit import compile_kernel
from lexmill.models.subsampling import BREAK

BYTES_PER_POSITION = BYTES_PER_ENTRY = 8


class PpmiMatrix:
    """Words x contexts: max(0, log P(context | word) / P(context)), with P(context) smoothed."""

    def __init__(self, text: np.ndarray, word_count: int, context_count: int, window: int, smoothing: float) -> None:
        """Count the words of `text`, which holds ids, with BREAK between sentences."""
        self._text, self._window = text, window
        self._occurrences, self._totals = _count_words(text, word_count, window)
        smoothed = self._totals**smoothing
        self._context_probabilities = (smoothed / (smoothed.sum() or 1))[:context_count]
        self._max_entries = np.minimum(2 * window * self._occurrences, context_count)

    def split_rows(self, max_bytes: int, bytes_per_row: int) -> list[range]:
        """Return row ranges that each need at most `max_bytes`, plus one row."""
        costs = BYTES_PER_POSITION * self._occurrences + BYTES_PER_ENTRY * self._max_entries + bytes_per_row
        starts = np.flatnonzero(np.diff(np.cumsum(costs) // max_bytes, prepend=-1))
        return [range(*bounds) for bounds in pairwise([*starts.tolist(), len(costs)])]

    def compute_block(self, block: range) -> csr_array:
        rows = slice(block.start, block.stop)
        starts = np.concatenate([[0], np.cumsum(self._occurrences[rows])])
        positions = _find_positions(self._text, block.start, starts)
        capacity = self._max_entries[rows].sum()
        values, columns = np.empty(capacity, np.float32), np.empty(capacity, np.int32)
        indptr, marginals = np.zeros(len(block) + 1, np.int32), (self._totals[rows], self._context_probabilities)
        _fill_rows(self._text, positions, starts, self._window, marginals, (values, columns, indptr))
        shape = (len(block), len(self._context_probabilities))
        return csr_array((values[: indptr[-1]], columns[: indptr[-1]], indptr), shape=shape)


@compile_kernel
def _count_words(text: np.ndarray, word_count: int, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's count, and the total weight of its context words."""
    occurrences, totals = np.zeros(word_count, np.int64), np.zeros(word_count)
    for position in range(len(text)):
        word = text[position]
        if word == BREAK:
            continue
        occurrences[word] += 1
        for distance in range(1, min(window, position) + 1):
            context = text[position - distance]
            if context == BREAK:
                break
            totals[word] += window + 1 - distance
            totals[context] += window + 1 - distance
    return occurrences, totals


@compile_kernel
def _find_positions(text: np.ndarray, first_word: int, starts: np.ndarray) -> np.ndarray:
    """Return the text positions of a block's words. Those of row i are at starts[i]:starts[i + 1]."""
    positions, next_indices = np.empty(starts[-1], np.int64), starts[:-1].copy()
    for position in range(len(text)):
        row = text[position] - first_word
        if 0 <= row < len(next_indices):
            positions[next_indices[row]] = position
            next_indices[row] += 1
    return positions


@compile_kernel
def _fill_rows(
    text: np.ndarray, positions: np.ndarray, starts: np.ndarray, window: int, marginals: tuple, csr_arrays: tuple
) -> None:
    """Write a block's positive PMI values into the preallocated `csr_arrays`."""
    (totals, context_probabilities), (values, columns, indptr) = marginals, csr_arrays
    weights, seen_contexts = np.zeros(len(context_probabilities)), np.empty(len(context_probabilities), np.int32)
    entry_count = 0
    for row in range(len(totals)):
        seen_count = 0
        for position in positions[starts[row] : starts[row + 1]]:
            for side in (-1, 1):
                for distance in range(1, window + 1):
                    index = position + side * distance
                    if not 0 <= index < len(text) or text[index] == BREAK:
                        break
                    context = text[index]
                    if context < len(weights):
                        if weights[context] == 0:
                            seen_contexts[seen_count] = context
                            seen_count += 1
                        weights[context] += window + 1 - distance
        for context in seen_contexts[:seen_count]:
            ratio = weights[context] / (totals[row] * context_probabilities[context])
            weights[context] = 0
            if ratio > 1:
                values[entry_count], columns[entry_count] = np.log(ratio), context
                entry_count += 1
        indptr[row + 1] = entry_count
