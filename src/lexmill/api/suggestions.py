"""Spelling suggestions for an OOV word."""

import heapq
from collections.abc import Sequence
from difflib import SequenceMatcher

MAX_SUGGESTIONS = 5
MAX_CANDIDATES = 2000
MAX_WORD_LENGTH = 100


def suggest_spellings(query: str, words: Sequence[str]) -> list[str]:
    """Return the `words` most similar to `query`, by descending similarity and then by index."""
    query = query[:MAX_WORD_LENGTH].lower()
    characters = set(query)
    # 0.5 lets a query of two Chinese characters match the words that share one of them.
    min_ratio = 0.5 if len(query) <= 2 else 0.65
    eligible_words = (word for word in words if abs(len(word) - len(query)) <= 2)
    candidates = heapq.nsmallest(MAX_CANDIDATES, eligible_words, key=lambda word: len(characters ^ set(word.lower())))
    ratios = {word: SequenceMatcher(None, word.lower(), query).ratio() for word in candidates}
    matches = [word for word in words if ratios.get(word, 0) >= min_ratio]
    return sorted(matches, key=lambda word: -ratios[word])[:MAX_SUGGESTIONS]
