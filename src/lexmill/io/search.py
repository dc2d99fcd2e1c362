"""Search a file for a word, in the encodings and containers in which text gets stored."""

import html
import io
import json
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from lexmill.io.compression import CODECS, Decompressor, detect_container, report_corruption

ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "gb18030", "big5", "cp1252")
CHUNK_BYTES = 2**22
MIN_SUBSTRING_BYTES = 6  # A shorter needle occurs by chance in vectors, so it must be a whole word.
NUMERIC_ARRAY = re.compile(rb"\x93NUMPY.{4,6}\{'descr': '<[fiu]", re.DOTALL)


class WordSearcher:
    def __init__(self, spellings: Iterable[str]) -> None:
        forms = {form for text in spellings for form in (text, text.lower(), text.upper(), text.title()) if text}
        forms |= {escaped for form in forms for escaped in (json.dumps(form)[1:-1], html.escape(form))}
        self._needles: set[bytes] = set()
        for form in forms:
            for encoding in ENCODINGS:
                with suppress(UnicodeEncodeError):
                    self._needles.add(form.encode(encoding).lower())

    def search_file(self, path: Path) -> bool:
        with path.open("rb") as stream, report_corruption(str(path)):
            return any(map(self._search_stream, _iter_streams(stream, Decompressor(path, str(path)))))

    def search_bytes(self, data: bytes) -> bool:
        data = data.lower()
        return any(
            needle in data
            and (len(needle) >= MIN_SUBSTRING_BYTES or re.search(_create_word_pattern(needle), data) is not None)
            for needle in self._needles
        )

    def _search_stream(self, stream: IO[bytes]) -> bool:
        overlap, data = max(map(len, self._needles)), b""
        while chunk := stream.read(CHUNK_BYTES):
            if self.search_bytes(data := data[-overlap:] + chunk):
                return True
        return False


def _create_word_pattern(needle: bytes) -> bytes:
    return rb"(?<![a-z0-9])%b(?![a-z0-9])" % re.escape(needle) if needle.isascii() else re.escape(needle)


def _iter_streams(stream: Any, decompressor: Decompressor) -> Iterator[IO[bytes]]:
    """Yield the plain content of `stream`, or of each file that it contains, and those files' names."""
    container, name = detect_container(stream), decompressor.file_name
    if container in CODECS:
        yield from _iter_streams(decompressor.decompress(stream, container, name), decompressor)
    elif container == "zip":
        with zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(stream.read())) as archive:
            for member_name in archive.namelist():
                yield io.BytesIO(member_name.encode())
                yield from _iter_streams(decompressor.limit_stream(archive.open(member_name), name), decompressor)
    elif container == "tar":
        with tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                yield io.BytesIO(member.name.encode(errors="surrogateescape"))
                if member.isfile() and (content := tar.extractfile(member)):
                    yield from _iter_streams(decompressor.limit_stream(content, name), decompressor)
    elif stream.peek().startswith(b"PAR1"):
        import pyarrow.parquet as pq

        for batch in pq.ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read())).iter_batches(1000):
            yield io.BytesIO(json.dumps(batch.to_pydict(), ensure_ascii=False, default=str).encode())
    elif not NUMERIC_ARRAY.match(stream.peek()):
        yield stream
