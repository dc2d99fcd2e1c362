"""The stored form of a model, and the kernels that search it.

p(word | context) = discounted_probability(context, word) + backoff(context) * p(word | context without its first word),
where the backoff is 1 minus the sum of the context's discounted probabilities.

Searches are bound by memory latency, so the kernels batch them in short branchless loops whose cache misses overlap.
Indices are unsigned, which avoids Numba's check for negative ones.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexmill.jit import compile_kernel
from lexmill.release_format.file_names import NGRAM_PROBABILITIES_FILE, NGRAM_STARTS_FILE, NGRAM_WORDS_FILE

PROBABILITY_SCALE = 1 << 32  # Discounted probabilities are fixed-point multiples of 1 / PROBABILITY_SCALE.
NO_NODE = -1  # The node of an n-gram that is not in the model.
_ONE = np.uint32(1)


class Level(NamedTuple):
    """The sorted n-grams of one order. A node is an n-gram's index in its level; a word's node is its id."""

    starts: np.ndarray  # The children of node c of the next lower order are starts[c]:starts[c + 1].
    words: np.ndarray  # Each n-gram's last word.
    # Modulo PROBABILITY_SCALE. Subtraction gives both the discounted probabilities and the backoffs.
    cumulative_probabilities: np.ndarray


def get_level_paths(directory: Path, order: int) -> list[Path]:
    """Return the files of a Level's arrays, in field order."""
    templates = NGRAM_STARTS_FILE, NGRAM_WORDS_FILE, NGRAM_PROBABILITIES_FILE
    return [directory / template.format(order=order) for template in templates]


def open_level(directory: Path, order: int) -> Level:
    return Level(*(np.asarray(np.load(path, mmap_mode="r")) for path in get_level_paths(directory, order)))


@compile_kernel(inline="always")
def _sum_discounted(cumulative: np.ndarray, start: int, stop: int) -> float:
    """Sum the discounted probabilities of nodes start:stop, which have one context."""
    return np.uint32(cumulative[stop] - cumulative[start]) / PROBABILITY_SCALE


