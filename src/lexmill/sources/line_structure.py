"""Find metadata in a sample of lines, and the settings that would read the text without it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lexmill.errors import Setting
from lexmill.io.tables import split_cells
from lexmill.sources.columns import is_identifier, is_identifier_column, is_label_column, is_metadata_column

# The fraction of the lines that must have the structure. A header line or a tag may alternate with text.
MIN_LINE_FRACTION, MIN_ALTERNATING_FRACTION = 0.7, 0.3

TOKEN_AND_TAG = re.compile(r"(?:\S{1,40}[ \t]+){1,3}(?:O|[BIMES](?:[-_]\S+)?|NN\w*|VB\w?|JJ\w?|DT|IN)")
TAG = re.compile(r"</(?!s>)[A-Za-z][\w:.-]*>|<br ?/?>")
TIMESTAMP_PART = re.compile(r"[:/-]\d\d")
# Not the underscores of `__label__1`, or the comma of `14:15:09,123`.
SEPARATOR = re.compile(r"[\t\x01-\x08]|(?!__)[_!|#$@:^~+]{2,}|(?!(?<=:\d\d),\d{3}\b)[,;|](?! )")

# The parts of a suggested `text_pattern`. They contain no single quote, so the pattern is valid in YAML and a shell.
CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[AaPp][Mm]\b)?(?:Z|[+-]\d\d:?\d\d)?"
DATE = r"(?:\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?|[A-Z][a-z]{2} +\d\d?(?:, \d{4})?)"
TIMESTAMPS = (
    r"[^\[\s]*(?: \S+ \S+ )?\[[^\]]*\d:\d\d[^\]]*\]",
    rf"\(?(?:{DATE},?[ T]?\s*)?(?:[上下]午)?{CLOCK}\)?",
    r"\d{4}[-/]\d\d[-/]\d\d",
    rf"(?:\S{{1,20}} ){{1,2}}(?:\({CLOCK}\)|\(?{DATE},?[ T]\s*{CLOCK}\)?)",  # After a sender or a log level.
)
SENDER = r"[^:：]{1,40}(?:: |：)"
AFTER_TIMESTAMP = (r"<[^<>]{1,40}>", SENDER, r"\[?[A-Z]{4,8}\b\]?", r"[^:：.!?。！？]{1,40}$")
LABEL_PREFIXES = (r"(?:__label__\S+\s+)+", SENDER, r"<[^<>\s]{1,40}> (?!.*<)", r"[-+]?\d{1,3} ")


class Structure(NamedTuple):
    description: str
    metadata: list[str]  # What the settings would leave out.
    settings: list[Setting]


def find_token_tags(lines: list[str]) -> Iterator[Structure]:
    tags = [line.split()[-1] for line in lines if TOKEN_AND_TAG.fullmatch(line)]
    if len(tags) >= 0.5 * len(lines) and len({len(line.split()) for line in lines}) <= 2 and len(set(tags)) > 1:
        yield Structure("a token and its tag", tags, [Setting("format", "conll")])


def find_markup(lines: list[str]) -> Iterator[Structure]:
    if sum(bool(TAG.search(line)) for line in lines) >= MIN_ALTERNATING_FRACTION * len(lines):
        yield Structure("markup tags", TAG.findall("\n".join(lines)), [Setting("strip_markup", "true")])


def find_columns(lines: list[str]) -> Iterator[Structure]:
    counts = Counter(separator for line in lines for separator in dict.fromkeys(SEPARATOR.findall(line)))
    for separator in sorted(counts, key=lambda separator: separator != "\t"):
        if counts[separator] < MIN_LINE_FRACTION * len(lines):
            continue
        rows = [split_cells(line, separator) for line in lines]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        if len(rows := [row for row in rows if len(row) == width]) < MIN_LINE_FRACTION * len(lines):
            continue
        columns = {index: cells for index, cells in enumerate(zip(*rows, strict=True)) if any(cells)}
        text_indices = [index for index, cells in columns.items() if not is_metadata_column(cells)]
        if not text_indices:  # The text may repeat as labels do.
            candidates = [index for index, cells in columns.items() if not is_identifier_column(cells)]
            text_indices = sorted(candidates, key=lambda index: len("".join(columns[index]).encode()))[-1:]
        metadata_columns = [cells for index, cells in columns.items() if index not in text_indices]
        has_header = any(is_identifier_column(cells) and not is_identifier(cells[0]) for cells in metadata_columns)
        fields = [
            json.dumps(rows[0][index].strip(), ensure_ascii=False) if has_header else str(index + 1)
            for index in text_indices
        ]
        settings = [
            Setting("format", "csv"),
            Setting("separator", json.dumps(separator) if not separator.isprintable() else f"'{separator}'"),
            Setting("text_field", fields[0] if len(fields) == 1 else f"[{', '.join(fields)}]"),
        ]
        metadata = [cell for cells in metadata_columns for cell in cells]
        yield Structure("columns of ids or labels", metadata, settings if fields else [])


def find_timestamps(lines: list[str]) -> Iterator[Structure]:
    if sum(bool(TIMESTAMP_PART.search(line, 0, 200)) for line in lines) < MIN_ALTERNATING_FRACTION * len(lines):
        return  # A shortcut for prose.
    for timestamp in TIMESTAMPS:
        prefix = rf"{timestamp}[\s|:-]*"
        if len(matches := _match_lines(prefix, lines)) >= MIN_ALTERNATING_FRACTION * len(lines):
            remainders = [match.string[match.end() :] for match in matches]
            is_alternating = len(matches) < MIN_LINE_FRACTION * len(lines)
            patterns = AFTER_TIMESTAMP if is_alternating else AFTER_TIMESTAMP[:-1]
            if label := next((pattern for pattern in patterns if _has_labels(pattern, remainders, 0.5)), None):
                prefix += rf"(?:{label}\s*(?:- )?)?"
            yield _describe_prefix("timestamps", prefix, lines)
    header = rf"[^:：]{{1,40}}?\s\(?(?:{DATE},?[ T]?\s*)?{CLOCK}\)?:?\s*$"
    if MIN_ALTERNATING_FRACTION <= len(_match_lines(header, lines)) / len(lines) <= 0.6:
        yield _describe_prefix("senders and timestamps", header, lines)


def find_labels(lines: list[str]) -> Iterator[Structure]:
    for prefix in LABEL_PREFIXES:
        if _has_labels(prefix, lines, MIN_LINE_FRACTION, min_label_count=2):
            yield _describe_prefix("senders or labels", prefix, lines)


def find_identifiers(lines: list[str]) -> Iterator[Structure]:
    # A short code on a line of its own, such as `mp3`, is a word.
    if is_identifier_column(lines) and sum(line[0].isdigit() or len(line) > 6 for line in lines) > len(lines) / 2:
        yield Structure("only ids, numbers or timestamps", lines, [])


def _match_lines(pattern: str, lines: list[str]) -> list[re.Match[str]]:
    return list(filter(None, map(re.compile(pattern).match, lines)))


def _has_labels(pattern: str, lines: list[str], min_fraction: float, min_label_count: int = 1) -> bool:
    labels = [match[0] for match in _match_lines(pattern, lines)]
    if len(labels) < min_fraction * len(lines) or len(set(labels)) < min_label_count:
        return False
    return is_label_column(labels) or (min_label_count == 1 and len(set(labels)) <= len(labels) / 2)


def _describe_prefix(description: str, prefix: str, lines: list[str]) -> Structure:
    """The prefix is optional in the pattern, which therefore keeps the later lines of a message."""
    metadata = [match[0] for match in _match_lines(prefix, lines)]
    return Structure(description, metadata, [Setting("text_pattern", f"'^(?:{prefix})?(?P<text>.*)'")])
