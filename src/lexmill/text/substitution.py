"""Apply a stored substitution: a regular expression, a replacement and an optional validator."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from lexmill.text.rules import SubstitutionRule
from lexmill.text.validators import VALIDATORS


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


class Substitution:
    def __init__(self, rule: SubstitutionRule) -> None:
        self._rule = rule
        self._is_valid = VALIDATORS[rule["validator"]] if "validator" in rule else None

    def find_edits(self, text: str) -> Iterator[Edit]:
        position = 0
        while match := self._pattern.search(text, position):
            position = match.end()
            if match["value"] is None:
                continue
            if valid_match := self._find_valid_prefix(match):
                position = valid_match.end()
                yield Edit(*valid_match.span("value"), valid_match.expand(self._rule["replacement"]))
            elif (space := text.find(" ", *match.span("value"))) >= 0:
                position = space  # The valid value may start at a later group of digits.

    def _find_valid_prefix(self, match: re.Match[str]) -> re.Match[str] | None:
        """Drop groups from the end until the value is valid: a card's security code can follow its number."""
        if not self._is_valid or self._is_valid(match["value"]):
            return match
        end = match.string.rfind(" ", *match.span("value"))
        shorter_match = self._pattern.match(match.string, match.start(), end) if end >= 0 else None
        return shorter_match and self._find_valid_prefix(shorter_match)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._rule["pattern"], re.VERBOSE | re.ASCII)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply `edits`, which are in order. A replacement's outer space is dropped where the text needs none."""
    segments: list[str] = []
    position = 0
    for start, end, replacement in edits:
        if start == 0 or text[start - 1].isspace():
            replacement = replacement.removeprefix(" ")
        if end == len(text) or text[end].isspace():
            replacement = replacement.removesuffix(" ")
        segments += (text[position:start], replacement)
        position = end
    return "".join([*segments, text[position:]])
