"""Excel and OpenDocument workbooks: tables with a header, or sheets of free text."""

from collections.abc import Iterator, Sequence
from typing import Any

from lexmill.config.source import DEFAULT_TEXT_FIELD
from lexmill.sources.columns import is_metadata_column
from lexmill.sources.file_types import NO_TEXT_REASON
from lexmill.sources.formats.binary_documents import parse_document
from lexmill.sources.formats.fields import Row, create_missing_field_error, find_field, select_fields
from lexmill.sources.formats.headers import MAX_HEADER_SEARCH_LINES, find_header_indices
from lexmill.sources.member import Member
from lexmill.sources.parsers.workbook import parse_workbook
from lexmill.sources.sandbox import UnreadableDocumentError

type TextSheet = list[list[str]]


def read_rows(member: Member, fields: Sequence[str]) -> Iterator[Row]:
    """Read the sheets that have `fields`. If none has, and no field was requested, read every cell of prose."""
    sheets = read_sheets(member)
    tables = [(rows, layout) for rows in sheets if (layout := _find_layout(rows, fields))]
    for rows, (data_start, indices) in tables:
        records = (
            {field: row[index] for field, index in indices.items()} if any(row) else None for row in rows[data_start:]
        )
        yield from select_fields(member, enumerate(records, data_start + 1), fields)
    if tables:
        if len(tables) < len(sheets):
            member.report_skipped("a workbook's sheets without the text column (its other sheets were read)")
    elif list(fields) == [DEFAULT_TEXT_FIELD] and not member.source.text_field:
        if not (cells := [cell for rows in sheets for cell in _select_prose_cells(member, rows)]):
            raise UnreadableDocumentError(NO_TEXT_REASON)
        yield from ((number, number, (cell,)) for number, cell in enumerate(cells, 1))
    elif sheets:
        header = max(sheets[0][:MAX_HEADER_SEARCH_LINES], key=lambda row: sum(map(bool, row)))
        raise create_missing_field_error(member, fields, list(filter(None, header)))


def read_sheets(member: Member) -> list[TextSheet]:
    """Return the visible sheets that are not empty."""
    sheets = [[list(map(_format_cell, row)) for row in rows] for rows in parse_document(member, parse_workbook)]
    member.decompressor.count_output(sum(len(cell) for rows in sheets for row in rows for cell in row))
    return [rows for rows in sheets if any(map(any, rows))]


def _format_cell(value: Any) -> str:
    """A workbook stores every number as a float."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _find_layout(rows: TextSheet, fields: Sequence[str]) -> tuple[int, dict[str, int]] | None:
    """Return the index of the first data row, and each field's column index."""
    if all(field.isdecimal() and 0 < int(field) <= len(rows[0]) for field in fields):
        return 0, {field: int(field) - 1 for field in fields}
    if not (indices := find_header_indices(rows[:MAX_HEADER_SEARCH_LINES], fields)):
        return None
    index = max(indices, key=lambda index: sum(map(bool, rows[index])))  # A title may equal a field's name.
    return index + 1, {field: rows[index].index(find_field(field, rows[index]) or "") for field in fields}


def _select_prose_cells(member: Member, rows: TextSheet) -> Iterator[str]:
    """Leave out the columns of ids, numbers, dates and labels and, if there are any, the header."""
    widths = [sum(map(bool, row)) for row in rows[:MAX_HEADER_SEARCH_LINES]]
    header_index = widths.index(max(widths))
    columns = [list(filter(None, column)) for column in zip(*rows[header_index + 1 :], strict=True)]
    metadata_indices = {index for index, cells in enumerate(columns) if cells and is_metadata_column(cells)}
    member.skip_counts.update("spreadsheet column of ids or labels" for _ in metadata_indices)
    if metadata_indices and not any(is_metadata_column([cell]) for cell in rows[header_index] if cell):
        rows = rows[:header_index] + rows[header_index + 1 :]
    for row_index, row in enumerate(rows):
        is_title = row_index < header_index
        yield from (cell for index, cell in enumerate(row) if cell and (is_title or index not in metadata_indices))
