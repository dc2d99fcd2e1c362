"""Read user dictionaries in jieba's format."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import regex

from lexmill.errors import LexmillError, raise_errors
from lexmill.text.patterns import MAX_TOKEN_CHARACTERS, SENTENCE_BOUNDARY_TOKENS, UNKNOWN, is_punctuation
from lexmill.text.word_files import read_word_file

MAX_REPORTED_LINES = 20
MAX_FREQUENCY = 10**12  # Keeps the dictionary's total within 64 bits.

_CHINESE_WORD = re.compile(r"[A-Za-z0-9]*+[\u4e00-\u9fd5][\u4e00-\u9fd5A-Za-z0-9]*")  # What jieba can weight.
_ALPHANUMERIC_WORD = re.compile(r"[A-Za-z0-9]+(?:\.\d+)?%?")  # What jieba never splits.
# A fast path.
_COMMON_LINE = re.compile(r"(?m)^([\u4e00-\u9fd5]{1,100}+)[ \t]++([1-9][0-9]{0,11}+)(?:[ \t]++[A-Za-z]++)?\n")
# Public dictionaries have stray characters after a frequency, but `华为 5G` is a mistaken entry of two words.
# A tag without a frequency is distinguished from the last word of "New York" by a tab, Chinese text or its name.
_ENTRY_LINE = regex.compile(
    r"""
      (?P<word>[^\t]+?) \s+ (?P<frequency>[+-]?\d[\d.,]*+) (?: \s+ [A-Za-z_]+ )?
    | (?P<word>[^\t]+?) (?: \s*\t\s* | (?<=\p{Han})\s+(?!\d+\p{L}) ) (?P<frequency>[+-]?\d++) \P{Han}*
    | (?P<word>[^\t]+?) (?: \s*\t\s* | (?<=\p{Han})\s+ ) [A-Za-z_]+
    | (?P<word>[^\t]+?) \s+ (?i: n[rstwz]? | vn | eng )
    | (?P<word>[^\t]+)
    """,
    regex.VERBOSE,
)
_SPREADSHEET_ROW = regex.compile(r"[,;]\s*(\d+|[A-Za-z]{1,4})?$|^\".*\"$")
_WORD_LIST = regex.compile(r"\p{Han}\s*[,;，；、]|[,;，；、]\s*\p{Han}")


class Entries(NamedTuple):
    """Columns, since an object per entry would take most of the time to load a large dictionary."""

    words: list[str]
    frequencies: list[int]  # 0 for an entry without one.

    def exclude_words(self, is_excluded: Callable[[str], bool]) -> Entries:
        is_kept = [not is_excluded(word) for word in self.words]
        return Entries(list(compress(self.words, is_kept)), list(compress(self.frequencies, is_kept)))


def read_entries(paths: Iterable[Path], normalize: Callable[[str], str]) -> Entries:
    """Return every file's entries, in no particular order, or raise one error that lists the invalid lines."""
    entries, errors = Entries([], []), []
    for path in paths:
        numbered_lines = read_word_file(path, "user_dicts")
        # One call is much faster than one per line. `fields` repeats: other lines, a word, its frequency.
        fields = _COMMON_LINE.split(normalize("\n".join(map(itemgetter(1), numbered_lines))) + "\n")
        entries.words.extend(fields[1::3])
        entries.frequencies.extend(map(int, fields[2::3]))
        for index, line in _enumerate_other_lines(fields[::3]):
            try:
                word, frequency = _parse_entry(line)
            except LexmillError as error:
                errors.append(LexmillError(error.problem, error.hint, file=path, line=numbered_lines[index][0]))
            else:
                entries.words.append(word)
                entries.frequencies.append(frequency)
    if len(errors) > MAX_REPORTED_LINES:
        errors[MAX_REPORTED_LINES:] = [LexmillError(f"{len(errors)} lines of `user_dicts` are invalid in all")]
    raise_errors(errors)
    return entries


def split_entries(entries: Entries) -> tuple[dict[str, int], list[str]]:
    """Return the frequencies that jieba can apply, sorted by word, and the words that are forced instead.

    A repeated word gets its highest frequency, so the order of files and lines does not matter. An entry such as
    `iPhone 15` or `安娜·林` is forced despite its frequency, since jieba could never match it.
    """
    frequencies: dict[str, int] = {}
    forced_words = []
    for word, frequency, is_chinese in zip(*entries, map(_CHINESE_WORD.fullmatch, entries.words), strict=True):
        if frequency and is_chinese:
            if frequencies.setdefault(word, frequency) < frequency:
                frequencies[word] = frequency
        elif not frequency or not (_ALPHANUMERIC_WORD.fullmatch(word) or is_punctuation(word)):
            forced_words.append(word)
    return {word: frequencies[word] for word in sorted(frequencies)}, forced_words


def _enumerate_other_lines(chunks: list[str]) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its index in a text that has one common line between two `chunks`."""
    other_line_count = 0
    for common_line_count, chunk in compress(enumerate(chunks), chunks):
        for line in map(str.strip, chunk.split("\n")[:-1]):
            if line:
                yield common_line_count + other_line_count, line
            other_line_count += 1


def _parse_entry(line: str) -> tuple[str, int]:
    fields = _ENTRY_LINE.fullmatch(line) if len(line) <= 2 * MAX_TOKEN_CHARACTERS else None
    if not fields or _SPREADSHEET_ROW.search(fields["word"]):
        raise LexmillError(f"cannot parse {line[:40]!r}", "write `word [frequency] [tag]`, with spaces or tabs")
    word, frequency = " ".join(fields["word"].split()), fields["frequency"]
    if frequency and (frequency.startswith("-") or not frequency.strip("+0.,")):
        raise LexmillError(f"{word!r} has frequency {frequency}", "make it positive, or delete the line")
    if len(word) > MAX_TOKEN_CHARACTERS:
        raise LexmillError(f"the entry has {len(word)} characters", f"shorten it to at most {MAX_TOKEN_CHARACTERS}")
    if word.lower() in (UNKNOWN, *SENTENCE_BOUNDARY_TOKENS):
        raise LexmillError(f"{word} is a special token", "delete the line")
    if regex.search(r"\p{Han} | \p{Han}", word):
        raise LexmillError(f"{word!r} contains a space", "write one `word [frequency] [tag]` per line")
    if not frequency:
        if _WORD_LIST.search(word):
            hint = "write one `word [frequency] [tag]` per line; a saying that has a comma needs a frequency"
            raise LexmillError(f"{word!r} looks like several fields", hint)
        return word, 0
    return word, min(max(int(frequency.replace(",", "").partition(".")[0]), 1), MAX_FREQUENCY)
