"""CSV and TSV. The header determines the separator, and cells are never converted from text."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from lexmill.config.source import DEFAULT_TEXT_FIELD, SourceSettings
from lexmill.errors import Setting
from lexmill.io import tables
from lexmill.sources.columns import is_identifier
from lexmill.sources.formats.fields import Record, Row, create_missing_field_error, find_field, find_fields
from lexmill.sources.formats.headers import MAX_HEADER_SEARCH_LINES, find_header_indices
from lexmill.sources.member import MAX_RECORD_CHARACTERS, Member

NO_SEPARATOR = "\0"  # Decoded text never contains it, so a single-column table keeps its commas.
MAX_NAME_CHARACTERS = 64  # A row with a longer text is no header.
UNPAIRED_QUOTE = re.compile(r'\s*"(\s|$)')


class Layout(NamedTuple):
    separator: str
    header: list[str]
    width: int
    column_indices: list[int]
    data_start: int  # The index of the first data row in the file's lines.

    def has_literal_quotes(self, lines: list[tables.NumberedLine], cells: list[str] | None) -> bool:
        """Test whether an opening quote is part of the text, since many writers never quote."""
        raw_cells = lines[0][1].split(self.separator)
        if len(raw_cells) != self.width:
            return False
        is_invalid = cells is None or len(cells) != self.width
        if self.separator == "\t":  # Also if quoting would merge this row with the next.
            return is_invalid or (self.width > 1 and len(lines) > 1 and _is_similar_row(raw_cells, lines[1][1]))
        return is_invalid and any(map(UNPAIRED_QUOTE.match, raw_cells))


def _is_similar_row(cells: list[str], line: str) -> bool:
    """Test whether `line` has as many cells, with numbers in the same columns."""
    other_cells = line.split("\t")
    return len(other_cells) == len(cells) and all(
        re.search(r"\d", other) for cell, other in zip(cells, other_cells, strict=True) if is_identifier(cell)
    )


def read_rows(member: Member, fields: Sequence[str]) -> Iterator[Row]:
    lines = member.read_lines()
    head = list(islice(lines, MAX_HEADER_SEARCH_LINES))
    layout = find_layout(member, [line for _, line in head], fields)
    return parse_rows(member, chain(head[layout.data_start :], lines), layout) if layout else iter(())


def read_sample(member: Member, line_count: int) -> list[list[str]]:
    """Return all the cells of the rows in the first `line_count` lines, with any title and header."""
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    lines = list(islice(member.read_lines(), line_count))
    separator, width = _detect_shape([line for _, line in lines[:MAX_HEADER_SEARCH_LINES]], member.source)
    return [cells for _, _, cells in _split_rows(member, iter(lines), Layout(separator, [], width, [], 0)) if cells]


def find_layout(member: Member, head: list[str], fields: Sequence[str]) -> Layout | None:
    """`head` has the first MAX_HEADER_SEARCH_LINES lines. Return None if they are blank."""
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    sample = [line[: MAX_RECORD_CHARACTERS // MAX_HEADER_SEARCH_LINES] for line in head]
    if not "".join(sample).strip():
        return None
    return (_find_layout_by_number if all(map(str.isdecimal, fields)) else _find_layout_by_name)(member, sample, fields)


def parse_rows(member: Member, data_lines: Iterator[tables.NumberedLine], layout: Layout) -> Iterator[Row]:
    """A blank line is a row only if the table has one column: elsewhere an empty row has its separators."""
    separator, header, width, column_indices, _ = layout
    max_column_index, escape_character = max(column_indices), member.source.escape_character
    select_cells = itemgetter(*column_indices) if len(column_indices) > 1 else lambda cells: (cells[max_column_index],)
    text_name = header[column_indices[0]].strip() if header and width > 1 else ""
    text_names = {text_name, text_name.lower(), text_name.title(), text_name.upper(), f"\ufeff{text_name}"} - {""}
    text_index = column_indices[0]
    for line_number, line, cells in _split_rows(member, data_lines, layout):
        is_quoted = '"' in line or escape_character
        last_line_number = line_number + "".join(cells).count("\n") if cells and is_quoted else line_number
        if cells and len(cells) == width and len(cells[text_index]) > MAX_NAME_CHARACTERS:  # The usual case.
            yield line_number, last_line_number, select_cells(cells)
            continue
        if width > 1 and not line.strip(" "):
            continue
        record: Record = ()
        if cells is None and '\\"' in line and not escape_character:
            _reject_escaped_quotes(member, line_number)
        if cells is None:
            member.report_malformed(line_number, "a quoted cell has a missing or misplaced closing quote")
        elif not "".join(cells).strip() or (cells == header and width > 1):
            pass  # Files concatenated with `cat` repeat their header.
        elif not text_names.isdisjoint(cells) and _is_second_header(member, line_number, cells, layout):
            pass
        elif len(cells) <= max_column_index:
            member.report_malformed(line_number, f"the row has only {len(cells)} of {width} cells")
        elif "".join(cells[width:]).strip():
            member.report_malformed(line_number, f"the row has over {width} cells (is a {separator!r} not quoted?)")
        else:
            record = select_cells(cells)
        yield line_number, last_line_number, record


def _split_rows(
    member: Member, lines: Iterator[tables.NumberedLine], layout: Layout
) -> Iterator[tuple[int, str, list[str] | None]]:
    escape_character = member.source.escape_character
    return tables.read_rows(
        lines, layout.separator, layout.has_literal_quotes, member.full_name, escape_character=escape_character
    )


def _reject_escaped_quotes(member: Member, line_number: int) -> None:
    """Skipping such rows would lose every text that has a quote, so this ignores `skip_malformed`."""
    hint = t"set {Setting('escape_character', "'\\'")}"
    raise member.create_error("a quote is escaped with a backslash", hint, line_number)


def _is_second_header(member: Member, line_number: int, cells: list[str], layout: Layout) -> bool:
    """Test for a concatenated file's header. Raise an error if its rows have the fields in other columns."""
    names, header = ([cell.strip('\ufeff" ').casefold() for cell in row] for row in (cells, layout.header))
    if len(set(names) & set(header) - {""}) < 2 or any(map(is_identifier, set(names) - set(header))):
        return False
    if len(names) == len(header) and all(names[index] == header[index] for index in layout.column_indices):
        return True
    hint = "keep the concatenated tables in separate files"
    raise member.create_error("a second header has other columns than the first", hint, line_number)


