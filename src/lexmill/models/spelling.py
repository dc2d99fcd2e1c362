"""The probability of an OOV word's characters. With it, a language model gives every string a probability."""

import math
from collections import Counter

from lexmill.text.patterns import ENTITY_TYPES_BY_PLACEHOLDER

WORD_END, PLACEHOLDER_CHARACTER = " ", "*"
MAX_SAMPLED_WORDS = 50_000
ALPHABET_SIZE = 2**16  # An unseen character is one of this many.


class SpellingModel:
    """Character unigrams of a vocabulary's rarest words, which resemble OOV words most, with Witten-Bell smoothing."""

    def __init__(self, words: list[str]) -> None:
        counts = Counter(WORD_END.join(words[-MAX_SAMPLED_WORDS:]) + WORD_END)
        denominator = counts.total() + len(counts)
        self._log_probabilities = {character: math.log(count / denominator) for character, count in counts.items()}
        self.unseen_log_probability = math.log(len(counts) / denominator / ALPHABET_SIZE)

    def compute_log_probability(self, word: str) -> float:
        """Return the natural log probability of `word`, given that it is out of vocabulary."""
        return sum(self._log_probabilities.get(character, self.unseen_log_probability) for character in word + WORD_END)


def get_characters(token: str) -> str:
    """Return the characters that count in bits per character: not the `_` with which a tokenizer joins a phrase.

    A placeholder counts as one, or a text that is all masked would look like the most ordinary.
    """
    if token in ENTITY_TYPES_BY_PLACEHOLDER:
        return PLACEHOLDER_CHARACTER
    return token.replace("_", "") or token
