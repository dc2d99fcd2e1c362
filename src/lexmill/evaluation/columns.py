"""Find the header of a table of word pairs or analogies, and the columns to read."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from lexmill.errors import LexmillError, Setting
from lexmill.io.tables import scan_preamble

MAX_HEADER_SEARCH_ROWS = 10
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
WORD_PREFIX = r"(word|w|term|token|item|concept|lemma|词语|单词|词汇|词)[ _.-]?"
WORD_NAME = re.compile(
    rf"{WORD_PREFIX}([1-4a-d一二三四]|one|two)"
    r"|(first|second|third|fourth|left|right)([ _]word)?|[a-d]|[ab](\*|'|_?star|_?prime)|expected|answer|target",
    re.IGNORECASE,
)
ORDINALS = (
    ("1", "a", "一", "one", "first", "left"),
    ("2", "b", "二", "two", "second", "right"),
    ("3", "c", "三", "third"),
)
SCORE_NAME = re.compile(
    r"score|^sim(ilarity|lex.*)?$|similarity|relatedness|mean|average|^avg|human|gold|^rating$|分数|得分|评分|相似度|相关度",
    re.IGNORECASE,
)
NON_SCORE_NAME = re.compile(r"(^|[\W_])(id|no|index|rank|row|count|freq\w*|n|sd|std\w*)$|^$|序号|编号", re.IGNORECASE)
SECTION_NAME = re.compile(r"section|category|relation|type|group|类别|类型|关系", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    words: tuple[int, ...]
    score: int | None = None
    section: int | None = None

    @property
    def used_indices(self) -> tuple[int, ...]:
        return self.words if self.score is None else (*self.words, self.score)


def parse_number(cell: str) -> float | None:
    """Parse a finite number. Scores are far below 1,000, so a comma is a decimal separator."""
    cell = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    number = float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else math.nan
    return number if math.isfinite(number) else None


def find_header(rows: list[list[str]], word_count: int, requested_columns: Sequence[int | str] | None) -> int | None:
    """Return the header's index. An unrecognized header is later reported as a skipped line, which is harmless."""
    names = {name.casefold() for name in requested_columns or () if isinstance(name, str)}

    def is_header(cells: list[str]) -> bool:
        if names and names <= {cell.casefold() for cell in cells}:
            return True
        return _is_pair_header(cells) if word_count == 2 else _is_analogy_header(cells, rows)

    def is_pair(cells: list[str]) -> bool:
        mask = _get_numeric_mask(cells)
        return word_count == 2 and len(cells) > 2 and any(mask) and mask == _get_numeric_mask(rows[-1])

    header_indices, _ = scan_preamble(rows[:MAX_HEADER_SEARCH_ROWS], is_header, is_pair)
    return min(header_indices, default=None)


def _is_pair_header(cells: list[str]) -> bool:
    has_word_names = sum(bool(WORD_NAME.fullmatch(cell)) for cell in cells) >= 2
    has_score_name = any(SCORE_NAME.search(cell) for cell in cells[2:])
    if any(_get_numeric_mask(cells)):  # Per-rater columns have numeric names.
        return has_word_names and has_score_name
    return len(cells) > 2 and (has_word_names or has_score_name)


def _is_analogy_header(cells: list[str], rows: list[list[str]]) -> bool:
    """Treat `a b c d` as a header, unless other rows use those words."""
    names = {cell for cell in cells if WORD_NAME.fullmatch(cell)}
    return len(names) >= 4 and all(names.isdisjoint(other) for other in rows if other != cells)


def _get_numeric_mask(cells: list[str]) -> list[bool]:
    return [parse_number(cell) is not None for cell in cells]


