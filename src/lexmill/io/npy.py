"""Write a .npy file in chunks. A writable memory map would count its pages against the job's memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np


@contextmanager
def open_npy_writer(path: Path, dtype: type, length: int) -> Iterator[Callable[[np.ndarray], object]]:
    """Yield a function that appends a chunk to a one-dimensional array of `length` items."""
    with path.open("wb") as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (length,)}
        np.lib.format.write_array_header_1_0(file, header)
        yield lambda chunk: file.write(np.ascontiguousarray(chunk, dtype).data)
