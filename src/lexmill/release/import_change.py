"""Compare a release with its corpus's imported vectors: which words it lacks, why, and how far the rest have moved."""

from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lexmill.evaluation.drift import MAX_LISTED_WORDS, compute_model_drift
from lexmill.release.imported_vectors import ImportedVectors
from lexmill.release_format.file_names import TOKENIZER_DIRECTORY
from lexmill.release_format.manifest import ImportChange, MissingWords
from lexmill.text.normalize import normalize_unicode
from lexmill.text.patterns import is_punctuation
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.table import WordTable, estimate_word_probabilities, has_vectors

MAX_EXAMINED_WORDS = 50_000  # A public model has millions, which would be tokenized every night.
MAX_RETOKENIZED_FRACTION = 0.01  # Beyond it, consumers who tokenize as the old job did lose noticeable text.
MAX_MISSING_FRACTION = 0.5  # Beyond it, this is hardly the text that the vectors were trained on.


class _Cause(NamedTuple):
    description: str
    setting: str | None = None


CASE = _Cause("upper case", "lowercase: false")
PUNCTUATION = _Cause("punctuation", "keep_punctuation: true")
TRADITIONAL = _Cause("Traditional characters", "simplify: false")
UNNORMALIZED = _Cause("full-width or other variant characters", "normalize: false")
SPLIT = _Cause("split differently", "kind: function")
ABSENT = _Cause("not in the text, or below min_count")


def compute_import_change(imported: ImportedVectors, release: Path, is_private: bool = False) -> ImportChange | None:
    """Unless `is_private`, list only words whose tokens `release` has: it must not reveal one that was erased."""
    if not has_vectors(release / imported.model):
        return None
    old, new = imported.load_table(), WordTable.load(release / imported.model)
    fractions, rows = estimate_word_probabilities(old.counts), np.flatnonzero(new.find_rows(old.words) < 0).tolist()
    tokenizer = Tokenizer.load(release / TOKENIZER_DIRECTORY)
    rows_by_cause: dict[_Cause, list[int]] = defaultdict(list)
    listed_rows = set(rows) if is_private else set()
    for row in rows[:MAX_EXAMINED_WORDS]:
        word = old.words[row]
        tokens = tokenizer.tokenize(word) if tokenizer.kind in ("words", "jieba", "whitespace") else [word]
        for cause in list(_find_causes(word, tokens, tokenizer, new.rows)) or [ABSENT]:
            rows_by_cause[cause].append(row)
        if is_punctuation(word) or (len(tokens) == 1 and tokens[0] in new.rows):
            listed_rows.add(row)
    max_listed_count = None if is_private else MAX_LISTED_WORDS
    missing = [
        MissingWords(
            cause=cause.description,
            setting=cause.setting,
            count=len(cause_rows),
            fraction=float(fractions[cause_rows].sum()),
            commonest=[old.words[row] for row in cause_rows if row in listed_rows][:max_listed_count],
        )
        for cause, cause_rows in rows_by_cause.items()
    ]
    return ImportChange(
        model=imported.model,
        word_count=len(old),
        missing_count=len(rows),
        missing_fraction=float(fractions[rows].sum()),
        missing=sorted(missing, key=lambda words: -words["fraction"]),
        drift=compute_model_drift(new, old),
    )


def _find_causes(word: str, tokens: list[str], tokenizer: Tokenizer, vocabulary: Container[str]) -> Iterator[_Cause]:
    """Yield each way in which `tokenizer` changes a word that the text may still contain."""
    if tokens == [word] or not all(token in vocabulary for token in tokens):
        return
    settings = tokenizer.settings
    if settings["lowercase"] and word != word.lower():
        yield CASE
    if is_punctuation(word) and not settings["keep_punctuation"]:
        yield PUNCTUATION
    if (normalized := tokenizer.normalize_text(word)) != word:
        yield TRADITIONAL if settings["simplify"] and normalize_unicode(word) == word else UNNORMALIZED
    if tokens and tokens != [tokenizer.normalize_word(normalized)]:
        yield SPLIT


def describe_missing_words(change: ImportChange) -> str:
    counts = f"{change['missing_count']:,} of the {change['word_count']:,} imported words"
    settings = [
        f"`{words['setting']}` would keep {words['count']:,}" for words in change["missing"] if words["setting"]
    ]
    hint = f" In `tokenizer`, {', '.join(settings)}." if settings else ""
    return f"{change['model']} lacks {counts}, about {change['missing_fraction']:.1%} of their text.{hint}"


def is_retokenized(change: ImportChange) -> bool:
    return any(words["setting"] and words["fraction"] > MAX_RETOKENIZED_FRACTION for words in change["missing"])
