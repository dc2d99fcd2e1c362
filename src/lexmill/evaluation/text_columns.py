"""Choose the columns of a table of scored text pairs, or of queries and their texts. An ambiguous table is an error."""

import re
from collections.abc import Sequence
from statistics import median

from lexmill.errors import LexmillError, Message, Setting
from lexmill.evaluation.columns import MAX_HEADER_SEARCH_ROWS, NON_SCORE_NAME, SCORE_NAME, is_row_counter, parse_number
from lexmill.sources.columns import is_identifier_column

# Each tuple of patterns is in order of precedence. A name is matched without case, spaces and punctuation.
QUERY_NAMES = ("query|queries|query(text|string)|查询", "questions?|q|anchor|search(terms?)?|问题|提问|问句")
TEXT_NAMES = (
    "texts?|文本",
    "passages?|documents?|doc|context|paragraph|positive|match|文档|段落",
    "answers?|a|article|body|content|response|reply|答案|回答|内容|正文",
)
RELEVANCE_NAME = "(is)?relevant|relevance|rel|ismatch|label|score|相关|相关性|是否相关|标签"
PAIR_NAME = "(text|sentence|sent|s|question|q|句子|文本|问题)(1|2|a|b|one|two|一|二)|left|right|first|second|[ab]"
MAX_NAME_BYTES = 24
MIN_LENGTH_RATIO = 2  # Of a column's texts to its name, and of texts to queries, for a table to look mislabeled.

type Rows = list[list[str]]


def select_columns(file: str, rows: Rows, task: str, requested: Sequence[int | str] | None) -> list[str]:
    """Return the fields to read: names from the header, or 1-based numbers if `rows`, the first rows, have none.

    They are two texts and a score; or a query, a text and perhaps its relevance. A table without data has none.
    """
    width = max(map(_count_cells, rows))
    rows = [row for row in rows if _count_cells(row) >= min(width, 2)]  # Without titles.
    index = _find_header(rows, task)
    header, rows = ([], rows) if index is None else (rows[index], rows[index + 1 :])
    if not rows:
        return []
    column_count = len(header) or max(map(len, rows))
    values = [[row[index] for row in rows if index < len(row) and row[index]] for index in range(column_count)]
    if requested:
        indices = [_resolve_column(file, column, header, column_count) for column in requested]
    elif task == "retrieval":
        indices = _detect_retrieval_columns(file, header, values)
    else:
        indices = _detect_pair_columns(file, header, values)
    if header and not all(header[index] for index in indices):
        raise LexmillError("a column to read has no name in the header", "name it", file=file)
    return [header[index] if header else str(index + 1) for index in indices]


def _find_header(rows: Rows, task: str) -> int | None:
    if task == "retrieval":
        counts = [
            len(_find_columns(row, "|".join((*QUERY_NAMES, *TEXT_NAMES)))) for row in rows[:MAX_HEADER_SEARCH_ROWS]
        ]
        if max(counts) >= 2:
            return counts.index(max(counts))
        return 0 if counts[0] or _has_only_short_cells(rows) else None
    # A header is above the first row with a score.
    data_start = next((index for index, row in enumerate(rows) if _count_cells(row) > 2 and _has_number(row)), 1)
    return max(range(data_start), key=lambda index: _count_cells(rows[index]), default=None)


def _has_only_short_cells(rows: Rows) -> bool:
    """Test whether the first row looks like column names that are not recognized."""
    lengths = [sum(len(cell.encode(errors="ignore")) for cell in row) for row in rows]
    is_short = all(len(cell.encode(errors="ignore")) <= MAX_NAME_BYTES for cell in rows[0])
    return is_short and not _has_number(rows[0]) and MIN_LENGTH_RATIO * lengths[0] < median(lengths)


def _resolve_column(file: str, column: int | str, header: list[str], column_count: int) -> int:
    names = list(map(_fold_name, header))
    if isinstance(column, int) and column <= column_count:
        return column - 1
    if isinstance(column, str) and _fold_name(column) in names:
        return names.index(_fold_name(column))
    problem = f"no column {column!r} ({_describe_columns(header, column_count)})"
    raise LexmillError(problem, t"correct {Setting('columns')}", file=file)


