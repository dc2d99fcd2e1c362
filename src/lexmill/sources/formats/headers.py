"""Find a table's header among its first rows."""

from collections.abc import Sequence

from lexmill.sources.formats.fields import find_fields

MAX_HEADER_SEARCH_LINES = 50
MAX_FULL_TITLE_ROWS = 2  # Above the header, with as many cells as it has.


def find_header_indices(rows: list[list[str]], fields: Sequence[str]) -> list[int]:
    """Return the indices of the rows that name all `fields`, except data rows such as `1,text,hello`."""
    return [
        index for index, row in enumerate(rows) if find_fields(fields, row) and not _is_data_row(rows, index, fields)
    ]


def _is_data_row(rows: list[list[str]], index: int, fields: Sequence[str]) -> bool:
    row = rows[index]
    cell_count = _count_cells(row)
    if cell_count == 1 and len(row) == 1:
        return False
    full_row_count = sum(len(other) == len(row) and _count_cells(other) >= cell_count for other in rows[:index])
    column = row.index(find_fields(fields, row)[0])
    # A label recurs in its column, in rows that are not copies of the header.
    is_label = any(len(other) == len(row) and other[column] == row[column] and other != row for other in rows)
    has_number = any(cell.strip().isdecimal() for cell in row)
    # Any two of the three signs mark a data row.
    return full_row_count > MAX_FULL_TITLE_ROWS or bool(full_row_count) + is_label + has_number >= 2


def _count_cells(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
