"""Read word2vec's binary files: a header, then each word, a space, and its values as float32."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from lexmill.errors import LexmillError
from lexmill.vectors.corrupt_rows import NO_WORD, CorruptRows, is_truncated_word
from lexmill.vectors.text_reader import WordVectors, count_trailing_numbers

BINARY_HEADER = re.compile(rb"(\d+) ([1-9]\d{0,5}) *\r?\n")
CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def is_binary(head: bytes, path: Path) -> bool:
    """Check the file's first bytes as well as its name: by default, word2vec.c writes text even to a .bin file."""
    if not (header := BINARY_HEADER.match(head)):
        return False
    body, dimensions = head[header.end() :], int(header[2])
    first_line = body.lstrip().partition(b"\n")[0].decode("latin-1")
    looks_binary = bool(CONTROL_BYTE.search(body)) or ".bin" in path.name.lower()
    return looks_binary and count_trailing_numbers(first_line) != dimensions


def read_binary_vectors(path: Path, head: bytes, blocks: Iterable[bytes]) -> WordVectors:
    """Parse `head`, for which `is_binary` is true, and the `blocks` that follow it."""
    header, _, body = head.partition(b"\n")
    word_count, dimensions = map(int, header.split())
    words: list[str] = []
    values, unparsed = bytearray(), b""
    vector_bytes, corrupt_rows = 4 * dimensions, CorruptRows(path)
    for block in chain([body], blocks):
        data, start = unparsed + block, 0
        while 0 <= (space := data.find(b" ", start)) < len(data) - vector_bytes:
            word, start = data[start:space].lstrip(b"\r\n"), space + 1 + vector_bytes
            try:
                words.append(word.decode())
            except UnicodeDecodeError:
                error = LexmillError(f"word {len(words) + 1} is not UTF-8", "export the file again", file=path)
                if not is_truncated_word(word):
                    raise error from None
                corrupt_rows.add(error)
                words.append(NO_WORD)
            values += data[space + 1 : start]
        unparsed = data[start:]
    # A binary file is not edited manually, so one with fewer words than its header declares is truncated.
    if unparsed.strip() or len(words) < word_count:
        raise LexmillError(f"truncated after {len(words):,} of {word_count:,} words", "download it again", file=path)
    corrupt_rows.report(len(words))
    return words, np.frombuffer(values, "<f4").reshape(-1, dimensions)
