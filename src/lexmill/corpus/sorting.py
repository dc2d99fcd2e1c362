"""Sort a split's sentences by key through a temporary file, with only a few batches in memory."""

from concurrent.futures import Executor
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from lexmill.corpus.arrays import concatenate_ranges, list_positions, mix_bits
from lexmill.corpus.run_file import RunFile
from lexmill.corpus.shard_files import LENGTH_DTYPE
from lexmill.io.npy import open_npy_writer

REPETITION_BIT = np.uint64(1)


class KeyedSentences(NamedTuple):
    tokens: np.ndarray
    lengths: np.ndarray
    keys: np.ndarray

    def repeat_sentences(self, repeat_counts: np.ndarray) -> KeyedSentences:
        """Return `repeat_counts[i]` copies of sentence i. Each after the first has a new key, with REPETITION_BIT."""
        tokens, lengths, keys = self._select_sentences(np.repeat(np.arange(len(self.keys)), repeat_counts))
        copy_indices = concatenate_ranges(np.zeros(len(self.keys), np.int64), repeat_counts.astype(np.int64))
        new_keys = mix_bits(keys + copy_indices.view(np.uint64)) | REPETITION_BIT
        return KeyedSentences(tokens, lengths, np.where(copy_indices > 0, new_keys, keys & ~REPETITION_BIT))

    def sort_by_key(self, mask: np.ndarray | None = None) -> KeyedSentences:
        """Return a sorted copy of the sentences that `mask` selects, or of all."""
        order = np.argsort(self.keys) if mask is None else np.flatnonzero(mask)[np.argsort(self.keys[mask])]
        return self._select_sentences(order)

    def _select_sentences(self, indices: np.ndarray) -> KeyedSentences:
        tokens = self.tokens.take(list_positions(self.lengths, indices))
        return KeyedSentences(tokens, self.lengths[indices], self.keys[indices])


class SentenceSorter:
    """Stores sorted runs, then merges them one key range at a time. Keys are uniform below `key_limit`."""

    def __init__(self, temporary_file: BinaryIO, key_limit: int, range_count: int) -> None:
        self._runs = RunFile(temporary_file, (np.int32, LENGTH_DTYPE, np.uint64), range_count)
        self._range_starts = np.array([key_limit * index // range_count for index in range(range_count)], np.uint64)
        self.token_count = self.sentence_count = 0

    def add_run(self, run: KeyedSentences) -> None:
        if not len(run.keys):
            return
        sentence_bounds = np.append(np.searchsorted(run.keys, self._range_starts), len(run.keys))
        token_bounds = np.append(0, np.cumsum(run.lengths, dtype=np.int64))[sentence_bounds]
        self._runs.add_run(run, (token_bounds, sentence_bounds, sentence_bounds))
        self.token_count += len(run.tokens)
        self.sentence_count += len(run.keys)

    def write_sorted(self, paths: tuple[Path, ...], pool: Executor, threads: int) -> None:
        tokens_path, offsets_path, keys_path = paths
        with (
            open_npy_writer(tokens_path, np.int32, self.token_count) as write_tokens,
            open_npy_writer(offsets_path, np.int64, self.sentence_count + 1) as write_offsets,
            open_npy_writer(keys_path, np.uint64, self.sentence_count) as write_keys,
        ):
            write_offsets(np.zeros(1))
            token_offset = 0
            for sentences in pool.map(self._merge_range, range(len(self._range_starts)), buffersize=threads):
                write_tokens(sentences.tokens)
                write_offsets(token_offset + np.cumsum(sentences.lengths, dtype=np.int64))
                write_keys(sentences.keys)
                token_offset += len(sentences.tokens)

    def _merge_range(self, range_index: int) -> KeyedSentences:
        return KeyedSentences(*self._runs.read_partition(range_index)).sort_by_key()
