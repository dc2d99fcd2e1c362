"""Parse `stop_word_files` and `replacement_files`."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lexmill.errors import LexmillError
from lexmill.text.patterns import SENTENCE_BOUNDARY_TOKENS, UNKNOWN, is_punctuation
from lexmill.text.word_files import read_word_file

MAX_TITLE_LINES = 3  # Above a header.

# `#` alone and `#tag` are entries. A tab after `#` separates columns.
_COMMENT = re.compile(r"^#+ +\S.*|^#\S+(?: +\S+){2,}$|\s+#+ +\w.*")
_WRAPPER_LINE = re.compile(r"sep=.?|```\w*")  # Excel's separator hint, and a Markdown fence.
_STOP_WORD_HEADER = re.compile(r"(?i)\W*(stop[ _-]?words?( list)?|words?|tokens?|停用词表?|停用詞表?|词语)\W*")
_STOP_WORD_SEPARATOR = re.compile(r"[\t;，；、]|,(?!\d)|(?<!\d),")
_SOURCE_HEADER = re.compile(
    r"(?i)(from|source|src|old|original|variant|token|word|term|wrong|typo|misspell\w*|alias|before|find|raw|input"
    r"|abbreviation|synonym|slang|key)([ _-]\w+)?|(原|旧|源|错|错别|同义)(词|词语|文|字)|词|词语|别名|替换前"
)
_TARGET_HEADER = re.compile(
    r"(?i)(to|target|dst|new|replace\w*|canonical|standard|correct\w*|right|after|normali[sz]ed|preferred|lemma"
    r"|output|expansion|value)([ _-]\w+)?|(新|替换|目标|标准|正确|规范)(词|词语|为|后)"
)
_COLUMN_SEPARATORS = tuple(map(re.compile, (r"\t+", r"=>|->|→", r"[;；]", r"[,，]", r"\s+")))  # By precedence.
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")+)"')
_QUOTED_ROW = re.compile(rf'({_QUOTED_CELL.pattern}|[^",;]+) *[,;] *({_QUOTED_CELL.pattern}|[^",;]+)')


class Replacement(NamedTuple):
    source: str
    target: str
    file: Path
    line: int


def read_stop_words(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each entry with its line number. A file of one line may be a list, as in `the, a, of`."""
    lines = _read_content_lines(path, "stop_word_files")
    headers = [bool(_STOP_WORD_HEADER.fullmatch(line)) for _, line in lines[: MAX_TITLE_LINES + 1]]
    # Only a title has spaces or no letters, so `words` below another stop word is an entry.
    while any(headers) and (headers[0] or " " in lines[0][1] or is_punctuation(lines[0][1])):
        lines, headers = lines[1:], headers[1:]
    for line_number, line in lines:
        cells = [_strip_quotes(cell.strip()) for cell in _STOP_WORD_SEPARATOR.split(line) if cell.strip()]
        if is_punctuation(line):
            entries = list(map(_strip_quotes, line.split()))
        elif len(lines) == 1:
            entries = cells if len(cells) > 1 or len(line.split()) <= 2 else line.split()
        elif sum(not is_punctuation(cell) for cell in cells) > 1:
            problem = "the line has several words or columns"
            raise LexmillError(problem, "write one stop word per line", file=path, line=line_number)
        else:
            entries = [_strip_quotes(line.strip(",;\t "))]
        for entry in entries:
            _reject_special_token(entry, (UNKNOWN,), path, line_number)
            yield line_number, entry


