"""Group records by partition through a temporary file, with one batch or one partition in memory."""

import os
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike


class RunFile:
    """A run is a batch of records in order of partition, stored column by column."""

    def __init__(self, temporary_file: BinaryIO, column_dtypes: Sequence[DTypeLike], partition_count: int) -> None:
        self._file, self._column_dtypes, self.partition_count = temporary_file, column_dtypes, partition_count
        self._file_offsets: list[np.ndarray] = []  # Per run, of shape (columns, partition_count + 1).

    def add_run(self, columns: Sequence[np.ndarray], bounds_by_column: Sequence[np.ndarray]) -> None:
        """Partition i has column[bounds[i]:bounds[i + 1]] of each column."""
        offsets = []
        for column, bounds in zip(columns, bounds_by_column, strict=True):
            offsets.append(self._file.tell() + bounds * column.itemsize)
            self._file.write(column.data)
        self._file.flush()
        self._file_offsets.append(np.array(offsets))

    def add_records(self, partition_indices: np.ndarray, *columns: np.ndarray) -> None:
        """Add records that are in any order."""
        # NumPy's stable sort is a radix sort for types of up to 16 bits.
        order = np.argsort(partition_indices.astype(np.min_scalar_type(self.partition_count)), kind="stable")
        bounds = np.searchsorted(partition_indices.take(order), np.arange(self.partition_count + 1))
        self.add_run([column.take(order) for column in columns], [bounds] * len(columns))

    def read_partition(self, partition_index: int) -> list[np.ndarray]:
        """Return its columns. Thread-safe."""
        columns = []
        for column_index, dtype in enumerate(self._column_dtypes):
            spans = (offsets[column_index, partition_index:][:2].tolist() for offsets in self._file_offsets)
            data = bytearray().join(os.pread(self._file.fileno(), end - start, start) for start, end in spans)
            columns.append(np.frombuffer(data, dtype))
        return columns
