"""Apply substitutions that need context, such as those that mask personal data.

The patterns are too slow for whole texts. A fast scan finds triggers, such as an @ or a run of digits, and the patterns
run only on a window around each one.
"""

import re
from collections.abc import Callable, Iterator

import regex

from lexmill.text.rules import RewriteRules
from lexmill.text.scanning import CharacterScanner
from lexmill.text.substitution import Edit, Substitution, apply_edits

CONTEXT_CHARACTERS = 40  # On each side of a trigger. The window then extends to a space or an ideograph.
_WORD = regex.compile(r"[^\s\u2e80-\u9fff]*")
_WORD_REVERSED = regex.compile(_WORD.pattern, regex.REVERSE)


class Rewriter:
    def __init__(self, rules: RewriteRules) -> None:
        self._trigger_scanner = CharacterScanner(re.compile, *rules["trigger"])
        self._folding_table = str.maketrans(*rules.get("folded_characters", ["", ""]))
        self._stages = [
            (stage["prefilter"], list(map(Substitution, stage["substitutions"]))) for stage in rules["stages"]
        ]

    def rewrite_text(self, text: str, normalize: Callable[[str], str] = str) -> str:
        """A window is passed through `normalize` first, and is left unchanged if nothing matches."""
        edits = []
        for start, end in self._find_windows(text):
            window = normalize(text[start:end])
            if (new_window := self._rewrite_window(window)) != window:
                edits.append(Edit(start, end, new_window))
        return apply_edits(text, edits)

    def _find_windows(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield disjoint spans. None crosses a newline, so a document's result is independent of its batch."""
        start = end = 0
        for position in self._trigger_scanner.find_positions(text):
            if position >= end:
                context_start = max(position - CONTEXT_CHARACTERS, 0)
                context_start = text.rfind("\n", context_start, position) + 1 or context_start
                if context_start > end and (word_start := _WORD_REVERSED.match(text, end, context_start).start()) > end:
                    if end:
                        yield start, end
                    start = word_start
            if (context_end := position + CONTEXT_CHARACTERS) > end:
                line_end = text.find("\n", position, context_end)
                end = line_end if line_end >= 0 else _WORD.match(text, min(context_end, len(text))).end()
        if end:
            yield start, end

    def _rewrite_window(self, window: str) -> str:
        folded_window = window if window.isascii() else window.translate(self._folding_table)
        for prefilter, substitutions in self._stages:
            for substitution in substitutions if re.search(prefilter, folded_window) else ():
                if edits := list(substitution.find_edits(folded_window)):
                    window, folded_window = apply_edits(window, edits), apply_edits(folded_window, edits)
        return window
