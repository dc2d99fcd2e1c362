"""The rows that an input is compared with: context words and negative samples, or paths in the Huffman tree."""

from typing import Any

import numpy as np

from lexmill.models.word2vec import simd
from lexmill.models.word2vec.layout import (
    ZERO_ROW,
    Model,
    Shape,
    Workspace,
    get_local_row,
    skip_center,
    to_unsigned,
)
from lexmill.models.word2vec.windows import Windows


def plan_negatives(
    negative: int, negatives_per_pair: float, max_count: int, max_pairs: int, group_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return, by an input's number of pairs, its distinct negative samples and the weight of each.

    More samples fill the last group, and their weights always sum to `negative` for each pair.
    """
    pair_counts = np.arange(max_pairs + 1)
    target_counts = pair_counts + (pair_counts * negatives_per_pair).astype(int)
    counts = np.minimum(target_counts + -target_counts % group_size - pair_counts, max_count)
    return counts.astype(np.uint32), (pair_counts * negative / np.maximum(counts, 1)).astype(np.float32)


@simd.inline
def append_targets(
    shape: Shape, model: Model, windows: Windows, local: Workspace, negatives: Any, center: int, end: int, rate: Any
) -> int:
    """Append whole groups of targets for one window's input at `end`, and return their end."""
    first = center if model.is_cbow else windows.starts[to_unsigned(center)]
    pair_count = 1 if model.is_cbow else windows.ends[to_unsigned(center)] - 1 - first
    if len(model.paths.offsets):
        for i in range(first, first + pair_count):
            word = windows.words[skip_center(i, center + model.is_cbow)]
            for branch in model.paths.values[model.paths.offsets[word] : model.paths.offsets[word + 1]]:
                sign = np.float32(1 - 2 * np.int64(branch & 1))
                _set_target(local, end, get_local_row(local, branch | 1), rate * sign)
                end += 1
    else:
        for i in range(pair_count):
            _set_target(local, end + i, local.context_rows[skip_center(first + i, center + model.is_cbow)], rate)
        negative_count = model.negative_counts[to_unsigned(pair_count)]
        negative_rate = -rate * model.negative_weights[to_unsigned(pair_count)]
        for i in range(negative_count):
            _set_target(local, end + pair_count + i, negatives[to_unsigned(i)], negative_rate)
        end += pair_count + negative_count
    for i in range(end, _round_up(end, len(shape.group))):
        _set_target(local, i, local.scratch_row + ZERO_ROW, np.float32(0))
    return _round_up(end, len(shape.group))


@simd.inline
def _set_target(local: Workspace, index: int, row: int, rate: Any) -> None:
    local.targets[0, to_unsigned(index)], local.rates[0, to_unsigned(index)] = row, rate


@simd.inline
def _round_up(count: int, multiple: int) -> Any:
    return np.int64(to_unsigned(count + multiple - 1) // to_unsigned(multiple)) * multiple