def resolve_columns(file: str, requested_columns: Sequence[int | str], header: list[str], word_count: int) -> Columns:
    names = [cell.casefold() for cell in header]
    indices = []
    for column in requested_columns:
        if isinstance(column, str) and column.casefold() not in names:
            available = f"its columns are {', '.join(header)}" if header else "no header has all of those names"
            hint = t"correct {Setting('columns')}, or use column numbers"
            raise LexmillError(f"no column {column!r} ({available})", hint, file=file)
        indices.append(column - 1 if isinstance(column, int) else names.index(column.casefold()))
    if word_count == 2:
        return Columns(tuple(indices[:2]), score=indices[2])
    return Columns(tuple(indices), section=_find_section_column(header, indices))


def detect_columns(rows: list[list[str]], header: list[str], word_count: int) -> Columns:
    """Detect the columns by known header names, or else by their values."""
    rows = [cells for cells in rows if len(cells) > 2]
    width = sorted(map(len, rows))[len(rows) // 2] if rows else 0
    values = [[cells[index] for cells in rows if index < len(cells) and cells[index]] for index in range(width)]
    dense_columns = [index for index in range(width) if 2 * len(values[index]) >= len(rows)]
    number_columns = [index for index in dense_columns if _is_number_column(values[index])]
    text_columns = [index for index in dense_columns if index not in number_columns]

    words = [index for index, name in enumerate(header) if WORD_NAME.fullmatch(name)]
    words.sort(key=lambda index: _get_word_sort_key(header[index]))
    label_column = None
    if len(words) != word_count:
        while len(text_columns) > word_count:
            if not _is_label_column(values[text_columns[0]], values[text_columns[word_count]]):
                break
            label_column = text_columns.pop(0)
        words = text_columns[:word_count] if len(text_columns) >= word_count else list(range(word_count))
    if word_count == 4:
        section = _find_section_column(header, words)
        if section is None and label_column is not None and 2 * len(set(values[label_column])) <= len(rows):
            section = label_column
        return Columns(tuple(words), section=section)

    def get_score_sort_key(index: int) -> tuple[bool, ...]:
        name = header[index] if index < len(header) else "?"
        is_counter = is_row_counter(values[index])
        return bool(NON_SCORE_NAME.search(name)), not SCORE_NAME.search(name), is_counter, index < max(words)

    candidates = [index for index in number_columns if index not in words]
    named_scores = [index for index, name in enumerate(header) if SCORE_NAME.search(name) and index not in words]
    score = min(candidates, key=get_score_sort_key, default=max(words) + 1)
    if named_scores and not set(named_scores) & set(candidates) and (not candidates or get_score_sort_key(score)[2]):
        score = named_scores[0]  # The score column is mostly empty, but row numbers are not scores.
    return Columns(tuple(words), score=score)


def _get_word_sort_key(name: str) -> tuple[int, int]:
    """Order `word1`, `word2`, or `a`, `a*`, `b`, `b*`, or `a`, `b`, `c`, `expected`."""
    suffix = re.sub(f"^{WORD_PREFIX}", "", name.casefold())
    if suffix == "answer":
        return len(ORDINALS), 0
    rank = next((index for index, prefixes in enumerate(ORDINALS) if suffix.startswith(prefixes)), len(ORDINALS))
    return rank, len(name)


def _find_section_column(header: list[str], words: list[int]) -> int | None:
    return next((index for index, name in enumerate(header) if SECTION_NAME.search(name) and index not in words), None)


def _is_number_column(cells: list[str]) -> bool:
    return 2 * sum(_get_numeric_mask(cells)) >= len(cells)


def is_row_counter(cells: list[str]) -> bool:
    return cells[0].isdecimal() and cells == [str(int(cells[0]) + step) for step in range(len(cells))]


def _is_label_column(cells: list[str], replacement_cells: list[str]) -> bool:
    """Test whether a leading column has categories or ids such as `p17`, given the column that would replace it."""
    if len(set(cells)) == len(cells) and all(cell[-1].isdigit() for cell in cells):
        return not all(cell[-1].isdigit() for cell in replacement_cells)
    has_phrases = 2 * sum(" " in cell for cell in replacement_cells) > len(replacement_cells)
    return 4 * len(set(cells)) <= len(set(replacement_cells)) and not has_phrases
