"""Tell a column of ids, numbers, timestamps or labels from a column of text."""

import re
from collections.abc import Sequence

# A number, date or time; a code such as T-1042 or a hash; an email address or a URL.
IDENTIFIER = re.compile(
    r"(?=.*\d)(?:[^\sA-Za-z]+(?: \d\d?:[\d:.+-]+)?(?: ?[AP]M)?|[\w.:+-]+)|[\w.+-]+@[\w.-]+|https?://\S+", re.ASCII
)
NON_ASCII_LETTER = re.compile(r"[^\W\x00-\x7f]")
MAX_IDENTIFIER_CHARACTERS = 200
MIN_IDENTIFIER_FRACTION = 0.9
MAX_LABEL_WORDS, MAX_LABEL_BYTES = 3, 30
MIN_MEAN_LABEL_COUNT = 4


def is_metadata_column(cells: Sequence[str]) -> bool:
    return is_identifier_column(cells) or is_label_column(cells)


def is_identifier_column(cells: Sequence[str]) -> bool:
    return sum(map(is_identifier, cells)) >= MIN_IDENTIFIER_FRACTION * len(cells)


def is_identifier(cell: str) -> bool:
    if len(cell) > MAX_IDENTIFIER_CHARACTERS or NON_ASCII_LETTER.search(cell):
        return False
    return bool(IDENTIFIER.fullmatch(cell.strip()))


def is_label_column(cells: Sequence[str]) -> bool:
    """Test whether the cells are short, and repeat a few values."""
    labels = set(cells)
    if len(labels) * MIN_MEAN_LABEL_COUNT > len(cells):
        return False
    short_count = sum(
        len(label.split()) <= MAX_LABEL_WORDS and len(label.encode(errors="ignore")) <= MAX_LABEL_BYTES
        for label in labels
    )
    return short_count >= 0.8 * len(labels)
