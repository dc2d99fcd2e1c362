"""Training: sort, count, then discount the counts into the stored trie, with one block of each in memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.files import remove_path, write_json
from lexmill.io.npy import open_npy_writer
from lexmill.jit import compile_kernel
from lexmill.models.job import TrainingJob
from lexmill.models.kneser_ney.counting import NODE, CountedLevel, count_ngrams
from lexmill.models.kneser_ney.sorting import sort_rows
from lexmill.models.kneser_ney.trie import PROBABILITY_SCALE, get_level_paths
from lexmill.models.language_model import count_positions
from lexmill.progress import Progress, log
from lexmill.release_format.file_names import NGRAMS_FILE, UNIGRAMS_FILE
from lexmill.release_format.schemas import NgramsFile

FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)  # KenLM's defaults.
MAX_POSITIONS = 2**32 - 1  # Counts and offsets are uint32.
BLOCK_NODES = 1 << 18
OVERHEAD_MB = 270  # The interpreter, Numba while it compiles, and one block of each step.
BYTES_PER_WORD = 300  # The vocabulary as Python objects and as JSON, and the arrays indexed by word id.
MIN_WORKING_MB = 16
MIN_BYTES_PER_THREAD = 16 << 20  # Each thread needs working memory for its blocks.


def estimate_model(job: TrainingJob, order: int, prune: tuple[int, ...], memory_mb: int) -> dict[str, Any]:
    """Write the model to `job.directory`, and return each order's n-gram count and discounts."""
    words, token_count = job.corpus.words, count_positions(job.corpus.split("train"))
    if not 0 < token_count <= MAX_POSITIONS:
        raise LexmillError(f"kneser_ney takes 1 to {MAX_POSITIONS:,} tokens, not {token_count:,}", "change the sources")
    memory_bytes = _compute_working_bytes(memory_mb, len(words))
    threads = max(1, min(job.threads, memory_bytes // MIN_BYTES_PER_THREAD))
    thresholds = np.pad(np.array(prune or (0,), np.int64), (0, order), mode="edge")[:order]

    temporary_directory = job.checkpoints / "counts"
    remove_path(temporary_directory)
    temporary_directory.mkdir(parents=True)
    try:
        blocks = sort_rows(job.corpus, order, temporary_directory, memory_bytes, threads)
        progress = Progress("counting", token_count, "tokens")
        levels = count_ngrams(blocks, thresholds, len(words) + 1, temporary_directory, threads, progress)
        estimates = [_estimate_discounts(level.counts_of_counts) for level in levels]
        discounts = np.array([(0.0, *(estimate or FALLBACK_DISCOUNTS)) for estimate in estimates])
        unigrams = _write_unigrams(levels[0], discounts[0], len(words) + 2, job.directory)
        _write_levels([unigrams, *levels[1:]], discounts, job.directory, threads)
    finally:
        remove_path(temporary_directory)
    write_json(job.directory / NGRAMS_FILE, NgramsFile(order=order, words=words))

    if fallback_orders := [n for n, estimate in enumerate(estimates, 1) if not estimate]:
        log.info("cannot estimate discounts for orders %s; using %s", fallback_orders, FALLBACK_DISCOUNTS)
    sizes = [level.size for level in levels]
    return {"ngrams": sizes, "discounts": discounts[:, 1:].round(6).tolist(), "fallback_orders": fallback_orders}


def _compute_working_bytes(memory_mb: int, word_count: int) -> int:
    reserved_mb = OVERHEAD_MB + (word_count * BYTES_PER_WORD >> 20)
    if memory_mb < reserved_mb + MIN_WORKING_MB:
        hint = f"increase it to at least {reserved_mb + MIN_WORKING_MB}, or increase the corpus's min_count"
        raise LexmillError(f"memory_mb={memory_mb} is too small for {word_count:,} words", hint)
    return (memory_mb - reserved_mb) << 20


def _estimate_discounts(counts_of_counts: np.ndarray) -> tuple[float, ...] | None:
    """Return D1, D2 and D3+ (Chen and Goodman, equation 26), or None if one is undefined or not positive."""
    n = [0, *counts_of_counts.tolist()]
    if not all(n[1:4]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    discounts = tuple(count - (count + 1) * y * n[count + 1] / n[count] for count in (1, 2, 3))
    return discounts if min(discounts) > 0 else None


def _write_unigrams(level: CountedLevel, discounts: np.ndarray, id_count: int, directory: Path) -> CountedLevel:
    """Write the unigram probabilities, and return `level` with a node for every id, so that a word's node is its id."""
    observed, nodes = level.read_nodes(0, level.size), np.zeros(id_count, NODE)
    nodes[observed["word"]] = observed
    nodes["children_end"] = np.maximum.accumulate(nodes["children_end"])
    nodes.tofile(level.path)
    counts = nodes["adjusted"]
    discounted = (counts - discounts[np.minimum(counts, 3)]) / counts.sum()
    np.save(directory / UNIGRAMS_FILE, discounted + (1 - discounted.sum()) / id_count)
    return level._replace(size=id_count)


def _write_levels(levels: list[CountedLevel], discounts: np.ndarray, directory: Path, threads: int) -> None:
    """Write a `trie.Level` for each order above 1."""
    progress = Progress("discounting", sum(level.size for level in levels[1:]), "n-grams")
    word_dtype = np.uint16 if levels[0].size <= 1 << 16 else np.uint32

    def write_level(order: int) -> None:
        parent_level, level = levels[order - 2 : order]
        starts_path, words_path, probabilities_path = get_level_paths(directory, order)
        with (
            open_npy_writer(starts_path, np.uint32, parent_level.size + 1) as append_starts,
            open_npy_writer(words_path, word_dtype, level.size) as append_words,
            open_npy_writer(probabilities_path, np.uint32, level.size + 1) as append_cumulative,
        ):
            running_sum = np.zeros(1, np.uint32)
            append_starts(np.zeros(1))
            append_cumulative(running_sum)
            for parents, children, first_child in _iter_blocks(parent_level, level):
                append_starts(parents["children_end"])
                append_words(children["word"])
                append_cumulative(_apply_discounts(parents, children, first_child, discounts[order - 1], running_sum))
                progress.advance(len(children))

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(write_level, range(len(levels), 1, -1)))  # The highest order is usually the largest.


def _iter_blocks(parent_level: CountedLevel, level: CountedLevel) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Yield blocks of parent nodes, each with all of their children and the index of the first child."""
    first_parent = first_child = 0
    while len(parents := parent_level.read_nodes(first_parent, BLOCK_NODES)):
        parents = parents[: max(1, int(np.sum(parents["children_end"] <= first_child + BLOCK_NODES)))]
        children = level.read_nodes(first_child, int(parents["children_end"][-1]) - first_child)
        yield parents, children, first_child
        first_parent += len(parents)
        first_child += len(children)


@compile_kernel
def _apply_discounts(
    parents: np.ndarray, children: np.ndarray, first_child: int, discounts: np.ndarray, running_sum: np.ndarray
) -> np.ndarray:
    """Add each child's fixed-point discounted probability to `running_sum[0]`, and return the cumulative sums."""
    cumulative_sums = np.empty(len(children), np.uint32)
    start = 0
    for parent in parents:
        stop = int(parent["children_end"]) - first_child
        total = np.int64(parent["pruned"])
        for child in range(start, stop):
            total += children[child]["adjusted"]
        remaining = PROBABILITY_SCALE - 1  # The backoff must stay positive, for words that never follow this context.
        for child in range(start, stop):
            count = int(children[child]["adjusted"])
            discounted = min(int((count - discounts[min(count, 3)]) / total * PROBABILITY_SCALE + 0.5), remaining)
            remaining -= discounted
            running_sum[0] += discounted
            cumulative_sums[child] = running_sum[0]
        start = stop
    return cumulative_sums
