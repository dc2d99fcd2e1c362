"""Temporary copies of a stream, for the libraries and child processes that must seek or need a path."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from lexmill.sources.member import CHUNK_BYTES, Member


@contextmanager
def open_as_file(member: Member) -> Iterator[Path]:
    """Yield the member's path, which is a temporary copy's if it is compressed or in an archive."""
    if member.stream.seekable():
        yield member.file.path
        return
    with copy_to_temporary_path(member.stream) as path:
        yield path


@contextmanager
def open_seekable(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yield `stream`, or an anonymous temporary copy: zip and Parquet files are read from their end."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy, CHUNK_BYTES)
        copy.seek(0)
        yield copy


@contextmanager
def copy_to_temporary_path(stream: IO[bytes]) -> Iterator[Path]:
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield Path(copy.name)
