"""JSON Lines, and small JSON files that contain one array of records."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

from lexmill.sources.file_types import get_extension
from lexmill.sources.formats.fields import MISSING, NumberedRecord, Row, find_field, select_fields
from lexmill.sources.member import Member

DECODER = json.JSONDecoder(strict=False)  # A raw tab inside a string is unambiguous.
# An array of objects or strings, or an object whose opening brace is alone on its line.
MULTILINE_JSON = re.compile(r'\s*(\[\s*[{\]]|\[[ \t]*\n|\{[ \t]*\n\s*")')
NESTED_ARRAY = re.compile(r"\s*\[\s*\[")
RECORD_DELIMITERS = re.compile(r"[\s,\[\]]*")
JSON_LINES_HINT = "convert it to JSON Lines, as with `jq -c '.[]'`"


def read_rows(member: Member, fields: Sequence[str]) -> Iterator[Row]:
    is_multiline = has_multiline_records(member)
    values = _parse_multiline(member) if is_multiline else _parse_lines(member)
    if member.source.has_ids and NESTED_ARRAY.match(member.peek_text()):
        values = _parse_nested_arrays(member)
    if is_multiline or get_extension(member.name) == "json":
        head = list(islice(values, 2))
        values = _unwrap_records(*head[0], fields) if len(head) == 1 else chain(head, values)
    return select_fields(member, _require_objects(member, values, fields), fields)


def has_multiline_records(member: Member) -> bool:
    return bool(MULTILINE_JSON.match(member.peek_text()))


def is_json(sample: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', sample))


def _unwrap_records(line_number: int, value: Any, fields: Sequence[str]) -> Iterator[NumberedRecord]:
    """Split a file's only object, such as `{"tickets": [...]}`, at the list that every field's path starts with."""
    keys = {field.partition(".")[0] if "." in field else "" for field in fields}
    name = find_field(keys.pop(), value) if isinstance(value, dict) and len(keys) == 1 else None
    if name and isinstance(value[name], list):
        return ((line_number, {name: [item]}) for item in value[name])
    return iter([(line_number, value)])


def _require_objects(
    member: Member, values: Iterator[NumberedRecord], fields: Sequence[str]
) -> Iterator[NumberedRecord]:
    for line_number, value in values:
        if isinstance(value, dict):
            yield line_number, value
        elif len(fields) == 1 and isinstance(value, str | list if member.source.has_ids else str):
            yield line_number, {fields[0]: value}
        else:
            if value is not MISSING:
                member.report_malformed(line_number, "the record is not a JSON object")
            yield line_number, None


def _parse_lines(member: Member) -> Iterator[tuple[int, Any]]:
    """The value of a line that is reported as malformed is MISSING."""
    for line_number, line in member.read_lines():
        if line := line.lstrip("\ufeff").strip():  # Files concatenated with `cat` keep their BOMs.
            try:
                value, end = DECODER.raw_decode(line)  # Unlike `decode`, it does not search for whitespace.
                yield line_number, value if end == len(line) else DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                member.report_malformed(line_number, _describe_error(error))
                yield line_number, MISSING


def _parse_multiline(member: Member) -> Iterator[tuple[int, Any]]:
    text = member.read_text(hint=JSON_LINES_HINT)
    line_number, start, end = 1, 0, 0
    while (delimiters := RECORD_DELIMITERS.match(text, end)) and delimiters.end() < len(text):
        line_number += text.count("\n", start, delimiters.end())
        start = delimiters.end()
        try:
            record, end = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line_number = getattr(error, "lineno", line_number)
            raise member.create_error(_describe_error(error), "fix the record", line_number) from None
        yield line_number, record
    if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
        raise member.create_error("the JSON array is never closed", "use a complete copy of the file", line_number)


def _parse_nested_arrays(member: Member) -> Iterator[tuple[int, Any]]:
    """Read a file that is one array of sequences of ids."""
    text = member.read_text(hint=JSON_LINES_HINT)
    try:
        return zip(repeat(0), DECODER.decode(text))
    except (ValueError, RecursionError) as error:
        raise member.create_error(_describe_error(error), "fix the array", getattr(error, "lineno", 0)) from None


def _describe_error(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return "the JSON is nested too deeply or contains a number that is too long"
