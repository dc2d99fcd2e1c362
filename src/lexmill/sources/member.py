"""The content of one file, after any archive and compression layers."""

import codecs
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError, Message, Setting
from lexmill.io.compression import PEEK_BYTES, Decompressor
from lexmill.io.decoding import INVALID_BYTES_MARKER, MARK_INVALID_BYTES, decode_chunks
from lexmill.io.tables import NumberedLine
from lexmill.progress import log
from lexmill.sources.input_file import InputFile
from lexmill.sources.name_patterns import find_file_encoding

CHUNK_BYTES = 1 << 20
MAX_RECORD_CHARACTERS = 1 << 24
MALFORMED_REASON = "malformed record"
RESOURCE_LIMIT_HINT = t"split it, export its text or add it to {Setting('exclude')}"
MAX_LOGGED_RECORDS = 10
INVALID_CHARACTER = re.compile(f"[\0{INVALID_BYTES_MARKER}]")
COLOR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # In a saved terminal log.
MAX_INVALID_LINE_FRACTION = 0.2  # Above it, the encoding is wrong and `skip_malformed` does not apply.
# Text is often labeled with an encoding of which it uses an extension.
ENCODING_SUPERSETS = {
    "big5": ("cp950", "big5hkscs"),
    "cp950": ("big5hkscs",),
    "gb2312": ("gb18030",),
    "gbk": ("gb18030",),
}
# With what each is for, since cp1252 would also accept Chinese text, and garble it.
COMMON_ENCODINGS = {
    "cp1252": " for Western European text",
    "gb18030": " for Simplified Chinese",
    "big5": " for Traditional Chinese",
    "utf-16": "",
    "utf-8": "",
}

type SkippedMember = tuple[str, str]  # The name inside an archive, or "" for the file itself; and the reason.


