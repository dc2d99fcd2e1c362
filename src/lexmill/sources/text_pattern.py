"""`text_pattern`: keep the group `text` of each line, including the lines inside a document."""

import re
from collections.abc import Iterable, Iterator

from lexmill.sources.delimiters import INNER_LINE_BREAK, format_document
from lexmill.sources.member import Member
from lexmill.sources.sandbox import UnreadableDocumentError

NO_MATCH_REASON = "no match for text_pattern"


class TextPattern:
    """Applies to one file. Without `text_pattern`, it changes nothing."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self._pattern = re.compile(member.source.text_pattern) if member.source.text_pattern else None
        self._match_count = self._line_count = 0

    def apply_to_document(self, document: str) -> str:
        """Return an empty string if no text remains."""
        if not self._pattern:
            return document
        lines = list(filter(str.strip, format_document(document).split(INNER_LINE_BREAK)))
        texts = [match["text"] or "" for match in map(self._pattern.search, lines) if match]
        self._match_count += len(texts)
        self._line_count += len(lines)
        return INNER_LINE_BREAK.join(filter(str.strip, texts))

    def apply_to_chunks(self, chunks: Iterable[str]) -> Iterator[str]:
        if not self._pattern:
            return iter(chunks)
        texts = (self.apply_to_document(line) for chunk in chunks for line in chunk.split("\n"))
        return (text + "\n" for text in texts if text)

    def report_unmatched_lines(self) -> None:
        if self._line_count > self._match_count:
            self._member.skip_counts[NO_MATCH_REASON] += self._line_count - self._match_count
            if not self._match_count:
                raise UnreadableDocumentError("no line matches `text_pattern`")
