"""Read the documents of all shards in batches, with word ids that are common to the shards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from math import isqrt
from typing import NamedTuple

import numpy as np

from lexmill.corpus.shard_files import WORD_ID_MASK, Shard
from lexmill.progress import Progress

# A batch has BATCH_SCALE * sqrt(total tokens) tokens. Small batches fit in the CPU's cache, but a RunFile is read once
# per batch and partition; the square root keeps the number of reads linear in the corpus size.
BATCH_SCALE = 64


class ShardBatch(NamedTuple):
    tokens: np.ndarray  # As in the shard: its word ids, with PUNCTUATION_FLAG.
    lengths: np.ndarray
    documents: np.ndarray
    global_ids: np.ndarray | None  # Indexed by the shard's word ids. None if they are the same.
    # These count through all shards, and are the same in every pass.
    batch_index: int
    first_token: int
    sentence_range: slice
    document_range: slice

    def convert_tokens(self, selection: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the global ids of `tokens[selection]`."""
        word_ids = self.tokens[selection] & WORD_ID_MASK
        return word_ids if self.global_ids is None else self.global_ids.take(word_ids)


class BatchReader:
    def __init__(self, shards: list[Shard], token_count: int, threads: int) -> None:
        self.shards, self.token_count, self.threads = shards, token_count, threads
        self.batch_tokens = BATCH_SCALE * isqrt(token_count)
        # The first shard's ids are the global ids, so a corpus of one large file needs no word lookups.
        self.words = shards[0].read_words()
        self._global_ids: list[np.ndarray | None] = [None]
        if len(shards) > 1:
            self._global_ids += self.assign_ids(shard.read_words() for shard in shards[1:])

    def assign_ids(self, word_lists: Iterable[list[str]]) -> list[np.ndarray]:
        """Return each list's global ids, appending new words to `self.words`."""
        id_by_word = defaultdict(count(len(self.words)).__next__, zip(self.words, count()))
        ids = [np.fromiter(map(id_by_word.__getitem__, words), np.int32, len(words)) for words in word_lists]
        self.words = list(id_by_word)
        return ids

    def map_batches[Result](self, function: Callable[[ShardBatch], Result], progress_label: str) -> Iterator[Result]:
        """Call `function` in worker threads, and yield its results in order."""
        with ThreadPoolExecutor(self.threads) as pool:
            yield from pool.map(function, self._read_batches(progress_label), buffersize=self.threads)

    def _read_batches(self, progress_label: str) -> Iterator[ShardBatch]:
        progress = Progress(progress_label, self.token_count, "tokens")
        batch_indices, first_token, sentence_range, document_range = count(), 0, slice(0), slice(0)
        for shard, global_ids in zip(self.shards, self._global_ids, strict=True):
            for batch in shard.read_batches(self.batch_tokens):
                sentence_range = slice(sentence_range.stop, sentence_range.stop + len(batch.lengths))
                document_range = slice(document_range.stop, document_range.stop + len(batch.documents))
                yield ShardBatch(*batch, global_ids, next(batch_indices), first_token, sentence_range, document_range)
                first_token += len(batch.tokens)
                progress.advance(len(batch.tokens))