def read_replacements(path: Path) -> Iterator[Replacement]:
    lines = _read_content_lines(path, "replacement_files")
    # A separator that every line has comes first, since another can be part of a cell.
    separators = sorted(_COLUMN_SEPARATORS[:-1], key=lambda pattern: not all(pattern.search(line) for _, line in lines))
    rows = [(line_number, _split_columns(line, [*separators, _COLUMN_SEPARATORS[-1]])) for line_number, line in lines]
    start = 0
    for index, (_, cells) in enumerate(rows[: MAX_TITLE_LINES + 1]):
        if _is_header(cells[::-1]):
            rows = [(line_number, row[::-1]) for line_number, row in rows]
        if _is_header(cells) or _is_header(cells[::-1]):
            start = index + 1
            break
    has_separator = [any(pattern.search(line) for pattern in _COLUMN_SEPARATORS[:-1]) for _, line in lines]
    if not start and len(lines) > 1 and not has_separator[0] and all(has_separator[1:]):
        problem = "the line lacks the separator that all other lines have"
        raise LexmillError(problem, "add it, or start a title with `# `", file=path, line=lines[0][0])
    for line_number, cells in rows[start:]:
        if len(cells) == 2:
            _reject_special_token(cells[0], (UNKNOWN, *SENTENCE_BOUNDARY_TOKENS), path, line_number)
            _reject_special_token(cells[1], SENTENCE_BOUNDARY_TOKENS, path, line_number)
            yield Replacement(cells[0], cells[1], path, line_number)
        elif cells and not cells[0].startswith("#"):
            hint = "write a token, a tab and its replacement"
            hint += ", or list the token in `stop_word_files` to remove it" if len(cells) == 1 else ""
            raise LexmillError(f"expected 2 columns, found {len(cells)}", hint, file=path, line=line_number)


def resolve_replacements(replacements: Iterable[Replacement], normalize: Callable[[str], str]) -> dict[str, str]:
    """Map each normalized source to the end of its chain, so that no target is itself replaced."""
    by_source: dict[str, Replacement] = {}
    for replacement in replacements:
        source, target = normalize(replacement.source), normalize(replacement.target)
        if not (source and target):
            raise _create_error(replacement, "a column has only invisible characters", "delete the line")
        if source != target:
            first = by_source.setdefault(source, replacement._replace(target=target))
            if first.target != target:
                problem = f"{source!r} is replaced by {target!r}, but by {first.target!r}"
                raise _create_error(replacement, f"{problem} in {first.file}, line {first.line}", "delete one line")
    resolved = {}
    for source, replacement in sorted(by_source.items()):
        chain = [source]
        while chain[-1] in by_source:
            chain.append(by_source[chain[-1]].target)
            if chain[-1] in chain[:-1]:
                raise _create_error(replacement, f"the replacements form a cycle: {' -> '.join(chain)}", "delete one")
        resolved[source] = chain[-1]
    return resolved


def _read_content_lines(path: Path, key: str) -> list[tuple[int, str]]:
    lines = ((number, _COMMENT.sub("", line)) for number, line in read_word_file(path, key))
    return [(number, line) for number, line in lines if line and not _WRAPPER_LINE.fullmatch(line)]


def _split_columns(line: str, separators: Iterable[re.Pattern[str]]) -> list[str]:
    """Split at the first separator that gives several cells, and skip the empty ones."""
    if '"' in line and "\t" not in line and (row := _QUOTED_ROW.fullmatch(line)):
        return [_strip_quotes(row[1].strip()), _strip_quotes(row[3].strip())]
    if not line.strip(",; "):  # A spreadsheet's empty row.
        return []
    for separator in separators:
        if len(cells := [_strip_quotes(cell.strip()) for cell in separator.split(line) if cell.strip()]) > 1:
            return cells
    return [line]


def _is_header(cells: list[str]) -> bool:
    return len(cells) == 2 and bool(_SOURCE_HEADER.fullmatch(cells[0]) and _TARGET_HEADER.fullmatch(cells[1]))


def _strip_quotes(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED_CELL.fullmatch(cell)) else cell


def _reject_special_token(entry: str, special_tokens: tuple[str, ...], path: Path, line_number: int) -> None:
    if entry.lower() in special_tokens:
        raise LexmillError(f"{entry} is a special token", "delete the line", file=path, line=line_number)


def _create_error(replacement: Replacement, problem: str, hint: str) -> LexmillError:
    return LexmillError(problem, hint, file=replacement.file, line=replacement.line)
