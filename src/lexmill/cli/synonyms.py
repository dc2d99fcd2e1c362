"""`lexmill export --format synonyms`."""

from itertools import combinations
from pathlib import Path

import lexmill
from lexmill.text.patterns import join_words
from lexmill.vectors.synonyms import find_synonym_pairs, read_term_groups, write_synonyms
from lexmill.vectors.table import WordTable


def export_synonyms(
    vectors: lexmill.Vectors,
    table: WordTable,
    output: Path,
    min_similarity: float,
    min_count: int,
    reject_path: Path | None,
) -> int:
    """Write the candidates among `table`'s words, and return their count."""
    rejected = _read_rejections(vectors, reject_path) if reject_path else set()
    pairs = [
        pair
        for pair in find_synonym_pairs(table, min_similarity, min_count)
        if rejected.isdisjoint(map(frozenset, (pair, pair[:1], pair[1:])))
    ]
    spellings, origin = {}, ""
    if release := vectors.release:  # A search engine sees `new york`, not our `new_york`.
        phrases = [*map(list, vectors.tokenizer.phrases), *map(str.split, vectors.tokenizer.dictionary_entries)]
        spellings = {join_words(words): " ".join(words) for words in phrases if join_words(words) != "".join(words)}
        origin = f" from {release.manifest['corpus']} {release.manifest['version']} {vectors.name}"
    comment = f"Synonym candidates{origin}, most similar first. Review them: antonyms are neighbors too."
    write_synonyms(([spellings.get(word, word) for word in pair] for pair in pairs), output, comment)
    return len(pairs)


def _read_rejections(vectors: lexmill.Vectors, path: Path) -> set[frozenset[str]]:
    """Return the rejected pairs, and the words that are rejected alone."""
    rejected: set[frozenset[str]] = set()
    for terms in read_term_groups(path):
        if len(terms) == 1 and terms[0] not in vectors:  # Words separated by spaces, and not one phrase.
            terms = terms[0].split()
        words = [vectors.find(term) or term for term in terms]
        rejected.update(map(frozenset, combinations(words, min(len(words), 2))))
    return rejected
