"""Sparse Adam and AdaGrad: a step updates only the rows that its batch used, whatever the vocabulary size."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from lexmill.jit import UNCHECKED_OPTIONS, compile_kernel

type Arrays = dict[str, np.ndarray]

WARM_UP_STEPS = 100
_OPTIONS: dict[str, Any] = UNCHECKED_OPTIONS | {"fastmath": {"contract"}}

ONE = np.float32(1)
ONE_MINUS_BETA1 = np.float32(0.5)  # 1 - beta1. More momentum delays the updates of rare words.
ONE_MINUS_BETA2 = np.float32(0.001)  # 1 - beta2
EPSILON = np.float32(1e-9)
GRADIENT_OFFSET = np.float32(1e-15)  # Keeps the moments of a unit without gradient from becoming subnormal, so slow.


class Gradient(NamedTuple):
    """A row-sparse gradient. `rows` are distinct."""

    rows: np.ndarray
    values: np.ndarray

    @classmethod
    def from_dense(cls, values: np.ndarray) -> Self:
        return cls(np.arange(len(values)), values)

    @classmethod
    def accumulate(cls, *terms: tuple[np.ndarray, np.ndarray]) -> Self:
        """Sum (rows, values) pairs. Rows may repeat, and values have one more axis than rows."""
        unique_rows, indices = np.unique(np.concatenate([rows.ravel() for rows, _ in terms]), return_inverse=True)
        totals = np.zeros((len(unique_rows), terms[0][1].shape[-1]), terms[0][1].dtype)
        for rows, values in terms:
            _scatter_add(totals, indices[: rows.size], np.ascontiguousarray(values).reshape(-1, totals.shape[1]))
            indices = indices[rows.size :]
        return cls(unique_rows, totals)


class Optimizer:
    """Updates float32 weights in place. Threads may step concurrently without locks (Recht et al. 2011, Hogwild)."""

    def __init__(
        self, weights: Arrays, method: Literal["adam", "adagrad"], weight_decay: float = 0, frozen: Arrays | None = None
    ) -> None:
        """Allocate the state. `frozen` maps a weight's name to the rows that are never updated."""
        self.weights, self.method, self.weight_decay = weights, method, weight_decay
        self._trainable = {name: ~np.isin(np.arange(len(weights[name])), rows) for name, rows in (frozen or {}).items()}
        self.state: Arrays = {}
        for name, weight in weights.items():
            self.state[f"{name}.squares"] = np.zeros_like(_to_matrix(weight))
            if method == "adam":
                self.state[f"{name}.means"] = np.zeros_like(_to_matrix(weight))
                self.state[f"{name}.mass"] = np.zeros((len(weight), 2), np.float32)  # Bias corrections.

    def apply_gradients(self, gradients: Mapping[str, Gradient], learning_rate: float) -> None:
        for name, (rows, values) in gradients.items():
            weight = self.weights[name]
            if name in self._trainable:
                is_trainable = self._trainable[name][rows]
                rows, values = rows[is_trainable], values[is_trainable]
            # Decoupled weight decay (Loshchilov and Hutter 2019), not applied to biases.
            decay = np.float32(1 - learning_rate * self.weight_decay if weight.ndim > 1 else 1)
            arguments = (_to_matrix(weight), rows, _to_matrix(values), np.float32(learning_rate), decay)
            if self.method == "adam":
                _apply_adam(*arguments, tuple(self.state[f"{name}.{key}"] for key in ("means", "squares", "mass")))
            else:
                _apply_adagrad(*arguments, self.state[f"{name}.squares"])


def compute_learning_rate(peak_rate: float, step: int, step_count: int) -> float:
    """Warm up while the optimizer's moment estimates are noisy, then decay linearly to zero."""
    return peak_rate * min(1, (step + 1) / min(WARM_UP_STEPS, step_count / 10)) * (1 - step / step_count)


def sum_rows(values: np.ndarray, indices: np.ndarray, row_count: int) -> np.ndarray:
    """Return a matrix whose row i is the sum of `values[indices == i]`."""
    totals = np.zeros((row_count, values.shape[1]), values.dtype)
    _scatter_add(totals, indices, np.ascontiguousarray(values))
    return totals


@compile_kernel
def find_distinct_ids(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what `np.unique(ids, return_inverse=True)` does, without its sort, which takes a tenth of a step."""
    ranks = np.zeros(ids.max() + 1, np.int32)
    distinct_ids, indices, count = np.empty(len(ids), np.int64), np.empty(len(ids), np.int64), 0
    for i, word_id in enumerate(ids):
        if not ranks[word_id]:
            distinct_ids[count] = word_id
            count += 1
            ranks[word_id] = count
        indices[i] = ranks[word_id] - 1
    return distinct_ids[:count], indices


def _to_matrix(array: np.ndarray) -> np.ndarray:
    return array if array.ndim > 1 else array.reshape(-1, 1)


@compile_kernel
def _scatter_add(totals: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(rows)):
        row = rows[i]
        for j in range(values.shape[1]):
            totals[row, j] += values[i, j]


@compile_kernel(**_OPTIONS)
def _apply_adam(
    weights: np.ndarray, rows: np.ndarray, gradients: np.ndarray, rate: np.float32, decay: np.float32, state: tuple
) -> None:
    """Follow Kingma and Ba 2015, with a step count t per row: `corrections` holds 1 - beta1^t and 1 - beta2^t."""
    means, squares, corrections = state
    for i, row in enumerate(rows):
        corrections[row, 0] += ONE_MINUS_BETA1 * (ONE - corrections[row, 0])
        corrections[row, 1] += ONE_MINUS_BETA2 * (ONE - corrections[row, 1])
        step_size, square_scale = rate / corrections[row, 0], ONE / corrections[row, 1]
        weight, gradient, mean, square = weights[row], gradients[i], means[row], squares[row]
        for j in range(len(weight)):
            g = gradient[j] + GRADIENT_OFFSET
            new_mean = mean[j] + ONE_MINUS_BETA1 * (g - mean[j])
            new_square = square[j] + ONE_MINUS_BETA2 * (g * g - square[j])
            mean[j], square[j] = new_mean, new_square
            weight[j] = decay * weight[j] - step_size * new_mean / (np.sqrt(new_square * square_scale) + EPSILON)


@compile_kernel(**_OPTIONS)
def _apply_adagrad(
    weights: np.ndarray, rows: np.ndarray, gradients: np.ndarray, rate: np.float32, decay: np.float32, state: np.ndarray
) -> None:
    """Follow Duchi, Hazan and Singer 2011. `state` holds the sums of squared gradients."""
    for i, row in enumerate(rows):
        weight, gradient, square = weights[row], gradients[i], state[row]
        for j in range(len(weight)):
            square[j] = new_square = square[j] + gradient[j] * gradient[j]
            weight[j] = decay * weight[j] - rate * gradient[j] / (np.sqrt(new_square) + EPSILON)
