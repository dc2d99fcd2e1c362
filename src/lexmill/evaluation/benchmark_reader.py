"""Read word pairs and analogies, as they are published or saved from a spreadsheet."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from lexmill.config.evaluation import EvaluationSettings
from lexmill.errors import LexmillError, Message, Setting
from lexmill.evaluation.columns import Columns, detect_columns, find_header, parse_number, resolve_columns
from lexmill.io import tables

# A semicolon precedes a comma, which may be a decimal separator. A space is any run of whitespace.
SEPARATORS = tuple(dict.fromkeys(("\t", ";", *tables.SEPARATORS, " ")))
MAX_SAMPLE_LINES = 2000
MAX_ROW_LINES = 20
SECTION = re.compile(r'"?[:：](?=[\s\w])\s*(.+?)["\s,;]*')
COMMENT = re.compile(r'"?(#|//)|sep=.?$')  # The last declares the separator to Excel.
TRAILING_COMMENT = re.compile(r" # .*")


class Entry(NamedTuple):
    words: tuple[str, ...]
    score: float | None = None
    section: str | None = None


class ContentLine(NamedTuple):
    number: int
    text: str
    section: str | None


@dataclass
class ParseResult:
    entries: list[Entry] = field(default_factory=list)
    skipped_lines: list[str] = field(default_factory=list)  # Each has the location, the cause and the text.
    skipped_positions: list[str] = field(default_factory=list)  # For the release, which quotes no input.
    release_notes: list[Message] = field(default_factory=list)  # Only counts.
    notes: list[Message] = field(default_factory=list)  # They name files and quote headers.

    def skip_record(self, file: str, number: int, problem: str, text: str) -> None:
        self.skipped_lines.append(f"{file}, record {number}: {problem}: {text[:80]!r}")
        self.skipped_positions.append(f"record {number}")


def read_benchmark_table(name: str, texts: Iterable[str], settings: EvaluationSettings) -> ParseResult:
    """Parse one file's lines. Each is an entry, a section, a comment, a title, a header, blank, or skipped."""
    lines = _filter_lines(_join_quoted_lines(name, list(texts)), settings)
    word_count = 2 if settings.task == "similarity" else 4

    def count_valid_rows(separator: str) -> int:
        rows = (_split_cells(line.text, separator) for line in lines[:MAX_SAMPLE_LINES])
        if word_count == 4:
            return sum(len(cells) >= 4 for cells in rows)
        return sum(len(cells) >= 3 and any(parse_number(cell) is not None for cell in cells) for cells in rows)

    separator = tables.detect_separator(count_valid_rows, SEPARATORS, min_score_ratio=0.5)
    rows = [_split_cells(line.text, separator) for line in lines]
    result = ParseResult()
    header: list[str] = []
    if (index := find_header(rows, word_count, settings.columns)) is not None:
        if index:
            result.notes.append(f"{name}: skipped the title above the header on line {lines[index].number}")
        header, rows, lines = rows[index], rows[index + 1 :], lines[index + 1 :]
    if settings.columns:
        columns = resolve_columns(name, settings.columns, header, word_count)
    else:
        columns = detect_columns(rows, header, word_count)
    width_counts = Counter(map(len, rows))
    width = len(header) or min(width_counts, key=lambda width: (width < 3, -width_counts[width], width), default=0)

    for line, cells in zip(lines, rows, strict=True):
        if cells == header:
            continue
        entry = _parse_entry(cells, columns, separator, width)
        if isinstance(entry, str) and len(cells) < width:  # Manually typed lines mix tabs, spaces and commas.
            candidates = (_parse_entry(_split_cells(line.text, other), columns, other, width) for other in SEPARATORS)
            entry = next((candidate for candidate in candidates if isinstance(candidate, Entry)), entry)
        if isinstance(entry, str):
            result.skipped_lines.append(f"{name}, line {line.number}: {entry}: {line.text.strip()[:80]!r}")
            result.skipped_positions.append(f"line {line.number}")
        else:
            result.entries.append(entry._replace(section=entry.section or line.section))
    if not result.entries:
        expected = "two words and a score" if word_count == 2 else "four words"
        example = f" ({result.skipped_lines[0]})" if result.skipped_lines else ""
        problem = f"evaluation dataset {settings.name}: no line of {name} contains {expected}{example}"
        raise LexmillError(problem, t"check {Setting('task')} and {Setting('columns')}")
    if width > len(columns.used_indices) and not settings.columns:
        names = (header[index] if index < len(header) else str(index + 1) for index in columns.used_indices)
        note = t"{name} has {width} columns; read {', '.join(names)}. {Setting('columns')} chooses others"
        result.notes.append(note)
    return result


def _join_quoted_lines(name: str, texts: list[str]) -> Iterator[tables.NumberedLine]:
    """Join the lines of multi-line cells under every separator, since detecting one requires complete rows."""

    def join_lines(lines: Iterator[tables.NumberedLine], separator: str) -> Iterator[tables.NumberedLine]:
        def has_literal_quotes(row_lines: list[tables.NumberedLine], cells: list[str] | None) -> bool:
            # Only an unpaired quote opens a multi-line cell, and a quote between two delimiters is a word.
            end_characters = {end for cell in cells or () if "\n" in cell for end in (cell[0], cell[-1])}
            return row_lines[0][1].count('"') % 2 == 0 or not end_characters.isdisjoint("\n\t,;" + separator)

        return (row[:2] for row in tables.read_rows(lines, separator, has_literal_quotes, name, MAX_ROW_LINES))

    has_quotes = any('"' in text for text in texts)
    return reduce(join_lines, tables.SEPARATORS if has_quotes else (), iter(enumerate(texts, 1)))


def _filter_lines(numbered_lines: Iterable[tables.NumberedLine], settings: EvaluationSettings) -> list[ContentLine]:
    first_line, last_line = settings.lines or (1, math.inf)
    lines, section = [], None
    for line_number, text in numbered_lines:
        content = text.strip().strip(",;").strip()
        if not first_line <= line_number <= last_line or not content.strip(' \t,;"') or COMMENT.match(content):
            continue
        if settings.task == "analogy" and (heading := SECTION.fullmatch(content)):
            section = heading[1]
        else:
            lines.append(ContentLine(line_number, TRAILING_COMMENT.sub("", text), section))
    return lines


def _split_cells(text: str, separator: str) -> list[str]:
    text = " ".join(text.split()) if separator == " " else text
    cells = [cell.strip() for cell in tables.split_cells(text, separator)]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _parse_entry(cells: list[str], columns: Columns, separator: str, width: int) -> Entry | str:
    """Return the row's entry, or the reason why it is invalid."""
    if len(cells) > width and len(non_empty := [cell for cell in cells if cell]) == width:
        cells = non_empty  # Repeated tabs that align the columns.
    if len(cells) <= max(columns.used_indices) or not all(cells[index] for index in columns.used_indices):
        return "a word or the score is missing" if columns.score is not None else "a word is missing"
    words = tuple(cells[index] for index in columns.words)
    if columns.score is None:
        if separator == " " and len(cells) > width:
            return "more than four words"
        section = cells[columns.section] if columns.section is not None and columns.section < len(cells) else None
        return Entry(words, section=section)
    if (score := parse_number(cells[columns.score])) is None:
        return "the score is not a number"
    digits = cells[columns.score : columns.score + 2]
    if separator == "," and len(cells) > width and len(digits) == 2 and "".join(digits).lstrip("-").isdigit():
        return "a comma in the score could be a decimal point or a new column"
    return Entry(words, score)