def _detect_retrieval_columns(file: str, header: list[str], values: Rows) -> list[int]:
    query, text = (
        next((indices[0] for pattern in patterns if (indices := _find_columns(header, pattern))), None)
        for patterns in (QUERY_NAMES, TEXT_NAMES)
    )
    others = [index for index in _list_text_columns(header, values) if index not in (query, text)]
    if query is None and text is None and not header and len(others) == 2:
        query_length, text_length = (median(map(len, values[index])) for index in others)
        has_scores = any(_is_number_column(cells) for cells in values[others[1] :])
        if query_length <= MIN_LENGTH_RATIO * text_length and not has_scores:
            return others
    elif (query is None) != (text is None) and len(others) == 1:
        query, text = (others[0] if index is None else index for index in (query, text))
    if query is None or text is None:
        hint = t"name them query and text in a header, or set {Setting('columns')} to the query's and the text's"
        raise _create_ambiguity_error(file, "the query and the text", header, values, hint)
    grades = [index for index in _find_columns(header, RELEVANCE_NAME) if _is_relevance_column(values[index])]
    return [query, text, *grades[:1]]


def _detect_pair_columns(file: str, header: list[str], values: Rows) -> list[int]:
    if len(texts := _find_columns(header, PAIR_NAME)) != 2:
        texts = _list_text_columns(header, values)
    scores = [
        index
        for index, cells in enumerate(values)
        if _is_number_column(cells) and index not in texts and not (header and NON_SCORE_NAME.search(header[index]))
    ]
    named_scores = [index for index in scores if header and SCORE_NAME.search(header[index])]
    scores = named_scores or [index for index in scores if len(scores) == 1 or not is_row_counter(values[index])]
    if len(texts) != 2 or len(scores) != 1:
        hint = t"check {Setting('task')}, or set {Setting('columns')} to those three"
        raise _create_ambiguity_error(file, "two texts and a score", header, values, hint)
    return [*texts, *scores]


def parse_relevance(cell: str) -> bool | None:
    """Return None for a value that is neither a number nor yes or no."""
    if (number := parse_number(cell)) is not None:
        return number > 0
    words = dict.fromkeys(("true", "yes", "y", "是"), True) | dict.fromkeys(("false", "no", "n", "否"), False)
    return words.get(cell.casefold())


def _create_ambiguity_error(file: str, expected: str, header: list[str], values: Rows, hint: Message) -> LexmillError:
    problem = f"cannot tell which columns have {expected} ({_describe_columns(header, len(values))})"
    return LexmillError(problem, hint, file=file)


def _describe_columns(header: list[str], column_count: int) -> str:
    if header:
        return f"its columns are {', '.join(repr(name[:40]) for name in header[:20])}"
    return f"it has no header, and {column_count} column{'s' * (column_count != 1)}"


def _fold_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


def _find_columns(header: list[str], pattern: str) -> list[int]:
    return [index for index, name in enumerate(header) if re.fullmatch(pattern, _fold_name(name))]


def _list_text_columns(header: list[str], values: Rows) -> list[int]:
    """Texts such as product codes look like ids, so ids are detected by value only among more than two columns."""
    indices = [
        index
        for index, cells in enumerate(values)
        if cells and not _is_number_column(cells) and not (header and NON_SCORE_NAME.search(header[index]))
    ]
    return [index for index in indices if len(indices) == 2 or not is_identifier_column(values[index])]


def _is_number_column(cells: list[str]) -> bool:
    return 2 * sum(parse_number(cell) is not None for cell in cells) > len(cells)


def _is_relevance_column(cells: list[str]) -> bool:
    return 2 * sum(parse_relevance(cell) is not None for cell in cells) > len(cells)


def _has_number(row: list[str]) -> bool:
    return any(parse_number(cell) is not None for cell in row)


def _count_cells(row: list[str]) -> int:
    return sum(map(bool, row))
