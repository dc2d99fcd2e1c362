"""Select a file's format: from the source's `format`, its extension or its first lines."""

import re

from lexmill.config.source import Format
from lexmill.errors import Setting
from lexmill.sources import file_types
from lexmill.sources.formats import conll, delimited, json_lines, paragraphs, sqlite, subtitles, tagged, wikiextractor
from lexmill.sources.formats.markup import KNOWN_TAGS
from lexmill.sources.formats.xml_records import XML_START
from lexmill.sources.member import Member
from lexmill.sources.sandbox import UnreadableDocumentError

BINARY_FORMATS = (*file_types.OFFICE_FORMATS, "pdf", "arrow")
BINARY_SIGNATURES: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"%PDF-": "pdf",
    sqlite.SIGNATURE: "sqlite",
}
MEDIAWIKI_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!DOCTYPE.*?>\s*)?<mediawiki\b")
HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype )?html\b", re.IGNORECASE)
DATASET_STATE_START = re.compile(r'\s*\{\s*"_data_files"')  # The state.json of Hugging Face's `save_to_disk`.
# Comments and macro definitions may precede the request that gives a man page its title.
MAN_PAGE_START = re.compile(rb"\s*+(?:[.'\\].*?\n)?\.(?:TH|Dd|so)\s", re.DOTALL)


def detect_format(member: Member) -> Format:
    extension = file_types.get_extension(member.name)
    named_format = file_types.FORMAT_BY_EXTENSION.get(extension)
    head = member.stream.peek()
    signed_format = next((name for signature, name in BINARY_SIGNATURES.items() if head.startswith(signature)), None)
    # `format` is for the source's text files: no binary file can be read as text.
    if binary_format := signed_format or (named_format if named_format in BINARY_FORMATS else None):
        return binary_format
    if member.source.format:
        return member.source.format
    if named_format not in (None, "xml", "markdown"):
        return named_format
    sample, source = member.peek_text(), member.source
    if named_format == "markdown":
        return "jsonl" if json_lines.is_json(sample) else "markdown"
    if markup_format := _detect_markup_format(member, sample) or named_format:
        return markup_format
    if json_lines.is_json(sample):
        return "jsonl"
    if subtitles.SUBTITLES_START.match(sample):
        return "subtitles"
    if conll.CONLLU_ROW.search(sample) and "\t_" in sample:
        return "conll"
    # A source with a `text_field` may mix prose with its tables, but only in .txt files.
    if delimited.is_table(sample, source) or (source.text_field and extension != "txt"):
        return "csv"
    if source.strip_markup or (source.text_pattern and _has_trimmed_line(sample, source.text_pattern)):
        return "text"
    if not source.has_ids and tagged.is_tagged(sample):
        return "tagged"
    return "paragraphs" if not member.segmented and paragraphs.is_hard_wrapped(sample) else "text"


def detect_content_format(member: Member) -> Format:
    """As `detect_format`, but raise UnreadableDocumentError if the content is not corpus text."""
    if reason := detect_skip_reason(member):
        raise UnreadableDocumentError(reason)
    return detect_format(member)


def detect_skip_reason(member: Member) -> str | None:
    """Return why the content is not corpus text, whatever the file's name is."""
    head = member.stream.peek()
    if not member.source.format and MAN_PAGE_START.match(head):  # Its font escapes would be the most frequent words.
        return file_types.UNSUPPORTED_DOCUMENT_REASON
    if not re.search(rb"corpora|_data_files", head):
        return None
    sample = member.peek_text()
    if DATASET_STATE_START.match(sample):
        return file_types.DATASET_METADATA_REASON
    # A page's front matter is YAML too, and the page may show a config.
    is_page = file_types.FORMAT_BY_EXTENSION.get(file_types.get_extension(member.name)) == "markdown"
    return file_types.GENERATED_REASON if not is_page and file_types.is_lexmill_config(sample) else None


def _has_trimmed_line(sample: str, text_pattern: str) -> bool:
    """A pattern with an optional prefix leaves the source's wrapped prose alone."""
    matches = map(re.compile(text_pattern).search, sample.split("\n"))
    return any(match and match["text"] != match.string for match in matches)


def _detect_markup_format(member: Member, sample: str) -> Format | None:
    if MEDIAWIKI_START.match(sample):
        return "mediawiki"
    if wikiextractor.ARTICLE_START.match(sample):
        return "wikiextractor"
    if HTML_START.match(sample):  # A failed download is often a sign-in page under the expected name.
        hint = t"use the text file, or set {Setting('format', 'html')} to read the page"
        raise member.create_error("the content is a web page", hint)
    match = XML_START.match(sample)
    return "xml" if match and (match[1] or "").lower() not in KNOWN_TAGS else None
