"""Skip the few corrupt rows that published vector files have, and reject a file that has many."""

from dataclasses import dataclass
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.progress import log

# A file is loaded if its corrupt rows are within either limit, and do not outnumber its valid rows.
MAX_CORRUPT_ROW_COUNT = 10
MAX_CORRUPT_ROW_FRACTION = 0.01
NO_WORD = ""  # The word of a row that is skipped. The row stays, so that later ones keep their numbers.


@dataclass
class CorruptRows:
    path: Path
    count: int = 0
    first_error: LexmillError | None = None

    def add(self, error: LexmillError) -> None:
        self.count += 1
        self.first_error = self.first_error or error

    def report(self, row_count: int) -> None:
        """Log a warning with the count, or raise the first row's error if there are too many."""
        if self.first_error is None:
            return
        valid_count = row_count - self.count
        if self.count > min(valid_count, max(MAX_CORRUPT_ROW_COUNT, MAX_CORRUPT_ROW_FRACTION * valid_count)):
            raise self.first_error
        location = f"line {self.first_error.line}: " if self.first_error.line else ""
        log.warning("%s: skipped %d corrupt rows; %s%s", self.path, self.count, location, self.first_error.problem)


def is_truncated_word(word: bytes) -> bool:
    """Test whether `word` ends inside a UTF-8 character: word2vec.c truncates long words by bytes."""
    try:
        word.decode()
    except UnicodeDecodeError as error:
        return error.end == len(word) and word[error.start] >= 0xC2
    return False
