"""Operations on Arrow arrays that Arrow lacks."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from lexmill.jit import compile_kernel

_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


def create_strings(texts: Iterable[str]) -> pa.Array:
    """JSON can escape a lone surrogate, which is dropped."""
    return pa.array([text.encode("utf-8", "ignore") for text in texts], pa.string())


def get_string_buffers(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets, from 0, and the UTF-8 bytes of an array without nulls."""
    _, offsets_buffer, data = strings.buffers()
    dtype = np.int64 if pa.types.is_large_string(strings.type) else np.int32
    offsets = np.frombuffer(offsets_buffer, dtype)[strings.offset :][: len(strings) + 1].astype(np.int64)
    return offsets - offsets[0], np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def map_distinct_values(column: pa.Array, function: Callable[[Any], Any]) -> tuple[list[Any], np.ndarray]:
    """Call `function` once for each distinct value. Return its results, and each row's index into them."""
    encoded = column.dictionary_encode("encode")
    return list(map(function, encoded.dictionary.to_pylist())), encoded.indices.to_numpy()


def hash_strings(strings: pa.Array) -> np.ndarray:
    return _hash_ranges(*get_string_buffers(strings))


@compile_kernel
def _hash_ranges(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    """FNV-1a, then a multiplication that carries the last bytes into the high bits."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for index in range(len(hashes)):
        state = _FNV_BASIS
        for position in range(offsets[index], offsets[index + 1]):
            state = (state ^ np.uint64(data[position])) * _FNV_PRIME
        hashes[index] = (state ^ state >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return hashes
