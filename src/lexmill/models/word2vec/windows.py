"""Training examples: the subsampled text, a window around each remaining word, and negative samples.

Every draw depends on the seed, the epoch, a sentence's key and a position in that sentence, and on no other text.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from lexmill.corpus.store import Corpus
from lexmill.jit import compile_kernel
from lexmill.models.keyed_random import GOLDEN_RATIO, mix_key
from lexmill.models.subsampling import compute_keep_probabilities
from lexmill.models.word2vec.negatives import build_negative_table, compute_negative_distribution
from lexmill.models.word2vec.settings import ResolvedSettings
from lexmill.models.word2vec.step_size import count_negatives, get_batch_size

_SHIFT_32 = np.uint64(32)


class Windows(NamedTuple):
    """Window i is words[starts[i] : ends[i]], around words[i]. All arrays are uint32."""

    words: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    repeats: np.ndarray  # How often each word occurs within the widest window around it.
    batch_offsets: np.ndarray  # A batch is a few consecutive windows of one sentence.
    negatives: np.ndarray  # A row for each batch.


class _Params(NamedTuple):
    keep_thresholds: np.ndarray  # A token is kept if 32 random bits are below its entry.
    negative_table: np.ndarray
    window: int
    size_count: int  # The number of possible window sizes, from `window` down.
    batch_size: int


class WindowSampler:
    def __init__(self, settings: ResolvedSettings, corpus: Corpus) -> None:
        self.settings, self.corpus, self.text = settings, corpus, corpus.split("train")
        self.keep_probabilities = compute_keep_probabilities(corpus.counts, settings.sample)
        self.negatives_per_pair, self.negatives_per_batch = count_negatives(settings)
        self._keys = corpus.load_sentence_keys()
        self.negative_probabilities = compute_negative_distribution(corpus.counts, settings.ns_exponent)
        negative_table = np.zeros(0, np.uint32)
        if settings.negative:
            negative_table = build_negative_table(corpus.words, self.negative_probabilities, settings.seed)
        self._params = _Params(
            (self.keep_probabilities * (2**32 - 1)).astype(np.uint32),
            negative_table,
            settings.window,
            settings.window if settings.shrink_windows else 1,
            get_batch_size(settings),
        )

    def draw_windows(self, start: int, end: int, epoch: int) -> Windows:
        """Return the windows of tokens[start:end], deterministically."""
        first, last = self.text.offsets.searchsorted((start + 1, end))
        offsets = self.text.offsets[first - 1 : last + 1]
        # The second term is 0 except where a span starts inside a sentence.
        keys = self._keys[first - 1 : last] + np.maximum(start - offsets[:-1], 0).astype(np.uint64)
        keys += np.uint64(((self.settings.seed << 32) + epoch) * int(GOLDEN_RATIO) % 2**64)
        max_batches = (end - start) // self._params.batch_size + len(keys)
        negatives = np.empty((max_batches, self.negatives_per_batch), np.uint32)
        windows = Windows._make(
            [*np.empty((4, end - start), np.uint32), np.zeros(max_batches + 1, np.uint32), negatives]
        )
        tokens, offsets = self.text.tokens[start:end], offsets.clip(start, end) - start
        batch_count = _fill_windows(windows, tokens, offsets, keys, self._params)
        arrays = (array[: windows.batch_offsets[batch_count]] for array in windows[:4])
        return Windows._make([*arrays, windows.batch_offsets[: batch_count + 1], negatives[:batch_count]])


def split_into_spans(offsets: np.ndarray, length: int) -> list[tuple[int, int]]:
    """Return ranges of about `length` tokens that end at sentence boundaries, except within very long sentences."""
    ideal_ends = np.arange(length, offsets[-1], length)
    next_sentences = np.searchsorted(offsets, ideal_ends)
    before, after = offsets[next_sentences - 1], offsets[next_sentences]
    nearest = np.where(ideal_ends - before < after - ideal_ends, before, after)
    ends = np.where(abs(nearest - ideal_ends) < length // 2, nearest, ideal_ends)
    return list(pairwise(np.unique([0, *ends, offsets[-1]]).tolist()))


@njit(inline="always")
def _advance_rng(state: np.uint64) -> np.uint64:
    """Step Knuth's 64-bit linear congruential generator. Only the upper 32 bits are used."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@njit(inline="always")
def _scale_bits(state: np.uint64, limit: int) -> np.int64:
    """Convert the upper 32 bits to an integer below `limit`."""
    return np.int64((state >> _SHIFT_32) * np.uint64(limit) >> _SHIFT_32)


@compile_kernel
def _count_repeats(words: np.ndarray, window: int, repeats: np.ndarray) -> None:
    """Count each word's occurrences within `window` positions of itself, one lag at a time, which vectorizes."""
    repeats[:] = 1
    for lag in range(1, min(window + 1, len(words))):
        shifted = words[lag:]
        for counts in (repeats, repeats[lag:]):
            for i in range(len(shifted)):
                counts[i] += words[i] == shifted[i]


@compile_kernel
def _fill_windows(windows: Windows, tokens: np.ndarray, offsets: np.ndarray, keys: np.ndarray, params: _Params) -> int:
    """Fill `windows`, and return the number of batches."""
    keep_thresholds, negative_table, window, size_count, batch_size = params
    words, starts, ends, repeats, batch_offsets, negatives = windows
    draws = repeats  # Each kept token's random bits, until the repeats are counted.
    count = batch_count = 0
    for sentence, key in enumerate(keys):
        first, state = count, mix_key(key)
        for token in tokens[offsets[sentence] : offsets[sentence + 1]]:
            state = _advance_rng(state)
            words[np.uint64(count)], draws[np.uint64(count)] = token, state >> _SHIFT_32
            count += (state >> _SHIFT_32) < keep_thresholds[np.uint64(token)]
        if count - first < 2:  # A lone word has no context.
            count = first
        for center in range(first, count):
            index = np.uint64(center)
            radius = window - _scale_bits(np.uint64(draws[index]) * GOLDEN_RATIO, size_count)
            starts[index], ends[index] = max(center - radius, first), min(center + radius + 1, count)
        for center in range(first, count, batch_size):
            state = mix_key(~key + np.uint64(center - first))
            for column in range(negatives.shape[1]):
                state = _advance_rng(state)
                negatives[np.uint64(batch_count), column] = _scale_bits(state, len(negative_table))
            batch_count += 1
            batch_offsets[np.uint64(batch_count)] = min(center + batch_size, count)
    slots = negatives[:batch_count].ravel()
    for position, slot in enumerate(slots):  # A loop of its own, so that the CPU overlaps its cache misses.
        slots[position] = negative_table[slot]
    _count_repeats(words[:count], window, repeats[:count])
    return batch_count
