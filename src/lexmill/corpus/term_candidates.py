"""List the sequences of tokens that can be terms, with the features by which `terms` ranks them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import regex

from lexmill.corpus.function_words import AMBIGUOUS_FUNCTION_WORDS, FUNCTION_WORDS
from lexmill.corpus.ngram_statistics import NgramStatistics, compute_ngram_statistics
from lexmill.corpus.text_sample import TextSample
from lexmill.corpus.word_formation import (
    Lexicon,
    Tokens,
    compute_formation_features,
    count_text_occurrences,
    is_phrase_like,
    load_default_lexicon,
)
from lexmill.text.patterns import MAX_TOKEN_CHARACTERS

MAX_TERM_TOKENS = 4
# In nats. A sequence with a less varied neighbour is a fragment of a longer one. A Chinese sequence between
# the two limits is deferred, since it can also be a word: 生产总值 mostly follows 国内.
MIN_ENTROPY, MIN_DEFERRED_ENTROPY = 0.7, 0.4
MAX_ENTROPY = 2.0
RELIABLE_COUNT = 20

_CHINESE_WORD = regex.compile(r"\p{Han}+")
# Starts with a letter, and so is not a number, a special token, punctuation or an emoji. Nor is it an address.
_SPACED_WORD = regex.compile(r"(?V1)[\p{L}--\p{Han}][[\p{L}\p{M}\p{N}'+#&]--\p{Han}]*")


class Candidates(NamedTuple):
    """Each field has one entry per candidate, as has each feature."""

    tokens: list[Tokens]
    counts: np.ndarray
    features: dict[str, np.ndarray]
    is_deferred: np.ndarray  # Probably a syntactic phrase or a fragment.


def list_spaced_candidates(sample: TextSample, min_document_count: int) -> Candidates:
    is_connector = _map_words("of".__eq__, sample)  # Allowed inside a term, as in `table of contents`.
    is_allowed = _map_words(_SPACED_WORD.fullmatch, sample) & ~_map_words(FUNCTION_WORDS.__contains__, sample)
    orders = list(compute_ngram_statistics(sample, is_allowed | is_connector, MAX_TERM_TOKENS, min_document_count))
    masks = [~is_connector[ngrams.word_ids[:, [0, -1]]].any(axis=1) for ngrams in orders]
    return _select_candidates(sample, orders, masks, MIN_ENTROPY)


def list_chinese_candidates(sample: TextSample, min_document_count: int, lexicon: Lexicon | None = None) -> Candidates:
    """`lexicon` defaults to jieba's dictionary, which is loaded only if there is a candidate."""
    is_chinese = _map_words(_CHINESE_WORD.fullmatch, sample)
    is_function_word = is_chinese & _map_words(FUNCTION_WORDS.__contains__, sample)
    # As UNKNOWN, a function word ends a term like punctuation does: 可能性 is no fragment for being next to 的.
    content_sample = replace(sample, tokens=np.where(is_function_word[sample.tokens], 0, sample.tokens))
    has_particle = _map_words(lambda word: word.endswith("的"), sample)  # jieba splits 条目的 into 条 and 目的.
    is_ambiguous = _map_words(AMBIGUOUS_FUNCTION_WORDS.__contains__, sample)
    orders = list(compute_ngram_statistics(content_sample, is_chinese, MAX_TERM_TOKENS, min_document_count))
    masks = [~has_particle[ngrams.word_ids[:, -1]] & ~is_ambiguous[ngrams.word_ids].all(axis=1) for ngrams in orders]
    tokens, counts, features, _ = candidates = _select_candidates(sample, orders, masks, MIN_DEFERRED_ENTROPY)
    if not tokens:
        return candidates
    lexicon, bigrams = lexicon or load_default_lexicon(), _list_tokens(sample, orders[0].word_ids[masks[0]])
    features |= compute_formation_features(tokens, bigrams, sample.words, lexicon)
    features["low_text_count"] = _compute_shortfall(count_text_occurrences(list(map("".join, tokens)), counts, sample))
    is_deferred = (features["entropy"] < MIN_ENTROPY) | [is_phrase_like(candidate, lexicon) for candidate in tokens]
    return Candidates(tokens, counts, features, is_deferred)


def _select_candidates(
    sample: TextSample, orders: list[NgramStatistics], masks: list[np.ndarray], min_entropy: float
) -> Candidates:
    """Concatenate the n-grams that `masks` select, except fragments and those too long to be one token."""
    word_lengths = np.fromiter(map(len, sample.words), np.int64)
    tokens: list[Tokens] = []
    counts, columns = [np.zeros(0, np.int64)], dict[str, list[np.ndarray]]()
    for ngrams, mask in zip(orders, masks, strict=True):
        is_short = word_lengths[ngrams.word_ids].sum(axis=1) + MAX_TERM_TOKENS <= MAX_TOKEN_CHARACTERS
        is_selected = mask & is_short & (ngrams.entropies.min(axis=0) >= min_entropy)
        tokens += _list_tokens(sample, ngrams.word_ids[is_selected])
        counts.append(ngrams.counts[is_selected])
        for name, values in _compute_count_features(ngrams).items():
            columns.setdefault(name, []).append(values[is_selected])
    features = {name: np.concatenate(arrays) for name, arrays in columns.items()}
    return Candidates(tokens, np.concatenate(counts), features, np.zeros(len(tokens), bool))


def _compute_count_features(ngrams: NgramStatistics) -> dict[str, np.ndarray]:
    # The logs of P(suffix | prefix) and P(prefix | suffix). Unlike pointwise mutual information, they do not favour
    # rare words.
    log_probabilities = np.log(ngrams.counts / ngrams.part_counts)
    weakest_splits = log_probabilities.sum(axis=1).argmin(axis=0)
    log_probabilities = log_probabilities[weakest_splits, :, np.arange(len(ngrams.counts))]
    return {
        "rarer_part_cohesion": log_probabilities.max(axis=1),
        "other_part_cohesion": log_probabilities.min(axis=1),
        "entropy": np.minimum(ngrams.entropies.min(axis=0), MAX_ENTROPY),
        "count": np.log(ngrams.counts),
        "low_count": _compute_shortfall(ngrams.counts),
        "extra_tokens": np.full(len(ngrams.counts), ngrams.word_ids.shape[1] - 2),
    }


def _compute_shortfall(counts: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(RELIABLE_COUNT / counts, 1))


def _list_tokens(sample: TextSample, word_ids: np.ndarray) -> list[Tokens]:
    return list(map(tuple, np.array(sample.words, object)[word_ids].tolist()))


def _map_words(predicate: Callable[[str], object], sample: TextSample) -> np.ndarray:
    return np.fromiter(map(bool, map(predicate, sample.words)), bool)
