"""The Huffman tree of hierarchical softmax."""

from typing import NamedTuple

import numpy as np

from lexmill.jit import compile_kernel


class RowLists(NamedTuple):
    """A list for each word: that of word w is values[offsets[w] : offsets[w + 1]]."""

    offsets: np.ndarray  # int64
    values: np.ndarray  # uint32


NO_LISTS = RowLists(np.zeros(0, np.int64), np.zeros(0, np.uint32))


def build_huffman_paths(counts: np.ndarray) -> RowLists:
    """List 2 * node + branch for the inner nodes above each word. Nodes, like words, are in descending count."""
    parents, depths = np.zeros((2, 2 * len(counts) - 1), np.int64)
    _merge_nodes(np.append(np.zeros(len(counts) - 1, np.int64), counts), parents, depths)
    offsets = np.append(0, np.cumsum(depths[len(counts) - 1 :]))
    paths = RowLists(offsets, np.empty(offsets[-1], np.uint32))
    _fill_paths(paths, parents)
    return paths


@compile_kernel
def _merge_nodes(counts: np.ndarray, parents: np.ndarray, depths: np.ndarray) -> None:
    """The inner nodes precede the leaves, and both are taken from their ends. A parent is 2 * node + branch."""
    first_leaf = len(counts) // 2
    leaf, inner = len(counts) - 1, first_leaf - 1
    for node in range(first_leaf - 1, -1, -1):
        for branch in range(2):
            if leaf >= first_leaf and (inner == node or counts[leaf] <= counts[inner]):
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner - 1
            parents[child] = 2 * node + branch
            counts[node] += counts[child]
    for node in range(1, len(counts)):
        depths[node] = depths[parents[node] // 2] + 1


@compile_kernel
def _fill_paths(paths: RowLists, parents: np.ndarray) -> None:
    for word in range(len(paths.offsets) - 1):
        node = len(parents) // 2 + word
        for index in range(paths.offsets[word], paths.offsets[word + 1]):
            paths.values[index], node = parents[node], parents[node] // 2
