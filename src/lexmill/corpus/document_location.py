"""Find where a document came from, for an error message. Blocks do not record it, so the files are read again."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.sources.archives import open_members
from lexmill.sources.delimiters import INNER_LINE_BREAK
from lexmill.sources.detection import detect_format
from lexmill.sources.input_file import InputFile
from lexmill.sources.reading import TABLE_READERS, read_blocks, read_lines, read_records


class Location(NamedTuple):
    file: str  # With the number of the record or the document, if there is no line.
    line: int = 0


def locate_document(document: str, files: list[InputFile], source: SourceSettings) -> Location:
    """Return the location of the first copy of `document`, which is a line of `read_blocks`."""
    for file in files:
        blocks = read_blocks(file, source, Counter(), skipped_members=[])
        documents = (line for block in blocks for line in block.decode().split("\n")[:-1])
        if number := next((number for number, line in enumerate(documents, 1) if line == document), 0):
            with suppress(LexmillError):  # A binary document has no lines.
                if location := _locate_in_file(document, file, source):
                    return location
            return Location(f"{file.name}, document {number}")
    return Location("")


def _locate_in_file(document: str, file: InputFile, source: SourceSettings) -> Location | None:
    if any(detect_format(member) in TABLE_READERS for member in open_members(file, source, Counter(), False, [])):
        records, words = enumerate(read_records(file, source, [source.text_fields]), 1), document.split()
        return next((Location(f"{file.name}, record {n}") for n, (text,) in records if text.split() == words), None)
    first_line, partial_match = document.split(INNER_LINE_BREAK)[0].strip(), None
    for name, number, line in read_lines(file, source):
        if line.strip() == first_line:
            return Location(name, number)
        if not partial_match and first_line in line:
            partial_match = Location(name, number)
    return partial_match
