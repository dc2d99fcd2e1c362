"""Translate a tokenizer's verbose patterns for Oniguruma, the regex engine of Hugging Face's `tokenizers`."""

import re
from collections.abc import Iterator

_LEXEME = re.compile(
    r"""
      \\ (?: [pP]\{\w+\} | x\w{2} | u\w{4} | U\w{8} | . )
    | \(\?P=\w+\) | \(\? (?: P<\w+> | <?[=!] | i?: | > )
    | \{\d+(?:,\d*)?\}\+? | -- | .
    """,
    re.VERBOSE | re.DOTALL,
)
_ASCII_CLASSES = {r"\w": "A-Za-z0-9_", r"\d": "0-9", r"\s": r" \t-\r"}
_ASCII_BOUNDARY = r"(?:(?<=[A-Za-z0-9_])(?![A-Za-z0-9_])|(?<![A-Za-z0-9_])(?=[A-Za-z0-9_]))"
MATCH_START = r"\K"  # What precedes it must match, but is not replaced.


def translate_branches(pattern: str, is_ascii: bool = False) -> list[str]:
    """Return the top-level alternatives. The match starts at the group `value`, if there is one."""
    return list(map("".join, _translate_branches(iter(_LEXEME.findall(pattern)), is_ascii)))


def _translate_branches(lexemes: Iterator[str], is_ascii: bool) -> list[list[str]]:
    """Return the atoms of each alternative, up to the end of the current group."""
    branches: list[list[str]] = [[]]
    for lexeme in lexemes:
        atoms = branches[-1]
        if lexeme == ")":
            break
        if lexeme == "|":
            branches.append([])
        elif lexeme == "[":
            atoms.append(_translate_class(lexemes, is_ascii))
        elif lexeme.startswith("(?P="):
            atoms.append(rf"\k<{lexeme[4:-1]}>")
        elif lexeme.startswith("("):
            atoms.append(_format_group(lexeme, _translate_branches(lexemes, is_ascii)))
        elif lexeme.endswith("}+"):  # Oniguruma would repeat the interval, instead of making it possessive.
            atoms[-1] = f"(?>{atoms[-1]}{lexeme[:-1]})"
        elif is_ascii and lexeme in _ASCII_CLASSES:
            atoms.append(f"[{_ASCII_CLASSES[lexeme]}]")
        elif not lexeme.isspace():
            atoms.append(_ASCII_BOUNDARY if is_ascii and lexeme == r"\b" else _translate_escape(lexeme))
    return branches


def _format_group(opening: str, branches: list[list[str]]) -> str:
    if opening == "(?<=" and branches[0][0].startswith("(?<!"):  # Oniguruma cannot nest these two.
        [[inner, *atoms]] = branches
        return f"(?<={''.join(atoms)}){inner[:-1]}{''.join(atoms)})"
    opening = f"{MATCH_START}(?:" if opening == "(?P<value>" else opening.replace("?P", "?")
    return f"{opening}{'|'.join(map(''.join, branches))})"


def _translate_class(lexemes: Iterator[str], is_ascii: bool) -> str:
    items, closing = ["["], "]"
    while (lexeme := next(lexemes)) != "]":
        if lexeme == "[":
            items.append(_translate_class(lexemes, is_ascii))
        elif lexeme == "--":  # A difference is an intersection with the complement.
            items.append("&&[^")
            closing += "]"
        else:
            items.append(_ASCII_CLASSES[lexeme] if is_ascii and lexeme in _ASCII_CLASSES else _translate_escape(lexeme))
    return "".join(items) + closing


def _translate_escape(lexeme: str) -> str:
    r"""Oniguruma reads `\xc0` as a byte, and `\x{c0}` as a code point."""
    return rf"\x{{{lexeme[2:] or 0}}}" if lexeme.startswith((r"\x", r"\u", r"\U", r"\0")) else lexeme
