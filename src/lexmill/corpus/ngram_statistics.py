"""Count the n-grams of a text sample that recur in several documents, and measure how word-like they are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lexmill.corpus.text_sample import TextSample


class NgramStatistics(NamedTuple):
    """One row per n-gram."""

    word_ids: np.ndarray  # Of shape (rows, n).
    counts: np.ndarray
    part_counts: np.ndarray  # Of shape (n - 1, 2, rows): the counts of the prefix and the suffix at each split point.
    entropies: np.ndarray  # Of shape (2, rows): of the left and the right neighbour, in nats.


def compute_ngram_statistics(
    sample: TextSample, is_allowed: np.ndarray, max_order: int, min_document_count: int
) -> Iterator[NgramStatistics]:
    """Yield the orders from 2. An n-gram lies within a clause, and has only words for which `is_allowed` is true."""
    tokens, word_count = sample.tokens, len(sample.words)
    document_hashes, sentence_documents = np.unique(sample.document_hashes, return_inverse=True)
    documents = np.repeat(sentence_documents.astype(np.int32), sample.lengths)
    word_counts = np.bincount(tokens, minlength=word_count).astype(np.int32)
    # Per order and position: the count of the n-gram that starts there, or 0 if it was pruned.
    counts_by_order = {1: np.where(is_allowed, word_counts, 0).take(tokens)}
    positions = np.flatnonzero(counts_by_order[1])
    ngram_ids = tokens[positions].astype(np.int64)
    for order in range(2, max_order + 1):
        is_extensible = ~sample.is_clause_end[positions + order - 2]
        # An n-gram can only recur if its suffix does.
        is_extensible &= counts_by_order[order - 1].take(positions + 1, mode="clip") > 0
        positions = positions[is_extensible]
        keys = ngram_ids[is_extensible] * word_count + tokens[positions + order - 1]
        indices = np.argsort(keys)
        positions, counts = positions[indices], _count_runs(keys[indices])
        positions, counts = _select_groups(positions, counts, counts >= min_document_count)
        pair_ngram_ids, _ = _count_pairs(counts, documents[positions], len(document_hashes))
        positions, counts = _select_groups(positions, counts, np.bincount(pair_ngram_ids) >= min_document_count)
        if not len(counts):
            return
        ngram_ids, starts = np.repeat(np.arange(len(counts)), counts), positions[np.cumsum(counts) - counts]
        counts_by_order[order] = np.zeros(len(tokens), np.int32)
        counts_by_order[order][positions] = counts[ngram_ids]
        part_counts = [
            (counts_by_order[length][starts], counts_by_order[order - length][starts + length])
            for length in range(1, order)
        ]
        entropies = [
            _compute_entropies(counts, np.where(sample.is_clause_end[gaps], 0, tokens.take(neighbours, mode="wrap")))
            for gaps, neighbours in ((positions - 1, positions - 1), (positions + order - 1, positions + order))
        ]
        word_ids = tokens[starts[:, None] + np.arange(order)]
        yield NgramStatistics(word_ids, counts, np.array(part_counts), np.array(entropies))


def _count_runs(sorted_keys: np.ndarray) -> np.ndarray:
    return np.diff(np.flatnonzero(np.diff(sorted_keys, prepend=-1, append=-2))) if len(sorted_keys) else sorted_keys


def _select_groups(positions: np.ndarray, counts: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return positions[np.repeat(mask, counts)], counts[mask]


def _count_pairs(counts: np.ndarray, values: np.ndarray, value_limit: int) -> tuple[np.ndarray, np.ndarray]:
    """`values` has `counts[i]` entries for n-gram i. Return the n-gram and the count of each distinct pair."""
    keys = np.sort(np.repeat(np.arange(len(counts)) * value_limit, counts) + values)
    pair_counts = _count_runs(keys)
    return keys[np.cumsum(pair_counts) - 1] // value_limit, pair_counts


def _compute_entropies(counts: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Neighbour 0 is the end of a clause or an unknown word. Each of its occurrences counts as a different word."""
    is_known = neighbours > 0
    known_counts = np.add.reduceat(is_known, np.cumsum(counts) - counts)
    ngram_ids, pair_counts = _count_pairs(known_counts, neighbours[is_known], int(neighbours.max()) + 1)
    return np.log(counts) - np.bincount(ngram_ids, pair_counts * np.log(pair_counts), len(counts)) / counts