@compile_kernel
def _get_child_ranges(starts: np.ndarray, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positions in `contexts` that are not NO_NODE, and their first children and child counts."""
    positions = np.empty(len(contexts), np.uint32)
    count = np.uint64(0)
    for position in range(len(contexts)):
        positions[count] = position
        count += np.uint64(contexts[position] != NO_NODE)
    lows, widths = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for index in range(count):
        context = np.uint32(contexts[positions[index]])
        lows[index], widths[index] = starts[context], starts[context + _ONE] - starts[context]
    return positions[:count], lows, widths


@compile_kernel
def _bisect_ranges(words: np.ndarray, lows: np.ndarray, widths: np.ndarray, keys: np.ndarray) -> None:
    """Move each of `lows` to the last word in its range that is <= its key. The binary searches are interleaved."""
    count = np.uint64(len(lows))
    active_searches, probes = np.arange(count, dtype=np.uint32), np.empty(count, np.uint32)
    for search in range(count):
        probes[search] = lows[search] + (widths[search] >> _ONE)
    while count:
        active_count, count = count, np.uint64(0)
        for index in range(active_count):
            probes[index] = words[probes[index]]
        for index in range(active_count):
            search = active_searches[index]
            half = widths[search] >> _ONE
            # All ones if probe <= key. A comparison would be compiled to an unpredictable branch.
            mask = np.uint32((np.int64(probes[index]) - keys[search] - 1) >> 32)
            low, width = lows[search] + (half & mask), widths[search] - half
            lows[search], widths[search] = low, width
            active_searches[count], probes[count] = search, low + (width >> _ONE)
            count += np.uint64(width > _ONE)


@compile_kernel
def _search_ranges(
    words: np.ndarray, positions: np.ndarray, lows: np.ndarray, widths: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions whose range contains their target, and the matching nodes. Overwrites the ranges."""
    keys = np.empty_like(positions)
    count = np.uint64(0)
    for index in range(len(positions)):
        target = targets[positions[index]]
        # A range is sorted, so word w is among its first w + 1; frequent words have small ids. NO_NODE gives width 0.
        width = min(np.int64(widths[index]), target + 1)
        positions[count], lows[count], widths[count], keys[count] = positions[index], lows[index], width, target
        count += np.uint64(width > 0)
    _bisect_ranges(words, lows[:count], widths, keys)
    match_count = np.uint64(0)
    for search in range(count):
        is_match = words[lows[search]] == keys[search]
        positions[match_count], lows[match_count] = positions[search], lows[search]
        match_count += np.uint64(is_match)
    return positions[:match_count], lows[:match_count]


@compile_kernel
def interpolate_level(level: Level, contexts: np.ndarray, targets: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Update the lower-order `probabilities` of `targets` in place, and return each (context, target) node.

    A target without a node is set to NO_NODE in `targets`, because it cannot follow a longer context either.
    """
    starts, words, cumulative = level
    positions, lows, widths = _get_child_ranges(starts, contexts)
    for index in range(len(positions)):
        probabilities[positions[index]] *= 1 - _sum_discounted(cumulative, lows[index], lows[index] + widths[index])
    positions, matches = _search_ranges(words, positions, lows, widths, targets)
    nodes = np.full(len(contexts), NO_NODE, np.int64)
    for index in range(len(positions)):
        nodes[positions[index]] = matches[index]
        probabilities[positions[index]] += _sum_discounted(cumulative, matches[index], matches[index] + _ONE)
    for position in range(len(nodes)):
        targets[position] = NO_NODE if nodes[position] == NO_NODE else targets[position]
    return nodes


def find_nodes(level: Level, contexts: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each (context, target) node. All of them must be in `level`."""
    return _search_ranges(level.words, *_get_child_ranges(level.starts, contexts), targets)[1]


@compile_kernel
def find_contexts(level: Level, nodes: np.ndarray) -> np.ndarray:
    """Return the parent of each of `nodes`, which must be sorted and not empty."""
    starts, contexts = level.starts, np.empty(len(nodes), np.int64)
    next_context = np.uint64(np.searchsorted(starts, nodes[0], side="right"))
    for index, node in enumerate(nodes):
        while starts[next_context] <= node:
            next_context += _ONE
        contexts[index] = next_context - _ONE
    return contexts


@compile_kernel
def compute_backoffs(level: Level, contexts: np.ndarray) -> np.ndarray:
    starts, _, cumulative = level
    backoffs = np.ones(len(contexts))
    for index, context in enumerate(contexts):
        if context != NO_NODE:
            backoffs[index] -= _sum_discounted(cumulative, starts[context], starts[context + 1])
    return backoffs


@compile_kernel
def add_discounted_probabilities(level: Level, contexts: np.ndarray, weights: np.ndarray, output: np.ndarray) -> None:
    """Add each context's discounted probabilities, times its weight, to its row of `output`."""
    starts, words, cumulative = level
    for row, context in enumerate(contexts):
        if context != NO_NODE:
            for node in range(np.int64(starts[context]), np.int64(starts[context + 1])):
                output[row, words[node]] += weights[row] * _sum_discounted(cumulative, node, node + 1)


@compile_kernel
def find_argmax_candidates(level: Level, contexts: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (index in `contexts`, word) for each child that could be the argmax if lower orders add <= `bounds`."""
    starts, words, cumulative = level
    indices, candidates = [], []
    for index, context in enumerate(contexts):
        nodes = range(np.int64(starts[context]), np.int64(starts[context + 1]))
        max_discounted = 0.0
        for node in nodes:
            max_discounted = max(max_discounted, _sum_discounted(cumulative, node, node + 1))
        for node in nodes:
            if _sum_discounted(cumulative, node, node + 1) + bounds[index] >= max_discounted:
                indices.append(index)
                candidates.append(np.int64(words[node]))
    return np.array(indices, np.int64), np.array(candidates, np.int64)
