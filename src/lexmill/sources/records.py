"""The one path from any format's records to their text: select the fields, filter, strip markup and join."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from operator import call

from lexmill.config.selection import RECORD_KEYS
from lexmill.config.source import Format
from lexmill.errors import Setting
from lexmill.sources.archives import open_members
from lexmill.sources.dates import DateParser
from lexmill.sources.formats import columnar, delimited, json_lines, markup, sqlite, workbook, xml_records
from lexmill.sources.formats.fields import Record, Row, get_records
from lexmill.sources.ids import expand_list_literal
from lexmill.sources.member import Member
from lexmill.sources.record_filter import FILTERED_REASON, RecordFilter

type RowReader = Callable[[Member, Sequence[str]], Iterator[Row]]

# Each yields every row, with the text of the requested fields.
TABLE_READERS: dict[Format, RowReader] = {
    "jsonl": json_lines.read_rows,
    "csv": delimited.read_rows,
    "tsv": delimited.read_rows,
    "xlsx": workbook.read_rows,
    "parquet": columnar.read_parquet_rows,
    "arrow": columnar.read_arrow_rows,
    "sqlite": sqlite.read_rows,
    "xml": xml_records.read_rows,
}


def read_table_records(member: Member, format_name: Format, fields: Sequence[str]) -> Iterator[Record]:
    """Yield the `fields` of each valid row, unchanged. A format without fields is read as CSV."""
    return get_records(TABLE_READERS.get(format_name, delimited.read_rows)(member, fields))


def read_member_records(
    member: Member, format_name: Format, fields: Sequence[str | Sequence[str]], record_filter: RecordFilter
) -> Iterator[Record]:
    """Yield the `fields` of each record that `record_filter` accepts. A list of fields is joined."""
    source = member.source
    groups = [(field,) if isinstance(field, str) else field for field in fields]
    names = list(chain.from_iterable(groups))
    records = read_table_records(member, format_name, [*names, *source.where])
    if source.where:
        records = _filter_records(member, records, len(names), record_filter)
    if convert_text := get_text_converter(member):
        converters = [convert_text if name in source.text_fields else str for name in names]
        if len(names) == 1:  # The usual case, in half the time.
            records = zip(map(converters[0], chain.from_iterable(records)))
        else:
            records = (tuple(map(call, converters, record, strict=True)) for record in records)
    if len(names) == len(groups):
        return records
    return (
        tuple(["\n".join(filter(str.strip, islice(values, len(group)))) for group in groups])
        for values in map(iter, records)
    )


def get_text_converter(member: Member) -> Callable[[str], str] | None:
    if member.source.has_ids:
        return expand_list_literal
    return None if member.source.strip_markup is False else markup.strip_markup


def validate_has_fields(member: Member, format_name: Format) -> None:
    """Reading a file that cannot be filtered would train on text that the config leaves out."""
    if format_name not in TABLE_READERS and (keys := [key for key in RECORD_KEYS if getattr(member.source, key)]):
        problem = t"{Setting(keys[0])} requires records with fields, but the file is read as {format_name}"
        hint = t"set {Setting('format')} if it is a table, or {Setting('exclude')} it and give it another source"
        raise member.create_error(problem, hint)


def create_date_parser(member: Member, format_name: Format, field: str) -> DateParser:
    return DateParser(member, field, partial(_reread_field, member, format_name, field))


def _reread_field(member: Member, format_name: Format, field: str) -> Iterator[str]:
    source = member.source
    fields = [*source.text_fields, *source.selector_fields]  # As in the first pass, to find the same header.
    for copy in open_members(member.file, source, Counter(), member.segmented, []):
        if copy.full_name == member.full_name:
            yield from (record[fields.index(field)] for record in read_table_records(copy, format_name, fields))
            return


def _filter_records(
    member: Member, records: Iterator[Record], field_count: int, record_filter: RecordFilter
) -> Iterator[Record]:
    """Each record has `field_count` requested values, then those for `where`."""
    for record in records:
        if record_filter.is_match(record[field_count:]):
            yield record[:field_count]
        else:
            member.skip_counts[FILTERED_REASON] += 1
