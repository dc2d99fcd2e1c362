"""Rebuild a PDF's paragraphs from its lines. Coordinates are in points, and y increases upward."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from lexmill.sources.line_joining import SENTENCE_TERMINATOR, get_display_width, get_first_word, is_wide_boundary

LINE_END_HYPHEN = "\ufffe"
HYPHENATED_WORD = re.compile(rf"(?<!\w)(\w*){LINE_END_HYPHEN}(\w*)")
LIST_MARKER = re.compile(r"[•◦▪■●‣\uf0b7\uf0a7]|(?:[-–*]|\d{1,2}[.)]) |\d{1,2}、")
PAGE_NUMBER = re.compile(r"\W*(?:(?:page|第) ?)?(?:\d+|[ivx]+)(?: ?(?:/|of|页\W*共) ?\d+)? ?页?\W*", re.IGNORECASE)
MARGIN_FRACTION = 0.12  # Of the page's height, at its top and at its bottom.
MIN_HEADER_REPEATS = 3
MIN_PARAGRAPH_GAP_RATIO = 1.25  # To the distance between a paragraph's lines.
MIN_FULL_LINE_RATIO = 0.7  # To the column's width.
MAX_FONT_SIZE_RATIO = 1.3


class Line(NamedTuple):
    text: str
    left: float
    right: float
    bottom: float
    height: float


class Page(NamedTuple):
    lines: list[Line]  # In reading order.
    bottom: float
    top: float


def build_paragraphs(pages: list[Page]) -> list[str]:
    page_lines = _remove_running_headers(pages)
    line_spacing = _estimate_line_spacing(page_lines)
    parts: list[str] = []
    previous, column_right = None, 0.0
    for lines in page_lines:
        for index, line in enumerate(lines):
            if previous is None or _is_paragraph_break(previous, line, column_right, line_spacing, index == 0):
                parts.append("\n")
            elif re.search(r"\w-$", parts[-1][-2:]):
                parts[-1] = parts[-1][:-1] + LINE_END_HYPHEN
            elif not (previous.text.endswith(LINE_END_HYPHEN) or is_wide_boundary(previous.text, line.text)):
                parts.append(" ")
            parts.append(line.text)
            previous, column_right = line, _estimate_column_right(lines, index)
    return _join_hyphenated_words("".join(parts)).split("\n")[1:]


def _remove_running_headers(pages: list[Page]) -> list[list[Line]]:
    """Drop page numbers, and lines that recur in the top or bottom margin apart from their digits."""

    def get_key(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+|\b[ivx]+\b", "0", line.text), round(line.bottom)

    margin_lines = [_find_margin_lines(page) for page in pages]
    counts = Counter(key for lines in margin_lines for key in set(map(get_key, lines)))
    min_count = max(min(MIN_HEADER_REPEATS, len(pages)), 2)
    headers = (
        {line for line in lines if counts[get_key(line)] >= min_count or PAGE_NUMBER.fullmatch(line.text)}
        for lines in margin_lines
    )
    return [[line for line in page.lines if line not in lines] for page, lines in zip(pages, headers, strict=True)]


def _find_margin_lines(page: Page) -> list[Line]:
    """Return the lines in a margin that a gap separates from the body, whose own first line may be there too."""
    margin = MARGIN_FRACTION * (page.top - page.bottom)
    margin_lines = []
    for sign, edge in ((-1, page.top), (1, page.bottom)):
        lines = sorted(page.lines, key=lambda line: sign * line.bottom)
        for count, (line, inner_line) in enumerate(pairwise(lines), 1):
            if abs(line.bottom - edge) > margin or (len(line.text) > 40 and SENTENCE_TERMINATOR.search(line.text[-4:])):
                break
            if abs(inner_line.bottom - line.bottom) > 2 * line.height:
                margin_lines += lines[:count]
                break
    return margin_lines


def _estimate_line_spacing(page_lines: list[list[Line]]) -> float:
    """Return the median distance, in line heights, after a line that ends in mid-sentence."""
    spacings = sorted(
        (line.bottom - next_line.bottom) / line.height
        for lines in page_lines
        for line, next_line in pairwise(lines)
        if line.bottom - next_line.bottom > line.height / 2 and not SENTENCE_TERMINATOR.search(line.text[-4:])
    )
    return spacings[(len(spacings) - 1) // 2] if spacings else 1.2


def _estimate_column_right(lines: list[Line], index: int) -> float:
    """Return the right margin of the nearby lines that start in the same column."""
    line = lines[index]
    nearby_lines = lines[max(index - 4, 0) : index + 5]
    return max([other.right for other in nearby_lines if abs(other.left - line.left) < 4 * line.height])


def _is_paragraph_break(line: Line, next_line: Line, column_right: float, spacing: float, is_new_page: bool) -> bool:
    if line.text.endswith(LINE_END_HYPHEN):
        return False
    is_sentence_end = bool(SENTENCE_TERMINATOR.search(line.text[-4:]))
    if not is_sentence_end and next_line.text[0].islower() and line.right > (line.left + column_right) / 2:
        return False
    gap = 0 if is_new_page else line.bottom - next_line.bottom
    heights = sorted((line.height, next_line.height))
    if gap > MIN_PARAGRAPH_GAP_RATIO * spacing * heights[1] or heights[1] > MAX_FONT_SIZE_RATIO * heights[0]:
        return True
    if LIST_MARKER.match(next_line.text):
        return True
    if not is_sentence_end:
        is_short = line.right - line.left < MIN_FULL_LINE_RATIO * (column_right - line.left)
        return is_short and not next_line.text[0].islower()
    column_width = (next_line.right - next_line.left) / get_display_width(next_line.text)
    next_word_width = column_width * (get_display_width(get_first_word(next_line.text)) + 2)
    is_indented = line.height < next_line.left - line.left < 4 * line.height
    return is_indented or line.right + next_word_width < column_right


def _join_hyphenated_words(text: str) -> str:
    """Keep a line-end hyphen only where the rest of the document suggests a compound, such as `well-known`."""
    if LINE_END_HYPHEN not in text:
        return text
    other_text = HYPHENATED_WORD.sub(" ", text).lower()
    words = set(re.findall(r"\w+", other_text))
    compounds = set(re.findall(r"(?<!\w)(\w+)-(?=(\w+))", other_text))

    def join_halves(match: re.Match[str]) -> str:
        first, second = match[1].lower(), match[2].lower()
        is_compound = (
            (first, second) in compounds
            or not (first + second).isalpha()
            or (match[2][:1].isupper() and not match[1].isupper())
            or (first + second not in words and min(len(first), len(second)) > 3 and {first, second} <= words)
        )
        return f"{match[1]}-{match[2]}" if is_compound else match[1] + match[2]

    return HYPHENATED_WORD.sub(join_halves, text).replace(LINE_END_HYPHEN, "")
