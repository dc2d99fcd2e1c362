"""The rows that a query selects from a SQLite database, which is never modified."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import compress
from typing import Any

from lexmill.config.source import DEFAULT_TEXT_FIELD
from lexmill.errors import Setting
from lexmill.sources.file_types import find_write_ahead_log
from lexmill.sources.formats.fields import NumberedRecord, Row, find_field, select_fields
from lexmill.sources.local_file import open_as_file
from lexmill.sources.member import MAX_RECORD_CHARACTERS, Member

SIGNATURE = b"SQLite format 3\0"
LOCK_TIMEOUT_SECONDS = 60


def read_rows(member: Member, fields: Sequence[str]) -> Iterator[Row]:
    import sqlite3

    try:
        with _open_database(member) as connection:
            if not member.source.query:
                tables = connection.execute("select name from sqlite_schema where type in ('table', 'view') limit 20")
                problem = (
                    f"is a SQLite database with the tables: {', '.join(name.decode() for (name,) in tables) or 'none'}"
                )
                raise member.create_error(problem, t"set {Setting('query')} to `select COLUMN from TABLE`")
            yield from select_fields(member, _fetch_records(member, connection.execute(member.source.query)), fields)
    except sqlite3.Error as error:
        problem = f"the query failed ({' '.join(str(error).split())[:120]})"
        raise member.create_error(problem, t"set {Setting('query')} to one valid SELECT statement") from None


def _fetch_records(member: Member, cursor: Any) -> Iterator[NumberedRecord]:
    names = [column[0] for column in cursor.description or ()]
    selector_names = {find_field(field, names) for field in member.source.selector_fields}
    text_types = (bytes, int) if member.source.has_ids else bytes
    has_text_column = find_field(DEFAULT_TEXT_FIELD, names) is not None
    is_text = [name not in selector_names for name in names]
    for row_number, row in enumerate(cursor, 1):
        member.decompressor.count_output(sum(len(value) if isinstance(value, bytes) else 8 for value in row))
        # Without `text_field` or a column named `text`, the text is every string but the selector fields'.
        record = {DEFAULT_TEXT_FIELD: [value for value in compress(row, is_text) if isinstance(value, text_types)]}
        if member.source.text_field or has_text_column:
            record = {}
        yield row_number, record | dict(zip(names, row, strict=True))


@contextmanager
def _open_database(member: Member) -> Iterator[Any]:
    import sqlite3

    with open_as_file(member) as path:
        with path.open("rb") as file:
            is_wal_mode = file.read(19)[18:] == b"\2"
        # Even a read-only connection to a database in WAL mode creates files beside it, unless it is immutable.
        options = "immutable=1" if is_wal_mode and not find_write_ahead_log(path) else "mode=ro"
        uri = f"{path.absolute().as_uri()}?{options}"
        with closing(sqlite3.connect(uri, timeout=LOCK_TIMEOUT_SECONDS, uri=True)) as connection:
            connection.text_factory = bytes  # Decoded with the source's encoding.
            connection.execute("pragma query_only = true")
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO create files.
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 4 * MAX_RECORD_CHARACTERS)
            yield connection
