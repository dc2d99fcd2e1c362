"""Hard-wrapped text, with one document per paragraph."""

import re
from collections.abc import Iterator
from itertools import batched, groupby, pairwise
from typing import NamedTuple

from lexmill.io.batching import batch_by_length
from lexmill.sources.formats.plain import MAX_LINE_CHARACTERS, split_long_lines
from lexmill.sources.line_joining import (
    SENTENCE_TERMINATOR,
    WIDE_CHARACTER,
    get_display_width,
    get_first_word,
    is_wide_boundary,
)
from lexmill.sources.member import Member

WRAP_WIDTH_RANGE = range(30, 133)
MIN_FULL_LINE_RATIO = 0.75  # Of the wrap width. A long word can leave the remainder empty.
WINDOW_LINES = 64  # Detection is repeated for each window of this many lines without a blank one.


class LineEndCounts(NamedTuple):
    mid_sentence: int  # Among the lines of over half the wrap width.
    wrapped: int  # The mid-sentence ends at which the next word would not fit.
    paragraph: int


def read_documents(member: Member) -> Iterator[str]:
    return split_long_lines(map("".join, batch_by_length(_unwrap_lines(member), MAX_LINE_CHARACTERS)))


def is_hard_wrapped(sample: str) -> bool:
    """Test whether lines break in mid-sentence at one width and paragraphs end like sentences.

    Both are required: titles, queries and tokenized sentences also lack a period, and some have uniform length.
    """
    if len(sample) > WRAP_WIDTH_RANGE.stop * (sample.count("\n") + 1):
        return False
    lines = [line.rstrip() for line in sample.strip("\n").split("\n")]
    wrap_width = _estimate_wrap_width(lines)
    if wrap_width not in WRAP_WIDTH_RANGE:
        return False
    # Manual or proportional-font wrapping varies in width. Without blank lines, require an exact width.
    tolerance = wrap_width // 8 if "" in lines or WIDE_CHARACTER.search(sample) else 1
    counts = _count_line_ends(lines, wrap_width, tolerance)
    min_wrapped_count = max(2, 0.8 * counts.mid_sentence, 0.25 * sum(map(bool, lines)))
    return counts.wrapped >= min_wrapped_count and counts.paragraph >= counts.wrapped / 40


def _count_line_ends(lines: list[str], wrap_width: int, tolerance: int) -> LineEndCounts:
    break_count = wrap_count = paragraph_count = 0
    for line, next_line in pairwise([*lines, ""]):
        width = get_display_width(line)
        if SENTENCE_TERMINATOR.search(line[-4:]):
            paragraph_count += not next_line or width < MIN_FULL_LINE_RATIO * wrap_width
        elif next_line and width > wrap_width / 2:
            break_count += 1
            extended_width = width + 1 + get_display_width(get_first_word(next_line))
            wrap_count += width <= wrap_width + max(tolerance, 4) and extended_width > wrap_width - tolerance
    return LineEndCounts(break_count, wrap_count, paragraph_count)


def _unwrap_lines(member: Member) -> Iterator[str]:
    """Join lines. A paragraph ends at a blank line, an indent or, in a file without blank lines, a short line."""
    sample = member.peek_text().strip()
    has_blank_lines = re.search(r"\n[^\S\n]*\n", sample)
    wrap_width = _estimate_wrap_width(sample.split("\n"))
    min_width = 0 if has_blank_lines else MIN_FULL_LINE_RATIO * wrap_width
    previous_text, previous_indent = "", 0
    for lines, is_wrapped in _split_windows(member, wrap_width):
        parts = []
        for line in lines:
            text, indent = line.strip(), len(line) - len(line.lstrip())
            if previous_text:
                is_indented = line.startswith("\u3000") or (not has_blank_lines and indent > previous_indent)
                is_after_short_line = min_width and get_display_width(previous_text) < min_width
                if not (text and is_wrapped) or is_indented or is_after_short_line:
                    parts.append("\n")
                elif member.segmented or _should_insert_space(previous_text, text):
                    parts.append(" ")
            parts.append(text)
            previous_text, previous_indent = text, indent
        yield "".join(parts)


def _split_windows(member: Member, wrap_width: int) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Yield lines, and whether they are wrapped: a wrapped preface may precede one-line documents."""
    lines = (line for chunk in split_long_lines(member.read_chunks()) for line in chunk[:-1].split("\n"))
    for is_blank, run in groupby(lines, lambda line: not line.strip()):
        is_wrapped = True
        for window in batched(run, WINDOW_LINES, strict=False):
            if len(window) == WINDOW_LINES and not (is_blank or member.source.format):
                is_wrapped = _is_wrapped_window(list(map(str.rstrip, window)), wrap_width)
            yield window, is_wrapped


def _is_wrapped_window(lines: list[str], wrap_width: int) -> bool:
    counts = _count_line_ends(lines, wrap_width, wrap_width // 8)
    has_sentence_end = bool(re.search(r"[.!?。！？]", "".join(lines)))
    return has_sentence_end and counts.wrapped >= max(2, 0.7 * counts.mid_sentence)


def _should_insert_space(previous_line: str, next_line: str) -> bool:
    if is_wide_boundary(previous_line, next_line):
        # Segmented Chinese was wrapped at a space.
        return previous_line.count(" ") > len(previous_line) / 6
    return not (previous_line.endswith("-") and previous_line[-2:-1].isalpha())


def _estimate_wrap_width(lines: list[str]) -> int:
    """Return the 90th percentile of the line widths."""
    widths = sorted(get_display_width(line) for line in lines if line)
    return widths[len(widths) * 9 // 10] if widths else 0
