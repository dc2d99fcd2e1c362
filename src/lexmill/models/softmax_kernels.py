"""Softmax over the rows of a matrix, one row at a time so that it stays in the CPU cache, with a vectorized exp."""

import math
from typing import Any

import numpy as np

from lexmill.jit import UNCHECKED_OPTIONS, compile_kernel
from lexmill.models.intrinsics import get_max

_OPTIONS: dict[str, Any] = UNCHECKED_OPTIONS | {"fastmath": {"contract", "reassoc"}}
_LOG2_E = np.float32(1 / math.log(2))
_MIN_EXPONENT = np.float32(-92)  # Base 2. Scaled results stay above the subnormal numbers, which are slow.
_TAYLOR_COEFFICIENTS = tuple(np.float32(math.log(2) ** n / math.factorial(n)) for n in range(7, -1, -1))  # Of 2^x.


@compile_kernel(fastmath={"contract"}, forceinline=True)
def _compute_exp(x: Any) -> Any:
    """Return e^x for x <= 0, to float32 precision. Unlike the C library's function, it vectorizes."""
    exponent = x * _LOG2_E
    exponent = _MIN_EXPONENT if exponent < _MIN_EXPONENT else exponent
    integer = np.rint(exponent)
    fraction = exponent - integer
    c7, c6, c5, c4, c3, c2, c1, c0 = _TAYLOR_COEFFICIENTS
    high_terms = ((c7 * fraction + c6) * fraction + c5) * fraction + c4
    power = (((high_terms * fraction + c3) * fraction + c2) * fraction + c1) * fraction + c0
    return power * np.int32(np.int32(integer + np.float32(127)) << np.int32(23)).view(np.float32)


@compile_kernel(**_OPTIONS)
def _add_bias_and_get_max(logits: np.ndarray, bias: np.ndarray) -> Any:
    maximum = logits[0] + bias[0]
    for j in range(len(logits)):
        logits[j] = logit = logits[j] + bias[j]
        maximum = get_max(maximum, logit)
    return maximum


def apply_softmax(logits: np.ndarray, bias: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Overwrite row i with `scales[i] * softmax(logits[i] + bias)`. Return each row's log partition function."""
    log_partitions = np.empty(len(logits))
    _normalize_rows(logits, bias, scales, log_partitions)
    return log_partitions


@compile_kernel(**_OPTIONS)
def _normalize_rows(logits: np.ndarray, bias: np.ndarray, scales: np.ndarray, log_partitions: np.ndarray) -> None:
    for i in range(len(logits)):
        row = logits[i]
        maximum, total = _add_bias_and_get_max(row, bias), logits.dtype.type(0)
        for j in range(len(row)):
            row[j] = term = _compute_exp(row[j] - maximum)
            total += term
        factor = logits.dtype.type(scales[i] / total)
        for j in range(len(row)):
            row[j] *= factor
        log_partitions[i] = maximum + np.log(np.float64(total))


@compile_kernel(**_OPTIONS)
def accumulate_partitions(
    logits: np.ndarray, bias: np.ndarray, first_id: int, maxima: np.ndarray, argmaxes: np.ndarray, totals: np.ndarray
) -> None:
    """Add `bias` in place to a tile of `logits`, whose ids begin at `first_id`.

    Merge the tile into each row's maximum, the first id with that maximum, and the sum of exp(logit - maximum).
    """
    for i in range(len(logits)):
        row = logits[i]
        maximum = _add_bias_and_get_max(row, bias)
        if maximum > maxima[i]:
            totals[i] *= np.exp(np.float64(maxima[i]) - maximum)
            maxima[i] = maximum
            for j in range(len(row)):
                if row[j] == maximum:
                    argmaxes[i] = first_id + j
                    break
        maximum, total = maxima[i], logits.dtype.type(0)
        for j in range(len(row)):
            total += _compute_exp(row[j] - maximum)
        totals[i] += total
