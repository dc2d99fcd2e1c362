"""Convert pre-tokens to token ids. Python code runs once per distinct pre-token, never once per token.

Worker threads hash a block's pre-tokens. One thread assigns their ids in order, and tokenizes those that are new.
Worker threads then expand each pre-token to its tokens. The main thread is left to read and write blocks.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import xxhash

from lexmill.corpus import kernels
from lexmill.corpus.pre_tokenize import PreTokenizedBlock, pre_tokenize_block
from lexmill.corpus.shard_files import DOCUMENT_DTYPE, LENGTH_DTYPE, WORD_ID_MASK, DocumentBatch, decode_strings
from lexmill.corpus.string_index import HashedStrings, StringIndex
from lexmill.text.patterns import (
    DOCUMENT_END,
    MAX_SENTENCE_TOKENS,
    PRE_TOKEN_END,
    PUNCTUATION_DELIMITER,
    SENTENCE_END,
    UNKNOWN,
)
from lexmill.text.tokenizer import Tokenizer

# kernels.py names their ids.
RESERVED_WORDS = f"{DOCUMENT_END} {SENTENCE_END} {PRE_TOKEN_END} {PUNCTUATION_DELIMITER} {UNKNOWN} ".encode()
MAX_CACHED_PRE_TOKENS = 1_000_000  # Bounds the memory for text without spaces, where few pre-tokens repeat.


class _IndexedBlock(NamedTuple):
    """Pre-token p expands to token_ids[offsets[p]:offsets[p + 1]]. Later blocks only append to the three tables."""

    pre_token_ids: np.ndarray
    offsets: np.ndarray
    token_ids: np.ndarray
    word_hashes: np.ndarray
    new_words: bytes
    is_continued: np.ndarray


def encode_blocks(
    blocks: Iterable[PreTokenizedBlock], tokenizer: Tokenizer, threads: int
) -> Iterator[tuple[DocumentBatch, bytes]]:
    """Yield each block's token ids and the words that first occur in it. Neither depends on `threads`."""
    encoder = BlockEncoder(tokenizer)
    with ThreadPoolExecutor(threads) as pool, ThreadPoolExecutor(1) as serial_pool:
        hashed_blocks = pool.map(_hash_block, blocks, buffersize=threads)
        indexed_blocks = serial_pool.map(lambda hashed: encoder.assign_ids(*hashed), hashed_blocks, buffersize=threads)
        for block, batch in pool.map(_expand_block, indexed_blocks, buffersize=threads):
            yield encoder.finalize_batch(block, batch)


class BlockEncoder:
    """Keeps word ids stable across blocks. Not thread-safe. Phrases are not joined."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.words = StringIndex()
        self._pending_words = self.words.add_strings(HashedStrings(RESERVED_WORDS))[1]
        self._continued_line_hash: int | None = None
        self._clear_pre_token_cache()

    def encode(self, block: bytes) -> tuple[DocumentBatch, bytes]:
        """Encode one or more complete lines, without PUNCTUATION_FLAG. The new words are space-terminated."""
        indexed_block = self.assign_ids(*_hash_block(pre_tokenize_block(self._tokenizer, block)))
        batch, new_words = self.finalize_batch(*_expand_block(indexed_block))
        return batch._replace(tokens=batch.tokens & WORD_ID_MASK), new_words

    def assign_ids(self, pre_tokens: HashedStrings, is_continued: np.ndarray) -> _IndexedBlock:
        if self._pre_tokens.count > MAX_CACHED_PRE_TOKENS:
            self._clear_pre_token_cache()
        first_new_id = self._pre_tokens.count
        ids, new_pre_tokens = self._pre_tokens.add_strings(pre_tokens)
        new_words = self._pending_words + self._cache_token_ids(first_new_id, new_pre_tokens)
        self._pending_words = b""
        return _IndexedBlock(ids, self._offsets, self._token_ids, self.words.hashes, new_words, is_continued)

    def finalize_batch(self, block: _IndexedBlock, batch: DocumentBatch) -> tuple[DocumentBatch, bytes]:
        """Chain the hashes of the segments of a long line, so that they are never duplicates of each other."""
        hashes = batch.documents["hash"]
        for index in np.flatnonzero(np.append(self._continued_line_hash is not None, block.is_continued[:-1])):
            previous_hash = hashes[index - 1] if index else self._continued_line_hash
            hashes[index] = xxhash.xxh3_64_intdigest(f"{previous_hash} {hashes[index]}".encode())
        self._continued_line_hash = int(hashes[-1]) if block.is_continued[-1] else None
        return batch, block.new_words

    def _clear_pre_token_cache(self) -> None:
        self._pre_tokens = StringIndex()
        self._offsets, self._token_ids = np.zeros(1, np.int32), np.empty(0, np.int32)

    def _cache_token_ids(self, first_id: int, pre_tokens: bytes) -> bytes:
        """Tokenize the new `pre_tokens`, whose ids start at `first_id`. Return the words that first occur in them."""
        tokenized = map(self._tokenizer.tokenize_pre_token, decode_strings(pre_tokens))
        text = "".join([f"{tokens} {PRE_TOKEN_END} " if tokens else f"{PRE_TOKEN_END} " for tokens in tokenized])
        ids, new_words = self.words.add_strings(HashedStrings(text.encode()))
        is_end, start = ids == kernels.PRE_TOKEN_END_ID, self._offsets[first_id]
        self._token_ids = _write_with_resize(self._token_ids, start, ids[~is_end])
        self._offsets = _write_with_resize(self._offsets, first_id + 1, start + np.cumsum(~is_end)[is_end])
        return new_words


def _hash_block(block: PreTokenizedBlock) -> tuple[HashedStrings, np.ndarray]:
    return HashedStrings(block.pre_tokens), block.is_continued


def _expand_block(block: _IndexedBlock) -> tuple[_IndexedBlock, DocumentBatch]:
    expanded_count = kernels.count_tokens(block.pre_token_ids, block.offsets)  # Includes the delimiters.
    tokens, lengths = np.empty(expanded_count + 1, np.int32), np.empty(expanded_count, LENGTH_DTYPE)
    kernels.expand_pre_tokens(block.pre_token_ids, block.offsets, block.token_ids, tokens)
    documents = np.empty(len(block.is_continued), DOCUMENT_DTYPE)
    token_count, sentence_count = kernels.split_at_delimiters(
        tokens[:expanded_count], block.word_hashes, MAX_SENTENCE_TOKENS, lengths, documents
    )
    return block, DocumentBatch(tokens[:token_count], lengths[:sentence_count], documents)


def _write_with_resize(array: np.ndarray, start: int, values: np.ndarray) -> np.ndarray:
    """Write `values` at `start`. Return `array`, or a larger copy, with at least one spare element."""
    end = int(start) + len(values)
    if end >= len(array):
        array = np.resize(array, 2 * end + 1)
    array[start:end] = values
    return array
