"""Everything that happens to a token after the split: case, stop words, replacements and dropped punctuation."""

from collections.abc import Callable

from lexmill.config.tokenizer_kinds import VERBATIM_KINDS
from lexmill.release_format.schemas import StoredSettings
from lexmill.text import patterns
from lexmill.text.patterns import PUNCTUATION_DELIMITER, SENTENCE_END, UNKNOWN
from lexmill.text.rules import TokenizerRules


class TokenFilter:
    def __init__(self, settings: StoredSettings, rules: TokenizerRules, is_blocked: Callable[[str], bool]) -> None:
        self._lowercase, self._keep_punctuation = settings["lowercase"], settings["keep_punctuation"]
        self.stop_words, self.replacements = frozenset(rules.get("stop_words", ())), rules.get("replacements", {})
        self._unknown_aliases = frozenset(rules.get("unknown_aliases", ()))
        is_verbatim = settings["kind"] in VERBATIM_KINDS
        self._max_length = patterns.MAX_VERBATIM_TOKEN_CHARACTERS if is_verbatim else patterns.MAX_TOKEN_CHARACTERS
        # A function can produce a blocked word that the text lacked, as by stemming or script conversion.
        self._is_blocked = is_blocked if is_verbatim and "blocklist" in rules else None
        self.has_word_rules = bool(self.stop_words or self.replacements or self._is_blocked)

    def filter_token(self, word: str, is_protected: bool = False) -> str:
        """Return the token. A removed one becomes PUNCTUATION_DELIMITER, so that no phrase spans it."""
        token = word.lower() if self._lowercase else word
        if self.has_word_rules:
            if self._is_blocked and self._is_blocked(token):
                return UNKNOWN
            if self.is_stop_word(token):
                return PUNCTUATION_DELIMITER
            token = self.replacements.get(token, token)
        if token == SENTENCE_END or self._keep_punctuation or is_protected or not patterns.is_punctuation(token):
            return token if len(token) <= self._max_length and token not in self._unknown_aliases else UNKNOWN
        return PUNCTUATION_DELIMITER

    def is_stop_word(self, token: str) -> bool:
        return token in self.stop_words or self.replacements.get(token) in self.stop_words
