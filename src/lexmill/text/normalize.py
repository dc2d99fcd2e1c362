"""Normalize Unicode text without the NFKC mappings that change meaning (`10²` is not `102`)."""

import re
import sys
import unicodedata
from functools import cache, partial
from typing import TYPE_CHECKING

import regex

from lexmill.text.scanning import MIN_VECTORIZED_CHARACTERS, CharacterScanner, map_code_points

if TYPE_CHECKING:
    import numpy as np

_WIDTH_VARIANT = re.compile("[\uff01-\uffee]")
# ECMA-48's control sequences (colors, cursor movement), character set designations, and hyperlinks.
_ANSI_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[@-~]|[()][0AB]|\]8;[!-~]*(?:\x07|\x1b\\))")
_INVISIBLE_SCANNER = CharacterScanner(
    partial(regex.compile, flags=regex.VERBOSE | regex.V1),
    r"[\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff]",
    r"""
    # Selectors, joiners and tags are kept where they are part of an emoji.
    (?<! \p{Extended_Pictographic} \ufe0f )
    (?<! \ufe0f (?=\u20e3) )
    (?<! [\p{Extended_Pictographic}\p{Emoji_Modifier}] \ufe0f? \u200d (?=\p{Extended_Pictographic}) )
    (?<! \U0001f3f4 [\U000e0020-\U000e007f]{1,8} )
    """,
)
# NFC takes quadratic time in one letter's combining marks. Unicode's stream-safe format allows 30.
_EXCESS_COMBINING_MARKS = regex.compile(r"\p{M}{30}\K\p{M}+")
_CURLY_APOSTROPHE = regex.compile(r"’(?<=\p{Latin}’)(?=\p{Latin})")


def normalize_unicode(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    if "\x1b" in text:
        text = _ANSI_ESCAPE.sub("", text)
    text = _remove_invisible_characters(text)
    if len(text) < MIN_VECTORIZED_CHARACTERS:
        text = _fold_width(text)
    else:
        text = "".join(chunk.decode("utf-32-le") for chunk in map_code_points(_build_width_table(), text))
    if not unicodedata.is_normalized("NFC", text):
        text = unicodedata.normalize("NFC", _EXCESS_COMBINING_MARKS.sub("", text))
    return _CURLY_APOSTROPHE.sub("'", text) if "’" in text else text


def _remove_invisible_characters(text: str) -> str:
    search, segments, position = _INVISIBLE_SCANNER.create_searcher(text), [], 0
    while match := search(position):
        segments.append(text[position : match.start()])
        position = match.end()
    return "".join([*segments, text[position:]])


def _fold_width(text: str) -> str:
    # One `replace` for each distinct character is several times faster than `translate` on Chinese text.
    position = 0
    while match := _WIDTH_VARIANT.search(text, position):
        if decomposition := unicodedata.decomposition(match[0]):  # such as "<wide> 0041"
            text = text.replace(match[0], chr(int(decomposition.split()[1], 16)))
        position = match.end()
    return text


@cache
def _build_width_table() -> np.ndarray:
    """Return the result of `_fold_width` for each code point."""
    import numpy as np

    table = np.arange(sys.maxunicode + 1, dtype="<u4")
    table[0xFF00:0x10000] = [ord(_fold_width(chr(code_point))) for code_point in range(0xFF00, 0x10000)]
    return table
