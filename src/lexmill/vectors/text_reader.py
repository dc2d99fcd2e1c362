"""Read text vector files, generated or manually edited, with a word and its values on each line."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain, dropwhile, filterfalse, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.decoding import decode_line
from lexmill.io.tables import SEPARATORS, WHITESPACE, NumberedLine, detect_separator, scan_preamble, split_cells
from lexmill.progress import log
from lexmill.vectors.corrupt_rows import NO_WORD, CorruptRows, is_truncated_word

type WordVectors = tuple[list[str], np.ndarray]
type RawLine = tuple[int, bytes]  # A line number, and the line. pyarrow parses the values without decoding them.

NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)", re.ASCII)
HEADER = re.compile(r"(\d+)[\s,;]+([1-9]\d*)[\s,;]*", re.ASCII)
FIRST_FIELD = re.compile(rb"^[^\s,;]*")
MAX_PREAMBLE_LINES = 20
VALUES_PER_BATCH = 2**18
ROW_FORMAT_HINT = "each line must have a word followed by its values"


class Layout(NamedTuple):
    separator: str
    dimensions: int
    declared_word_count: int | None
    first_line_number: int  # Of the vectors, below any title, header and column names.


def read_text_vectors(path: Path, blocks: Iterable[bytes]) -> WordVectors:
    """Parse blocks of complete lines."""
    lines = _split_lines(blocks)
    head = list(islice(lines, MAX_PREAMBLE_LINES))
    layout = _detect_layout(path, [(number, _decode_head_line(path, number, line)) for number, line in head])
    lines = chain((line for line in head if line[0] >= layout.first_line_number), lines)
    words: list[str] = []
    values = bytearray()
    corrupt_rows = CorruptRows(path)
    while batch := list(islice(lines, VALUES_PER_BATCH // layout.dimensions + 1)):
        batch_words, vectors = _parse_with_pyarrow(batch, layout) or _parse_line_by_line(batch, layout, corrupt_rows)
        words += batch_words
        values += vectors.tobytes()
    corrupt_rows.report(len(words))
    if layout.declared_word_count not in (None, len(words)) and not corrupt_rows.count:
        log.warning("%s: the header declares %d words; read %d", path, layout.declared_word_count, len(words))
    return words, np.frombuffer(values, np.float32).reshape(-1, layout.dimensions)


def count_trailing_numbers(line: str, separator: str = WHITESPACE) -> int:
    """Count the numbers that end the line. Its first field is always a word."""
    return len(list(takewhile(NUMBER.fullmatch, reversed(_split_fields(line, separator)[1:]))))


def _split_lines(blocks: Iterable[bytes]) -> Iterator[RawLine]:
    for line_number, line in enumerate(chain.from_iterable(map(bytes.splitlines, blocks)), 1):
        line = (line.removeprefix(codecs.BOM_UTF8) if line_number == 1 else line).strip()
        if line.strip(b",;"):
            yield line_number, line


def _decode_head_line(path: Path, line_number: int, data: bytes) -> str:
    has_truncated_word = is_truncated_word(FIRST_FIELD.findall(data)[0])
    return data.decode(errors="replace") if has_truncated_word else decode_line(data, path, line_number)


def _split_fields(line: str, separator: str) -> list[str]:
    fields = [cell.strip(WHITESPACE) for cell in split_cells(line.rstrip(separator), separator)]
    if separator != "," and "," in line:
        fields[1:] = (DECIMAL_COMMA.sub(".", field) for field in fields[1:])
    return fields


def _detect_layout(path: Path, head: list[NumberedLine]) -> Layout:
    @cache
    def find_dimensions(separator: str) -> tuple[int, int]:
        """Return the total value count of the row width that has the most values, and that width."""
        counts = Counter(count_trailing_numbers(line, separator) for _, line in head if not HEADER.fullmatch(line))
        return max(((count * width, width) for width, count in counts.items()), default=(0, 0))

    separator = detect_separator(lambda separator: find_dimensions(separator)[0], (WHITESPACE, *SEPARATORS))
    dimensions, word_count = find_dimensions(separator)[1], None

    def is_column_index_row(line: NumberedLine) -> bool:
        """Test for the 0, 1, 2, ... that a data frame writes above its columns."""
        fields = _split_fields(line[1], separator)[1:]
        numbers = list(map(str, range(len(fields) + 1)))
        return len(fields) > 2 and fields in (numbers[:-1], numbers[1:])

    def is_vector(line: NumberedLine) -> bool:
        # A line with over half of a vector's values is a corrupt vector, not a title.
        value_count = sum(map(bool, map(NUMBER.fullmatch, _split_fields(line[1], separator)[1:])))
        return 0 < dimensions / 2 < value_count and not is_column_index_row(line)

    header_indices, data_index = scan_preamble(head, lambda line: HEADER.fullmatch(line[1]), is_vector)
    title_count = min(header_indices, default=data_index)
    titles, rows = head[:title_count], head[title_count:]
    if rows and (header := HEADER.fullmatch(rows[0][1])):
        word_count, dimensions, rows = int(header[1]), int(header[2]), list(dropwhile(is_column_index_row, rows[1:]))
    if not rows:
        raise LexmillError("contains no vectors", ROW_FORMAT_HINT, file=path)
    words = ["".join(_split_fields(line, separator)[:1]) for _, line in rows]
    if len(words) > 1 and all(NUMBER.fullmatch(word) and "." in word for word in words):
        raise LexmillError("contains numbers but no words", ROW_FORMAT_HINT, file=path)
    for title in filterfalse(is_column_index_row, titles):
        log.warning("%s, line %d: skipped as a title: %.60r", path, *title)
    return Layout(separator, dimensions, word_count, rows[0][0])


def _parse_with_pyarrow(batch: list[RawLine], layout: Layout) -> WordVectors | None:
    """Parse all lines at once. Return None if any of them is irregular."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if layout.separator == WHITESPACE:
        with suppress(ValueError):
            words, value_texts = zip(*(line.split(None, 1) for _, line in batch), strict=True)
            fields = pc.ascii_split_whitespace(pa.array(value_texts, pa.string()))
            vectors = fields.flatten().cast(pa.float32()).to_numpy()
            if (np.diff(fields.offsets) == layout.dimensions).all() and np.isfinite(vectors).all():
                return [word.decode() for word in words], vectors
    return None


