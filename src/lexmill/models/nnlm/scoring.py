"""Exact probabilities under the full softmax."""

from collections.abc import Callable, Iterator

import numpy as np

from lexmill.models.nnlm.network import Network

# A tile of logits stays in the CPU cache between its product and its exp. With narrower tiles, BLAS's threads would
# synchronize so often that they stall on a busy machine.
BLOCK_CONTEXTS, TILE_WORDS = 512, 2048
MIN_KERNEL_LOGITS = 2_000_000  # For a few sentences, NumPy is done long before Numba has loaded.


def compute_distributions(network: Network, contexts: np.ndarray) -> np.ndarray:
    """Return float32 probabilities of shape (contexts, words + 2)."""
    logits = np.empty((len(contexts), len(network.output_weights)), np.float32)
    for block in _iter_slices(len(contexts), BLOCK_CONTEXTS):
        np.matmul(network.compute_outputs(contexts[block]), network.output_weights.T, out=logits[block])
    if logits.size < MIN_KERNEL_LOGITS:
        logits += network.weights["output_bias"]
        logits -= logits.max(axis=1, keepdims=True)
        logits /= np.exp(logits, out=logits).sum(axis=1, keepdims=True)
    else:
        from lexmill.models.softmax_kernels import apply_softmax

        apply_softmax(logits, network.weights["output_bias"], np.ones(len(logits)))
    return logits


def score_and_predict(
    network: Network, contexts: np.ndarray, targets: np.ndarray, map_blocks: Callable[..., Iterator] = map
) -> tuple[np.ndarray, np.ndarray]:
    """Return each target's log probability, and the top-1 ids. `map_blocks` may be a thread pool's `map`."""
    # Sorting makes equal contexts adjacent, and each is evaluated once. `targets` is the key for a unigram model.
    order = np.lexsort((targets, *contexts.T))
    contexts, targets = contexts[order], targets[order]
    is_first = np.append(True, (contexts[1:] != contexts[:-1]).any(axis=1))
    unique_contexts, context_indices = contexts[is_first], np.cumsum(is_first) - 1
    log_probabilities, predicted_ids = np.empty(len(targets)), np.empty(len(targets), np.int32)
    is_short = len(unique_contexts) * len(network.output_weights) < MIN_KERNEL_LOGITS
    score_outputs = _score_with_numpy if is_short else _score_in_tiles

    def score_block(block: slice) -> None:
        examples = slice(*np.searchsorted(context_indices, (block.start, block.stop)))
        rows = context_indices[examples] - block.start
        with np.errstate(all="ignore"):  # Callers check for the non-finite results of a diverged network.
            outputs = network.compute_outputs(unique_contexts[block])
            log_probabilities[order[examples]], argmaxes = score_outputs(network, outputs, rows, targets[examples])
        predicted_ids[order[examples]] = argmaxes[rows]

    list(map_blocks(score_block, _iter_slices(len(unique_contexts), BLOCK_CONTEXTS)))
    return log_probabilities, predicted_ids


def _score_in_tiles(
    network: Network, outputs: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each target's log probability at its row of `outputs`, and each row's top-1 id."""
    from lexmill.models.softmax_kernels import accumulate_partitions

    weights, bias = network.output_weights, network.weights["output_bias"]
    maxima, argmaxes = np.full(len(outputs), -np.inf, np.float32), np.zeros(len(outputs), np.int32)
    totals, target_logits = np.zeros(len(outputs)), np.empty(len(targets))
    buffer = np.empty(len(outputs) * TILE_WORDS, np.float32)  # Reused: a new array for each tile causes page faults.
    for tile in _iter_slices(len(weights), TILE_WORDS):
        logits = buffer[: len(outputs) * len(bias[tile])].reshape(len(outputs), -1)
        np.matmul(outputs, weights[tile].T, out=logits)
        accumulate_partitions(logits, bias[tile], tile.start, maxima, argmaxes, totals)
        examples = np.flatnonzero((targets >= tile.start) & (targets < tile.stop))
        target_logits[examples] = logits[rows[examples], targets[examples] - tile.start]
    return target_logits - maxima[rows] - np.log(totals)[rows], argmaxes


def _score_with_numpy(
    network: Network, outputs: np.ndarray, rows: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    logits = outputs @ network.output_weights.T
    logits += network.weights["output_bias"]
    argmaxes = logits.argmax(axis=1)
    logits -= logits[np.arange(len(logits)), argmaxes, None]
    target_logits = logits[rows, targets]
    return target_logits - np.log(np.exp(logits, out=logits).sum(axis=1), dtype=np.float64)[rows], argmaxes


def _iter_slices(length: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))
