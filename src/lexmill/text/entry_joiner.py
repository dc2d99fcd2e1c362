"""Make each user dictionary entry one pre-token, for the tokenizers that split text at spaces."""

import re
from collections.abc import Iterable

import regex

from lexmill.text.entry_finder import fold_case
from lexmill.text.patterns import PROTECTED_PREFIX, compile_pattern, join_words
from lexmill.text.trie_pattern import create_trie_pattern

MAX_CONTEXT_CHARACTERS = 1000  # On each side of a match. Bounds the time for text without spaces.
_SPACE = r"[^\S\n\x1c-\x1f]"  # Whitespace other than a delimiter.
_NON_SPACE_RUN = regex.compile(rf"[^\s\x1c-\x1f]{{0,{MAX_CONTEXT_CHARACTERS}}}")
_NON_SPACE_RUN_REVERSED = regex.compile(_NON_SPACE_RUN.pattern, regex.REVERSE)
_IDEOGRAPH_PAIR = regex.compile(r"\p{Han}{2}")


class EntryJoiner:
    """Leftmost-longest matching of complete tokens, in any case.

    EntryFinder runs Python code at each occurrence of an entry's initial, which in English is nearly every character.
    """

    def __init__(self, entries: Iterable[str], token_pattern: str | None) -> None:
        """`token_pattern` is None if only whitespace separates tokens."""
        folded_entries = {fold_case(entry.replace("i\u0307", "i")) for entry in entries}  # A lowercased İ.
        self._pattern = re.compile(create_trie_pattern(folded_entries, _build_character_pattern))
        self._token_pattern = token_pattern

    def join_entries(self, text: str) -> str:
        text = text.replace(PROTECTED_PREFIX, " ")
        search_text, position, previous_end = fold_case(text), 0, 0
        segments: list[str] = []
        while match := self._pattern.search(search_text, position):
            start, position = match.start(), match.start() + 1
            if not self._is_token_boundary(text, start):
                continue
            while match and not self._is_token_boundary(text, match.end()):
                match = self._pattern.match(search_text, start, match.end() - 1)
            if match:
                token = join_words(text[start : match.end()].split())
                segments += (text[previous_end:start], f" {PROTECTED_PREFIX}{token} ")
                position = previous_end = match.end()
        return "".join([*segments, text[previous_end:]])

    def _is_token_boundary(self, text: str, position: int) -> bool:
        start = _NON_SPACE_RUN_REVERSED.match(text, 0, position).start()
        end = _NON_SPACE_RUN.match(text, position).end()
        if position in (start, end):
            return True
        tokens = compile_pattern(self._token_pattern).finditer(text[start:end]) if self._token_pattern else ()
        return next((token.end() for token in tokens if start + token.end() >= position), None) == position - start


def _build_character_pattern(character: str, previous_character: str) -> str:
    if character == " ":
        return f"{_SPACE}++"
    # In segmented text, the entry 工作表 occurs as `工作 表`.
    return (f"{_SPACE}*+" if _IDEOGRAPH_PAIR.match(previous_character + character) else "") + re.escape(character)
