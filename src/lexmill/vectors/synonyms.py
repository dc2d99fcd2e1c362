"""Synonym candidates, and the syntax of Solr's synonym files, which Elasticsearch and OpenSearch read too."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lexmill.corpus.text_sample import SPECIAL_TOKEN
from lexmill.io.decoding import read_utf8_lines
from lexmill.io.files import write_atomically
from lexmill.vectors.search import Index
from lexmill.vectors.table import WordTable

NEIGHBOR_COUNT = 5
# Solr's own syntax, the other separators that `read_term_groups` accepts,
# and the start of a formula for a reviewer who opens the file in a spreadsheet.
ESCAPED_CHARACTER = re.compile(r"[\\,#=;，、]|^[+\-@]")
TERM = re.compile(r"(?:\\.|(?!=>)[^,;\t，、])+|=>")


def find_synonym_pairs(table: WordTable, min_similarity: float, min_count: int) -> list[tuple[str, str]]:
    """Return the pairs in which each word is among the other's nearest, most similar first."""
    is_frequent = (table.counts >= min_count) | (table.counts == 0)  # A vector file has no counts.
    table = table.select_rows(
        [row for row in np.flatnonzero(is_frequent).tolist() if _is_search_term(table.words[row])]
    )
    rows = np.arange(len(table))
    neighbors, scores = Index(table.vectors).find_neighbors(rows, NEIGHBOR_COUNT)
    is_mutual = (neighbors[neighbors] == rows[:, None, None]).any(axis=2)
    first_rows, ranks = np.nonzero(is_mutual & (neighbors > rows[:, None]) & (scores >= min_similarity))
    order = np.argsort(-scores[first_rows, ranks], kind="stable")
    return [
        (table.words[first_rows[index]], table.words[neighbors[first_rows[index], ranks[index]]]) for index in order
    ]


def _is_search_term(word: str) -> bool:
    """Lucene refuses a whole file for one term that its analyzer drops, such as `?`. No two numbers are synonyms."""
    return word.isprintable() and any(map(str.isalpha, word)) and not SPECIAL_TOKEN.search(word)


def write_synonyms(pairs: Iterable[Iterable[str]], path: Path, comment: str) -> None:
    lines = (", ".join(ESCAPED_CHARACTER.sub(r"\\\g<0>", term) for term in pair) for pair in pairs)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("".join(f"{line}\n" for line in (f"# {comment}", *lines)), "utf-8")


def read_term_groups(path: Path) -> list[list[str]]:
    """Return each line's terms: as `write_synonyms` writes them, or as typed or saved by a spreadsheet."""
    lines = (line for line in read_utf8_lines(path) if not line.lstrip().startswith("#"))
    groups = ([term.strip().strip('"').strip() for term in TERM.findall(line) if term != "=>"] for line in lines)
    return [[re.sub(r"\\(.)", r"\1", term) for term in group if term] for group in groups if any(group)]
