"""Field lookup and conversion of values to text, for every format that has records."""

import datetime
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from numbers import Number
from operator import itemgetter
from typing import Any, cast
from uuid import UUID

from lexmill.errors import LexmillError, Message, Setting
from lexmill.sources.delimiters import escape_id
from lexmill.sources.member import Member
from lexmill.sources.record_filter import RecordFilter

type Record = tuple[str, ...]
# A line or row number, and a mapping whose values may be nested, or None if the row is malformed or blank.
type NumberedRecord = tuple[int, Any]
# Its first and last line or row number, and its record. That is () if the row is malformed, blank or a repeated header.
type Row = tuple[int, int, Record]

MISSING = object()
MAX_LISTED_FIELDS = 20
MAX_LISTED_DEPTH = 5


def find_field(field: str, names: Iterable[str]) -> str | None:
    """Return the exact name, or else the first that differs only in case or surrounding whitespace."""
    folded_field = field.strip().casefold()
    matches = [name for name in names if name.strip().casefold() == folded_field]
    return field if field in matches else next(iter(matches), None)


def find_fields(fields: Sequence[str], names: Collection[str]) -> list[str]:
    """Return the name of each field, or an empty list if any is missing."""
    matches = [name for field in fields if (name := find_field(field, names)) is not None]
    return matches if len(matches) == len(fields) else []


def create_missing_field_error(
    member: Member, fields: Sequence[str], names: Collection[str], hint_suffix: Message = "", line_number: int = 0
) -> LexmillError:
    missing = next((field for field in fields if find_field(field, names) is None), fields[0])
    available_names = ", ".join(repr(name[:40]) for name in list(names)[:MAX_LISTED_FIELDS]) or "none"
    key = member.source.selector_fields.get(missing, "label_field")
    key = "text_field" if missing in member.source.text_fields else key
    hint = t"set {Setting(key)} to one of them{hint_suffix}"
    if key == "where":
        hint = t"use one of them in {Setting(key)}"
    problem = f"no field {missing!r}, only {available_names}"
    return member.create_error(problem, member.add_exclusion_hint(hint), line_number)


def get_records(rows: Iterable[Row]) -> Iterator[Record]:
    return filter(None, map(itemgetter(2), rows))


def select_fields(member: Member, records: Iterable[NumberedRecord], fields: Sequence[str]) -> Iterator[Row]:
    """Yield the text of each record's `fields`, the last of which are those of `where`.

    A record may lack a field of `selector_fields`, or some of several text fields. One that `where` rejects may lack
    any field, and is yielded with only the values of `where`.
    """
    source = member.source
    text_fields, record_filter = set(source.text_fields), RecordFilter(source.where)
    selector_fields = source.selector_fields.keys() - text_fields
    where_start = len(fields) - len(source.where)
    unmatched_fields = set(fields)  # Those that no record has had so far.
    unmatched_record: dict[str, Any] | None = None  # The first record that lacks one, for the error message.
    record_count, has_match = 0, False  # `has_match`: a record has passed `where` and had its text.
    for number, record in records:
        if record is None:
            yield number, number, ()
            continue
        values = [record[field] if field in record else _get_nested_value(record, field) for field in fields]
        if not unmatched_fields and all(map(str.__instancecheck__, values)):  # The usual case.
            record_count += 1
            yield number, number, tuple(values)
            continue
        texts = [convert_to_text(value, member, field) for field, value in zip(fields, values, strict=True)]
        missing_fields = [field for field, value in zip(fields, values, strict=True) if value is MISSING]
        if unmatched_fields := unmatched_fields.intersection(missing_fields):
            unmatched_record = unmatched_record or record
        where_texts = [text for text in texts[where_start:] if text is not None]
        if source.where and len(where_texts) == len(source.where) and not record_filter.is_match(where_texts):
            record_count += 1
            yield number, number, (*[""] * where_start, *where_texts)
            continue
        missing_fields = [field for field in missing_fields if field not in selector_fields]
        if missing_fields and not text_fields > set(missing_fields):
            if not (has_match or source.skip_malformed):
                raise create_missing_field_error(member, missing_fields, _list_paths(record), line_number=number)
            member.report_malformed(number, f"the record has no field {missing_fields[0]!r}")
        elif None not in texts:
            record_count, has_match = record_count + 1, True
            yield number, number, cast(Record, tuple(texts))
            continue
        else:
            _report_non_text(member, number, record, fields[texts.index(None)], is_first=not has_match)
        yield number, number, ()
    if record_count and not has_match:  # The records that `where` rejects say nothing about the other fields.
        unmatched_fields &= source.where.keys()
    # A field that no record has is misspelled, unless the file is a single record.
    if unmatched_fields and unmatched_record is not None and record_count != 1:
        raise create_missing_field_error(member, sorted(unmatched_fields), _list_paths(unmatched_record))


def _report_non_text(member: Member, number: int, record: dict[str, Any], field: str, is_first: bool) -> None:
    if is_first and (paths := [path for path in _list_paths(record) if path.startswith(f"{field}.")]):
        raise create_missing_field_error(member, [field], paths, line_number=number)
    member.report_malformed(number, f"the value of {field!r} is not text")


def convert_to_text(value: Any, member: Member, field: str) -> str | None:
    """Return None for a value that cannot be text. The items of a list are a document's paragraphs, or its ids."""
    if isinstance(value, str):
        return value
    if value is None or value is MISSING or value != value:  # pandas writes a missing value as NaN.
        return ""
    source = member.source
    if isinstance(value, float) and value.is_integer() and (source.has_ids or field == source.group_by):
        return str(int(value))  # pandas converts a column of integers to floats if a value is missing.
    if isinstance(value, int | float | Decimal | UUID | datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    if isinstance(value, bytes):  # Some writers store strings as raw bytes.
        try:
            return value.decode(member.encoding)
        except UnicodeError:
            raise member.create_error(f"a value is not {member.encoding.upper()} text", member.encoding_hint) from None
    if not isinstance(value, list):
        return None
    is_id_list, allows_numbers = source.has_ids and field not in source.where, source.has_ids or field in source.where
    if not all(isinstance(item, str | bytes | None) or (allows_numbers and isinstance(item, Number)) for item in value):
        return None
    items = [convert_to_text(item, member, field) or "" for item in value if item is not None]
    return "\n".join(map(escape_id, items) if is_id_list else items)


def _get_nested_value(record: dict[str, Any], path: str) -> Any:
    """Follow a dotted path. Where it passes through lists, return one flat list of the values."""
    if (name := find_field(path, record)) is not None:
        return record[name]
    parent_key, dot, child_path = path.partition(".")
    if not dot or (name := find_field(parent_key, record)) is None:
        return MISSING
    parent = record[name]
    if not isinstance(parent, list):
        return _get_nested_value(parent, child_path) if isinstance(parent, dict) else None if not parent else MISSING
    values = [_get_nested_value(item, child_path) for item in parent if isinstance(item, dict)]
    if parent and all(value is MISSING for value in values):
        return MISSING
    return [
        item for value in values if value is not MISSING for item in (value if isinstance(value, list) else [value])
    ]


def _list_paths(record: dict[str, Any]) -> list[str]:
    def generate_paths(value: Any, path: tuple[str, ...]) -> Iterator[str]:
        value = value[0] if isinstance(value, list) and value else value
        if isinstance(value, dict) and len(path) < MAX_LISTED_DEPTH:
            for key, child in value.items():
                yield from generate_paths(child, (*path, key))
        else:
            yield ".".join(path)

    return list(islice(generate_paths(record, ()), 1000))
