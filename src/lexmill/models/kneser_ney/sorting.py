"""An external merge sort of every position of the training text by the n-gram that starts there.

The text is read as a circular sequence of ids in which one `end_id` both ends a sentence and starts the next.
A position's row is the `order` ids from that position onwards, then the preceding id. In a sentence that
`weight` repeats, REPETITION replaces the preceding id.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from lexmill.corpus.store import Corpus
from lexmill.jit import compile_kernel
from lexmill.models.language_model import count_positions, slice_positions
from lexmill.progress import Progress

REPETITION = -2
BLOCK_ROWS = 1 << 17
GATHER_BATCH_SIZE = 4096
# Sorting a run allocates its ids and two permutations. Reading it maps its pages, and for one-word sentences the
# offsets are larger than the ids.
BYTES_PER_POSITION = 32
MAX_RUN_LENGTH = 1 << 30  # Positions within a run are 32-bit.


def sort_rows(corpus: Corpus, order: int, directory: Path, memory_bytes: int, threads: int) -> Iterator[np.ndarray]:
    """Write sorted runs to `directory` now, and merge them lazily into blocks of rows. Uses about `memory_bytes`."""
    position_count, end_id = count_positions(corpus.split("train")), corpus.unknown + 1
    max_run_length = min(memory_bytes // threads // BYTES_PER_POSITION, MAX_RUN_LENGTH)
    runs_per_thread = math.ceil(position_count / (max_run_length * threads))
    run_length = math.ceil(position_count / (runs_per_thread * threads))  # Equal runs, so that no thread ends idle.
    run_paths = {start: directory / f"run-{start}" for start in range(0, position_count, run_length)}

    def write_run(start: int) -> int:
        ids = _read_circular(corpus, start - 1, min(start + run_length, position_count) + order - 1, end_id)
        positions = _sort_positions(ids.view(np.uint32), order, end_id + 1)
        is_repetition = _find_repetitions(corpus, start, ids[1:][: len(positions)] == end_id)
        with run_paths[start].open("wb") as file:
            for offset in range(0, len(positions), BLOCK_ROWS):
                rows = _gather_rows(ids, block := positions[offset : offset + BLOCK_ROWS], order)
                if is_repetition is not None:
                    rows[is_repetition[block - 1], order] = REPETITION
                file.write(rows.data)
        return len(positions)

    progress = Progress("sorting n-grams", position_count, "tokens")
    with ThreadPoolExecutor(threads) as pool:
        for row_count in pool.map(write_run, run_paths):
            progress.advance(row_count)
    return _merge_runs(list(run_paths.values()), order + 1, memory_bytes // 2)


def _find_repetitions(corpus: Corpus, start: int, is_end: np.ndarray) -> np.ndarray | None:
    """Return whether each position from `start` is in a repetition. An `end_id` is in the sentence that it starts."""
    if (flags := corpus.load_repetition_flags()) is None:
        return None
    offsets = corpus.split("train").offsets
    first_sentence = bisect_left(range(len(flags)), start, key=lambda sentence: offsets[sentence + 1] + sentence)
    return np.asarray(flags).take(first_sentence + np.cumsum(is_end), mode="wrap")


def _read_circular(corpus: Corpus, start: int, stop: int, end_id: int) -> np.ndarray:
    """Return the ids at positions start:stop, which wrap around both ends of the training text."""
    text = corpus.split("train")  # A new mapping, so that the pages which earlier runs read are released.
    position_count, chunks = count_positions(text), []
    while start < stop:
        offset = start % position_count
        length = min(stop - start, position_count - offset)
        segment = slice_positions(text, offset, offset + length)
        chunks.append(np.insert(segment.tokens, segment.offsets[1:], end_id)[:length])
        start += length
    return np.concatenate(chunks, dtype=np.int32)


@compile_kernel
def _sort_positions(ids: np.ndarray, order: int, id_count: int) -> np.ndarray:
    """Sort the positions that have a full row in `ids`. An LSD radix sort: one stable counting sort per column."""
    size = len(ids) - order
    positions = np.arange(1, size + 1, dtype=np.uint32)
    output = np.empty_like(positions)
    for column in range(order - 1, -1, -1):
        bucket_offsets = np.zeros(id_count + 1, np.uint32)
        for word in ids[1 + column : 1 + column + size]:
            bucket_offsets[word + 1] += 1
        for word in range(id_count):
            bucket_offsets[word + 1] += bucket_offsets[word]
        for start in range(0, size, GATHER_BATCH_SIZE):
            # Gathered in a separate loop, so that the cache misses overlap.
            words = ids[column:][positions[start : start + GATHER_BATCH_SIZE]]
            for index, word in enumerate(words):
                output[bucket_offsets[word]] = positions[start + index]
                bucket_offsets[word] += 1
        positions, output = output, positions
    return positions


@compile_kernel
def _gather_rows(ids: np.ndarray, positions: np.ndarray, order: int) -> np.ndarray:
    rows = np.empty((len(positions), order + 1), np.int32)
    for row, position in enumerate(positions):
        for column in range(order):
            rows[row, column] = ids[np.uint64(position + column)]
        rows[row, order] = ids[position - 1]
    return rows


def _merge_runs(run_paths: list[Path], width: int, memory_bytes: int) -> Iterator[np.ndarray]:
    """Yield sorted blocks, deleting each exhausted run. Run r's unmerged rows are buffers[heads[r]:ends[r]]."""
    capacity = max(1, min(BLOCK_ROWS, memory_bytes // (len(run_paths) * width * np.int32().itemsize)))
    buffers = np.empty((len(run_paths) * capacity, width), np.int32)
    heads, ends, bytes_read = np.zeros((3, len(run_paths)), np.int64)

    def fill_buffer(run: int) -> int:
        rows = np.fromfile(run_paths[run], np.int32, capacity * width, offset=bytes_read[run]).reshape(-1, width)
        bytes_read[run] += rows.nbytes
        heads[run], ends[run] = run * capacity, run * capacity + len(rows)
        buffers[heads[run] : ends[run]] = rows
        return len(rows)

    for run in range(len(run_paths)):
        fill_buffer(run)
    heap = np.lexsort(buffers[heads, -2::-1].T)  # The runs, sorted by their first rows; a sorted array is a heap.
    while len(heap):
        block, row_count = np.empty((BLOCK_ROWS, width), np.int32), 0
        while len(heap) and row_count < BLOCK_ROWS:
            row_count += _merge_rows(buffers, heads, ends, heap, block[row_count:])
            run = heap[0]
            if heads[run] == ends[run] and not fill_buffer(run):
                run_paths[run].unlink()
                heap[0] = heap[-1]
                heap = heap[:-1]
        yield block[:row_count]


@compile_kernel
def _merge_rows(buffers: np.ndarray, heads: np.ndarray, ends: np.ndarray, heap: np.ndarray, block: np.ndarray) -> int:
    """Move the smallest rows to `block` until it is full or a run's buffer is empty, and return their number."""
    for row in range(len(block)):
        run, parent = heap[0], 0  # Sift down: between rows and between calls, only the root may violate heap order.
        while 2 * parent + 1 < len(heap):
            child = 2 * parent + 1
            if child + 1 < len(heap) and _is_row_less(buffers, heads[heap[child + 1]], heads[heap[child]]):
                child += 1
            if not _is_row_less(buffers, heads[heap[child]], heads[run]):
                break
            heap[parent], parent = heap[child], child
        heap[parent] = run

        min_run = heap[0]
        for column in range(block.shape[1]):
            block[row, column] = buffers[heads[min_run], column]
        heads[min_run] += 1
        if heads[min_run] == ends[min_run]:
            return row + 1
    return len(block)


@compile_kernel
def _is_row_less(rows: np.ndarray, left: int, right: int) -> bool:
    """Compare two rows lexicographically, ignoring the last column (the preceding id)."""
    column = 0
    while column < rows.shape[1] - 2 and rows[left, column] == rows[right, column]:
        column += 1
    return rows[left, column] < rows[right, column]
