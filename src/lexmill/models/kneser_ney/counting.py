"""Count the n-grams of every order in one pass over the sorted rows, and write them as the levels of a trie."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexmill.jit import compile_kernel
from lexmill.models.kneser_ney.sorting import REPETITION
from lexmill.progress import Progress

# A counted n-gram. `adjusted` is its adjusted count: the number of distinct preceding words, or the raw count if it is
# of the highest order or starts a sentence. Its children (extensions by one word) end at `children_end` in the next
# level, and `pruned` is the sum of the pruned children's adjusted counts.
NODE = np.dtype([("word", "u4"), ("adjusted", "u4"), ("children_end", "u4"), ("pruned", "u4")])
# A level's state between blocks: the current n-gram, which began at `first_row`, then the level's pruning threshold,
# node count, and histogram of adjusted counts, whose last bin is for 5 or more. `repetitions` of its rows are from
# `weight`.
_SCALAR_FIELDS = "word", "first_row", "repetitions", "adjusted", "pruned", "threshold", "size"
LEVEL_STATE = np.dtype([*((name, "i8") for name in _SCALAR_FIELDS), ("histogram", "i8", 6)])


class CountedLevel(NamedTuple):
    """A file of the sorted n-grams of one order."""

    path: Path
    size: int
    counts_of_counts: np.ndarray  # The numbers of n-grams with adjusted counts 1, 2, 3 and 4, before pruning.

    def read_nodes(self, start: int, count: int) -> np.ndarray:
        return np.fromfile(self.path, NODE, count, offset=start * NODE.itemsize)


def count_ngrams(
    blocks: Iterable[np.ndarray], thresholds: np.ndarray, end_id: int, directory: Path, threads: int, progress: Progress
) -> list[CountedLevel]:
    """Count `blocks` of sorted rows, keeping the n-grams whose count without repetitions exceeds the threshold."""
    order = len(thresholds)
    paths = [directory / f"level-{level}" for level in range(order)]
    states = np.zeros(order, LEVEL_STATE)
    states["word"], states["threshold"] = -1, thresholds
    last_rows = np.full(end_id + 1, -1, np.int64)  # By id: the index of the latest row that it preceded.
    row_count = 0

    def count_block(rows: np.ndarray) -> int:
        nonlocal row_count
        nodes = np.empty((order, len(rows)), NODE)
        sizes = _count_rows(rows, row_count, end_id, states, last_rows, nodes)
        for path, level_nodes, size in zip(paths, nodes, sizes, strict=True):
            with path.open("ab") as file:
                file.write(level_nodes[:size].data)
        row_count += len(rows)
        return len(rows)

    # One worker counts the blocks in order. With a second thread, the next block is merged concurrently.
    with ThreadPoolExecutor(1) as pool:
        for block_size in pool.map(count_block, blocks, buffersize=1) if threads > 1 else map(count_block, blocks):
            progress.advance(block_size)
    count_block(np.full((1, order + 1), -1, np.int32))  # A sentinel row, which flushes the last n-grams.
    return list(map(CountedLevel, paths, states["size"].tolist(), states["histogram"][:, 1:5], strict=True))


@compile_kernel
def _count_rows(
    rows: np.ndarray, row_offset: int, end_id: int, states: np.ndarray, last_rows: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """Write the n-grams that `rows` complete to `nodes`, and return their number for each order."""
    order = len(states)
    sizes = np.zeros(order, np.int64)
    for index in range(len(rows)):
        row_index = row_offset + index
        prefix_length = 0
        while prefix_length < order and rows[index, prefix_length] == states[prefix_length]["word"]:
            prefix_length += 1

        # An n-gram's rows are adjacent, so those longer than the common prefix are complete. Highest order first.
        for level in range(order - 1, prefix_length - 1, -1):
            state = states[level]
            if state["adjusted"]:
                state["histogram"][min(state["adjusted"], 5)] += 1
                if row_index - state["first_row"] - state["repetitions"] > state["threshold"]:
                    node = nodes[level, sizes[level]]
                    node["word"], node["adjusted"], node["pruned"] = state["word"], state["adjusted"], state["pruned"]
                    node["children_end"] = states[level + 1]["size"] if level + 1 < order else 0
                    sizes[level] += 1
                    state["size"] += 1
                else:
                    states[level - 1]["pruned"] += state["adjusted"]
            state["word"], state["first_row"], state["adjusted"], state["pruned"] = rows[index, level], row_index, 0, 0
            state["repetitions"] = 0

        preceding_id = rows[index, order]
        is_repetition = preceding_id == REPETITION
        for level in range(order):
            starts_sentence = level > 0 and rows[index, 0] == end_id
            is_new_extension = not is_repetition and last_rows[preceding_id] < states[level]["first_row"]
            states[level]["repetitions"] += is_repetition
            states[level]["adjusted"] += level == order - 1 or starts_sentence or is_new_extension
            if level > 0 and rows[index, level] == end_id:  # No n-gram crosses a sentence boundary.
                break
        if not is_repetition:
            last_rows[preceding_id] = row_index
    return sizes
