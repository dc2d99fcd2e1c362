"""Read a source's files as blocks of documents, records, lines or gold-segmented words."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

from lexmill.config.source import Format, SourceSettings
from lexmill.io.batching import batch_by_length
from lexmill.sources.archives import open_members
from lexmill.sources.dates import NO_DATE_REASON, convert_to_day
from lexmill.sources.delimiters import format_document
from lexmill.sources.detection import detect_content_format, detect_format, detect_skip_reason
from lexmill.sources.file_types import NO_TEXT_REASON
from lexmill.sources.formats import (
    binary_documents,
    conll,
    markup,
    mediawiki,
    paragraphs,
    plain,
    python_string,
    subtitles,
    tagged,
    web_page,
    wikiextractor,
)
from lexmill.sources.formats.fields import Record
from lexmill.sources.input_file import InputFile
from lexmill.sources.member import CHUNK_BYTES, RESOURCE_LIMIT_HINT, Member, SkippedMember
from lexmill.sources.metadata_guard import MetadataGuard
from lexmill.sources.record_filter import RecordFilter
from lexmill.sources.records import TABLE_READERS, create_date_parser, read_member_records, validate_has_fields
from lexmill.sources.sandbox import ResourceLimitError, UnreadableDocumentError
from lexmill.sources.text_pattern import TextPattern

NO_TEXT_RECORD_REASON = "no text"
BATCH_CHARACTERS = 1 << 15  # Documents pass through the later steps in chunks, which is faster than one by one.

# Each returns all the paragraphs of a file.
PARAGRAPH_READERS: dict[Format, Callable[[Member], list[str]]] = {
    "html": web_page.read_paragraphs,
    "markdown": markup.read_markdown,
    "docx": binary_documents.read_docx,
    "pptx": binary_documents.read_pptx,
    "pdf": binary_documents.read_pdf,
    "subtitles": subtitles.read_cues,
}
# Each yields chunks of complete lines, with one document per line.
TEXT_READERS: dict[Format, Callable[[Member], Iterator[str]]] = {
    "text": plain.read_documents,
    "paragraphs": paragraphs.read_documents,
    "tagged": tagged.read_documents,
    "python": python_string.read_documents,
    "conll": lambda member: _convert_to_lines(member, conll.read_sentences(member)),
    "mediawiki": lambda member: _convert_to_lines(member, mediawiki.read_articles(member)),
    "wikiextractor": lambda member: _convert_to_lines(member, wikiextractor.read_articles(member)),
}


@dataclass
class Selection:
    """The state of `where` and `date_field` over the files of a shard, and the totals of those that were read."""

    record_filter: RecordFilter
    days: array[int] = field(default_factory=lambda: array("i"))  # Each document's date, as an ordinal.
    characters_by_day: Counter[int] = field(default_factory=Counter)
    read_counts: Counter[str] = field(default_factory=Counter)  # `files` and `bytes`; of an archive, its members'.


def read_blocks(
    file: InputFile,
    source: SourceSettings,
    skip_counts: Counter[str],
    segmented: bool = False,
    skipped_members: list[SkippedMember] | None = None,
    guard: MetadataGuard | None = None,
    selection: Selection | None = None,
) -> Iterator[bytes]:
    """Yield blocks of about 1 MB of UTF-8, with one LF-terminated document per line. Lines may be blank.

    A line break inside a document is INNER_LINE_BREAK. A long line is split into segments, all but the last of which
    end in LINE_CONTINUES. Skipped records are counted in `skip_counts`, by reason. A file or an archive's member that
    is not read is appended to `skipped_members`, or else logged. Calls that share a `guard` pool their short files.
    With `segmented`, spaces are the word boundaries, so those of `word/tag` text are kept. Dates are only recorded in
    `selection`, and records are not grouped: see `corpus.splits` and `corpus.sessions`.
    """
    guard, selection = guard or MetadataGuard(), selection or Selection(RecordFilter(source.where))
    members = open_members(file, source, skip_counts, segmented, skipped_members)
    texts = chain.from_iterable(_read_member(member, guard, selection) for member in members)
    # JSON can escape a lone surrogate, as in a post that was truncated inside an emoji.
    chunks = (text.encode("utf-8", "ignore") for text in texts)
    yield from map(b"".join, batch_by_length(chunks, CHUNK_BYTES * 0.75))


def read_records(
    file: InputFile,
    source: SourceSettings,
    fields: Sequence[str | Sequence[str]],
    skip_counts: Counter[str] | None = None,
) -> Iterator[Record]:
    """Yield the `fields` of each row as text. A missing value is an empty string, and a list of fields is joined."""
    for member in open_members(file, source, Counter() if skip_counts is None else skip_counts):
        with convert_parser_errors(member):
            if not detect_skip_reason(member):
                yield from read_member_records(member, detect_format(member), fields, RecordFilter(source.where))


@contextmanager
def convert_parser_errors(member: Member) -> Iterator[None]:
    """Raise a parser's errors, which have no file name, as LexmillError."""
    try:
        yield
    except UnreadableDocumentError as error:
        raise member.create_error(f"is {error}", "replace it with a readable copy") from None
    except ResourceLimitError as error:
        raise member.create_error(str(error), RESOURCE_LIMIT_HINT) from None