def _parse_line_by_line(batch: list[RawLine], layout: Layout, corrupt_rows: CorruptRows) -> WordVectors:
    words: list[str] = []
    vectors = np.zeros((len(batch), layout.dimensions), np.float32)
    for line_number, data in batch:
        create_error = partial(LexmillError, hint="fix or remove that line", file=corrupt_rows.path, line=line_number)
        if is_truncated_word(FIRST_FIELD.findall(data)[0]):
            corrupt_rows.add(create_error("not UTF-8 text (the word ends inside a character)"))
            words.append(NO_WORD)
            continue
        line = decode_line(data, corrupt_rows.path, line_number)
        fields = _split_fields(line, layout.separator)
        word_parts, values = fields[: -layout.dimensions], fields[-layout.dimensions :]
        # GloVe's files have words with spaces. A number among the parts could be an extra value instead.
        is_phrase = line.startswith(" ".join(word_parts)) and not any(map(NUMBER.fullmatch, word_parts[1:]))
        if not word_parts or (len(word_parts) > 1 and not is_phrase):
            error = create_error(f"{len(fields) - 1} values follow the word, not {layout.dimensions}")
            if len(fields) <= 2 * layout.dimensions:
                raise error
            corrupt_rows.add(error)  # Rows that lost the newline between them.
            words.append(NO_WORD)
            continue
        if not word_parts[0]:
            raise create_error("the word is missing")
        vector = vectors[len(words)]
        with np.errstate(over="ignore"):
            vector[:] = [float(value) if NUMBER.fullmatch(value) else np.nan for value in values]
        if not (is_finite := np.isfinite(vector)).all():
            raise create_error(f"{values[is_finite.argmin()][:40]!r} is not a finite number such as -0.25")
        words.append(" ".join(word_parts))
    return words, vectors
