import numpy as np
import pytest

from lexmill.models.optimizers import Gradient, Optimizer, compute_learning_rate


def run_optimizer(method, gradients, **options):
    weights = {"table": np.ones((3, 4), np.float32)}
    optimizer = Optimizer(weights, method, **options)
    for gradient in gradients:
        optimizer.apply_gradients({"table": Gradient(np.array([0, 2]), gradient)}, 0.1)
    return weights["table"]


GRADIENTS = np.random.default_rng(0).standard_normal((5, 2, 4), np.float32)


def test_adam_matches_the_reference_formula_and_updates_only_the_given_rows():
    expected, mean, square = np.ones((2, 4)), 0, 0
    for step, gradient in enumerate(GRADIENTS, 1):
        mean, square = 0.5 * mean + 0.5 * gradient, 0.999 * square + 0.001 * gradient**2
        expected = 0.98 * expected - 0.1 * mean / (1 - 0.5**step) / np.sqrt(square / (1 - 0.999**step))
    table = run_optimizer("adam", GRADIENTS, weight_decay=0.2)
    np.testing.assert_allclose(table[[0, 2]], expected, atol=1e-5)
    assert (table[1] == 1).all()


def test_adagrad_divides_by_the_root_of_accumulated_squared_gradients():
    expected = 1 - 0.1 * np.sum(GRADIENTS / np.sqrt(np.cumsum(GRADIENTS**2, axis=0)), axis=0)
    np.testing.assert_allclose(run_optimizer("adagrad", GRADIENTS)[[0, 2]], expected, atol=1e-5)


def test_frozen_rows_are_neither_updated_nor_decayed():
    table = run_optimizer("adam", GRADIENTS, weight_decay=0.2, frozen={"table": np.array([0])})
    assert (table[0] == 1).all()
    assert (table[2] != 1).all()


def test_gradients_of_repeated_rows_are_summed():
    gradient = Gradient.accumulate((np.array([7, 2]), np.array([[1.0], [2.0]])), (np.array([[7]]), np.array([[[4.0]]])))
    assert (gradient.rows.tolist(), gradient.values.tolist()) == ([2, 7], [[2], [5]])


@pytest.mark.parametrize("step_count", [1, 3, 50, 5000])
def test_learning_rate_is_positive_and_never_above_its_peak(step_count):
    rates = [compute_learning_rate(0.1, step, step_count) for step in range(step_count)]
    assert 0 < min(rates) <= 0.1 / step_count * 1.01
    assert 0.08 < max(rates) <= 0.1
