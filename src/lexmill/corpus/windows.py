"""Hash windows of consecutive tokens, and select the anchors: the few whose hashes a shard stores.

Two copies of a passage share an anchor if both start a sentence, if both end one, or if they have at least
WINDOW_TOKENS + WINNOWING_SPAN - 1 tokens.
"""

import numpy as np

WINDOW_TOKENS = 8  # The length of the shortest passage that counts as repeated.
WINNOWING_SPAN = 16  # In windows. Both are powers of two.
_HALF_WINDOW = WINDOW_TOKENS // 2
_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


def hash_half_windows(token_hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hashes of each window's first half and second half, in the dtype of `token_hashes`."""
    hashes = token_hashes
    for level in range(_HALF_WINDOW.bit_length() - 1):
        hashes = _combine_hashes(hashes[: -(2**level)], hashes[2**level :], level)
    return hashes[:-_HALF_WINDOW], hashes[_HALF_WINDOW:]


def join_half_windows(first_halves: np.ndarray, second_halves: np.ndarray) -> np.ndarray:
    return _combine_hashes(first_halves, second_halves, len(_MULTIPLIERS) - 1)


def select_anchors(
    token_hashes: np.ndarray, lengths: np.ndarray, document_lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the anchors' 64-bit hashes, and how many start in each sentence. `token_hashes` is uint32, for speed."""
    first_halves, second_halves = hash_half_windows(token_hashes)
    priorities = join_half_windows(first_halves, second_halves)
    priorities |= 1
    # A window that crosses the end of a document has priority 0, so that no anchor depends on another document.
    crossing = (np.cumsum(document_lengths)[:, None] - np.arange(1, WINDOW_TOKENS)).ravel()
    priorities[crossing[(crossing >= 0) & (crossing < len(priorities))]] = 0

    is_anchor, sentence_ends = _mark_span_minima(priorities), np.cumsum(lengths, dtype=np.int64)
    for starts in (sentence_ends - lengths, sentence_ends - WINDOW_TOKENS):
        is_anchor[starts[(starts >= 0) & (starts < len(priorities))]] = True
    positions = np.flatnonzero(is_anchor & (priorities > 0))
    hashes = join_half_windows(*(halves.take(positions).astype(np.uint64) for halves in (first_halves, second_halves)))
    hashes *= np.uint64(_MULTIPLIERS[0])  # Only the high bits are compared, so both halves must reach them.
    return hashes, np.diff(np.searchsorted(positions, sentence_ends), prepend=0).astype(lengths.dtype)


def _combine_hashes(first_hashes: np.ndarray, second_hashes: np.ndarray, level: int) -> np.ndarray:
    hashes = first_hashes * np.uint64(_MULTIPLIERS[level]).astype(first_hashes.dtype)
    hashes += second_hashes
    return hashes


def _mark_span_minima(values: np.ndarray) -> np.ndarray:
    """Mark the minimum of every WINNOWING_SPAN consecutive `values` (Schleimer, Wilkerson and Aiken 2003)."""
    extremes = np.pad(values, WINNOWING_SPAN - 1)
    # The minimum of each span, then the maximum of those minima over the spans that contain each value.
    for reduce in (np.minimum, np.maximum):
        for level in range(WINNOWING_SPAN.bit_length() - 1):
            extremes = reduce(extremes[: -(2**level)], extremes[2**level :])
    return extremes == values
