"""Read exactly one text for each record of a file, for output that is matched to its input by position.

A corpus drops empty records and splits long ones. Here an empty or skipped record is an empty text.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import override

from lexmill.config.source import Format
from lexmill.sources.delimiters import INNER_LINE_BREAK, LINE_CONTINUES
from lexmill.sources.detection import detect_content_format
from lexmill.sources.formats.markup import strip_markup
from lexmill.sources.member import Member
from lexmill.sources.reading import PARAGRAPH_READERS, TEXT_READERS
from lexmill.sources.records import TABLE_READERS, get_text_converter
from lexmill.sources.text_pattern import NO_MATCH_REASON

type RecordText = tuple[int, int, str]  # The first and last line number, which are 0 for a paragraph, and the text.


class StrictlyDecodedMember(Member):
    """`skip_malformed` would blank a line with an invalid byte, and a table's reader would then lose its position."""

    @override
    def read_chunks(self) -> Iterator[str]:
        return Member.read_chunks(replace(self, source=self.source.model_copy(update={"skip_malformed": False})))


def detect_record_format(member: Member) -> Format:
    """Hard-wrapped lines are joined, and tags removed, only if `format` says so: otherwise a line is a record."""
    format_name = detect_content_format(member)
    return "text" if format_name in ("paragraphs", "tagged") and not member.source.format else format_name


def read_record_texts(member: Member, format_name: Format) -> Iterator[RecordText]:
    """Yield each line, table row, or paragraph of a document."""
    records = _read_texts(member, format_name)
    return _apply_text_pattern(member, records) if member.source.text_pattern else records


def _read_texts(member: Member, format_name: Format) -> Iterator[RecordText]:
    source = member.source
    if format_name in TABLE_READERS:
        convert = get_text_converter(member) or str
        for first_line, last_line, record in TABLE_READERS[format_name](member, source.text_fields):
            # JSON can escape a lone surrogate, which can be neither tokenized nor printed.
            fields = (field.encode(errors="ignore").decode() for field in record)
            yield first_line, last_line, "\n".join(filter(str.strip, map(convert, fields)))
    elif format_name == "text":
        convert = strip_markup if source.strip_markup else str
        yield from ((number, number, convert(line)) for number, line in member.read_lines())
    elif format_name in PARAGRAPH_READERS:
        yield from ((0, 0, text) for text in PARAGRAPH_READERS[format_name](member) if text.strip())
    else:
        yield from ((0, 0, text) for text in _join_segments(TEXT_READERS[format_name](member)))


def _join_segments(chunks: Iterator[str]) -> Iterator[str]:
    remainder = ""
    for chunk in chunks:
        *lines, remainder = (remainder + chunk).replace(LINE_CONTINUES + "\n", "").split("\n")
        yield from (line.replace(INNER_LINE_BREAK, "\n") for line in lines if line.strip())


def _apply_text_pattern(member: Member, records: Iterable[RecordText]) -> Iterator[RecordText]:
    """Unlike a corpus's `TextPattern`, this keeps a record's blank lines, and counts records instead of lines."""
    search = re.compile(member.source.text_pattern or "").search
    for first_line, last_line, text in records:
        matches = list(filter(None, map(search, text.split("\n"))))
        if text.strip() and not matches:
            member.skip_counts[NO_MATCH_REASON] += 1
        yield first_line, last_line, "\n".join(match["text"] or "" for match in matches)