def is_table(sample: str, source: SourceSettings) -> bool:
    """Detect a table by content. Without `text_field`, it needs a header of identifiers that include `text`."""
    lines = sample.strip().split("\n", MAX_HEADER_SEARCH_LINES)[:MAX_HEADER_SEARCH_LINES]
    if source.separator:
        return 2 * sum(source.separator in line for line in lines) >= len(lines)
    if not source.text_field:
        cells = re.split("[\t,;]", lines[0][:1000].replace('"', "").lower())
        return len(cells) > 1 and DEFAULT_TEXT_FIELD in cells and all(re.fullmatch(r"\w*", cell) for cell in cells)
    text_field = source.text_fields[0]
    cells = [cell.strip('"') for line in lines for cell in re.split(f"[{''.join(tables.SEPARATORS)}]", line)]
    return text_field.isdecimal() or "\t" in lines[0] or find_field(text_field, cells) is not None


def _find_layout_by_name(member: Member, lines: list[str], fields: Sequence[str]) -> Layout:
    layouts = []
    for separator in _list_separators(member.source):
        rows = [tables.split_cells(line, separator) for line in lines]
        for index in find_header_indices(rows, fields):
            width = len(rows[index])
            layouts.append(Layout(separator if width > 1 else NO_SEPARATOR, rows[index], width, [], index + 1))
    if not layouts:
        separator, width = _detect_shape(lines, member.source)
        rows = [tables.split_cells(line, separator) for line in lines if line.strip(separator + " ")]
        names = next((cells for cells in rows if len(cells) == width), [])
        raise create_missing_field_error(member, fields, names, ", or to the column's number if there is no header")

    def score_layout(layout: Layout) -> tuple[bool, bool]:
        """Rank a header above a title that contains the field's name: the rows below a title have another width."""
        if layout.width == 1:
            return not any(other.width > 1 and other.data_start <= layout.data_start + 3 for other in layouts), False
        width_counts = tables.count_row_widths(lines[layout.data_start :], layout.separator)
        return 2 * width_counts[layout.width] >= width_counts.total(), True

    layout = max(sorted(layouts, key=lambda layout: layout.data_start), key=score_layout)
    names = [cell.lstrip(" ") for cell in layout.header]
    selected_names = find_fields(fields, names)
    if duplicates := [name for name in selected_names if names.count(name) > 1]:
        raise member.create_error(f"two columns are named {duplicates[0]!r}", "rename one column", layout.data_start)
    return layout._replace(column_indices=list(map(names.index, selected_names)))


def _find_layout_by_number(member: Member, lines: list[str], fields: Sequence[str]) -> Layout:
    separator, width = _detect_shape(lines, member.source)
    column_indices = [int(field) - 1 for field in fields]
    if not all(0 <= index < width for index in column_indices):
        problem = f"cannot read column {' and '.join(fields)}: the table has columns 1 to {width}"
        raise member.create_error(problem, t"correct {Setting('text_field')} or set {Setting('separator')}")
    return Layout(separator, [], width, column_indices, 0)


def _list_separators(source: SourceSettings) -> tuple[str, ...]:
    return (source.separator,) if source.separator else tables.SEPARATORS


def _detect_shape(lines: list[str], source: SourceSettings) -> tuple[str, int]:
    """Return the most frequent combination of a separator and a width above 1."""

    def find_modal_width(separator: str) -> tuple[int, int]:
        width_counts = tables.count_row_widths(lines, separator).most_common()
        return next(((width, count) for width, count in width_counts if width > 1), (1, 0))

    candidates = (NO_SEPARATOR, *_list_separators(source))
    separator = tables.detect_separator(lambda candidate: find_modal_width(candidate)[1], candidates)
    return separator, find_modal_width(separator)[0]
