"""Turn a batch's repeated windows into the spans of tokens that are removed."""

from typing import NamedTuple

import numpy as np

from lexmill.corpus.windows import WINDOW_TOKENS

# The words next to a footer often match those of another document by chance. They are recognized by their windows,
# which have at most 1 / CHANCE_COUNT_RATIO of the copies of the footer's, or few copies and a sentence boundary inside.
CHANCE_COUNT_RATIO = 4
MAX_CHANCE_COPY_COUNT = 4


class Spans(NamedTuple):
    """Sorted ranges of token positions that do not overlap."""

    starts: np.ndarray
    ends: np.ndarray


def merge_spans(starts: np.ndarray, ends: np.ndarray) -> Spans:
    """Merge spans that share a token. Both `starts` and `ends` must be sorted."""
    is_first, is_last = np.ones((2, len(starts)), bool)
    is_first[1:] = is_last[:-1] = starts[1:] >= ends[:-1]
    return Spans(starts[is_first], ends[is_last])


def select_spans(window_starts: np.ndarray, copy_counts: np.ndarray, lengths: np.ndarray) -> Spans:
    """Merge the windows, and trim chance matches. No window that lies within one sentence is kept whole."""
    order = np.argsort(window_starts, kind="stable")
    window_starts, copy_counts = window_starts[order], copy_counts[order]
    window_ends, boundaries = window_starts + WINDOW_TOKENS, np.append(0, np.cumsum(lengths, dtype=np.int64))
    starts, ends = merge_spans(window_starts, window_ends)
    starts, is_sentence_start = _trim_starts(starts, window_starts, copy_counts, boundaries)
    # The ends are the starts of the reversed text.
    ends, is_sentence_end = _trim_starts(-ends[::-1], -window_ends[::-1], copy_counts[::-1], -boundaries[::-1])
    ends, is_sentence_end = -ends[::-1], is_sentence_end[::-1]
    is_removed = ends - starts >= np.where(is_sentence_start & is_sentence_end, WINDOW_TOKENS, 1)
    return Spans(starts[is_removed].astype(np.int32), ends[is_removed].astype(np.int32))


def _trim_starts(
    starts: np.ndarray, window_starts: np.ndarray, copy_counts: np.ndarray, boundaries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Advance each start by less than one window. Also return whether it is at one of the sentence `boundaries`."""
    limits = starts + WINDOW_TOKENS
    indices = np.searchsorted(window_starts, starts)[:, None] + np.arange(WINDOW_TOKENS)
    is_near = window_starts.take(indices, mode="clip") < limits[:, None]
    near_counts = copy_counts.take(indices, mode="clip") * is_near
    is_frequent = near_counts * CHANCE_COUNT_RATIO > near_counts.max(axis=1, keepdims=True)
    first_indices = indices[:, 0] + is_frequent.argmax(axis=1)
    starts = window_starts[first_indices]
    next_boundaries = boundaries[np.searchsorted(boundaries, starts)]
    is_chance_match = (next_boundaries < limits) & (copy_counts[first_indices] <= MAX_CHANCE_COPY_COUNT)
    starts = np.where(is_chance_match, next_boundaries, starts)
    return starts, starts == next_boundaries
