"""Handle Chinese whose spacing is not what the tokenizer's `kind` expects."""

import re
from collections.abc import Container, Iterable
from functools import partial

from lexmill.errors import LexmillError
from lexmill.text.rules import SegmentedLineRules
from lexmill.text.scanning import convert_matching_lines

MAX_WORD_IDEOGRAPHS = 4  # A longer run is rarely one word.
_HAN = "[\u4e00-\u9fff]"
_IDEOGRAPHS = re.compile(f"{_HAN}+")
_GAP = re.compile(f" (?<={_HAN} ) *+(?={_HAN})")


def join_segmented_lines(text: str, rules: SegmentedLineRules) -> str:
    """Remove the spaces between ideographs in each line that is already segmented, so that jieba decides alone."""

    def join_line(line: str) -> str:
        joined_line, gap_count = _GAP.subn("", line)
        if gap_count < rules["min_gap_count"]:
            return line
        lengths = list(map(len, _IDEOGRAPHS.findall(line)))
        return joined_line if sum(lengths) <= rules["max_mean_word_length"] * len(lengths) else line

    text = text.replace("\u3000", " ")
    return convert_matching_lines(text, partial(_GAP.search, text), join_line)


def reject_unsegmented_texts(tokenized_texts: Iterable[list[str]], vocabulary: Container[str]) -> None:
    """Raise an error for a text with a long run of ideographs and no Chinese token that is in `vocabulary`."""
    for tokens in tokenized_texts:
        if any(token in vocabulary and _IDEOGRAPHS.search(token) for token in tokens if not token.isascii()):
            continue
        for run in _IDEOGRAPHS.findall(" ".join(tokens)):
            if len(run) > MAX_WORD_IDEOGRAPHS:
                problem = f"{run[:20]!r} has no spaces between words, and the release's tokenizer is `whitespace`"
                raise LexmillError(problem, "segment the text first, as the corpus was, and join its words with spaces")
