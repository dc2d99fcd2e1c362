"""The compiled loops that convert a block's bytes to token ids."""

import numpy as np

from lexmill.corpus.shard_files import PUNCTUATION_FLAG
from lexmill.jit import compile_kernel

# The ids of encoding.RESERVED_WORDS: four delimiters, then the unknown word.
DOCUMENT_END_ID, SENTENCE_END_ID, PRE_TOKEN_END_ID, PUNCTUATION_ID, UNKNOWN_ID = range(5)
EMPTY_SLOT = -1

_SPACE = 32
_ONE = np.uint64(1)
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@compile_kernel
def hash_strings(data: np.ndarray, hashes: np.ndarray, ends: np.ndarray) -> None:
    """Compute FNV-1a of each space-terminated string. Branchless: an `if` would be mispredicted at most ends."""
    index, state = np.uint64(0), _FNV_BASIS
    for position in range(len(data)):
        is_end = np.uint64(data[position] == _SPACE)
        hashes[index], ends[index] = state, position
        index += is_end
        state = (state ^ np.uint64(data[position])) * (_FNV_PRIME * (_ONE - is_end)) + _FNV_BASIS * is_end


@compile_kernel
def assign_ids(hashes: np.ndarray, slots: np.ndarray, hash_by_id: np.ndarray, id_count: int, ids: np.ndarray) -> int:
    """Look up `hashes` by linear probing, appending new ones to hash_by_id[:id_count]. Return the new `id_count`."""
    mask = np.uint64(len(slots) - 1)
    for index, string_hash in enumerate(hashes):
        slot = (string_hash * _GOLDEN_RATIO) >> np.uint64(32) & mask
        while slots[slot] != EMPTY_SLOT and hash_by_id[np.uint32(slots[slot])] != string_hash:
            slot = (slot + _ONE) & mask
        if slots[slot] == EMPTY_SLOT:
            slots[slot], hash_by_id[id_count] = id_count, string_hash
            id_count += 1
        ids[index] = slots[slot]
    return id_count


@compile_kernel
def copy_new_strings(data: np.ndarray, ends: np.ndarray, ids: np.ndarray, next_id: int, output: np.ndarray) -> int:
    """Copy the first occurrence of each string with an id from `next_id`, and its space. Return the byte count."""
    byte_count = 0
    for index in range(len(ids)):
        if ids[index] == next_id:
            next_id += 1
            for position in range(ends[index - 1] + 1 if index else 0, ends[index] + 1):
                output[byte_count] = data[position]
                byte_count += 1
    return byte_count


@compile_kernel
def count_tokens(pre_tokens: np.ndarray, offsets: np.ndarray) -> int:
    token_count = 0
    for pre_token in pre_tokens:
        token_count += offsets[np.uint32(pre_token + 1)] - offsets[np.uint32(pre_token)]
    return token_count


@compile_kernel
def expand_pre_tokens(pre_tokens: np.ndarray, offsets: np.ndarray, token_ids: np.ndarray, output: np.ndarray) -> None:
    """Replace pre-token p by token_ids[offsets[p]:offsets[p + 1]]. `token_ids` and `output` need one spare element.

    Most pre-tokens have one token or none, so the first is copied without a branch.
    """
    token_count = 0
    for pre_token in pre_tokens:
        start, end = offsets[np.uint32(pre_token)], offsets[np.uint32(pre_token + 1)]
        output[np.uint64(token_count)] = token_ids[np.uint32(start)]
        for index in range(1, end - start):
            output[token_count + index] = token_ids[start + index]
        token_count += end - start


@compile_kernel
def split_at_delimiters(
    token_ids: np.ndarray, word_hashes: np.ndarray, max_length: int, lengths: np.ndarray, documents: np.ndarray
) -> tuple[int, int]:
    """Remove the delimiters from `token_ids` in place, and fill in the sentence `lengths` and the `documents`.

    A document's hash covers its words and sentence ends. Return the token count and the sentence count.
    """
    token_count = sentence_count = document_count = length = first_token = first_sentence = 0
    state = _FNV_BASIS
    for token_id in token_ids:
        if token_id == PUNCTUATION_ID:
            if length:
                token_ids[token_count - 1] |= PUNCTUATION_FLAG
            continue
        if token_id >= UNKNOWN_ID:
            token_ids[np.uint64(token_count)] = token_id
            token_count += 1
            length += 1
            state = (state ^ state >> np.uint64(29) ^ word_hashes[np.uint32(token_id)]) * _GOLDEN_RATIO
            if length < max_length:
                continue
        if length:
            lengths[sentence_count] = length
            sentence_count += 1
            length = 0
            state = (state ^ state >> np.uint64(29)) * _GOLDEN_RATIO
        if token_id == DOCUMENT_END_ID:
            record = documents[document_count]
            record["hash"], record["tokens"] = state, token_count - first_token
            record["sentences"] = sentence_count - first_sentence
            document_count += 1
            first_token, first_sentence, state = token_count, sentence_count, _FNV_BASIS
    return token_count, sentence_count
