"""Convert Traditional Chinese to Simplified with OpenCC's `t2s`, and the exceptions that a tokenizer stores."""

import re
from collections.abc import Callable
from functools import cache, cached_property

from lexmill.text.rules import SimplificationRules
from lexmill.text.samples import create_mismatch_error
from lexmill.text.scanning import CharacterScanner, convert_matching_lines


class Simplifier:
    def __init__(self, rules: SimplificationRules) -> None:
        self._rules = rules

    def convert_traditional_lines(self, text: str) -> str:
        """Convert each line that has a trigger. Other lines are Simplified already."""
        if text.isascii():
            return text
        return convert_matching_lines(text, self._trigger_scanner.create_searcher(text), self.convert_text)

    def convert_text(self, text: str) -> str:
        """Convert `text`, which is known to be Traditional."""
        segments = self._override_pattern.split(text)
        segments[::2] = map(load_converter("t2s", self._rules["opencc_version"]), segments[::2])
        segments[1::2] = [self._rules["overrides"].get(segment, segment) for segment in segments[1::2]]
        return "".join(segments)

    @cached_property
    def _trigger_scanner(self) -> CharacterScanner:
        characters = _list_traditional_characters(self._rules["opencc_version"]) + self._rules["ambiguous_characters"]
        # `re` tests characters beyond the Basic Multilingual Plane one by one, so a range stands for them all.
        return CharacterScanner(re.compile, f"[{characters}\U00020000-\U0003ffff]", self._rules["trigger_context"])

    @cached_property
    def _override_pattern(self) -> re.Pattern[str]:
        """Also matches NUL and surrogates, which cannot be passed to OpenCC."""
        words = sorted(self._rules["overrides"], key=len, reverse=True)
        return re.compile(rf"({'|'.join(map(re.escape, words))}|[\0\ud800-\udfff])")


@cache
def load_converter(config_name: str, required_version: str) -> Callable[[str], str]:
    """Compare versions, since a few sample texts could not detect every change to OpenCC's dictionaries."""
    import opencc

    if opencc.__version__ != required_version:
        raise create_mismatch_error(f"it has opencc {opencc.__version__}, not {required_version}")
    return opencc.OpenCC(config_name).convert


@cache
def _list_traditional_characters(opencc_version: str) -> str:
    ideographs = list(map(chr, [*range(0x3400, 0xA000), *range(0xF900, 0xFB00)]))
    converted = load_converter("t2s", opencc_version)(" ".join(ideographs)).split(" ")
    return "".join(before for before, after in zip(ideographs, converted, strict=True) if before != after)
