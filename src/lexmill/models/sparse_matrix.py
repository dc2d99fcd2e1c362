"""A CSR matrix for products with dense ones. SciPy's products are not vectorized, and are several times slower."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lexmill.jit import compile_kernel
from lexmill.models.intrinsics import store_weighted_sum

MASK_BITS = 64
WIDE_STRIP, NARROW_STRIP = 64, 16  # Columns accumulated in registers. The wide strip hides the latency of an FMA.
# Indices are unsigned, so that Numba emits no test for negative ones.
_INDEX, _ONE = np.uint32, np.uint64(1)
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}


@dataclass(frozen=True)
class SparseMatrix:
    """Row i has `values[offsets[i]:offsets[i + 1]]`, at the `columns` in the same range."""

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    column_count: int

    @classmethod
    def from_coordinates(cls, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, size: int) -> Self:
        """Return a square matrix. `rows` are in ascending order."""
        return cls(np.searchsorted(rows, np.arange(size + 1)), columns.astype(_INDEX), values, size)

    @classmethod
    def from_dense(cls, matrix: np.ndarray) -> Self:
        return cls.sample(matrix, 0, np.zeros(sum(matrix.shape), np.float32))

    @classmethod
    def sample(cls, matrix: np.ndarray, threshold: float, uniforms: np.ndarray) -> Self:
        """Return an unbiased estimate of `matrix`: a value below `threshold` in magnitude becomes that or 0.

        `uniforms` has `sum(matrix.shape)` random numbers in [0, 1). Row i uses those from index i.
        """
        threshold = matrix.dtype.type(threshold)
        offsets, columns, values = _sample_values(matrix, threshold, uniforms * threshold)
        return cls(offsets, columns, values, matrix.shape[1])

    @cached_property
    def T(self) -> SparseMatrix:
        offsets, columns, values = _transpose_sparse(self.offsets, self.columns, self.values, self.column_count)
        return SparseMatrix(offsets, columns, values, len(self.offsets) - 1)

    def compute_row_sums(self) -> np.ndarray:
        return (self @ np.ones((self.column_count, 1), self.values.dtype))[:, 0]

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        if len(dense) != self.column_count:
            raise ValueError(f"expected a matrix with {self.column_count} rows, got {len(dense)}")
        return _multiply_dense(self.offsets, self.columns, self.values, np.ascontiguousarray(dense))


@compile_kernel(**_OPTIONS)
def _sample_values(matrix: np.ndarray, threshold: float, limits: np.ndarray) -> tuple[np.ndarray, ...]:
    offsets = np.zeros(len(matrix) + 1, np.int64)
    columns, values = np.empty(matrix.size, _INDEX), np.empty(matrix.size, matrix.dtype)
    count = np.uint64(0)
    for row in range(len(matrix)):
        for start in range(0, matrix.shape[1], MASK_BITS):
            # A bit mask replaces an unpredictable branch per value.
            first, mask = np.uint64(start), np.uint64(0)
            for bit in range(np.uint64(min(MASK_BITS, matrix.shape[1] - start))):
                is_dropped = abs(matrix[row, first + bit]) <= limits[np.uint64(row) + first + bit]
                mask |= np.uint64(not is_dropped) << bit
            while mask:
                column = first + trailing_zeros(mask)  # type: ignore[call-arg]
                value = matrix[row, column]
                columns[count], values[count] = column, np.copysign(max(abs(value), threshold), value)
                count, mask = count + _ONE, mask & (mask - _ONE)
        offsets[row + 1] = count
    return offsets, columns[: offsets[-1]], values[: offsets[-1]]


@compile_kernel(**_OPTIONS)
def _transpose_sparse(
    offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, column_count: int
) -> tuple[np.ndarray, ...]:
    counts = np.zeros(column_count + 1, np.int64)
    for column in columns:
        counts[column + _ONE] += 1
    new_offsets, rows, new_values = np.cumsum(counts), np.empty_like(columns), np.empty_like(values)
    cursors = new_offsets.copy()
    for row in range(len(offsets) - 1):
        for index in range(offsets[row], offsets[row + 1]):
            cursor = np.uint64(cursors[columns[index]])
            rows[cursor], new_values[cursor], cursors[columns[index]] = row, values[index], cursor + _ONE
    return new_offsets, rows, new_values


@compile_kernel(**_OPTIONS)
def _multiply_dense(offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, dense: np.ndarray) -> np.ndarray:
    product, width = np.empty((len(offsets) - 1, dense.shape[1]), dense.dtype), dense.shape[1]
    strip_width = WIDE_STRIP if width >= WIDE_STRIP else NARROW_STRIP if width >= NARROW_STRIP else 1
    for row in range(len(product)):
        for start in range(0, width, strip_width):
            column = min(start, width - strip_width)  # The last strip may overlap the previous one.
            arguments = (offsets[row], offsets[row + 1], columns, values, dense, product, row, column)
            if strip_width == WIDE_STRIP:
                store_weighted_sum(WIDE_STRIP, arguments)
            elif strip_width == NARROW_STRIP:
                store_weighted_sum(NARROW_STRIP, arguments)
            else:
                store_weighted_sum(1, arguments)
    return product
