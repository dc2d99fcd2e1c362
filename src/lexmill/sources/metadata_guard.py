"""Refuse text in which ids, timestamps, senders, labels or tags would be among the most frequent words."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Literal

from lexmill.errors import LexmillError, Message, Setting
from lexmill.sources import line_structure
from lexmill.sources.delimiters import INNER_LINE_BREAK
from lexmill.sources.line_joining import WIDE_RANGES
from lexmill.sources.line_structure import Structure
from lexmill.sources.member import Member

type TextOrigin = Literal["lines", "records", "paragraphs"]

SAMPLE_LINES = 100
SAMPLE_INTERVAL_CHARACTERS = 1 << 19
MIN_METADATA_FRACTION = 0.01  # Of the words: about the frequency of a language's tenth most frequent word.
LINE = re.compile(f"[^\\s][^\n{INNER_LINE_BREAK}]*")
WORD = re.compile(f"[{WIDE_RANGES}]{{1,2}}|[^\\W{WIDE_RANGES}]+")
# Only structures whose settings apply to text of that origin.
FINDERS: dict[TextOrigin, tuple[Callable[[list[str]], Iterator[Structure]], ...]] = {
    "lines": (
        line_structure.find_token_tags,
        line_structure.find_columns,
        line_structure.find_timestamps,
        line_structure.find_labels,
        line_structure.find_markup,
        line_structure.find_identifiers,
    ),
    "records": (line_structure.find_timestamps, line_structure.find_labels, line_structure.find_identifiers),
    "paragraphs": (line_structure.find_timestamps, line_structure.find_labels),
}


class MetadataGuard:
    """Checks a sample of lines at intervals. Files that are shorter than a sample are pooled."""

    def __init__(self) -> None:
        self._pools: dict[TextOrigin, list[tuple[str, str]]] = {origin: [] for origin in FINDERS}  # File name, line.

    def check_chunks(self, member: Member, origin: TextOrigin, chunks: Iterable[str]) -> Iterator[str]:
        """Yield `chunks`, which have complete lines."""
        source = member.source
        if source.allow_metadata or source.text_pattern or source.format == "text":
            yield from chunks
            return
        sample: list[str] = []
        position, sample_position = 0, 0
        for chunk in chunks:
            if position >= sample_position:
                sample += (match[0].rstrip() for match in islice(LINE.finditer(chunk), SAMPLE_LINES - len(sample)))
                if len(sample) == SAMPLE_LINES:
                    _check_sample(member.full_name, origin, sample, member.segmented)
                    sample, sample_position = [], position + SAMPLE_INTERVAL_CHARACTERS
            position += len(chunk)
            yield chunk
        if not sample_position:
            self._pool_lines(member, origin, sample)

    def _pool_lines(self, member: Member, origin: TextOrigin, lines: list[str]) -> None:
        """A pool has three samples' lines, so that one short log among prose does not fail the corpus."""
        pool = self._pools[origin]
        pool += ((member.full_name, line) for line in lines)
        if len(pool) >= 3 * SAMPLE_LINES:
            names, pooled_lines = zip(*pool, strict=True)
            pool.clear()
            file_name = max(dict.fromkeys(names), key=names.count)
            _check_sample(f"{file_name} and other short files", origin, list(pooled_lines), member.segmented)


def _check_sample(file_name: str, origin: TextOrigin, lines: list[str], segmented: bool) -> None:
    for find_structures in FINDERS[origin]:
        if segmented and find_structures is line_structure.find_identifiers:  # Such tokens may be product ids.
            continue
        for structure in find_structures(lines):
            if _count_words(structure.metadata) >= MIN_METADATA_FRACTION * _count_words(lines) > 0:
                problem = f"its lines have {structure.description}, which would be among the most frequent words"
                raise LexmillError(problem, _format_hint(structure, origin), file=file_name)


def _count_words(texts: list[str]) -> int:
    return len(WORD.findall(" ".join(texts)))


def _format_hint(structure: Structure, origin: TextOrigin) -> Message:
    hint: Message = t"correct {Setting('text_field')}" if origin == "records" else t"add it to {Setting('exclude')}"
    if structure.settings:
        hint = t"set {structure.settings[0]}"
        for setting in structure.settings[1:]:
            hint = t"{hint}, {setting}"
        if structure.settings[0].key == "format":
            hint = t"{hint} (in a source of only such files; {Setting('exclude')} them from any other)"
    return t"{hint}, or set {Setting('allow_metadata', 'true')} to read it as it is"
