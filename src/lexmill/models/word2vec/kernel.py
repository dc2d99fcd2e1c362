"""SGD on one matrix that all threads share without locks.

Every model takes the same step: logistic regression of one input row on a group of target rows. Models differ only in
the input (inputs.py) and in the targets (targets.py).

Threads would contend for the rows of frequent words, so each updates private copies of those hot rows, and merges
them into the shared rows on the schedule from hot_rows.py.
"""

from typing import Any

import numpy as np

from lexmill.models.word2vec import simd
from lexmill.models.word2vec.inputs import (
    compose_words,
    get_input_row,
    store_mean,
    update_context_words,
    update_subwords,
)
from lexmill.models.word2vec.layout import (
    DISCARD_ROW,
    INPUT_ROW,
    READ_ROW,
    UPCOMING_ROWS,
    WRITE_ROW,
    Matrix,
    Model,
    Shape,
    Workspace,
    get_local_row,
    get_width,
    to_unsigned,
)
from lexmill.models.word2vec.simd import CACHE_LINE, LANES
from lexmill.models.word2vec.step_size import MAX_BATCH_SIZE
from lexmill.models.word2vec.targets import append_targets
from lexmill.models.word2vec.windows import Windows

PREFETCH_DISTANCE = 12  # In words. Further ahead, rows would leave the L1 cache before their use.
MAX_REPEATS = 3  # Of one word in a window. Beyond this, the window's step is damped.


