"""Read the records of a source with `group_by` as columns, since an event table has many short rows."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexmill.config.source import Format, SourceSettings
from lexmill.sources.archives import open_members
from lexmill.sources.arrow_arrays import create_strings, get_string_buffers, hash_strings, map_distinct_values
from lexmill.sources.dates import EXPIRED_REASON, NO_DATE_REASON
from lexmill.sources.delimiters import escape_id, format_document
from lexmill.sources.detection import detect_content_format
from lexmill.sources.formats import columnar, delimited_columns
from lexmill.sources.formats.fields import Record, convert_to_text, find_fields
from lexmill.sources.input_file import InputFile
from lexmill.sources.member import CHUNK_BYTES, Member, SkippedMember
from lexmill.sources.metadata_guard import MetadataGuard
from lexmill.sources.reading import NO_TEXT_RECORD_REASON, Selection, skip_if_unreadable
from lexmill.sources.record_filter import FILTERED_REASON, MAX_LISTED_VALUES
from lexmill.sources.records import create_date_parser, get_text_converter, read_table_records, validate_has_fields
from lexmill.sources.text_pattern import TextPattern
from lexmill.sources.time_columns import NULL_VALUE, ORDER_DTYPE, convert_to_days, convert_to_order

MAX_BATCH_ROWS = 1 << 16
NULL_KEYS = ("", "NULL", "null", "\\N")  # Records without a session would otherwise form one.


class Events(NamedTuple):
    keys: np.ndarray  # uint64: the hash of `group_by`.
    order: np.ndarray  # ORDER_DTYPE
    texts: pa.Array  # Not empty, and without a newline.


def read_events(
    file: InputFile,
    source: SourceSettings,
    skip_counts: Counter[str],
    skipped_members: list[SkippedMember],
    guard: MetadataGuard,
    selection: Selection,
) -> Iterator[Events]:
    """Yield the records that `where` and `min_date` select, in file order."""
    for member in open_members(file, source, skip_counts, source.has_ids, skipped_members):
        with skip_if_unreadable(member):
            yield from _EventReader(member, guard, selection).read_events()
            selection.read_counts.update(files=1, bytes=member.size)


class _EventReader:
    def __init__(self, member: Member, guard: MetadataGuard, selection: Selection) -> None:
        self._member, self._source, self._guard, self._selection = member, member.source, guard, selection
        self._format, self._pattern = detect_content_format(member), TextPattern(member)
        validate_has_fields(member, self._format)
        time_fields = filter(None, (self._source.date_field, self._source.order_by))
        self._parsers = {field: create_date_parser(member, self._format, field) for field in time_fields}
        self._null_keys = hash_strings(create_strings(NULL_KEYS))

    def read_events(self) -> Iterator[Events]:
        source = self._source
        fields = [*source.text_fields, source.group_by or "", *self._parsers, *source.where]
        for columns in _read_columns(self._member, self._format, fields):
            if len(columns[0]) and (events := self._convert_batch(dict(zip(fields, columns, strict=True)))):
                yield events
        self._pattern.report_unmatched_lines()

    def _convert_batch(self, columns: dict[str, pa.Array]) -> Events | None:
        source = self._source
        if source.where:
            is_match = self._match_where(columns)
            self._count_skipped_rows(FILTERED_REASON, ~is_match)
            if not is_match.any():
                return None
            columns = {field: column.filter(is_match) for field, column in columns.items()}
        texts = self._convert_texts([columns[field].cast(pa.string()).fill_null("") for field in source.text_fields])
        lengths = np.diff(get_string_buffers(texts)[0])
        keys = hash_strings(pc.utf8_trim_whitespace(columns[source.group_by or ""].cast(pa.string()).fill_null("")))
        exclusions = {NO_TEXT_RECORD_REASON: lengths == 0, "no value for group_by": np.isin(keys, self._null_keys)}
        order = np.zeros(len(keys), ORDER_DTYPE)
        if source.order_by:
            order = convert_to_order(columns[source.order_by], self._parsers[source.order_by])
            exclusions["no value for order_by"] = order["integer"] == NULL_VALUE
        if source.date_field and source.min_date:
            days = convert_to_days(columns[source.date_field], self._parsers[source.date_field])
            exclusions[NO_DATE_REASON] = days == NULL_VALUE
            is_valid = ~np.logical_or.reduce(list(exclusions.values()))
            distinct_days, indices = np.unique(days[is_valid], return_inverse=True)
            totals = np.bincount(indices, lengths[is_valid]).astype(np.int64)
            self._selection.characters_by_day.update(dict(zip(distinct_days.tolist(), totals.tolist(), strict=True)))
            exclusions[EXPIRED_REASON] = days < source.min_date.toordinal()
        is_kept = np.ones(len(keys), bool)
        for reason, is_excluded in exclusions.items():
            self._count_skipped_rows(reason, is_excluded & is_kept)
            is_kept &= ~is_excluded
        if is_kept.all():
            return Events(keys, order, texts)
        return Events(keys[is_kept], order[is_kept], texts.filter(is_kept)) if is_kept.any() else None

    def _count_skipped_rows(self, reason: str, is_skipped: np.ndarray) -> None:
        if row_count := int(np.count_nonzero(is_skipped)):
            self._member.skip_counts[reason] += row_count

    def _match_where(self, columns: dict[str, pa.Array]) -> np.ndarray:
        record_filter, masks = self._selection.record_filter, []
        for field, predicate in record_filter.predicates.items():
            convert = partial(convert_to_text, member=self._member, field=field)
            texts, indices = map_distinct_values(columns[field], convert)
            masks.append(np.array(list(map(predicate, texts)))[indices])
            for text in texts[: MAX_LISTED_VALUES + 1]:
                record_filter.add_rejected_value(field, text)
        return np.logical_and.reduce(masks)

    def _convert_texts(self, columns: list[pa.Array]) -> pa.Array:
        if self._source.has_ids and len(columns) == 1 and not self._source.text_pattern:
            data = get_string_buffers(columns[0])[1]
            # Printable ASCII has no whitespace, and starts no list unless it has `[` or `{`.
            if data.view(np.int8).min(initial=127) > ord(" ") and not ((data | 0x20) == ord("{")).any():
                return columns[0]
            texts, indices = map_distinct_values(columns[0], self._convert_text)
            return create_strings(texts).take(indices)
        texts = list(map(self._convert_text, *(column.to_pylist() for column in columns), strict=True))
        list(self._guard.check_chunks(self._member, "records", ["\n".join(texts)]))
        return create_strings(texts)

    def _convert_text(self, *values: str) -> str:
        text = "\n".join(filter(str.strip, map(get_text_converter(self._member) or str, values))).strip()
        text = format_document(self._pattern.apply_to_document(text))
        return " ".join(map(escape_id, text.splitlines())) if self._source.has_ids else text


def _read_columns(member: Member, format_name: Format, fields: Sequence[str]) -> Iterator[list[pa.Array]]:
    if format_name in ("csv", "tsv"):
        records = yield from delimited_columns.read_columns(member, fields)
    elif format_name in ("parquet", "arrow"):
        records = yield from _read_flat_columns(member, format_name, fields)
    else:
        records = read_table_records(member, format_name, fields)
    for values in _batch_values(records):
        yield [create_strings(values[index :: len(fields)]) for index in range(len(fields))]


def _batch_values(records: Iterator[Record]) -> Iterator[list[str]]:
    """Yield the values of whole records, about CHUNK_BYTES at a time."""
    values, length = list[str](), 0
    for record in records:
        values += record
        if (length := length + len("".join(record)) + 1) >= CHUNK_BYTES:
            yield values
            values, length = [], 0
    yield values


def _read_flat_columns(
    member: Member, format_name: Format, fields: Sequence[str]
) -> Generator[list[pa.Array], None, Iterator[Record]]:
    """Yield the columns if their types need no conversion in Python. Otherwise, return the records."""
    batches = columnar.read_batches(member, format_name, fields, MAX_BATCH_ROWS)
    is_verbatim = [field in (*member.source.text_fields, member.source.group_by) for field in fields]
    for batch in batches:
        columns = [batch.column(name) for name in find_fields(fields, batch.schema.names)]
        columns = [column.dictionary_decode() if pa.types.is_dictionary(column.type) else column for column in columns]
        if not columns or not all(map(_is_flat, columns, is_verbatim, strict=True)):
            return columnar.convert_to_records(member, chain([batch], batches), fields)
        member.decompressor.count_output(sum(column.nbytes for column in columns if _is_string(column)))
        yield [column.cast(pa.string()).fill_null("") if _is_string(column) else column for column in columns]
    return iter(())


def _is_string(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _is_flat(column: pa.Array, is_verbatim: bool) -> bool:
    time_types = (pa.types.is_float64, pa.types.is_timestamp, pa.types.is_date)
    is_integer = pa.types.is_integer(column.type) and (is_verbatim or column.type != pa.uint64())
    return _is_string(column) or is_integer or (not is_verbatim and any(test(column.type) for test in time_types))
