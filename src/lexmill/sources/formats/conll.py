"""One token per line and one document per sentence: CoNLL-U, or columns that start with the token, as in BIO files."""

import re
from collections.abc import Iterator
from itertools import groupby

from lexmill.io.tables import NumberedLine
from lexmill.sources.line_joining import join_words
from lexmill.sources.member import Member

CONLLU_ROW = re.compile(r"^1(?:\t[^\t\n]+){9}$", re.MULTILINE)
SENTENCE_END_TOKENS = frozenset(".!?。！？")
MAX_SENTENCE_LINES = 1000


def read_sentences(member: Member) -> Iterator[str]:
    sample = member.peek_text().strip()
    read_sentence = _read_conllu_sentence if CONLLU_ROW.search(sample) else _read_column_sentence
    for lines in _group_sentences(member, has_blank_lines=bool(re.search(r"\n\s*\n", sample))):
        if sentence := read_sentence(member, lines):
            yield sentence


def _group_sentences(member: Member, has_blank_lines: bool) -> Iterator[list[NumberedLine]]:
    for is_blank, numbered_lines in groupby(member.read_lines(), lambda line: not line[1].strip()):
        lines: list[NumberedLine] = []
        for line in () if is_blank else numbered_lines:
            lines.append(line)
            if len(lines) == MAX_SENTENCE_LINES or (not has_blank_lines and line[1].split()[0] in SENTENCE_END_TOKENS):
                yield lines
                lines = []
        if lines:
            yield lines


def _read_conllu_sentence(member: Member, lines: list[NumberedLine]) -> str:
    from conllu.exceptions import ParseException
    from conllu.parser import parse_line

    words, parts, range_end = [], [], 0
    for line_number, line in lines:
        if line.startswith("#"):
            continue
        try:
            token = parse_line(line, ("id", "form"))
        except ParseException:
            member.report_malformed(line_number, "the line is not a CoNLL-U row")
            continue
        # A range such as 2-3 has the written form of the next rows, and 2.1 is an elided word.
        match token["id"]:
            case (_, "-", int(range_end)):
                pass
            case int(token_id) if token_id > range_end:
                pass
            case _:
                continue
        words.append(token.get("form", ""))
        parts += [words[-1], "" if "SpaceAfter=No" in line else " "]
    return "".join(parts) if "" in parts and not member.segmented else join_words(words, member.segmented)


def _read_column_sentence(member: Member, lines: list[NumberedLine]) -> str:
    # In a file of characters, a line that starts with whitespace tags a space.
    tokens = [line.split()[0] if len(line.split()) > 1 or line == line.lstrip() else " " for _, line in lines]
    if tokens[0] == "-DOCSTART-" or (lines[0][1].startswith("# ") and "=" in lines[0][1]):
        return _read_column_sentence(member, lines[1:]) if lines[1:] else ""
    if not member.segmented and max(map(len, tokens)) == 1:
        return "".join(tokens)
    return join_words(tokens, member.segmented)