@contextmanager
def skip_if_unreadable(member: Member) -> Iterator[None]:
    """Report an unreadable member as skipped. One that exceeds a limit is still an error."""
    with convert_parser_errors(member):
        try:
            yield
        except UnreadableDocumentError as error:
            member.report_skipped(str(error))


def read_lines(file: InputFile, source: SourceSettings) -> Iterator[tuple[str, int, str]]:
    """Yield each line's file name, 1-based number and text without the newline."""
    for member in open_members(file, source, Counter()):
        for line_number, line in member.read_lines():
            yield member.full_name, line_number, line


def read_gold_words(file: InputFile, source: SourceSettings) -> Iterator[list[str]]:
    """Yield the words of each line of `word/tag` text."""
    for member in open_members(file, source, Counter(), skipped_members=[]):
        if detect_format(member) == "tagged" and not detect_skip_reason(member):
            yield from tagged.read_words(member)


def _read_member(member: Member, guard: MetadataGuard, selection: Selection) -> Iterator[str]:
    with skip_if_unreadable(member):
        format_name, pattern = detect_content_format(member), TextPattern(member)
        validate_has_fields(member, format_name)
        if member.source.date_field:
            texts = _read_dated_texts(member, format_name, pattern, selection)
            yield from guard.check_chunks(member, "records", _convert_to_lines(member, texts))
        else:
            yield from pattern.apply_to_chunks(_read_documents(member, format_name, guard, selection))
        pattern.report_unmatched_lines()
        selection.read_counts.update(files=1, bytes=member.size)


def _read_dated_texts(member: Member, format_name: Format, pattern: TextPattern, selection: Selection) -> Iterator[str]:
    """Yield the texts that have a date, none of them blank, so that each is one document with one day."""
    date_field = member.source.date_field or ""
    parser = create_date_parser(member, format_name, date_field)
    fields = [member.source.text_fields, date_field]
    for text, date_text in read_member_records(member, format_name, fields, selection.record_filter):
        if not text.strip():
            member.skip_counts[NO_TEXT_RECORD_REASON] += 1
        elif (moment := parser.parse_date(date_text)) is None:
            member.skip_counts[NO_DATE_REASON] += 1
        elif text := pattern.apply_to_document(text):
            selection.days.append(day := convert_to_day(moment))
            selection.characters_by_day[day] += len(text)
            yield text


def _read_documents(member: Member, format_name: Format, guard: MetadataGuard, selection: Selection) -> Iterator[str]:
    if format_name in TABLE_READERS:
        records = read_member_records(member, format_name, [member.source.text_fields], selection.record_filter)
        return guard.check_chunks(member, "records", _convert_to_lines(member, chain.from_iterable(records)))
    if format_name in PARAGRAPH_READERS:
        if not (text := "".join(_convert_to_lines(member, filter(str.strip, PARAGRAPH_READERS[format_name](member))))):
            raise UnreadableDocumentError(NO_TEXT_REASON)
        return guard.check_chunks(member, "paragraphs", plain.split_long_lines([text]))
    chunks = TEXT_READERS[format_name](member)
    if format_name not in ("text", "paragraphs"):
        return chunks
    if member.source.strip_markup:
        lines = (line for chunk in chunks for line in chunk.split("\n") if line)
        chunks = _convert_to_lines(member, map(markup.strip_markup, lines))
    return guard.check_chunks(member, "lines", chunks)


def _convert_to_lines(member: Member, documents: Iterable[str]) -> Iterator[str]:
    """Yield chunks of one line per document."""
    for batch in batch_by_length(documents, BATCH_CHARACTERS, padding=1):
        lines = [
            format_document(text) if "\n" in text or "\r" in text else text for text in map(str.strip, batch) if text
        ]
        if len(lines) < len(batch):
            member.skip_counts[NO_TEXT_RECORD_REASON] += len(batch) - len(lines)
        if lines:
            yield "\n".join(lines) + "\n"
