"""Stream a file's records in batches: their texts, and for a command that copies records, their original bytes."""

import codecs
import io
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, cast

from lexmill.config.source import Format, SourceSettings
from lexmill.errors import Message, Setting
from lexmill.sources.archives import open_members
from lexmill.sources.detection import BINARY_FORMATS, BINARY_SIGNATURES
from lexmill.sources.formats.json_lines import has_multiline_records
from lexmill.sources.input_file import InputFile
from lexmill.sources.member import Member
from lexmill.sources.reading import convert_parser_errors, skip_if_unreadable
from lexmill.sources.record_texts import RecordText, StrictlyDecodedMember, detect_record_format, read_record_texts

LINE_FORMATS = ("text", "jsonl", "csv", "tsv")  # A record is one or more whole lines.
CHARACTERS_PER_BATCH = 2**18
CHARACTERS_PER_RECORD = 32  # Added to each text's length, which bounds the size of a batch of empty texts.
JSON_HINT = "convert it to JSON Lines, as with `jq -c '.[]'`"


class VerbatimBatch(NamedTuple):
    file_name: str
    format_name: Format
    preamble: bytes  # What precedes the file's first record: a byte-order mark, a title and a header.
    texts: list[str]
    records: list[bytes]  # Each with its line terminator, unless it ends a file that lacks one.


class _LineStream:
    """Replaces a member's stream. It returns data as soon as it arrives, and counts the lines."""

    def __init__(self, stream: io.BufferedReader[Any]) -> None:
        self._stream, self.peek, self.line_count = stream, stream.peek, 0

    def read(self, size: int) -> bytes:
        data = self._stream.read1(size)
        self.line_count += data.count(b"\n")
        return data


class _RecordingStream(_LineStream):
    """Also keeps the lines as they are, since decoding changes line terminators and removes color codes."""

    def __init__(self, stream: io.BufferedReader[Any]) -> None:
        super().__init__(stream)
        self._lines: list[bytes] = []
        self._remainder, self._first_line = b"", 1

    def read(self, size: int) -> bytes:
        data = super().read(size)
        lines = (self._remainder + data).splitlines(keepends=True)
        self._remainder = lines.pop() if data and not data.endswith(b"\n") else b""
        self._lines += lines
        return data

    def get_lines(self, first_line: int, last_line: int) -> bytes:
        return b"".join(self._lines[first_line - self._first_line : last_line + 1 - self._first_line])

    def discard_lines(self, last_line: int) -> None:
        del self._lines[: last_line + 1 - self._first_line]
        self._first_line = last_line + 1


def read_text_batches(
    file: InputFile, source: SourceSettings, skip_counts: Counter[str], is_positional: bool
) -> Iterator[list[str]]:
    """Yield the texts of all records. With `is_positional`, a record that cannot keep its position is an error."""
    for member in open_members(file, source, skip_counts):
        # As in a corpus, one unreadable document does not stop the rest of its directory.
        with convert_parser_errors(member) if source.path == member.full_name else skip_if_unreadable(member):
            format_name, stream = detect_record_format(member), _LineStream(member.stream)
            if format_name in LINE_FORMATS:
                member = replace(member, stream=cast(Any, stream))
            if is_positional and format_name in LINE_FORMATS and format_name != "text":
                member = StrictlyDecodedMember(**vars(member))
            for batch in _batch_records(read_record_texts(member, format_name), stream):
                yield [text for _, _, text in batch]


def read_verbatim_batches(
    file: InputFile, source: SourceSettings, skip_counts: Counter[str]
) -> Iterator[VerbatimBatch]:
    """A table without rows yields an empty batch, for its header."""
    for member in open_members(file, source, skip_counts):
        with convert_parser_errors(member):
            format_name = detect_record_format(member)
            _validate_has_lines(member, format_name)
            yield from _read_verbatim_member(member, format_name)


def _read_verbatim_member(member: Member, format_name: Format) -> Iterator[VerbatimBatch]:
    stream, preamble, previous_line = _RecordingStream(member.stream), None, 0
    byte_order_mark = _get_byte_order_mark(member)
    for batch in _batch_records(read_record_texts(replace(member, stream=cast(Any, stream)), format_name), stream):
        records = []
        for first_line, last_line, _ in batch:
            if first_line <= previous_line:
                raise member.create_error("a line has several records", JSON_HINT, first_line)
            records.append(stream.get_lines(first_line, last_line))
            previous_line = last_line
        if preamble is None:
            preamble = stream.get_lines(1, batch[0][0] - 1).removeprefix(byte_order_mark)
            preamble = byte_order_mark + (preamble if preamble.strip() else b"")
            records[0] = records[0].removeprefix(byte_order_mark)
        stream.discard_lines(previous_line)
        yield VerbatimBatch(member.full_name, format_name, preamble, [text for _, _, text in batch], records)
    if preamble is None and (header := stream.get_lines(1, sys.maxsize)).removeprefix(byte_order_mark).strip():
        yield VerbatimBatch(member.full_name, format_name, header, [], [])


def _get_byte_order_mark(member: Member) -> bytes:
    mark = "\ufeff".encode(codecs.lookup(member.encoding).name.removesuffix("-sig"), "ignore")
    return mark if member.stream.peek().startswith(mark) else b""


def _validate_has_lines(member: Member, format_name: Format) -> None:
    if format_name not in LINE_FORMATS:
        problem = f"is read as {format_name}, and only text, JSON Lines, CSV and TSV records can be copied unchanged"
        hint: Message = "save its text as .txt, .jsonl or .csv first"
        if format_name not in (*BINARY_FORMATS, *BINARY_SIGNATURES.values()):  # `format` cannot override these.
            hint = t"{hint}, or set {Setting('format', 'text')} if each line is a record"
        raise member.create_error(problem, hint)
    if format_name == "jsonl" and has_multiline_records(member):
        raise member.create_error("does not have one JSON record per line", JSON_HINT)
    if codecs.lookup(member.encoding).name.startswith(("utf-16", "utf-32")):
        raise member.create_error(f"{member.encoding.upper()} records cannot be copied unchanged", "save it as UTF-8")


def _batch_records(records: Iterable[RecordText], stream: _LineStream) -> Iterator[list[RecordText]]:
    """A batch also ends with the last line that has arrived, so that its output does not wait for more input."""
    batch, length = [], 0
    for record in records:
        batch.append(record)
        length += len(record[2]) + CHARACTERS_PER_RECORD
        if length >= CHARACTERS_PER_BATCH or record[1] == stream.line_count > 0:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch
