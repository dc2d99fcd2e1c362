"""Features that distinguish a Chinese compound word from a syntactic phrase, by analogy with jieba's dictionary."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby

import numpy as np

from lexmill.corpus.function_words import AMBIGUOUS_FUNCTION_WORDS, FUNCTION_WORDS
from lexmill.corpus.substring_counts import SubstringCounter
from lexmill.corpus.text_sample import TextSample
from lexmill.text.engines import read_default_dictionary

type Tokens = tuple[str, ...]

# The first letters of jieba's part-of-speech tags.
ADJECTIVE, ADVERB, LOCALIZER, PARTICLE, VERB = "adfuv"
TYPICAL_MAX_WORD_LENGTH = 4
VERB_COMPLEMENTS = frozenset("到完起出成有来去")


class Lexicon:
    """A dictionary's words, with the first letter of each one's tag."""

    def __init__(self, tags: Mapping[str, str]) -> None:
        self.tags = tags
        self.substring_counter = SubstringCounter("\n".join(tags))
        self._words_by_length = {length: list(words) for length, words in groupby(sorted(tags, key=len), len)}
        self._affix_counts: dict[tuple[int, int], Counter[str]] = {}

    def count_analogous_words(self, tokens: Tokens) -> int:
        """Count the words of the same length with the same first token, and with the same last. Return the lower."""
        length, first, last = sum(map(len, tokens)), tokens[0], tokens[-1]
        return min(self._count_affixes(length, len(first))[first], self._count_affixes(length, -len(last))[last])

    def _count_affixes(self, word_length: int, affix_length: int) -> Counter[str]:
        """A negative `affix_length` selects suffixes."""
        if (key := (word_length, affix_length)) not in self._affix_counts:
            affix = slice(affix_length) if affix_length > 0 else slice(affix_length, None)
            self._affix_counts[key] = Counter([word[affix] for word in self._words_by_length.get(word_length, ())])
        return self._affix_counts[key]


@cache
def load_default_lexicon() -> Lexicon:
    words, _, tags = read_default_dictionary()
    return Lexicon({word: tag[0] for word, tag in zip(words, tags, strict=True)})


def compute_formation_features(
    candidates: Sequence[Tokens], bigrams: Iterable[Tokens], words: Iterable[str], lexicon: Lexicon
) -> dict[str, np.ndarray]:
    """Return one value per candidate. `bigrams` and `words` are those that recur in the corpus."""
    texts, tags = list(map("".join, candidates)), lexicon.tags
    lengths = np.fromiter(map(len, texts), np.int64)
    is_in_dictionary = np.fromiter(map(tags.__contains__, texts), bool)
    analogy = np.log1p(np.fromiter(map(lexicon.count_analogous_words, candidates), np.int64))
    return {
        "join_odds": _compute_join_odds(candidates, bigrams, words, tags),
        "analogy": analogy,
        "nesting": np.log1p(lexicon.substring_counter.count_occurrences(texts, is_in_dictionary) - is_in_dictionary),
        "adjective": np.array([tags.get(tokens[0]) == ADJECTIVE for tokens in candidates]),
        "excess_length": np.maximum(lengths - TYPICAL_MAX_WORD_LENGTH, 0),
        "in_dictionary": is_in_dictionary,
    }


def count_text_occurrences(texts: Sequence[str], token_counts: np.ndarray, sample: TextSample) -> np.ndarray:
    """Count each text however it is split: jieba splits 下功夫 into 下 and 功夫, but 上下功夫 into 上下 and 功夫."""
    token_texts = np.array([*sample.words, *(word + "\n" for word in sample.words)], object)
    text = "".join(token_texts[sample.tokens + len(sample.words) * sample.is_clause_end].tolist())
    return SubstringCounter(text).count_occurrences(texts, token_counts)


def is_phrase_like(tokens: Tokens, lexicon: Lexicon) -> bool:
    """True for 对话框中, 就会 and 移到, but also for a few words, such as 求和."""
    first, last = tokens[0], tokens[-1]
    first_tag, last_tag = lexicon.tags.get(first), lexicon.tags.get(last)
    return (
        not AMBIGUOUS_FUNCTION_WORDS.isdisjoint((first, last))
        or first[0] in FUNCTION_WORDS  # jieba's hidden Markov model splits 此复选框 into 此复 and 选框.
        or first_tag == PARTICLE
        or last_tag in (LOCALIZER, PARTICLE)
        or (first_tag, last_tag) == (ADVERB, VERB)
        or (first_tag == VERB and last in VERB_COMPLEMENTS)
    )


def _compute_join_odds(
    candidates: Sequence[Tokens], bigrams: Iterable[Tokens], words: Iterable[str], tags: Mapping[str, str]
) -> np.ndarray:
    """Return the log odds that a pair like the candidate is a word and not a bigram, summed over both its ends.

    A verb followed by 器 is often one of `words` and seldom one of `bigrams`. For 时 it is the reverse.
    """
    word_splits = [
        (word[:index], word[index:])
        for word in filter(tags.__contains__, words)
        for index in range(1, len(word))
        if word[:index] in tags and word[index:] in tags
    ]
    bigrams, log_odds = list(bigrams), np.zeros(len(candidates))
    for index, other_index in ((0, -1), (-1, 0)):
        word_patterns, bigram_patterns, candidate_patterns = (
            [(tokens[index], tags.get(tokens[other_index]), len(tokens[other_index]) > 1) for tokens in sequences]
            for sequences in (word_splits, bigrams, candidates)
        )
        for sign, counts in ((1, Counter(word_patterns)), (-1, Counter(bigram_patterns))):
            log_odds += sign * np.log1p([counts.get(pattern, 0) for pattern in candidate_patterns])
    return log_odds
