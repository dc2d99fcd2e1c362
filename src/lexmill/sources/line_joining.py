"""Join wrapped lines and segmented words: with a space in English, and with none in Chinese."""

import re

# Han, kana, CJK punctuation and full-width forms: written without spaces, two columns wide.
WIDE_RANGES = "\u2e80-\u9fff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef\U00020000-\U0003ffff"
WIDE_CHARACTER = re.compile(f"[{WIDE_RANGES}]")
SENTENCE_TERMINATOR = re.compile(r"[.!?:;。！？：；…][\"'”’」』）)\]_*]*$")
SPACE_BESIDE_NON_ASCII = re.compile(r"(?<![A-Za-z0-9]) | (?![A-Za-z0-9])")


def is_wide_boundary(previous_line: str, next_line: str) -> bool:
    return bool(WIDE_CHARACTER.search(previous_line[-1] + next_line[0]))


def join_wrapped_lines(text: str) -> str:
    """Return `text` as one line, with each run of whitespace as one space."""
    if text.isascii() or "\n" not in text:
        return " ".join(text.split())
    parts: list[str] = []
    for line in filter(None, (" ".join(line.split()) for line in text.split("\n"))):
        parts += [" ", line] if parts and not is_wide_boundary(parts[-1], line) else [line]
    return "".join(parts)


def join_words(words: list[str], segmented: bool) -> str:
    """Return the original unsegmented text, unless `segmented` is set."""
    line = " ".join(words)
    return SPACE_BESIDE_NON_ASCII.sub("", line) if not segmented and WIDE_CHARACTER.search(line) else line


def get_first_word(line: str) -> str:
    word = line.split(maxsplit=1)[0]
    return word[:2] if WIDE_CHARACTER.search(word) else word


def get_display_width(line: str) -> int:
    # A wide character takes three bytes and two columns; an approximation for other non-ASCII characters.
    return (len(line) + len(line.encode("utf-8", "ignore"))) // 2
