"""Parquet and Arrow. Only the requested columns are converted, a few rows at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, count
from os import fsencode
from pathlib import Path
from typing import IO, Any

from lexmill.errors import LexmillError, Setting
from lexmill.io.compression import MAX_EXPANSION_RATIO, MIN_EXPANSION_LIMIT_BYTES
from lexmill.sources.formats.fields import (
    Record,
    Row,
    create_missing_field_error,
    find_field,
    find_fields,
    get_records,
    select_fields,
)
from lexmill.sources.local_file import open_as_file
from lexmill.sources.member import CHUNK_BYTES, MAX_RECORD_CHARACTERS, Member
from lexmill.sources.parsers import arrow
from lexmill.sources.sandbox import ResourceLimitError, parse_in_sandbox

MAX_BATCH_ROWS = 4096
MIN_BATCH_ROWS = 16
# Dictionary encoding stores a repeated string once, so a batch is sized as if each row held the longest one.
MAX_BATCH_BYTES = 64 << 20


def read_parquet_rows(member: Member, fields: Sequence[str]) -> Iterator[Row]:
    return _convert_to_rows(member, read_batches(member, "parquet", fields), fields)


def read_arrow_rows(member: Member, fields: Sequence[str]) -> Iterator[Row]:
    return _convert_to_rows(member, read_batches(member, "arrow", fields), fields)


def read_batches(
    member: Member, format_name: str, fields: Sequence[str], max_rows: int = MAX_BATCH_ROWS
) -> Iterator[Any]:
    """Yield batches of the columns that contain `fields`."""
    import pyarrow

    with open_as_file(member) as path, path.open("rb") as file:
        try:
            if format_name == "arrow":
                yield from _read_arrow_batches(member, path, file, fields, max_rows)
            else:
                yield from _read_parquet_batches(member, file, fields, max_rows)
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise _create_invalid_file_error(member, format_name.title(), error) from None


def convert_to_records(member: Member, batches: Iterator[Any], fields: Sequence[str]) -> Iterator[Record]:
    return get_records(_convert_to_rows(member, batches, fields))


def _convert_to_rows(member: Member, batches: Iterator[Any], fields: Sequence[str]) -> Iterator[Row]:
    import pyarrow

    try:
        if (first_batch := next(batches, None)) is None:
            return
        batches, names = chain([first_batch], batches), find_fields(fields, first_batch.schema.names)
        types = {first_batch.column(name).type for name in names}
        rows: Iterator[Row]
        if names and types <= {pyarrow.string(), pyarrow.large_string()}:  # No dictionary is built for each row.
            columns = ([batch.column(name).fill_null("").to_pylist() for name in names] for batch in batches)
            rows = zip(count(1), count(1), chain.from_iterable(zip(*values, strict=True) for values in columns))
        else:
            rows = select_fields(
                member, enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1), fields
            )
        uncounted_length = 0
        for row_number, _, record in rows:
            uncounted_length += (length := len("".join(record)))
            if uncounted_length >= CHUNK_BYTES:
                if length > MAX_RECORD_CHARACTERS:
                    problem = f"row {row_number} has over {MAX_RECORD_CHARACTERS:,} characters"
                    raise member.create_error(problem, "split the row")
                member.decompressor.count_output(uncounted_length)
                uncounted_length = 0
            yield row_number, row_number, record
        member.decompressor.count_output(uncounted_length)
    except (pyarrow.ArrowException, UnicodeDecodeError, OverflowError) as error:
        raise _create_invalid_file_error(member, "Parquet or Arrow", error) from None


def _create_invalid_file_error(member: Member, label: str, error: Exception) -> LexmillError:
    problem = f"not valid {label} ({' '.join(str(error).split())[:120]})"
    return member.create_error(problem, t"replace the file or set {Setting('format')}")


def _find_columns(member: Member, fields: Sequence[str], names: list[str]) -> list[str]:
    """Return the top-level columns that contain `fields`."""
    columns = {field: find_field(field, names) or find_field(field.partition(".")[0], names) for field in fields}
    if missing_fields := [field for field, column in columns.items() if column is None]:
        raise create_missing_field_error(member, missing_fields, names)
    return list(dict.fromkeys(filter(None, columns.values())))


def _read_parquet_batches(member: Member, file: IO[bytes], fields: Sequence[str], max_rows: int) -> Iterator[Any]:
    import pyarrow.parquet

    reader = pyarrow.parquet.ParquetFile(file, buffer_size=CHUNK_BYTES, pre_buffer=False)
    columns = _find_columns(member, fields, reader.schema_arrow.names)
    prefixes = tuple(f"{column}." for column in columns)
    indices = [index for index, leaf in enumerate(reader.schema) if f"{leaf.path}.".startswith(prefixes)]
    for group_index in range(reader.metadata.num_row_groups):
        group = reader.metadata.row_group(group_index)
        byte_count = sum(group.column(index).total_uncompressed_size for index in indices)
        member.decompressor.validate_output_size(byte_count)
        for index in indices:
            chunk = group.column(index)
            if chunk.has_dictionary_page and chunk.num_values > MIN_BATCH_ROWS * group.num_rows:
                member.decompressor.validate_output_size(_measure_list_column(file, group_index, chunk.path_in_schema))
        mean_row_count = CHUNK_BYTES * group.num_rows // max(byte_count, 1)
        max_row_bytes = sum(_estimate_max_row_bytes(file, reader.metadata, group_index, index) for index in indices)
        worst_case_row_count = max(MAX_BATCH_BYTES // max(max_row_bytes, 1), MIN_BATCH_ROWS)
        batch_size = max(min(mean_row_count, worst_case_row_count, max_rows), 1)
        yield from reader.iter_batches(batch_size, [group_index], columns, use_threads=False)


def _estimate_max_row_bytes(file: IO[bytes], metadata: Any, group_index: int, column_index: int) -> int:
    """Return the most bytes that one row can decode to beyond its encoded size."""
    import pyarrow.compute as pc
    import pyarrow.parquet

    chunk = metadata.row_group(group_index).column(column_index)
    if "." in (path := chunk.path_in_schema) or any("DELTA" in encoding for encoding in chunk.encodings):
        return chunk.total_uncompressed_size if "BYTE_ARRAY" in chunk.physical_type or "." in path else 0
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.num_values:
        return metadata.schema.column(column_index).length
    reader = pyarrow.parquet.ParquetFile(
        file, metadata=metadata, buffer_size=CHUNK_BYTES, pre_buffer=False, read_dictionary=[path]
    )
    batch = next(reader.iter_batches(1, [group_index], [path], use_threads=False), None)  # It has the whole dictionary.
    if batch is None or not pyarrow.types.is_dictionary((column := batch.column(0)).type):
        return chunk.total_uncompressed_size
    return pc.max(pc.binary_length(column.dictionary)).as_py() or 0


def _measure_list_column(file: IO[bytes], group_index: int, path: str) -> int:
    """Return the decoded size of a column of long lists without decoding it: a single row could exhaust memory."""
    import pyarrow.compute as pc
    import pyarrow.parquet

    byte_count = 0
    reader = pyarrow.parquet.ParquetFile(file, read_dictionary=[path])
    for batch in reader.iter_batches(MAX_BATCH_ROWS, [group_index], [path], use_threads=False):
        values = batch.column(0)
        while values.type.num_fields:
            values = values.field(0) if pyarrow.types.is_struct(values.type) else values.values
        if pyarrow.types.is_dictionary(values.type):
            byte_count += pc.sum(pc.binary_length(values.dictionary).take(values.indices), min_count=0).as_py()
    return byte_count


def _read_arrow_batches(
    member: Member, path: Path, file: IO[bytes], fields: Sequence[str], max_rows: int
) -> Iterator[Any]:
    """A child process first decompresses each batch under a memory limit, since no header states its size."""
    names, size = arrow.open_reader(file).schema.names, member.file.path.stat().st_size
    indices = sorted(map(names.index, _find_columns(member, fields, names)))
    measure = partial(arrow.measure_batches, indices, max(MIN_EXPANSION_LIMIT_BYTES, MAX_EXPANSION_RATIO * size))
    try:
        member.decompressor.validate_output_size(parse_in_sandbox(measure, fsencode(path.absolute()), size))
    except ResourceLimitError as error:
        raise member.create_error(str(error), "write it in smaller batches, or without compression") from None
    for batch in arrow.iter_batches(arrow.open_reader(file, indices)):
        batch.validate(full=True)  # The reader trusts offsets, so a corrupt one would crash the conversion.
        row_count = min(
            max(MAX_BATCH_BYTES // sum(map(_estimate_max_value_bytes, batch.columns)), MIN_BATCH_ROWS), max_rows
        )
        yield from (batch.slice(start, row_count) for start in range(0, batch.num_rows, row_count))


def _estimate_max_value_bytes(column: Any) -> int:
    import pyarrow
    import pyarrow.compute as pc

    values = column.dictionary if pyarrow.types.is_dictionary(column.type) else column
    if values.type in (pyarrow.string(), pyarrow.large_string()):
        return pc.max(pc.binary_length(values)).as_py() or 1
    return 8 if pyarrow.types.is_primitive(values.type) else column.get_total_buffer_size() or 1
