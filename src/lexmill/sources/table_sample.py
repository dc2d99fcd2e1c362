"""A table's first rows with all their cells, for a caller that has to choose the columns."""

import csv
import json
from collections import Counter
from itertools import islice

from lexmill.config.source import SourceSettings
from lexmill.sources.archives import open_members
from lexmill.sources.detection import detect_format
from lexmill.sources.formats import delimited, json_lines, workbook
from lexmill.sources.formats.headers import MAX_HEADER_SEARCH_LINES
from lexmill.sources.input_file import InputFile
from lexmill.sources.local_file import open_seekable
from lexmill.sources.member import Member
from lexmill.sources.sandbox import UnreadableDocumentError

MAX_SAMPLE_LINES = 1000

type Rows = list[list[str]]


def read_table_sample(file: InputFile, source: SourceSettings) -> Rows | None:
    """Return the first non-empty rows, or None if the format has no sample or `read_records` has an error to report.

    For a format with named fields, the first row has the names.
    """
    for member in open_members(file, source, Counter(), skipped_members=[]):
        try:
            rows = SAMPLERS.get(detect_format(member), _sample_delimited)(member)
        except UnreadableDocumentError, ValueError, csv.Error:
            return None
        return rows and [cells for row in rows if any(cells := [cell.strip() for cell in row])]
    return []


def _sample_delimited(member: Member) -> Rows:
    return delimited.read_sample(member, MAX_SAMPLE_LINES)


def _sample_workbook(member: Member) -> Rows:
    """Sample the longest sheet: the others may be notes."""
    return max(workbook.read_sheets(member), key=len, default=[])[:MAX_SAMPLE_LINES]


def _sample_json(member: Member) -> Rows | None:
    text = "\n".join(line for _, line in islice(member.read_lines(), MAX_SAMPLE_LINES))
    records, end = [], 0
    while delimiters := json_lines.RECORD_DELIMITERS.match(text, end):
        try:
            record, end = json_lines.DECODER.raw_decode(text, delimiters.end())
        except json.JSONDecodeError, RecursionError:
            break
        if isinstance(record, dict):
            records.append(record)
    return _convert_records(member, records) if records else None


def _sample_parquet(member: Member) -> Rows | None:
    import pyarrow.parquet

    with open_seekable(member.stream) as stream:
        batch = next(pyarrow.parquet.ParquetFile(stream).iter_batches(MAX_HEADER_SEARCH_LINES), None)
    return _convert_records(member, batch.to_pylist()) if batch else None


def _convert_records(member: Member, records: list[dict[str, object]]) -> Rows:
    """Leave out nested values, which are not cells."""
    names = list(dict.fromkeys(name for record in records for name in record))
    nested_names = {name for record in records for name, value in record.items() if isinstance(value, list | dict)}
    if len(names) - len(nested_names) < 2 and nested_names:
        problem = f"the field {min(nested_names)!r} has a list or an object"
        raise member.create_error(problem, "write one record for each row, with one text in a field")
    names = [name for name in names if name not in nested_names]
    return [names, *(["" if record.get(name) is None else str(record[name]) for name in names] for record in records)]


SAMPLERS = {
    "xlsx": _sample_workbook,
    "jsonl": _sample_json,
    "parquet": _sample_parquet,
    **dict.fromkeys(("arrow", "sqlite", "xml"), lambda member: None),
}
