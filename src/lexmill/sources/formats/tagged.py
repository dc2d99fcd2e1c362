"""`word/tag` text, as in the People's Daily and Brown corpora."""

import re
from collections.abc import Iterator

from lexmill.sources.line_joining import join_words
from lexmill.sources.member import Member

# People's Daily starts each paragraph with its number, and brackets compound names: [中央/n 电视台/n]nt.
PARAGRAPH_NUMBER = re.compile(r"^\s*\d{8}-\d\d-\d{3}-\d{3}/m")
TAGGED_WORD = re.compile(r"(?!.*://).+/(?:[A-Za-z]{1,4}(?:[-+$*\]][A-Za-z]*)*|[^\w/]{1,2})")


def read_documents(member: Member) -> Iterator[str]:
    return (join_words(words, member.segmented) + "\n" for words in read_words(member))


def read_words(member: Member) -> Iterator[list[str]]:
    for line_number, line in member.read_lines():
        tokens = PARAGRAPH_NUMBER.sub("", line).split()
        words = [token.rpartition("/")[0] for token in tokens]
        if not all(words):
            member.report_malformed(line_number, f"{tokens[words.index('')][:40]!r} is not of the form word/tag")
        elif "[" in line or "\\" in line:
            yield [(word.removeprefix("[") or word).replace("\\/", "/") for word in words]
        elif words:
            yield words


def is_tagged(sample: str) -> bool:
    tokens = sample[:2000].split()[:100]
    if len(tokens) < 4 or sample.count("/", 0, 2000) < len(tokens) - 1:
        return False
    has_multiword_lines = len(tokens) > len(sample[:2000].strip().split("\n")[: len(tokens)])  # Unlike a path list.
    return has_multiword_lines and sum(map(bool, map(TAGGED_WORD.fullmatch, tokens))) >= 0.9 * len(tokens)
