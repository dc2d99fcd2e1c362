"""Read the files that a tokenizer's settings list."""

from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.decoding import read_utf8_lines


def read_word_file(path: Path, key: str) -> list[tuple[int, str]]:
    """Return each line that is not blank, stripped, with its number. `key` is the setting that lists `path`."""
    try:
        lines = map(str.strip, read_utf8_lines(path))
    except OSError as error:
        raise LexmillError(f"cannot read {path}: {error.strerror}", f"check `tokenizer.{key}`") from None
    return [(line_number, line) for line_number, line in enumerate(lines, 1) if line]
