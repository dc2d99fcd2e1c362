"""Read standard input or a named pipe like a file, without waiting for its end."""

import io
import select
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, override

from lexmill.io.compression import CODECS, PEEK_BYTES, detect_container
from lexmill.sources.input_file import InputFile
from lexmill.sources.local_file import copy_to_temporary_path

READ_TIMEOUT_SECONDS = 0.005  # After a complete line.


@dataclass(frozen=True)
class _PipeFile(InputFile):
    stream: io.BufferedReader[Any] = field(kw_only=True)

    @override
    def open(self) -> io.BufferedReader[Any]:
        return self.stream


class _PipeReader(io.RawIOBase):
    """Fills the buffer unless the writer pauses after a line: format detection needs more than one short write."""

    def __init__(self, stream: io.BufferedReader[Any]) -> None:
        self._stream, self._is_at_end = stream, False  # A terminal reports its end only once.

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        length = 0
        while length < len(buffer) and not self._is_at_end:
            data = self._stream.read1(len(buffer) - length)
            buffer[length : length + len(data)] = data
            length, self._is_at_end = length + len(data), not data
            if data.endswith(b"\n") and not self._has_data():
                break
        return length

    def _has_data(self) -> bool:
        return self._stream.seekable() or bool(select.select([self._stream], [], [], READ_TIMEOUT_SECONDS)[0])


@contextmanager
def open_pipe(pipe: io.BufferedReader[Any], name: str) -> Iterator[InputFile]:
    """Yield a file that can be read once. An archive or a binary format is copied first, since its reader seeks."""
    stream = io.BufferedReader(_PipeReader(pipe), PEEK_BYTES)
    if b"\0" not in stream.peek() or detect_container(stream) in CODECS:
        yield _PipeFile(Path("/dev/stdin"), name, stream=stream)
        return
    with copy_to_temporary_path(stream) as path:
        yield InputFile(path, name)
