from itertools import product

import numpy as np
import pytest

from lexmill.models.nnlm import Settings
from lexmill.models.nnlm.gradients import DropoutMasks, compute_loss_and_gradients
from lexmill.models.nnlm.network import Network
from lexmill.models.output_layer import Candidates
from tests.models.finite_differences import assert_gradients_match

BOOLEANS = (False, True)


@pytest.mark.parametrize(
    ("activation", "direct", "tied", "sampled", "context", "l2"),
    list(product(("relu", "tanh", "sigmoid"), BOOLEANS, BOOLEANS, BOOLEANS, ((1, 0), (3, 0), (2, 3)), (0, 0.3))),
)
def test_backpropagation_agrees_with_finite_differences(activation, direct, tied, sampled, context, l2):
    rng = np.random.default_rng(0)
    shape = {"order": context[0], "pooled_words": context[1], "vector_size": 2, "hidden_size": 3}
    settings = Settings(name="n", activation=activation, direct=direct, tied=tied, l2=l2, **shape)
    untrained = Network.initialize(settings, np.full(6, 1 / 6))
    weights = {name: rng.normal(size=weight.shape) for name, weight in untrained.weights.items()}
    network = Network(settings, weights)
    contexts, targets = rng.choice([0, 1, 4, 6], (5, settings.context_size)), np.array([1, 5, 1, 0, 5])
    masks = DropoutMasks(*((rng.random((5, width)) > 0.25) / 0.75 for width in weights["hidden"].shape))
    candidates = Candidates(np.array([0, 1, 3, 5]), np.log([0.9, 0.7, 0.2, 0.5])) if sampled else None

    output_ids = {0, 1, 3, 5} if sampled else set(range(6))
    used_rows = {"embeddings": sorted({*contexts.flat} | (output_ids if tied else set())), "output": sorted(output_ids)}

    def compute_loss():
        matrices = [weight[used_rows.get(name, slice(None))] for name, weight in weights.items() if "bias" not in name]
        penalty = l2 / 2 * sum(np.sum(matrix**2) for matrix in matrices)
        return compute_loss_and_gradients(network, contexts, targets, masks, candidates)[0] + penalty

    assert_gradients_match(
        compute_loss, weights, compute_loss_and_gradients(network, contexts, targets, masks, candidates)[1]
    )
