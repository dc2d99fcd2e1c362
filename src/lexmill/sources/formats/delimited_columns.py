"""Read a table's columns with Arrow's CSV parser for as long as its rows are regular, and then row by row."""

from collections.abc import Generator, Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lexmill.io.tables import NumberedLine
from lexmill.sources.formats.delimited import Layout, find_layout, parse_rows
from lexmill.sources.formats.fields import Record, get_records
from lexmill.sources.formats.headers import MAX_HEADER_SEARCH_LINES
from lexmill.sources.member import Member


def read_columns(member: Member, fields: Sequence[str]) -> Generator[list[pa.Array], None, Iterator[Record]]:
    """Yield batches of the columns `fields`, and return the remaining records."""
    chunks, head = _read_complete_lines(member), ""
    while head.count("\n") < MAX_HEADER_SEARCH_LINES and (chunk := next(chunks, "")):
        head += chunk
    lines = head.split("\n", MAX_HEADER_SEARCH_LINES)
    if not (layout := find_layout(member, lines[:-1], fields)):
        return iter(())
    line_number = layout.data_start + 1
    for chunk in filter(None, chain(["\n".join(lines[layout.data_start :])], chunks)):
        if member.source.escape_character or not (columns := _parse_regular_rows(chunk, layout)):
            return get_records(parse_rows(member, _enumerate_lines(chain([chunk], chunks), line_number), layout))
        yield columns
        line_number += chunk.count("\n")
    return iter(())


def _read_complete_lines(member: Member) -> Iterator[str]:
    remainder = ""
    for chunk in member.read_chunks():
        end = chunk.rfind("\n") + 1
        member.validate_record_length(len(remainder) + (chunk.find("\n") if end else len(chunk)), 0)
        if end:
            yield remainder + chunk[:end]
        remainder = chunk[end:] if end else remainder + chunk
    if remainder:
        yield remainder + "\n"


def _enumerate_lines(chunks: Iterator[str], first_line_number: int) -> Iterator[NumberedLine]:
    return enumerate(chain.from_iterable(chunk[:-1].split("\n") for chunk in chunks), first_line_number)


def _parse_regular_rows(text: str, layout: Layout) -> list[pa.Array] | None:
    """Return None unless each row is one line of the header's width, quotes only whole cells, and is no header."""
    data, separator = text.encode(), layout.separator
    if len(separator.encode()) > 1 or layout.width == 1:
        return None
    delimiters = rf"\x{ord(separator):02x}\n"
    quoted_rows = rf'^(?:(?:"(?:[^"\n]|"")*"|[^"{delimiters}]*)[{delimiters}])*$'
    if b'"' in data and not pc.match_substring_regex(pa.scalar(data), quoted_rows).as_py():
        return None
    names = list(map(str, range(layout.width)))
    selected_names = [names[index] for index in layout.column_indices]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=list(set(selected_names))
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [table[name].combine_chunks() for name in selected_names]
    header_cells = {cell for name in layout.header if name for cell in (name, name.lower(), name.upper(), name.title())}
    return None if pc.any(pc.is_in(columns[0], pa.array(header_cells, pa.string()))).as_py() else columns
