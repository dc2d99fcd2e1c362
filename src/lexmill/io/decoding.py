"""Strict text decoding. The encoding is declared, never detected, and an invalid byte is reported with its line."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from lexmill.errors import LexmillError, Message

UTF8_HINT = "save the file as UTF-8"
INVALID_BYTES_MARKER = "\udcff"  # A lone surrogate, which valid text never decodes to.
MARK_INVALID_BYTES = "lexmill.mark"  # The name of an error handler. `surrogateescape` fails on UTF-16.

codecs.register_error(MARK_INVALID_BYTES, lambda error: (INVALID_BYTES_MARKER, error.end))


def decode_chunks(
    chunks: Iterable[bytes],
    file: str | Path,
    encoding: str = "utf-8",
    hint: Message = UTF8_HINT,
    errors: str = "strict",
) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each chunk, without a BOM and with newlines translated to LF."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), translate=True)
    line_number, bom = 1, "\ufeff"
    for data in chain(filter(None, chunks), [b""]):
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            raise _create_decoding_error(error, file, line_number, encoding, hint) from None
        if text:
            yield line_number, text.removeprefix(bom)
            line_number, bom = line_number + text.count("\n"), ""


def decode_line(data: bytes, file: str | Path, line_number: int) -> str:
    try:
        return data.decode()
    except UnicodeError as error:
        raise _create_decoding_error(error, file, line_number, "utf-8", UTF8_HINT) from None


def read_utf8_lines(path: Path) -> list[str]:
    return "".join(text for _, text in decode_chunks([path.read_bytes()], path)).split("\n")


def _create_decoding_error(
    error: UnicodeError, file: str | Path, line_number: int, encoding: str, hint: Message
) -> LexmillError:
    problem = f"not {encoding.upper()} text"
    if isinstance(error, UnicodeDecodeError):
        prefix = error.object[: error.start].decode(encoding, "ignore")
        line_number += prefix.count("\n") + prefix.count("\r") - prefix.count("\r\n")
        problem += f" (invalid byte 0x{error.object[error.start]:02x})"
    return LexmillError(problem, hint, file=file, line=line_number)
