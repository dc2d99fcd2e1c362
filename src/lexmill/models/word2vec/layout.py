"""What the kernel's parts share: the rows of the weight matrix, and each thread's private state.

Row 2w of the matrix is the word vector of word w, and row 2w + 1 its context vector, or that of inner node w of the
Huffman tree. The rows of any character n-grams follow, and then each thread's private rows.
"""

from typing import Any, NamedTuple

import numpy as np

from lexmill.models.word2vec import simd
from lexmill.models.word2vec.hot_rows import HotRows
from lexmill.models.word2vec.huffman import RowLists
from lexmill.models.word2vec.simd import LANES
from lexmill.models.word2vec.step_size import MAX_BATCH_SIZE

# A thread's scratch rows. ZERO_ROW fills a group of targets, and DISCARD_ROW receives a frozen row's updates.
ZERO_ROW, DISCARD_ROW, FIRST_INPUT_ROW = range(3)
SCRATCH_ROWS = FIRST_INPUT_ROW + 2 * MAX_BATCH_SIZE  # A batch's inputs, then CBOW's gradients.
NO_SLOT = -1
# The columns of `Workspace.steps`: where the input is read, where its update is added, its copy, two rows to prefetch.
READ_ROW, WRITE_ROW, INPUT_ROW, UPCOMING_ROWS, STEP_COLUMNS = 0, 1, 2, 3, 5

type Matrix = np.ndarray  # float32, with rows padded to whole cache lines.


class Shape(NamedTuple):
    """Sizes that are compile-time constants, as the lengths of tuples."""

    strip: tuple[int, ...]  # The registers of a row that are held at once.
    strips: tuple[int, ...]  # In a row.
    group: tuple[int, ...]  # The targets of one step.


class Model(NamedTuple):
    is_cbow: bool
    batches_per_block: int  # Subwords are composed and updated, and hot rows merged, once in a block.
    negative_lag: int  # Window j of a batch takes the negative samples of the batch j * negative_lag earlier.
    negative_counts: np.ndarray  # uint32, by an input's number of pairs: its distinct negative samples,
    negative_weights: np.ndarray  # and the float32 weight of each.
    max_stale_groups: int  # The most steps whose errors are computed before any of their updates.
    paths: RowLists  # Empty without hierarchical softmax.
    subwords: RowLists  # The rows whose mean is a word's vector. Empty without subwords.
    is_frozen: np.ndarray  # By shared row.


class Workspace(NamedTuple):
    """One thread's private state."""

    scratch_row: int  # The first of its SCRATCH_ROWS rows in the matrix.
    copy_row: int  # The first of its copies of the hot rows. Their snapshots from the last merge follow.
    composed_row: int  # With subwords, the first of its rows for a block's words. Each is followed by its snapshot.
    hot_rows: HotRows
    read_rows: np.ndarray  # The row of each word in the windows.
    write_rows: np.ndarray  # The row that receives its update.
    context_rows: np.ndarray
    slots: np.ndarray  # int32, by word: its index in `block_words`, or NO_SLOT.
    block_words: np.ndarray
    # The steps of one batch:
    steps: np.ndarray  # uint32, groups x STEP_COLUMNS
    targets: np.ndarray  # uint32, 1 x (groups * group size)
    rates: np.ndarray  # float32, like `targets`: the learning rate, negated for label 0.
    errors: np.ndarray  # float32, max_stale_groups x CACHE_LINE


@simd.inline
def get_local_row(local: Workspace, row: int) -> int:
    """Return the thread's copy of a hot row, or else the shared row."""
    return row + (row < len(local.hot_rows.periods)) * local.copy_row


@simd.inline
def get_width(shape: Shape) -> int:
    return len(shape.strips) * len(shape.strip) * LANES


@simd.inline
def skip_center(index: int, center: int) -> Any:
    """Return the position of a context word."""
    return to_unsigned(index + (index >= center))


@simd.inline
def to_unsigned(index: int) -> Any:
    """Numba tests a signed index for a negative value."""
    return np.uint64(index)
