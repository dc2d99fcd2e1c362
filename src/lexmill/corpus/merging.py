"""Remove repeated passages from the documents of all shards, count their words, and write the splits.

This uses only NumPy: loading Numba would take longer than it would save on all but the largest corpora.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from lexmill.corpus.arrays import concatenate_ranges, list_positions, mix_bits
from lexmill.corpus.batches import BatchReader, ShardBatch
from lexmill.corpus.holdout import HOLDOUT_SPLITS, write_holdout
from lexmill.corpus.phrases import PhraseJoiner
from lexmill.corpus.repeats import find_repeated_windows
from lexmill.corpus.run_file import RunFile
from lexmill.corpus.shard_files import LENGTH_DTYPE, PUNCTUATION_FLAG, Shard
from lexmill.corpus.sorting import REPETITION_BIT, KeyedSentences, SentenceSorter
from lexmill.corpus.spans import Spans, select_spans
from lexmill.corpus.splits import DUPLICATE, REPEATED, TEST, TRAIN, VALID, SplitAssignment
from lexmill.corpus.store import REPETITIONS_FILE, SPLITS, Corpus, get_split_paths
from lexmill.corpus.text_sample import TextSample

# A held-out document is dropped if removal leaves less: that is a prefix such as `Re:`, which any model predicts.
MIN_HELD_OUT_REMAINDER_TOKENS = 6


class _Sentences(NamedTuple):
    """A batch's sentences, which also end where a repeated passage starts or ends."""

    lengths: np.ndarray
    labels: np.ndarray
    document_indices: np.ndarray  # In the batch.


