"""Decode a Content-Encoding, which some servers apply in spite of `Accept-Encoding: identity`."""

import io
import shutil
from pathlib import Path
from typing import IO, cast

import urllib3

from lexmill.errors import LexmillError
from lexmill.io.compression import CODECS, Decompressor, detect_container
from lexmill.io.files import write_atomically

CODEC_BY_ENCODING = {"gzip": "gz", "x-gzip": "gz", "zstd": "zst"}
# Any other value, such as `UTF-8` or `aws-chunked`, is an uploader's metadata and does not describe the body.
KNOWN_ENCODINGS = (*CODEC_BY_ENCODING, "deflate", "br", "compress", "x-compress")
COMPRESSED_SUFFIXES = (".gz", ".tgz", ".zst")


def parse_content_encoding(header: str) -> list[str]:
    """Return the encodings in the order in which to decode them."""
    return [name for name in reversed(header.lower().replace(",", " ").split()) if name in KNOWN_ENCODINGS]


def decode_file(path: Path, encodings: list[str], file_name: str) -> None:
    """Replace the response body at `path` with the file as published."""
    with path.open("rb") as body:
        decompressor, stream = Decompressor(path, file_name), body
        for encoding in encodings:
            stream = _open_decoder(stream, encoding, decompressor)
            # Apache and object stores label a published .gz file as gzip-encoded, without compressing it again.
            may_be_label = encoding in CODEC_BY_ENCODING and file_name.lower().endswith(COMPRESSED_SUFFIXES)
            if may_be_label and detect_container(stream) not in CODECS:
                return
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as output:
            try:
                shutil.copyfileobj(stream, output)
            except urllib3.exceptions.DecodeError:
                problem = "the response body does not match its Content-Encoding"
                raise LexmillError(problem, "run again later", file=file_name) from None


def _open_decoder(stream: io.BufferedReader, encoding: str, decompressor: Decompressor) -> io.BufferedReader:
    file_name = decompressor.file_name
    if codec := CODEC_BY_ENCODING.get(encoding):  # Unlike urllib3's decoders, these detect truncation.
        return decompressor.decompress(stream, codec, file_name) if detect_container(stream) == codec else stream
    if encoding not in urllib3.HTTPResponse.CONTENT_DECODERS:
        problem = f"the server sent the unsupported `Content-Encoding: {encoding}`"
        raise LexmillError(problem, "download the file with another client, and use `path`", file=file_name)
    decoder = urllib3.HTTPResponse(stream, {"Content-Encoding": encoding}, preload_content=False)
    return decompressor.limit_stream(cast(IO[bytes], decoder), file_name)
