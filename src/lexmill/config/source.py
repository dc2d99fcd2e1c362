"""The settings of a source: its location and its reader options."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from lexmill.config.base import Settings
from lexmill.config.locations import validate_location
from lexmill.config.selection import RECORD_KEYS, RecordSelectionSettings
from lexmill.errors import InvalidSettingError, Setting
from lexmill.io.tables import SEPARATORS
from lexmill.io.uris import is_valid_http_url

Format = Literal[
    "text", "paragraphs", "html", "markdown", "docx", "pptx", "pdf", "subtitles",
    "jsonl", "csv", "tsv", "xlsx", "parquet", "arrow", "sqlite", "xml",
    "tagged", "conll", "mediawiki", "wikiextractor", "python",
]  # fmt: skip
RECORD_FORMATS = ("jsonl", "csv", "tsv", "xlsx", "parquet", "arrow", "sqlite", "xml")
DEFAULT_TEXT_FIELD = "text"


class ReaderSettings(Settings):
    path: str | None = Field(default=None, min_length=1)
    """A file, a directory (read recursively) or a glob, in which `**` matches any number of directories. It
    may be an fsspec URI, such as `s3://team/text/`."""
    url: str | None = Field(default=None, repr=False)
    """An HTTP or HTTPS URL. Its username, password and query string are never logged or stored."""
    pypi: str | None = None
    """`name==version`: an archive from your package index, read as data and never executed."""
    sha256: str | None = None
    """The download's checksum. Without it, each run sends a conditional request to check a `url` for changes."""
    member: str | None = Field(default=None, min_length=1)
    """A name or glob that selects files inside a zip or tar archive. Default: all files."""
    exclude: tuple[str, ...] = ()
    """Names or globs of files and directories to leave out, at any depth and inside archives: `**/drafts/**`."""
    format: Format | None = None
    """`text` has one document per line; `paragraphs` is hard-wrapped. Default: detected from each file's name, then
    from its first lines."""
    encoding: str = "utf-8"
    """The text encoding, such as `gb18030`, `big5` or `utf-16`; a byte-order mark is allowed."""
    file_encodings: dict[str, str] = Field(default_factory=dict)
    """The encodings of files that differ from `encoding`, by name or glob: `{old/notes.txt: cp1252}`."""
    text_field: str | tuple[str, ...] | None = None
    """The field or column that contains the text, case-insensitive (default `text`), or a list of them. `a.b` is a
    nested field, also inside lists; a number is a 1-based column index in a table without a header; for
    `format: python` it names the string."""
    separator: str | None = Field(default=None, min_length=1)
    """The string between a table's cells, such as `_!_`. Default: a tab, comma, semicolon or pipe, by the header."""
    escape_character: str | None = Field(default=None, min_length=1, max_length=1)
    """The character that escapes a quote in a table, usually a backslash. Default: quotes are doubled."""
    query: str | None = Field(default=None, min_length=1)
    """The SQL query that selects the text of a SQLite database, which is opened read-only."""
    text_pattern: str | None = None
    """A regular expression whose group `(?P<text>...)` is the text of a line. Other lines are skipped and counted."""
    strip_markup: bool | None = None
    """Remove HTML and Markdown from each record or line. Default: from records' fields, and not from plain text."""
    allow_metadata: bool = False
    """Accept text in which ids, timestamps, senders, labels or tags would be among the most frequent words."""
    skip_malformed: bool = False
    """Log and count malformed records, and lines with an invalid byte, instead of failing at the first."""
    split: Literal["train", "valid", "test"] | None = None
    """Assigns the entire source to one split. Default: documents are split by hash."""
    credit: str | None = None
    """The data's attribution, shown in the report."""
    research_only: bool = False
    """The data's terms allow only research. The manifest records it beside `credit`, and the report warns of it."""

    @property
    def text_fields(self) -> tuple[str, ...]:
        fields = self.text_field or DEFAULT_TEXT_FIELD
        return (fields,) if isinstance(fields, str) else fields

    @field_validator("path")
    @classmethod
    def _validate_path(cls, path: str | None) -> str | None:
        return validate_location(path, "use `url:` for HTTP and HTTPS URLs")

    @field_validator("url")
    @classmethod
    def _validate_url(cls, url: str | None) -> str | None:
        if url is None or is_valid_http_url(url):
            return url
        problem = "expected http://host/file or https://host/file, with any / ? # in a password percent-encoded"
        raise InvalidSettingError(problem, t"use {Setting('path')} for a local file or a bucket")

    @field_validator("pypi")
    @classmethod
    def _normalize_pin(cls, pin: str | None) -> str | None:
        if pin is not None and not re.fullmatch(r"[A-Za-z0-9][\w.-]* *== *\d[\w.!+-]*", pin):
            raise InvalidSettingError("expected name==version, such as snownlp==0.12.3")
        return pin and pin.replace(" ", "")

    @field_validator("sha256")
    @classmethod
    def _normalize_checksum(cls, checksum: str | None) -> str | None:
        checksum = checksum and checksum.strip().lower().removeprefix("sha256:")
        if checksum is not None and not re.fullmatch(r"[0-9a-f]{64}", checksum):
            raise InvalidSettingError("expected 64 hexadecimal digits, as printed by `sha256sum`")
        return checksum

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, encoding: str) -> str:
        with suppress(LookupError, ValueError):
            "a".encode(encoding)
            return encoding
        raise InvalidSettingError("unknown encoding", "common encodings are utf-8, gb18030, big5, utf-16 and cp1252")

    @field_validator("file_encodings")
    @classmethod
    def _validate_file_encodings(cls, encodings: dict[str, str]) -> dict[str, str]:
        return {pattern: cls._validate_encoding(encoding) for pattern, encoding in encodings.items()}

    @field_validator("exclude", mode="before")
    @classmethod
    def _wrap_single_pattern(cls, patterns: object) -> object:
        return [patterns] if isinstance(patterns, str) else patterns

    @field_validator("text_field")
    @classmethod
    def _validate_text_field(cls, fields: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        if fields is not None and not (fields and all(fields)):
            raise InvalidSettingError("expected a field's name or a list of names")
        return fields

    @field_validator("separator", "escape_character")
    @classmethod
    def _validate_delimiter(cls, delimiter: str | None) -> str | None:
        if delimiter and re.search('["\r\n\0]', delimiter):
            raise InvalidSettingError("must not contain a double quote, a line break or NUL")
        return delimiter and delimiter.replace(r"\t", "\t")  # Only double quotes make YAML expand it.

    @field_validator("text_pattern")
    @classmethod
    def _validate_text_pattern(cls, pattern: str | None) -> str | None:
        try:
            if pattern is None or "text" in re.compile(pattern).groupindex:
                return pattern
        except re.PatternError as error:
            raise InvalidSettingError(f"not a valid regular expression ({error})") from None
        raise InvalidSettingError("has no group named `text`", "enclose the part to keep in (?P<text>...)")

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        if sum(location is not None for location in (self.path, self.url, self.pypi)) != 1:
            yield InvalidSettingError(t"set exactly one of {Setting('path')}, `url` and `pypi`")
        if self.path and self.sha256:
            yield InvalidSettingError("`sha256` verifies downloads only", t"remove it from a {Setting('path')} source")
        if self.escape_character and self.escape_character in (self.separator or SEPARATORS):
            yield InvalidSettingError(t"{Setting('escape_character')} is also a separator", "use a backslash")
        if self.format == "sqlite" and not self.query:
            problem = t"{Setting('format', 'sqlite')} requires {Setting('query')}"
            yield InvalidSettingError(problem, "set it to a query such as `select body from tickets`")
        if self.format == "python" and not isinstance(self.text_field, str):
            problem = t"{Setting('format', 'python')} requires {Setting('text_field')}"
            yield InvalidSettingError(problem, "set it to the name of the string to read")


class SourceSettings(RecordSelectionSettings, ReaderSettings):
    """One file, directory, glob or download. Set exactly one of `path`, `url` and `pypi`."""

    has_ids: ClassVar[bool] = False

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        yield from super().iter_conflicts()
        for key in RECORD_KEYS if self.format and self.format not in RECORD_FORMATS else ():
            if getattr(self, key):
                problem = t"{Setting(key)} requires records with fields, and {Setting('format', self.format)} has none"
                yield InvalidSettingError(problem, f"remove it, or use one of {', '.join(RECORD_FORMATS)}")
        if self.weight != 1 and self.split in ("valid", "test"):
            yield InvalidSettingError(t"`weight` applies to train only, not to `split: {self.split}`", "remove it")
