"""Learn phrases with gensim, and join them in token ids as the tokenizer joins them in words."""

from collections.abc import Iterator
from itertools import compress, pairwise

import numpy as np

from lexmill.config.tokenizer import PhraseSettings
from lexmill.corpus.text_sample import TextSample, is_ordinary_word
from lexmill.progress import Progress
from lexmill.text.patterns import MAX_TOKEN_CHARACTERS

# Phrases are learned from a sample of the training text. These bound the time and the memory.
MAX_LEARNING_TOKENS = 50_000_000
MAX_COUNTED_PAIRS = 10_000_000


def learn_phrases(sample: TextSample, settings: PhraseSettings, min_word_count: int) -> list[tuple[str, str]]:
    """Return pairs of words, neither of which is a special token or a connector such as `the` or `of`.

    gensim's score is proportional to the number of distinct words and pairs, so `sample` must keep its rare words.
    A release lists the pairs, so each word must reach `min_word_count`.
    """
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases

    clauses = _iter_clauses(sample)
    model = Phrases(clauses, settings.min_count, settings.threshold, max_vocab_size=MAX_COUNTED_PAIRS, delimiter=" ")
    pairs = (phrase.split(" ") for phrase in model.export_phrases() if len(phrase) <= MAX_TOKEN_CHARACTERS)
    is_frequent = np.bincount(sample.tokens, minlength=len(sample.words)) >= min_word_count
    allowed_words = set(filter(is_ordinary_word, compress(sample.words, is_frequent))) - ENGLISH_CONNECTOR_WORDS
    return sorted((first, second) for first, second in pairs if first in allowed_words and second in allowed_words)


def _iter_clauses(sample: TextSample) -> Iterator[list[str]]:
    words = np.array(sample.words, object)
    progress = Progress("learning phrases", len(sample.tokens), "tokens")
    for start, end in pairwise(np.append(0, np.flatnonzero(sample.is_clause_end) + 1)):
        progress.advance(end - start)
        yield words[sample.tokens[start:end]].tolist()


class PhraseJoiner:
    def __init__(self, first_ids: np.ndarray, second_ids: np.ndarray, phrase_ids: np.ndarray) -> None:
        """Take the ids of each phrase's first word, second word and joined token, for at least one phrase."""
        pairs = _pack_pairs(first_ids, second_ids)
        order = np.argsort(pairs)
        self._pairs, self._phrase_ids, self._first_ids = pairs[order], phrase_ids[order], first_ids

    def join_phrases(
        self, tokens: np.ndarray, lengths: np.ndarray, precedes_punctuation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the `tokens` and sentence `lengths` after joining phrases from left to right."""
        sentence_ends = np.cumsum(lengths, dtype=np.int64)
        is_candidate = np.isin(tokens, self._first_ids, kind="table") & ~precedes_punctuation
        is_candidate[sentence_ends - 1] = False
        starts = np.flatnonzero(is_candidate)
        pairs = _pack_pairs(tokens[starts], tokens[starts + 1])
        pair_indices = np.searchsorted(self._pairs[:-1], pairs)
        is_phrase = self._pairs[pair_indices] == pairs
        starts, pair_indices = starts[is_phrase], pair_indices[is_phrase]
        # Of a chain of overlapping phrases, the first, third and so on are joined.
        chain_starts = np.maximum.accumulate(np.where(np.diff(starts, prepend=-2) > 1, starts, 0))
        is_joined = (starts - chain_starts) % 2 == 0
        starts, pair_indices = starts[is_joined], pair_indices[is_joined]
        tokens = tokens.copy()
        tokens[starts] = self._phrase_ids[pair_indices]
        join_counts = np.diff(np.searchsorted(starts, sentence_ends), prepend=0)
        return np.delete(tokens, starts + 1), (lengths - join_counts).astype(lengths.dtype)


def _pack_pairs(first_ids: np.ndarray, second_ids: np.ndarray) -> np.ndarray:
    return first_ids.astype(np.int64) << 32 | second_ids
