"""WikiExtractor's output, with one document per article. Its text is not escaped reliably, so it is not XML."""

import re
from collections.abc import Iterator

from lexmill.sources.formats.markup import strip_markup
from lexmill.sources.member import Member

ARTICLE_START = re.compile(r'\s*<doc id="[^"\n]*" [^\n]*title="[^\n]*">')


def read_articles(member: Member) -> Iterator[str]:
    lines: list[str] = []
    length = line_number = 0
    for line_number, line in member.read_lines():
        if line.strip() == "</doc>":
            yield "\n".join(lines)
            lines, length = [], 0
        elif line.strip() and not ARTICLE_START.match(line):
            lines.append(strip_markup(line))
            length += len(line)
            member.validate_record_length(length, line_number)
    if lines:
        member.report_malformed(line_number, "the last article has no </doc>")
