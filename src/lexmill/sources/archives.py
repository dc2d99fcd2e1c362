"""Stream the members of archives and compressed files. Nothing is extracted to disk, so path traversal cannot occur."""

import re
import stat
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import IO, Self

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError, Setting
from lexmill.io.compression import CODECS, Decompressor, detect_container, report_corruption
from lexmill.io.lfs import reject_lfs_pointer
from lexmill.sources import file_types
from lexmill.sources.input_file import InputFile
from lexmill.sources.local_file import open_seekable
from lexmill.sources.member import CHUNK_BYTES, Member, SkippedMember
from lexmill.sources.name_patterns import is_name_match

MAX_NESTING_DEPTH = 6
MAX_EXAMPLE_NAMES = 5
ZIP_UTF8_NAME_FLAG = 0x800
# An Office file that is downloaded without an extension has one of these parts.
EXTENSION_BY_OFFICE_PART = {"word/document.xml": "docx", "ppt/presentation.xml": "pptx", "xl/workbook.xml": "xlsx"}

type ArchiveEntry = tuple[str, int, IO[bytes] | None]  # A name, a size, and the content unless it is a link or a device


def open_members(
    file: InputFile,
    source: SourceSettings,
    skip_counts: Counter[str],
    segmented: bool = False,
    skipped_members: list[SkippedMember] | None = None,
) -> Iterator[Member]:
    """Yield the file itself, or the selected files inside it. Each must be read before the next is requested."""
    try:
        stream = _exclude_incomplete_line(file).open()
    except OSError as error:
        raise LexmillError(f"cannot read {file.name}: {error.strerror}") from None
    with stream:
        decompressor = Decompressor(file.path, file.name)
        root = Member(file, file.name, file.name, stream, source, decompressor, skip_counts, skipped_members, segmented)
        yield from _unpack_member(replace(root, size=file.size or file.path.stat().st_size), source.member, depth=0)


def _exclude_incomplete_line(file: InputFile) -> InputFile:
    """If a text file has grown since planning, its planned length may end inside a record or a character."""
    if not file.size or file.path.stat().st_size <= file.size:
        return file
    with file.open() as stream:
        if detect_container(stream) or b"\0" in stream.peek():
            return file
        start = stream.seek(max(file.size - CHUNK_BYTES, 0))
        line_end = stream.read().rfind(b"\n") + 1
    return replace(file, size=start + line_end) if line_end else file


def _unpack_member(member: Member, pattern: str | None, depth: int) -> Iterator[Member]:
    reject_lfs_pointer(member.stream.peek(), member.full_name)
    extension = file_types.get_extension(member.name)
    if reason := file_types.UNSUPPORTED_REASONS.get(extension):
        raise LexmillError(f"{member.full_name} is {reason}", "save its text as .docx, PDF, HTML, CSV or plain text")
    container = detect_container(member.stream)
    if container == "zip" and file_types.FORMAT_BY_EXTENSION.get(extension) in file_types.OFFICE_FORMATS:
        container = None
    if not container:
        if pattern:
            raise member.create_error("not a zip or tar archive", t"remove {Setting('member')} or exclude this file")
        yield member
    elif depth == MAX_NESTING_DEPTH:
        raise member.create_error(f"over {MAX_NESTING_DEPTH} layers of archives and compression", "unpack it first")
    elif container in CODECS:
        stream = member.decompressor.decompress(member.stream, container, member.full_name)
        yield from _unpack_member(replace(member, stream=stream), pattern, depth + 1)
    elif container == "zip" and (office_extension := _detect_office_extension(member)):
        yield replace(member, name=f"{member.name}.{office_extension}")
    else:
        entries = _read_zip_entries(member) if container == "zip" else _read_tar_entries(member)
        for name, size, content in _select_entries(member, entries, pattern):
            full_name = f"{member.full_name}:{name}"
            stream = member.decompressor.limit_stream(content, full_name)
            entry = replace(member, full_name=full_name, name=name, stream=stream, size=size)
            yield from _unpack_member(entry, None, depth + 1)


def _detect_office_extension(member: Member) -> str | None:
    if not member.stream.seekable():
        return None
    with report_corruption(member.full_name, RuntimeError, ValueError), zipfile.ZipFile(member.stream) as archive:
        names = archive.namelist()
    member.stream.seek(0)
    return next((extension for part, extension in EXTENSION_BY_OFFICE_PART.items() if part in names), None)


