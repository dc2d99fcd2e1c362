"""Delimiters in the readers' blocks, which have one document per line. Python treats both as whitespace."""

import re

INNER_LINE_BREAK = "\x1e"
# Ends each segment of a split line except the last, so that segments are not removed as duplicates.
LINE_CONTINUES = "\x1d"


def format_document(text: str) -> str:
    """Return `text` as one line, without its terminator."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", INNER_LINE_BREAK)


SPACE_SYMBOL = "␣"  # U+2423 stands for whitespace inside an id, since whitespace separates tokens.
WHITESPACE = re.compile(r"\s")


def escape_id(text: str) -> str:
    return WHITESPACE.sub(SPACE_SYMBOL, text.strip())
