"""The forward pass of training, with dropout, and backpropagation.

At one context position, a batch has about half as many distinct words as examples. The hidden layer is linear in each
position's embedding, so both passes multiply each distinct word once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexmill.jit import compile_kernel
from lexmill.models.nnlm.network import ACTIVATIONS, Network
from lexmill.models.optimizers import Gradient, find_distinct_ids, sum_rows
from lexmill.models.output_layer import Candidates, compute_softmax_loss
from lexmill.models.sparse_matrix import SparseMatrix


class DropoutMasks(NamedTuple):
    """Factors for one batch's inputs and hidden units: 0 where dropped, and 1 / (1 - rate) elsewhere."""

    inputs: np.ndarray
    hidden: np.ndarray | None  # None without dropout.


class InputSlot(NamedTuple):
    """One context position, or the pooled words. Examples with the same word there share its dropout mask."""

    columns: slice  # Of the concatenated input.
    word_ids: np.ndarray | None  # Distinct. None for the pooled words, which have one vector per example.
    vectors: np.ndarray  # After dropout.
    mask: np.ndarray
    indices: np.ndarray  # Each example's row in `vectors`.


def compute_loss_and_gradients(
    network: Network, contexts: np.ndarray, targets: np.ndarray, masks: DropoutMasks, candidates: Candidates | None
) -> tuple[float, dict[str, Gradient]]:
    """Return a batch's mean cross-entropy, and the gradients of that plus the L2 penalty."""
    settings, weights = network.settings, network.weights
    apply_activation, get_derivative = ACTIVATIONS[settings.activation]
    slots = list(_iter_input_slots(network, contexts, masks.inputs))
    hidden = apply_activation(_compute_preactivations(network, slots, len(contexts)))
    features = hidden if masks.hidden is None else hidden * masks.hidden
    if settings.direct:
        features = np.hstack([features, *(slot.vectors[slot.indices] for slot in slots)])
    is_sparse = settings.tied and settings.activation == "relu" and not settings.direct  # About 70% zeros.
    feature_matrix = SparseMatrix.from_dense(features) if is_sparse else features
    outputs = feature_matrix @ weights["projection"] if settings.tied else features
    softmax = compute_softmax_loss(outputs, targets, network.output_weights, weights["output_bias"], candidates)
    gradients = {"output_bias": softmax.bias}
    # Without context or tied embeddings, this empty term is the only one.
    embedding_terms = [softmax.weights if settings.tied else (targets[:0], weights["embeddings"][:0])]

    if settings.tied:
        gradients["projection"] = Gradient.from_dense(feature_matrix.T @ softmax.features)
        grad_features = softmax.features @ weights["projection"].T
    else:
        gradients["output"] = softmax.weights
        grad_features = softmax.features

    grad_preactivations, grad_direct = np.hsplit(grad_features, [settings.hidden_size])
    if masks.hidden is not None:
        grad_preactivations *= masks.hidden
    grad_preactivations *= get_derivative(hidden)
    gradients["hidden_bias"] = Gradient.from_dense(np.ones(len(hidden), hidden.dtype) @ grad_preactivations)
    gradients["hidden"] = Gradient.from_dense(np.empty_like(weights["hidden"]))

    for slot in slots:
        grad_products = sum_rows(grad_preactivations, slot.indices, len(slot.vectors))
        np.matmul(slot.vectors.T, grad_products, out=gradients["hidden"].values[slot.columns])
        grad_vectors = grad_products @ weights["hidden"][slot.columns].T
        if settings.direct:
            grad_vectors += sum_rows(grad_direct[:, slot.columns], slot.indices, len(slot.vectors))
        grad_vectors *= slot.mask
        if slot.word_ids is None:
            pooled_ids = contexts[:, : settings.pooled_words]
            embedding_terms.append((pooled_ids, grad_vectors[:, None, :] * network.pooling_weights[:, None]))
        else:
            embedding_terms.append((slot.word_ids, grad_vectors))
    gradients["embeddings"] = Gradient.accumulate(*embedding_terms)

    for name, gradient in gradients.items():
        if settings.l2 and weights[name].ndim > 1:
            gradient.values[:] += settings.l2 * weights[name][gradient.rows]
    return softmax.loss, gradients


def _iter_input_slots(network: Network, contexts: np.ndarray, mask: np.ndarray) -> Iterator[InputSlot]:
    embeddings, pooled_count = network.weights["embeddings"], network.settings.pooled_words
    width = embeddings.shape[1]
    if pooled_count:
        vectors = network.pool_embeddings(contexts) * mask[:, :width]
        yield InputSlot(slice(width), None, vectors, mask[:, :width], np.arange(len(contexts)))
    for index, ids in enumerate(contexts.T[pooled_count:], bool(pooled_count)):
        word_ids, indices = find_distinct_ids(np.ascontiguousarray(ids))
        columns = slice(index * width, (index + 1) * width)
        word_mask = mask[: len(word_ids), columns]
        yield InputSlot(columns, word_ids, embeddings.take(word_ids, axis=0) * word_mask, word_mask, indices)


def _compute_preactivations(network: Network, slots: list[InputSlot], example_count: int) -> np.ndarray:
    preactivations = np.tile(network.weights["hidden_bias"], (example_count, 1))
    for slot in slots:
        _gather_add(preactivations, slot.vectors @ network.weights["hidden"][slot.columns], slot.indices)
    return preactivations


@compile_kernel
def _gather_add(totals: np.ndarray, values: np.ndarray, rows: np.ndarray) -> None:
    for i, row in enumerate(rows):
        for j in range(totals.shape[1]):
            totals[i, j] += values[row, j]
