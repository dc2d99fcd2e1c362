"""Count the occurrences of many short strings in a long text, with one sort."""

from collections.abc import Sequence

import numpy as np

MAX_CODE_UNITS = 4  # Of UTF-16, which fit in one 64-bit key.


class SubstringCounter:
    def __init__(self, text: str) -> None:
        data = _encode_text(text + "\0" * MAX_CODE_UNITS)
        # One big-endian key starts at each code unit, so the keys with a common prefix sort into one range.
        self._keys = np.ndarray(len(data) // 2 - MAX_CODE_UNITS, ">u8", data, strides=2).astype(np.uint64)
        self._keys.sort()

    def count_occurrences(self, strings: Sequence[str], default_counts: np.ndarray) -> np.ndarray:
        """Overlapping occurrences all count. A string of more than MAX_CODE_UNITS gets its `default_counts` entry."""
        encoded = list(map(_encode_text, strings))
        lowest_keys, highest_keys = (
            np.frombuffer(b"".join(data[:8].ljust(8, padding) for data in encoded), ">u8").astype(np.uint64)
            for padding in (b"\0", b"\xff")
        )
        counts = np.searchsorted(self._keys, highest_keys, "right") - np.searchsorted(self._keys, lowest_keys)
        return np.where(np.fromiter(map(len, encoded), np.int64) <= 2 * MAX_CODE_UNITS, counts, default_counts)


def _encode_text(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")