@dataclass(frozen=True)
class Member:
    file: InputFile
    full_name: str  # For messages: `news.txt`, or `news.zip:may/01.txt`.
    name: str  # The last part of `full_name`, whose extension may select the format.
    stream: io.BufferedReader[Any]
    source: SourceSettings
    decompressor: Decompressor  # Has the file's expansion limit.
    skip_counts: Counter[str]  # Skipped files and records, by reason.
    skipped_members: list[SkippedMember] | None = None  # If None, they are logged.
    segmented: bool = False  # Whether spaces are the word boundaries, in Chinese too.
    declared_encoding: str | None = None  # From an HTML or XML file's own declaration.
    size: int = 0  # In bytes: of the archive's entry, or else of the file.

    @property
    def encoding(self) -> str:
        return find_file_encoding(self.full_name, self.source) or self.declared_encoding or self.source.encoding

    @property
    def encoding_hint(self) -> Message:
        """Suggest a key for this file alone, since a single-byte `encoding` would garble the source's UTF-8 files."""
        codec = codecs.lookup(self.encoding).name
        first, *others = ENCODING_SUPERSETS.get(codec) or [name for name in COMMON_ENCODINGS if name != codec]
        uses = {} if codec in ENCODING_SUPERSETS else COMMON_ENCODINGS
        choices = ", ".join([uses.get(first, ""), *(name + uses.get(name, "") for name in others)])
        if self.source.path == self.full_name:
            return t"set {Setting('encoding')} to the file's encoding, such as {first}{choices}"
        setting = Setting("file_encodings", f"{{{json.dumps(self.full_name, ensure_ascii=False)}: {first}}}")
        return t"set this file's encoding, as in {setting}{choices}; or {Setting('encoding')} if all files have it"

    def add_exclusion_hint(self, hint: Message) -> Message:
        """Offer to exclude a file that a directory, a glob or an archive supplied, since it may be a stray one."""
        if self.source.path in (None, self.full_name):
            return hint
        return t"{hint}; to leave this file out, add its name to {Setting('exclude')}"

    def peek_text(self) -> str:
        """Return the first lines without consuming them. `read_chunks` reports any decoding error."""
        head = self.stream.peek()[:PEEK_BYTES]
        text = head.decode(self.encoding, "ignore").removeprefix("\ufeff")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        return text[: text.rfind("\n") + 1 or None] if len(head) == PEEK_BYTES else text

    def read_chunks(self) -> Iterator[str]:
        """Yield the decoded text in chunks, which may end inside a line."""
        chunks = iter(lambda: self.stream.read(CHUNK_BYTES), b"")
        errors = MARK_INVALID_BYTES if self.source.skip_malformed else "strict"
        hint = self.add_exclusion_hint(self.encoding_hint)
        decoded_chunks = decode_chunks(chunks, self.full_name, self.encoding, hint, errors)
        texts = ((number, COLOR_CODE.sub("", text) if "\x1b" in text else text) for number, text in decoded_chunks)
        if self.source.skip_malformed:
            yield from self._clear_invalid_lines(texts)
            return
        for line_number, text in texts:
            if (position := text.find("\0")) >= 0:
                problem = "contains a NUL byte, so the file is binary, corrupt or UTF-16"
                line_number += text.count("\n", 0, position)
                raise self.create_error(problem, t"{Setting('exclude')} it or {self.encoding_hint}", line_number)
            yield text

    def _clear_invalid_lines(self, texts: Iterator[tuple[int, str]]) -> Iterator[str]:
        invalid_count = 0
        for line_number, text in _align_to_lines(texts):
            if "\0" in text or INVALID_BYTES_MARKER in text:
                lines = text.split("\n")
                indices = [index for index, line in enumerate(lines) if INVALID_CHARACTER.search(line)]
                invalid_count += len(indices)
                problem = f"not {self.encoding.upper()} text"
                if invalid_count > max(MAX_LOGGED_RECORDS, MAX_INVALID_LINE_FRACTION * (line_number + len(lines))):
                    problem += f" ({invalid_count:,} lines have invalid bytes)"
                    raise self.create_error(problem, self.encoding_hint, line_number + indices[0])
                for index in indices:
                    self.report_malformed(line_number + index, problem)
                    lines[index] = ""
                text = "\n".join(lines)
            yield text

    def read_lines(self) -> Iterator[NumberedLine]:
        line_number, remainder = 1, ""
        for chunk in self.read_chunks():
            *lines, remainder = (remainder + chunk).split("\n")
            self.validate_record_length(len(lines[0] if lines else remainder), line_number)
            yield from enumerate(lines, line_number)
            line_number += len(lines)
        if remainder:
            yield line_number, remainder

    def read_text(self, hint: Message = "") -> str:
        """Read the entire file as one record. `hint` is passed to `validate_record_length`."""
        text = ""
        for chunk in self.read_chunks():
            text += chunk
            self.validate_record_length(len(text), 1, hint)
        return text

    def create_error(self, problem: Message, hint: Message = "", line_number: int = 0) -> LexmillError:
        return LexmillError(problem, hint, file=self.full_name, line=line_number)

    def validate_record_length(self, length: int, line_number: int, hint: Message = "") -> None:
        if length > MAX_RECORD_CHARACTERS:
            problem = f"a record is over the limit of {MAX_RECORD_CHARACTERS:,} characters"
            raise self.create_error(problem, hint or t"split it, or add the file to {Setting('exclude')}", line_number)

    def report_malformed(self, line_number: int, problem: str) -> None:
        """Raise an error or, with `skip_malformed`, count the record as skipped."""
        if not self.source.skip_malformed:
            raise self.create_error(problem, t"fix the record or set {Setting('skip_malformed', 'true')}", line_number)
        self.skip_counts[MALFORMED_REASON] += 1
        if self.skip_counts[MALFORMED_REASON] <= MAX_LOGGED_RECORDS:
            log.warning("skipped %s, line %d: %s", self.full_name, line_number, problem)

    def report_skipped(self, reason: str) -> None:
        """Record that this file is not read. `reason` must neither quote its text nor name it."""
        if self.skipped_members is None:
            log.warning("skipped %s: %s", self.full_name, reason)
        else:
            self.skipped_members.append((self.full_name[len(self.file.name) + 1 :], reason))


def _align_to_lines(texts: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Move each chunk's incomplete last line to the next chunk, unless that line is longer than a record may be."""
    remainder, next_line_number = "", 1
    for line_number, text in texts:
        text = remainder + text
        end = len(text) if len(text) > MAX_RECORD_CHARACTERS else text.rfind("\n") + 1
        yield line_number, text[:end]
        remainder, next_line_number = text[end:], line_number + text.count("\n")
    yield next_line_number, remainder
