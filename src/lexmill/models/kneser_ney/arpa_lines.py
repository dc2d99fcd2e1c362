"""Format the lines of an ARPA file as bytes, in compiled loops."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from lexmill.jit import UNCHECKED_OPTIONS, compile_kernel

_CHUNK_BYTES = 8  # Words are copied in chunks of this size, and the next write overwrites the excess.
_MAX_NUMBER_BYTES = 32  # With a separator: the logarithm of a float64 is 0 or has under 17 leading zeros.
_FLOAT32_PRECISION = 2**24  # Adjacent float32 values differ by at least their magnitude divided by this.
_TAB, _NEWLINE, _MINUS, _POINT, _ZERO = b"\t\n-.0"
_FOUR_DIGITS = np.frombuffer("".join(f"{number:04}" for number in range(10_000)).encode(), "<u4").astype(np.uint64)


class LineFormatter:
    """Thread-safe. `words` must not contain spaces."""

    def __init__(self, words: Sequence[str]) -> None:
        encoded = np.frombuffer(f"{' '.join(words)} ".encode() + bytes(_CHUNK_BYTES), np.uint8)
        self._words = _make_chunk_view(encoded)
        # Word w and its trailing space are the bytes offsets[w]:offsets[w + 1].
        self._offsets = np.append(0, np.flatnonzero(encoded == ord(" ")) + 1)

    def format_lines(self, ngrams: np.ndarray, log_values: np.ndarray) -> np.ndarray:
        """Format one line per column. `log_values` has a row of probabilities, and optionally one of backoffs."""
        capacity = _count_word_bytes(ngrams, self._offsets) + log_values.size * _MAX_NUMBER_BYTES + _CHUNK_BYTES
        text, values = np.empty(capacity, np.uint8), log_values.astype(np.float32)
        return text[: _write_lines(ngrams, values, self._words, self._offsets, text, _make_chunk_view(text))]


def _make_chunk_view(text: np.ndarray) -> np.ndarray:
    """Return an overlapping view whose item i is the bytes text[i : i + _CHUNK_BYTES]."""
    return np.ndarray(len(text) - _CHUNK_BYTES + 1, np.uint64, text.data, strides=1)


@compile_kernel
def _count_word_bytes(ngrams: np.ndarray, offsets: np.ndarray) -> int:
    byte_count = 0
    for word in ngrams.ravel():
        byte_count += offsets[word + 1] - offsets[word]
    return byte_count


@compile_kernel(**UNCHECKED_OPTIONS)
def _write_lines(
    ngrams: np.ndarray, values: np.ndarray, words: np.ndarray, offsets: np.ndarray, text: np.ndarray, chunks: np.ndarray
) -> int:
    """Fill `text`, of which `chunks` is a view, and return the number of bytes written."""
    end = 0
    for line in range(ngrams.shape[1]):
        end = _write_number(values[0, line], text, chunks, end) + 1
        text[end - 1] = _TAB
        for column in range(len(ngrams)):
            word = ngrams[column, line]
            start, size = offsets[word], offsets[word + 1] - offsets[word]
            chunks[np.uint64(end)] = words[np.uint64(start)]
            for offset in range(_CHUNK_BYTES, size, _CHUNK_BYTES):
                chunks[np.uint64(end + offset)] = words[np.uint64(start + offset)]
            end += size
        if len(values) > 1:
            text[end - 1] = _TAB
            end = _write_number(values[1, line], text, chunks, end) + 1
        text[end - 1] = _NEWLINE
    return end


@njit(inline="always")
def _write_number(number: float, text: np.ndarray, chunks: np.ndarray, start: int) -> int:
    """Write `number` (|number| < 100) with enough decimals to round-trip as float32, and return the end offset."""
    if number == 0:
        text[start] = _ZERO
        return start + 1
    magnitude = abs(number)
    scaled, decimals = magnitude * 1e7, 7
    while scaled < _FLOAT32_PRECISION:
        scaled, decimals = scaled * 10, decimals + 1
    text[start] = _MINUS
    start += number < 0
    point = start + 1 + (magnitude >= 10)
    end = point + 1 + decimals

    # Of at most nine digits, the last eight are one store. It may overlap the decimal point, which is written later.
    digits, base = np.uint32(scaled + 0.5), np.uint32(10_000)
    chunks[np.uint64(end - 8)] = _FOUR_DIGITS[digits // base % base] | _FOUR_DIGITS[digits % base] << 32
    for index in range(point + 1, end - 8):
        text[index] = _ZERO + (digits // base // base if index == end - 9 else 0)
    tens, units = divmod(int(magnitude), 10)
    text[start] = _ZERO + tens  # If `tens` is 0, `units` overwrites it.
    text[point - 1] = _ZERO + units
    text[point] = _POINT
    return end