class MergedShards:
    def __init__(self, shards: list[Shard], assignment: SplitAssignment, threads: int) -> None:
        self.assignment = assignment
        self.repeated_token_count = 0
        self._reader = BatchReader(shards, int(assignment.token_counts.sum()), threads)
        self._repeats: dict[int, Spans] = {}  # By batch index, for the batches that have any.
        self._phrase_joiner: PhraseJoiner | None = None
        self._has_repetitions = bool(assignment.repeat_counts.max() > 1)

    @property
    def words(self) -> list[str]:
        return self._reader.words

    def remove_repeats(self, temporary_directory: Path) -> None:
        """Exclude repeated passages from all later passes, and update `assignment` to describe what remains."""
        with find_repeated_windows(self._reader, self.assignment, temporary_directory) as windows:
            token_counts = self._reader.map_batches(partial(self._remove_windows, windows), "removing repeats")
            self.repeated_token_count = sum(token_counts)
        self.assignment.assign_held_out_sort_keys()

    def set_phrases(self, phrases: dict[tuple[str, ...], str]) -> None:
        words = [word for pair, phrase in phrases.items() for word in (*pair, phrase)]
        self._phrase_joiner = PhraseJoiner(*self._reader.assign_ids([words])[0].reshape(-1, 3).T)

    def count_training_words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each word's count in the training text, in the passages removed from it, and in its repetitions."""
        # Most tokens are stored training text, so it is faster to count all and subtract the others.
        counts, excluded_counts, removed_counts, repetition_counts = totals = np.zeros((4, len(self.words)), np.int64)
        for token_groups in self._reader.map_batches(self._group_tokens, "counting"):
            for total, tokens in zip(totals, token_groups, strict=True):
                np.add.at(total, tokens, 1)
        return counts - excluded_counts, removed_counts, repetition_counts

    def sample_training_text(self, token_count: int, min_count: int = 1) -> TextSample:
        """Return the first sentences of the shuffled training text, of about `token_count` tokens, without phrases."""
        train_token_count = int(self.assignment.token_counts[self.assignment.split_labels == TRAIN].sum())
        max_key = np.uint64(min(2**64 * token_count // train_token_count, 2**64 - 1))
        batches = self._reader.map_batches(partial(self._sample_batch, max_key), "sampling")
        tokens, lengths, keys, document_hashes = map(np.concatenate, zip(*batches, strict=True))
        tokens, lengths, _ = KeyedSentences(tokens, lengths, keys).sort_by_key()
        return TextSample.create(self.words, tokens, lengths, document_hashes[np.argsort(keys)], min_count)

    def write_splits(self, vocabulary: np.ndarray, directory: Path) -> dict[str, dict[str, int]]:
        """Write each split, with a word's index in `vocabulary` (of global ids) as its id. Return their sizes."""
        final_ids = np.arange(len(vocabulary), len(vocabulary) + len(self.words), dtype=np.int32)
        final_ids[vocabulary] = np.arange(len(vocabulary))
        assignment, threads = self.assignment, self._reader.threads
        document_counts, sentence_counts, token_counts = (
            assignment.sum_by_label(values).sum(axis=0)
            for values in (None, assignment.sentence_counts, assignment.token_counts)
        )
        if self._has_repetitions:
            repeated_counts = assignment.token_counts * assignment.repeat_counts
            token_counts[TRAIN] = repeated_counts[assignment.split_labels == TRAIN].sum()
        oov_counts = [0] * len(SPLITS)
        with ThreadPoolExecutor(threads) as pool, ExitStack() as stack:
            sorters = [
                SentenceSorter(
                    stack.enter_context(TemporaryFile(dir=directory)),
                    key_limit=2**64 if split == TRAIN else int(sentence_counts[split]),
                    range_count=int(token_counts[split]) // self._reader.batch_tokens + 1,
                )
                for split in range(len(SPLITS))
            ]
            for runs in self._reader.map_batches(partial(self._build_runs, final_ids), "shuffling"):
                for split, run in enumerate(runs):
                    oov_counts[split] += int(np.count_nonzero(run.tokens >= len(vocabulary)))
                    if split == TRAIN:  # The other splits keep their OOV words apart until `write_holdout`.
                        np.minimum(run.tokens, len(vocabulary), out=run.tokens)
                    sorters[split].add_run(run)
            for name, sorter in zip(SPLITS, sorters, strict=True):
                sorter.write_sorted(get_split_paths(directory, name), pool, threads)
        if self._has_repetitions:
            np.save(directory / REPETITIONS_FILE, Corpus(directory).load_sentence_keys() & REPETITION_BIT != 0)
        for name in HOLDOUT_SPLITS:
            first_sentences = assignment.sort_keys[assignment.split_labels == SPLITS.index(name)]
            write_holdout(directory, name, self.words, len(vocabulary), first_sentences)
        return {
            name: {
                "documents": int(document_counts[split]),
                "sentences": sorters[split].sentence_count,
                "tokens": sorters[split].token_count,
                "unknown_tokens": oov_counts[split],
            }
            for split, name in enumerate(SPLITS)
        }

    def _split_sentences(self, batch: ShardBatch) -> _Sentences:
        labels = self.assignment.split_labels[batch.document_range]
        document_indices = np.repeat(np.arange(len(labels)), batch.documents["sentences"])
        if not (repeats := self._repeats.get(batch.batch_index)):
            return _Sentences(batch.lengths, labels[document_indices], document_indices)
        sentence_ends = np.cumsum(batch.lengths, dtype=np.int32)
        # Only the spans are searched for, since most batches have far fewer spans than sentences.
        new_ends = np.column_stack(repeats).ravel()
        indices = np.searchsorted(sentence_ends, new_ends)
        is_new = (sentence_ends[indices] != new_ends) & (np.diff(new_ends, prepend=0) > 0)
        ends = np.insert(sentence_ends, indices[is_new], new_ends[is_new])
        document_indices = np.insert(document_indices, indices[is_new], document_indices[indices[is_new]])
        labels, (first_indices, end_indices) = labels[document_indices], np.searchsorted(ends, repeats, "right")
        repeated = concatenate_ranges(first_indices, end_indices - first_indices)
        labels[repeated] = np.where((labels[repeated] == TRAIN) | (labels[repeated] == REPEATED), REPEATED, DUPLICATE)
        return _Sentences(np.diff(ends, prepend=0).astype(LENGTH_DTYPE), labels, document_indices)

    def _remove_windows(self, windows: RunFile, batch: ShardBatch) -> int:
        """Store the batch's spans, update the labels and sizes of its documents, and return the removed token count."""
        positions, copy_counts = windows.read_partition(batch.batch_index)
        if not len(positions):
            return 0
        self._repeats[batch.batch_index] = select_spans(positions - batch.first_token, copy_counts, batch.lengths)
        labels, token_counts, sentence_counts = (
            values[batch.document_range]
            for values in (self.assignment.split_labels, self.assignment.token_counts, self.assignment.sentence_counts)
        )
        sentences, old_token_count = self._split_sentences(batch), token_counts[labels <= TEST].sum()
        is_stored = sentences.labels <= TEST
        document_indices = sentences.document_indices[is_stored]
        sentence_counts[:] = np.bincount(document_indices, minlength=len(labels))
        token_counts[:] = np.bincount(document_indices, sentences.lengths[is_stored], len(labels))
        is_remainder = (token_counts < batch.documents["tokens"]) & (token_counts < MIN_HELD_OUT_REMAINDER_TOKENS)
        labels[is_remainder & (labels > TRAIN) & (labels <= TEST)] = DUPLICATE
        labels[(labels == TRAIN) & (token_counts == 0)] = REPEATED
        return int(old_token_count - token_counts[labels <= TEST].sum())

    def _compute_sort_keys(self, batch: ShardBatch, labels: np.ndarray) -> np.ndarray:
        """Return a key for each of the batch's sentences. Those of sentences that are not stored are 0."""
        is_stored = self.assignment.split_labels[batch.document_range] <= TEST
        keys = np.zeros(len(labels), np.uint64)
        keys[labels <= TEST] = concatenate_ranges(
            self.assignment.sort_keys[batch.document_range][is_stored],
            self.assignment.sentence_counts[batch.document_range][is_stored],
        )
        return np.where(labels == TRAIN, mix_bits(keys), keys)

    def _convert_batch(self, batch: ShardBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return the tokens as global ids, with phrases joined, and each sentence's length, label and repeat count."""
        tokens, (lengths, labels, document_indices) = batch.convert_tokens(), self._split_sentences(batch)
        if self._phrase_joiner:
            tokens, lengths = self._phrase_joiner.join_phrases(tokens, lengths, batch.tokens >= PUNCTUATION_FLAG)
        repeat_counts = self.assignment.repeat_counts[batch.document_range][document_indices] * (labels == TRAIN)
        return tokens, lengths, labels, repeat_counts

    def _group_tokens(self, batch: ShardBatch) -> list[np.ndarray]:
        """Return all tokens, those that are not stored in train, those removed from train, and the repetitions."""
        tokens, lengths, labels, repeat_counts = self._convert_batch(batch)
        repeated = np.flatnonzero(repeat_counts > 1)
        selections = labels != TRAIN, labels == REPEATED, np.repeat(repeated, repeat_counts[repeated] - 1)
        return [tokens, *(tokens[list_positions(lengths, selection)] for selection in selections)]

    def _sample_batch(self, max_key: np.uint64, batch: ShardBatch) -> tuple[np.ndarray, ...]:
        """Return the global ids, with PUNCTUATION_FLAG, and each sentence's length, key and document hash."""
        lengths, labels, document_indices = self._split_sentences(batch)
        keys = self._compute_sort_keys(batch, labels)
        indices = np.flatnonzero((labels == TRAIN) & (keys <= max_key))
        positions = list_positions(lengths, indices)
        tokens = batch.convert_tokens(positions) | batch.tokens[positions] & PUNCTUATION_FLAG
        document_hashes = self.assignment.hashes[batch.document_range][document_indices[indices]]
        return tokens, lengths[indices], keys[indices], document_hashes

    def _build_runs(self, final_ids: np.ndarray, batch: ShardBatch) -> list[KeyedSentences]:
        tokens, lengths, labels, repeat_counts = self._convert_batch(batch)
        sentences = KeyedSentences(final_ids.take(tokens), lengths, self._compute_sort_keys(batch, labels))
        train = (
            sentences.repeat_sentences(repeat_counts).sort_by_key()
            if self._has_repetitions
            else sentences.sort_by_key(labels == TRAIN)
        )
        return [train, *(sentences.sort_by_key(labels == split) for split in (VALID, TEST))]