def _select_entries(
    archive: Member, entries: Iterator[ArchiveEntry], pattern: str | None
) -> Iterator[tuple[str, int, IO[bytes]]]:
    pattern = pattern and pattern.removeprefix("./")
    example_names: list[str] = []
    has_match = False
    for stored_name, size, content in entries:
        name = "/".join(part for part in re.split(r"[/\\]", stored_name) if part.strip(".")) or "."
        if len(example_names) < MAX_EXAMPLE_NAMES:
            example_names.append(name)
        if pattern and not _is_pattern_match(name, pattern):
            continue
        reason = _get_entry_skip_reason(archive, name)
        if content is None or (reason and name != pattern):
            reason = reason or file_types.ARCHIVE_LINK_REASON
            if file_types.is_unread_document(reason):
                replace(archive, full_name=f"{archive.full_name}:{name}").report_skipped(reason)
            else:
                archive.skip_counts[f"file in an archive: {reason}"] += 1
            continue
        has_match = True
        yield name, size, content
    if not has_match and archive.full_name == archive.file.name:
        problem = t"no file matches {Setting('member', pattern)}" if pattern else "contains no text file"
        raise archive.create_error(problem, f"its first entries are: {', '.join(example_names) or 'none'}")


def _get_entry_skip_reason(archive: Member, name: str) -> str | None:
    for pattern in archive.source.exclude:
        # A pattern may include the archive's name. One that matches that name alone matches the source's own path.
        includes_archive = not is_name_match(archive.full_name, pattern)
        if is_name_match(name, pattern) or (includes_archive and is_name_match(f"{archive.full_name}:{name}", pattern)):
            return file_types.EXCLUDED_REASON
    *directories, base_name = name.split("/")
    directory_reasons = filter(None, map(file_types.get_directory_skip_reason, directories))
    return next(directory_reasons, None) or file_types.get_skip_reason(base_name, archive.source)


def _is_pattern_match(name: str, pattern: str) -> bool:
    """Match a pattern that may omit leading directories, or name a directory."""
    path, pattern = f"/{name}/", pattern.strip("/")
    glob = pattern.replace("**/", "*")
    return f"/{pattern}/" in path or fnmatchcase(path, f"*/{glob}/") or fnmatchcase(name, pattern)


def _read_zip_entries(member: Member) -> Iterator[ArchiveEntry]:
    with (
        # zipfile raises these two, for encryption, an unknown compression method and a corrupt directory.
        report_corruption(member.full_name, RuntimeError, ValueError),
        open_seekable(member.stream) as file,
        zipfile.ZipFile(file) as archive,
    ):
        for info in archive.infolist():
            if stat.S_ISLNK(info.external_attr >> 16):
                yield info.filename, 0, None
            elif not info.filename.endswith(("/", "\\")):
                with archive.open(info) as content:
                    yield _decode_zip_name(info, member.source.encoding), info.file_size, content


def _decode_zip_name(info: zipfile.ZipInfo, encoding: str) -> str:
    """Undo zipfile's cp437 decoding: Windows and macOS store names in the locale's encoding, without a flag."""
    if not info.flag_bits & ZIP_UTF8_NAME_FLAG:
        # Chinese Windows writes GBK names whatever the encoding of the content is.
        for name_encoding in (encoding if "a".encode(encoding) == b"a" else "utf-8", "gb18030"):
            with suppress(UnicodeError):
                return info.filename.encode("cp437").decode(name_encoding)
    return info.filename


class _StrictTarInfo(tarfile.TarInfo):
    """tarfile treats a truncated or corrupt header as the end of the archive, which would silently drop the rest."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(str(error)) from None


def _read_tar_entries(member: Member) -> Iterator[ArchiveEntry]:
    with (
        report_corruption(member.full_name, ValueError),
        tarfile.open(fileobj=member.stream, mode="r|", tarinfo=_StrictTarInfo, stream=True) as archive,  # type: ignore[call-overload]
    ):
        for info in iter(archive.next, None):  # With `stream=True`, headers do not accumulate in memory.
            if not info.isdir():
                yield info.name, info.size, archive.extractfile(info) if info.isfile() else None
    # The codec's checksum follows the archive's last block.
    while member.stream.read(CHUNK_BYTES):
        pass
