"""A local file that a source resolves to."""

import hashlib
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lexmill.io.compression import PEEK_BYTES


@dataclass(frozen=True)
class InputFile:
    path: Path
    name: str  # Shown to users and free of credentials. Its extension selects the format.
    is_stale: bool = False  # A cached download whose server is unreachable.
    size: int | None = None  # The length to read. Bytes that were appended after planning are left for the next run.

    def open(self) -> io.BufferedReader[Any]:
        file = io.FileIO(self.path)
        return io.BufferedReader(file if self.size is None else _FilePrefix(file, self.size), PEEK_BYTES)

    def compute_sha256(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


class _FilePrefix(io.RawIOBase):
    """The first `size` bytes of a file."""

    def __init__(self, file: io.FileIO, size: int) -> None:
        self._file, self._size = file, size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(self._size + offset) if whence == os.SEEK_END else self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(memoryview(buffer)[: max(self._size - self._file.tell(), 0)])

    def close(self) -> None:
        self._file.close()
        super().close()
