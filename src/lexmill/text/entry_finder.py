"""Find the user dictionary entries that are forced: they are never split, wherever they occur."""

import re
from collections.abc import Iterable

import regex

_INSIDE_WORD = regex.compile(r"(?V1)(?<=[[\p{L}\p{M}\p{N}]--\p{Han}])[[\p{L}\p{M}\p{N}]--\p{Han}]")


def fold_case(text: str) -> str:
    """Lowercase `text` without changing its length: İ would become two characters."""
    return text.replace("İ", "I").lower()


class EntryFinder:
    """Leftmost-longest matching. A regex alternation of many entries would take seconds to compile."""

    def __init__(self, entries: Iterable[str], ignore_case: bool) -> None:
        # In lower case İ is two characters, which would shift every position, so it is matched as a plain i.
        self._entries = {entry.replace("i\u0307", "i") if ignore_case else entry for entry in entries}
        self._ignore_case = ignore_case
        self._lengths_by_initial: dict[str, list[int]] = {}  # Longest first.
        for initial, length in sorted({(entry[0], len(entry)) for entry in self._entries}, reverse=True):
            self._lengths_by_initial.setdefault(initial, []).append(length)
        # `re` tests characters beyond the Basic Multilingual Plane one by one, so a range stands for them all.
        initials = "".join(initial for initial in self._lengths_by_initial if initial <= "\uffff")
        self._initial_pattern = re.compile(f"[{re.escape(initials)}\U00010000-\U0010ffff]")

    def split(self, text: str, protected_spans: Iterable[tuple[int, int]]) -> list[str]:
        """Split like `re.split`, with entries at odd indices. No entry boundary is inside a word or protected span."""
        search_text = fold_case(text) if self._ignore_case else text
        protected_positions = {position for start, end in protected_spans for position in range(start + 1, end)}
        parts: list[str] = []
        previous_end = 0
        for candidate in self._initial_pattern.finditer(search_text):
            start = candidate.start()
            if start < previous_end:
                continue
            for length in self._lengths_by_initial.get(candidate[0], ()):
                end = start + length
                if search_text[start:end] in self._entries and not any(
                    position in protected_positions or _INSIDE_WORD.match(text, position) for position in (start, end)
                ):
                    parts += (text[previous_end:start], text[start:end])
                    previous_end = end
                    break
        return [*parts, text[previous_end:]]
