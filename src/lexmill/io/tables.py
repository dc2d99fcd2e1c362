"""Delimited text, for corpora, evaluation datasets and vector files. Each caller defines a valid row and header."""

import csv
import re
import string
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from lexmill.errors import LexmillError

SEPARATORS = ("\t", ",", ";", "|", "，")  # In order of precedence.
WHITESPACE = string.whitespace  # As a separator: any run of ASCII whitespace, with no quoting.
NON_WHITESPACE = re.compile(r"\S+", re.ASCII)
MAX_REREADS_PER_LINE = 20

type NumberedLine = tuple[int, str]


def detect_separator(score: Callable[[str], int], separators: Iterable[str], min_score_ratio: float = 1) -> str:
    """Return the first separator that scores at least `min_score_ratio` times the highest score."""
    scores = {separator: score(separator) for separator in dict.fromkeys(separators)}
    return next(separator for separator in scores if scores[separator] >= min_score_ratio * max(scores.values()))


def scan_preamble[Row](
    rows: Sequence[Row], is_header: Callable[[Row], object], is_data: Callable[[Row], object] = lambda row: False
) -> tuple[list[int], int]:
    """Return the indices of the headers above the first data row, and the number of rows above it."""
    header_indices = []
    for index, row in enumerate(rows):
        if is_header(row):
            header_indices.append(index)
        elif is_data(row):
            return header_indices, index
    return header_indices, len(rows)


def split_cells(line: str, separator: str) -> list[str]:
    """Split one line. An unpaired quote that is not valid CSV is literal text."""
    if separator == WHITESPACE:
        return NON_WHITESPACE.findall(line)
    if (
        '"' in line
        and len(separator) == 1
        and (cells := _parse_row([line], separator, strict=line.count('"') % 2 == 1))
    ):
        return cells
    return line.split(separator)


def count_row_widths(lines: Iterable[str], separator: str) -> Counter[int]:
    """Count the non-blank rows of each width, in a sample that may end inside a quoted cell."""
    rows: Iterable[list[str]] = (line.split(separator) for line in lines)
    if len(separator) == 1:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return Counter(len(cells) for cells in rows if "".join(cells).strip())


def read_rows(
    lines: Iterator[NumberedLine],
    separator: str,
    has_literal_quotes: Callable[[list[NumberedLine], list[str] | None], bool],
    file: str,
    max_row_lines: int | None = None,
    escape_character: str | None = None,
) -> Iterator[tuple[int, str, list[str] | None]]:
    """Yield each row's line number, text and cells, joining the lines of a multi-line quoted cell.

    The cells are None if the quoting is invalid. `has_literal_quotes` takes the lines that the CSV parser consumed and
    its cells. If it returns True, the row is only the first of those lines, split at every separator.
    A `separator` of several characters has no quoting.
    """
    pending: deque[NumberedLine] = deque()
    reread_count = 0

    def get_next_line() -> NumberedLine | None:
        return pending.popleft() if pending else next(lines, None)

    def generate_row_lines(consumed: list[NumberedLine]) -> Iterator[str]:
        yield consumed[0][1] + "\n"
        for continuation in islice(iter(get_next_line, None), max_row_lines and max_row_lines - 1):
            consumed.append(continuation)
            yield continuation[1] + "\n"

    has_quoting = len(separator) == 1
    while numbered_line := pending.popleft() if pending else next(lines, None):  # `get_next_line`, inlined for speed.
        line_number, line = numbered_line
        if not has_quoting or not ('"' in line or (escape_character and escape_character in line)):
            yield line_number, line, line.split(separator)
            continue
        consumed = [(line_number, line)]
        cells = _parse_row(generate_row_lines(consumed), separator, strict=True, escape_character=escape_character)
        if has_literal_quotes(consumed, cells):
            cells = line.split(separator)
        elif cells is not None:
            yield line_number, line if len(consumed) == 1 else " ".join([text for _, text in consumed]), cells
            continue
        pending.extendleft(reversed(consumed[1:]))
        # Rows that each close one quote and open another would make this quadratic.
        reread_count += len(consumed) - 1
        if reread_count > MAX_REREADS_PER_LINE * (line_number + len(pending)):
            hint = "save the table with valid CSV quoting"
            raise LexmillError("too many quotes are never closed", hint, file=file, line=line_number)
        yield line_number, line, cells


def _parse_row(
    lines: Iterable[str], separator: str, strict: bool, escape_character: str | None = None
) -> list[str] | None:
    try:
        return next(
            csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, escapechar=escape_character)
        )
    except csv.Error:
        return None
