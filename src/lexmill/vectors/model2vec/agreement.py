"""Measure how well an export's text vectors agree with lexmill's."""

from itertools import batched

import numpy as np
import tokenizers

from lexmill.errors import LexmillError
from lexmill.text.engines import read_default_dictionary
from lexmill.text.patterns import join_words
from lexmill.vectors.pooling import pool_word_vectors
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.table import WordTable, estimate_word_probabilities

TEXT_COUNT, WORDS_PER_TEXT = 1000, 12


def compute_mean_cosine(
    tokenizer: tokenizers.Tokenizer, vectors: np.ndarray, texts: list[str], expected: np.ndarray
) -> float:
    """Compare each text's mean of `vectors` with its row of `expected`. A text for which both are zero is skipped."""
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    actual = pool_word_vectors(vectors, np.concatenate(ids).astype(np.int64), np.cumsum([0, *map(len, ids)]))
    if not (has_vector := actual.any(axis=1) | expected.any(axis=1)).any():
        raise LexmillError("no sample text contains a word that the model knows", "pass text like the corpus's")
    return float((normalize_rows(actual) * normalize_rows(expected)).sum(axis=1)[has_vector].mean())


def generate_texts(table: WordTable, oov_fraction: float, is_unsegmented: bool) -> list[str]:
    """Draw words by frequency, since a release has no text. An OOV word joins the halves of two rare words."""
    rng, size = np.random.default_rng(0), TEXT_COUNT * WORDS_PER_TEXT
    words = [table.words[row] for row in rng.choice(len(table), size, p=estimate_word_probabilities(table.counts))]
    oov_indices = np.flatnonzero(rng.random(size) < oov_fraction)
    for index in oov_indices:
        first, second = (table.words[row] for row in rng.integers(len(table) // 2, len(table), size=2))
        words[index] = first[: (len(first) + 1) // 2] + second[len(second) // 2 :]
    if not is_unsegmented:
        return list(map(" ".join, batched(words, WORDS_PER_TEXT, strict=True)))
    dictionary, frequencies, _ = read_default_dictionary()  # It has about two thirds of a Chinese text's OOV words.
    weights = np.array(frequencies, float) * (table.find_rows(dictionary) < 0)
    indices = oov_indices[rng.random(len(oov_indices)) < 2 / 3]
    for index, row in zip(indices, rng.choice(len(dictionary), len(indices), p=weights / weights.sum()), strict=True):
        words[index] = dictionary[row]
    return [join_words(text).replace("_", " ") for text in batched(words, WORDS_PER_TEXT, strict=True)]
