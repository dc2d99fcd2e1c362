"""Check backpropagation against central finite differences."""

import numpy as np

STEP = 1e-6


def assert_gradients_match(compute_loss, weights, gradients):
    """Perturb each element of the float64 `weights`, which `compute_loss()` reads."""
    assert set(gradients) == set(weights)
    for name, weight in weights.items():
        expected, actual = np.zeros_like(weight), np.zeros_like(weight)
        actual[gradients[name].rows] = gradients[name].values
        for index in np.ndindex(weight.shape):
            original = weight[index]
            weight[index] = original + STEP
            upper_loss = compute_loss()
            weight[index] = original - STEP
            expected[index] = (upper_loss - compute_loss()) / (2 * STEP)
            weight[index] = original
        np.testing.assert_allclose(actual, expected, atol=1e-7, rtol=1e-5, err_msg=name)
