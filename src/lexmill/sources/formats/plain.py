"""Plain text, with one document per line of any length."""

import re
from collections.abc import Iterable, Iterator

from lexmill.sources.delimiters import LINE_CONTINUES
from lexmill.sources.member import Member

MAX_LINE_CHARACTERS = 1 << 16
# A longer line is split after one of these, in order of preference. Segments are masked separately, so a space, which
# can be inside a telephone number or a blocked name, is the last choice.
SPLIT_DELIMITERS = (". ", "。", "！", "？", "\t", "；", "，", "、", ", ")
LAST_SPACE_PATTERNS = (re.compile(r".*[^\W\d] (?=[^\W\d])"), re.compile(r".*[ \u3000]"))  # Between letters; any.


def read_documents(member: Member) -> Iterator[str]:
    return split_long_lines(member.read_chunks())


def split_long_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Yield chunks of complete lines. The split positions do not depend on the boundaries of `chunks`."""
    text = ""
    for chunk in chunks:
        text += chunk
        start = line_start = 0
        while len(text) - line_start > MAX_LINE_CHARACTERS:
            limit = line_start + MAX_LINE_CHARACTERS
            if (line_end := text.rfind("\n", line_start, limit + 1)) >= 0:
                line_start = line_end + 1
            else:
                line_start = _find_split_position(text, line_start + MAX_LINE_CHARACTERS // 2, limit)
                yield text[start:line_start] + LINE_CONTINUES + "\n"
                start = line_start
        end = max(text.rfind("\n", start) + 1, start)
        if end > start:
            yield text[start:end]
        text = text[end:]
    if text:
        yield text + "\n"


def _find_split_position(text: str, min_position: int, max_position: int) -> int:
    for delimiter in SPLIT_DELIMITERS:
        if (position := text.rfind(delimiter, min_position, max_position)) >= 0:
            return position + len(delimiter)
    for pattern in LAST_SPACE_PATTERNS:
        if match := pattern.match(text, min_position, max_position):
            return match.end()
    return max_position