@simd.compile_entry_point
def train_windows(
    weights: Matrix, shape: Shape, model: Model, windows: Windows, local: Workspace, alphas: tuple
) -> None:
    """Train on each window, decaying alpha from `alphas[0]` to `alphas[1]`. Overwrites `windows.negatives`."""
    batch_count, offsets = len(windows.negatives), windows.batch_offsets
    _map_ids_to_rows(model, windows, local)
    for first in range(0, batch_count, model.batches_per_block):
        last = min(first + model.batches_per_block, batch_count)
        alpha = np.float32(alphas[0] + (alphas[1] - alphas[0]) * first / batch_count)
        word_count = 0
        if len(model.subwords.offsets):
            word_count = compose_words(
                weights, shape, model, windows, local, np.int64(offsets[first]), np.int64(offsets[last])
            )
        for batch in range(first, last):
            _train_batch(weights, shape, model, windows, local, batch, alpha)
        update_subwords(weights, shape, model, local, word_count)
        _merge_hot_rows(weights, local, 0 if last == batch_count else last // model.batches_per_block)


@simd.inline
def _map_ids_to_rows(model: Model, windows: Windows, local: Workspace) -> None:
    for i, word in enumerate(windows.words):
        local.read_rows[i] = get_local_row(local, 2 * word)
        local.write_rows[i] = local.scratch_row + DISCARD_ROW if model.is_frozen[2 * word] else local.read_rows[i]
        local.context_rows[i] = get_local_row(local, 2 * word + 1)
    negatives = windows.negatives.flat
    for i in range(windows.negatives.size):
        negatives[i] = get_local_row(local, 2 * negatives[i] + 1)


@simd.inline
def _train_batch(
    weights: Matrix, shape: Shape, model: Model, windows: Windows, local: Workspace, batch: int, alpha: Any
) -> None:
    """Compute the errors before any update. Otherwise, the first window would weaken the others' negative samples."""
    centers = range(np.int64(windows.batch_offsets[batch]), np.int64(windows.batch_offsets[batch + 1]))
    group_count = 0
    for center in centers:
        index, upcoming = to_unsigned(center), to_unsigned(min(center + PREFETCH_DISTANCE, len(windows.words) - 1))
        _prefetch_row(weights, shape, local.read_rows[upcoming])
        _prefetch_row(weights, shape, local.context_rows[upcoming])
        input_row = get_input_row(local, center)
        read_row, write_row = local.read_rows[index], local.write_rows[index]
        if model.is_cbow:
            read_row, write_row = input_row, input_row + MAX_BATCH_SIZE
            store_mean(weights, shape, windows, local, center)
        # In "ha ha ha" a batch adds the same update to a row many times, and would overshoot.
        rate = alpha
        if windows.repeats[index] > MAX_REPEATS:
            rate *= np.float32(MAX_REPEATS) / np.float32(windows.repeats[index])
        draw = abs(batch - (center - centers.start) * model.negative_lag)
        negatives = windows.negatives[to_unsigned(min(draw, len(windows.negatives) - 1))]
        end = append_targets(shape, model, windows, local, negatives, center, group_count * len(shape.group), rate)
        while group_count * len(shape.group) < end:
            step = local.steps[to_unsigned(group_count)]
            step[READ_ROW], step[WRITE_ROW], step[INPUT_ROW] = read_row, write_row, input_row
            step[UPCOMING_ROWS], step[UPCOMING_ROWS + 1] = input_row, input_row
            group_count += 1
    upcoming_negatives = windows.negatives[to_unsigned(min(batch + 1 + model.is_cbow, len(windows.negatives) - 1))]
    for i in range(min(len(upcoming_negatives), 2 * group_count)):
        local.steps[to_unsigned(i // 2), to_unsigned(UPCOMING_ROWS + i % 2)] = upcoming_negatives[i]

    for first in range(0, group_count, model.max_stale_groups):
        groups = range(first, min(first + model.max_stale_groups, group_count))
        for group in groups:
            _store_scores(weights, shape, local, group, group - first)
        for group in groups:
            _store_errors(shape, local, group, group - first)
        for group in groups:
            _apply_errors(weights, shape, local, group, group - first)
    if model.is_cbow:
        for center in centers:
            update_context_words(weights, shape, windows, local, center)


@simd.inline
def _store_scores(weights: Matrix, shape: Shape, local: Workspace, group: int, slot: int) -> None:
    """Store input . target, in one lane per target of the group, and a copy of the input.

    The update uses the copy. If one group's update changed the input of the next, the two would amplify each other.
    """
    step = local.steps[to_unsigned(group)]
    read_row, input_row, upcoming_row = step[READ_ROW], step[INPUT_ROW], step[UPCOMING_ROWS]
    targets = simd.load_scalars(local.targets, 0, group * len(shape.group), shape.group)
    products = simd.make_zeros(shape.group)
    for column in range(0, get_width(shape), LANES):
        if column % CACHE_LINE == 0:
            simd.prefetch(weights, upcoming_row, column)
        values = simd.load(weights, read_row, column)
        products = products + simd.load(weights, targets, column) * values
        simd.store(weights, input_row, column, values)
    simd.store(local.errors, slot, 0, simd.sum_lanes(products))


@simd.inline
def _store_errors(shape: Shape, local: Workspace, group: int, slot: int) -> None:
    """Replace the scores by rate * (label - sigmoid(score)). A loop of its own hides the long latency."""
    rates = simd.load_lanes(local.rates, 0, group * len(shape.group), shape.group)
    sigmoids = _compute_sigmoid(simd.load_lanes(local.errors, slot, 0, shape.group))
    errors = simd.clip(rates, 0, np.inf) * (1 - sigmoids) + simd.clip(rates, -np.inf, 0) * sigmoids
    simd.store(local.errors, slot, 0, errors)


@simd.inline
def _apply_errors(weights: Matrix, shape: Shape, local: Workspace, group: int, slot: int) -> None:
    """Apply input += errors @ targets, and targets += errors * input."""
    step = local.steps[to_unsigned(group)]
    input_row, write_row, upcoming_row = step[INPUT_ROW], step[WRITE_ROW], step[UPCOMING_ROWS + 1]
    targets = simd.load_scalars(local.targets, 0, group * len(shape.group), shape.group)
    errors = simd.broadcast(simd.load_scalars(local.errors, slot, 0, shape.group))
    for column in range(0, get_width(shape), LANES):
        simd.prefetch(weights, upcoming_row, column)
        gradient = simd.sum_registers(errors * simd.load(weights, targets, column))
        simd.add_to(weights, targets, column, errors * simd.load(weights, input_row, column))
        simd.add_to(weights, write_row, column, gradient)


@simd.inline
def _compute_sigmoid(value: Any) -> Any:
    """Use the [5/4] Padé approximant of tanh, clipped where it reaches 1. The error is below 0.0007."""
    x = simd.clip(value, -7.29, 7.29)
    square = x * x
    return 0.5 + x * (3780 + square * (105 + square * 0.25)) / (15120 + square * (1680 + square * 15))


@simd.inline
def _prefetch_row(weights: Matrix, shape: Shape, row: int) -> None:
    for column in range(0, get_width(shape), CACHE_LINE):
        simd.prefetch(weights, row, column)


@simd.inline
def _merge_hot_rows(weights: Matrix, local: Workspace, block_count: int) -> None:
    """Merge the hot rows whose period divides `block_count`; 0 merges them all."""
    for row, merge_weight in enumerate(local.hot_rows.merge_weights):
        if block_count & local.hot_rows.periods[row] - 1:
            continue
        copy_row, snapshot_row = local.copy_row + row, local.copy_row + len(local.hot_rows.periods) + row
        for column in range(0, weights.shape[1], LANES):
            update = simd.load(weights, copy_row, column) - simd.load(weights, snapshot_row, column)
            merged = simd.load(weights, row, column) + merge_weight * update
            simd.store(weights, row, column, merged)
            simd.store(weights, copy_row, column, merged)
            simd.store(weights, snapshot_row, column, merged)
