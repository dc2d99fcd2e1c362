"""Read a list of words: one that a user wrote, or the one that names the rows of a .npy file."""

import re
from collections.abc import Iterable
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.decoding import read_utf8_lines
from lexmill.io.files import read_json

NUMBERED_WORD = re.compile(r"([^\t]*[^\s])(?:\s+|[,;])(\d{1,18})")


def read_json_words(path: Path) -> list[str]:
    """Read a list of words, an object with that list under "words", or an object that maps words to rows."""
    try:
        words = read_json(path)
        if isinstance(words, dict) and isinstance(words.get("words"), list):
            words = words["words"]
        elif isinstance(words, dict):
            word_by_row = {row: word for word, row in words.items()}
            words = [word_by_row.get(row) for row in range(len(words))]
    except ValueError, TypeError:
        words = None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise LexmillError("not a list of words", 'write it as {"words": ["first", "second"]}', file=path)
    return words


def read_word_list(path: Path) -> list[str]:
    return parse_word_list(read_utf8_lines(path))


def parse_word_list(lines: Iterable[str]) -> list[str]:
    """Parse one word per line. Drop text after a tab, or a sorted column of counts or ids and its header."""
    stripped_lines = [line.strip() for line in lines if line.strip()]
    matches = [match for line in stripped_lines if (match := NUMBERED_WORD.fullmatch(line))]
    numbers = [int(match[2]) for match in matches]
    has_header = bool(stripped_lines and re.fullmatch(r".+[\t,;]\D+", stripped_lines[0]))
    # Terms such as `iphone 15` end in numbers too, but seldom all of them and in order.
    if len(stripped_lines) - has_header == len(matches) > 2 and sorted(numbers) in (numbers, numbers[::-1]):
        return [match[1] for match in matches]
    return [line.partition("\t")[0].strip() for line in stripped_lines]
