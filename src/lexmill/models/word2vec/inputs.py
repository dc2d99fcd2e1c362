"""Inputs that are the mean of other rows: CBOW's window of words, and a word's character n-grams."""

from typing import Any

import numpy as np

from lexmill.models.word2vec import simd
from lexmill.models.word2vec.layout import (
    DISCARD_ROW,
    FIRST_INPUT_ROW,
    NO_SLOT,
    Matrix,
    Model,
    Shape,
    Workspace,
    get_width,
    skip_center,
    to_unsigned,
)
from lexmill.models.word2vec.simd import LANES
from lexmill.models.word2vec.step_size import MAX_BATCH_SIZE
from lexmill.models.word2vec.windows import Windows


@simd.inline
def get_input_row(local: Workspace, center: int) -> Any:
    return np.uint32(local.scratch_row + FIRST_INPUT_ROW + center % MAX_BATCH_SIZE)


@simd.inline
def store_mean(weights: Matrix, shape: Shape, windows: Windows, local: Workspace, center: int) -> None:
    """Store the mean of a window's context words, and clear its gradient."""
    indices = range(windows.starts[to_unsigned(center)], windows.ends[to_unsigned(center)] - 1)
    mean_row = get_input_row(local, center)
    for column in range(0, get_width(shape), len(shape.strip) * LANES):
        total = simd.make_zeros(shape.strip)
        simd.store(weights, mean_row + MAX_BATCH_SIZE, column, total)
        for i in indices:
            total = total + simd.load_strip(weights, local.read_rows[skip_center(i, center)], column, shape.strip)
        simd.store(weights, mean_row, column, total * (np.float32(1) / np.float32(len(indices))))


@simd.inline
def update_context_words(weights: Matrix, shape: Shape, windows: Windows, local: Workspace, center: int) -> None:
    """Add the mean's gradient to each of its words, undivided as in word2vec.c and gensim."""
    for column in range(0, get_width(shape), len(shape.strip) * LANES):
        gradient = simd.load_strip(weights, get_input_row(local, center) + MAX_BATCH_SIZE, column, shape.strip)
        for i in range(windows.starts[to_unsigned(center)], windows.ends[to_unsigned(center)] - 1):
            simd.add_to(weights, local.write_rows[skip_center(i, center)], column, gradient)


@simd.inline
def compose_words(
    weights: Matrix, shape: Shape, model: Model, windows: Windows, local: Workspace, start: Any, end: Any
) -> int:
    """Give each distinct input word of a block a row with the mean of its subwords. Return their number."""
    first, last, count = start, end, 0
    for center in range(start, end if model.is_cbow else start):
        first, last = min(first, windows.starts[center]), max(last, windows.ends[center])
    for i in range(first, last):
        word = windows.words[i]
        if local.slots[word] == NO_SLOT:
            local.slots[word], local.block_words[count] = count, word
            rows = model.subwords.values[model.subwords.offsets[word] : model.subwords.offsets[word + 1]]
            for column in range(0, get_width(shape), len(shape.strip) * LANES):
                total = simd.make_zeros(shape.strip)
                for row in rows:
                    total = total + simd.load_strip(weights, row, column, shape.strip)
                total = total * (np.float32(1) / np.float32(len(rows)))
                simd.store(weights, local.composed_row + 2 * count, column, total)
                simd.store(weights, local.composed_row + 2 * count + 1, column, total)
            count += 1
        local.read_rows[i] = local.composed_row + 2 * local.slots[word]
        local.write_rows[i] = local.scratch_row + DISCARD_ROW if model.is_frozen[2 * word] else local.read_rows[i]
    return count


@simd.inline
def update_subwords(weights: Matrix, shape: Shape, model: Model, local: Workspace, word_count: int) -> None:
    """Add each composed row's change to all its subwords, undivided as in fastText. The newest are still cached."""
    for slot in range(word_count - 1, -1, -1):
        word, row = local.block_words[slot], local.composed_row + 2 * slot
        local.slots[word] = NO_SLOT
        for column in range(0, get_width(shape), len(shape.strip) * LANES):
            snapshot = simd.load_strip(weights, row + 1, column, shape.strip)
            change = simd.load_strip(weights, row, column, shape.strip) - snapshot
            for subword_row in model.subwords.values[model.subwords.offsets[word] : model.subwords.offsets[word + 1]]:
                if not model.is_frozen[subword_row]:
                    simd.add_to(weights, subword_row, column, change)
