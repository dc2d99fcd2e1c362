"""Streaming decompression, with a limit on expansion that stops decompression bombs."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from lexmill.errors import LexmillError

# Text compresses 3 to 10 times. A file may expand to the larger of these two limits.
MAX_EXPANSION_RATIO = 200
MIN_EXPANSION_LIMIT_BYTES = 256 << 20
PEEK_BYTES = 1 << 14
INPUT_BYTES = 1 << 16

SIGNATURES = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<zip>PK\x03\x04|PK\x05\x06)"
    rb"|(?P<tar>.{257}ustar(?:\0|  \0))",
    re.DOTALL,
)
CODECS: dict[str, Callable[..., Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open, "zst": zstd.open}
# The zstd command's `--long=31` writes a 2 GiB window. Its pages are touched only as output fills them.
ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gz": gzip.open,
    "bz2": lambda stream: _MultiStreamReader(stream, bz2.BZ2Decompressor),
    "xz": lambda stream: _MultiStreamReader(stream, lzma.LZMADecompressor),
    "zst": lambda stream: zstd.open(stream, options=ZSTD_OPTIONS),
}
UNPACK_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)


def detect_container(stream: io.BufferedReader[Any]) -> str | None:
    """Return a key of CODECS, `zip`, `tar` or None. Uses the signature, since a URL often has no extension."""
    signature = SIGNATURES.match(stream.peek())
    return signature.lastgroup if signature else None


class Decompressor:
    """Opens the nested streams of one file, and limits the sum of their sizes."""

    def __init__(self, path: Path, file_name: str) -> None:
        self._path, self.file_name = path, file_name
        self._piped_bytes = self._output_bytes = 0

    def decompress(self, stream: IO[bytes], codec: str, name: str) -> io.BufferedReader:
        if not self._output_bytes and not stream.seekable():  # A pipe has no size, so count the bytes read from it.
            stream = io.BufferedReader(_CountingStream(stream, name, self._count_piped_bytes))
        return self.limit_stream(io.BufferedReader(DECOMPRESSORS[codec](stream), PEEK_BYTES), name)

    def limit_stream(self, stream: IO[bytes], name: str) -> io.BufferedReader:
        """Wrap `stream`, so that its bytes count toward the limit and its errors include `name`."""
        return io.BufferedReader(_CountingStream(stream, name, self.count_output), PEEK_BYTES)

    def _count_piped_bytes(self, byte_count: int) -> None:
        self._piped_bytes += byte_count

    def count_output(self, byte_count: int) -> None:
        """Raise an error once the file's expanded bytes exceed the limit."""
        self._output_bytes += byte_count
        self.validate_output_size(self._output_bytes)

    def validate_output_size(self, byte_count: int) -> None:
        if byte_count <= MIN_EXPANSION_LIMIT_BYTES:
            return
        if byte_count > MAX_EXPANSION_RATIO * (self._piped_bytes or self._path.stat().st_size):
            problem = f"expands to over {MAX_EXPANSION_RATIO} times its size, like a decompression bomb"
            raise LexmillError(problem, "if the file is valid, unpack it or export its text first", file=self.file_name)


@contextmanager
def report_corruption(name: str, *extra_errors: type[Exception]) -> Iterator[None]:
    error_types: tuple[type[Exception], ...] = (*UNPACK_ERRORS, *extra_errors)
    try:
        yield
    except error_types as error:
        reason = "it needs a password" if "password required" in str(error) else str(error) or "it is truncated"
        raise LexmillError(f"cannot unpack ({reason})", "replace it with a complete, valid copy", file=name) from None


class _MultiStreamReader(io.RawIOBase):
    """Reads concatenated streams. `bz2.open` and `lzma.open` stop silently at padding or at a corrupt later stream."""

    def __init__(self, stream: IO[bytes], create_decompressor: Callable[[], Any]) -> None:
        self._stream, self._create_decompressor = stream, create_decompressor
        self._decompressor = create_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        output = b""
        while not output:
            data = b""
            if self._decompressor.eof:
                blocks = chain([self._decompressor.unused_data], iter(lambda: self._stream.read(INPUT_BYTES), b""))
                if not (data := next(filter(None, (block.lstrip(b"\0") for block in blocks)), b"")):
                    return 0
                self._decompressor = self._create_decompressor()
            elif self._decompressor.needs_input and not (data := self._stream.read(INPUT_BYTES)):
                raise EOFError
            output = self._decompressor.decompress(data, len(buffer))
        buffer[: len(output)] = output
        return len(output)


class _CountingStream(io.RawIOBase):
    def __init__(self, stream: IO[bytes], name: str, on_read: Callable[[int], None]) -> None:
        self._stream, self._name, self._on_read = stream, name, on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with report_corruption(self._name):
            data = self._stream.read(len(buffer))
        self._on_read(len(data))
        buffer[: len(data)] = data
        return len(data)
