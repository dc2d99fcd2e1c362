"""Convert texts to rows of a vector table, in batches, and pool those rows."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress, repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lexmill.api.validation import iter_text_batches
from lexmill.api.vocabulary import Vocabulary
from lexmill.vectors.pooling import pool_word_vectors

if TYPE_CHECKING:
    from lexmill.text.tokenizer import Text
    from lexmill.vectors.subwords import Subwords


class TokenBatch(NamedTuple):
    tokens: list[str]
    rows: np.ndarray  # Of each token; -1 if it is OOV.
    offsets: np.ndarray  # Text i has tokens[offsets[i]:offsets[i + 1]].


def iter_token_batches(vocabulary: Vocabulary, texts: Iterable[Text]) -> Iterator[TokenBatch]:
    for batch in iter_text_batches(texts):
        tokenized = vocabulary.tokenize_many(batch)
        tokenized_strings = compress(tokenized, map(isinstance, batch, repeat(str)))
        vocabulary.tokenizer.validate_segmentation(tokenized_strings, vocabulary.rows)
        tokens = list(chain.from_iterable(tokenized))
        rows = np.fromiter(map(vocabulary.rows.get, tokens, repeat(-1)), np.int64, len(tokens))
        yield TokenBatch(tokens, rows, np.cumsum([0, *map(len, tokenized)]))


def embed_batch(
    batch: TokenBatch, vectors: np.ndarray, weights: np.ndarray | None, subwords: Subwords | None
) -> np.ndarray:
    tokens, rows, offsets = batch
    if subwords and (rows < 0).any():
        vectors, rows, vocabulary_rows = subwords.build_token_vectors(tokens, rows, vectors)
        if weights is not None:
            weights = np.where(vocabulary_rows < 0, 1, weights[vocabulary_rows])  # 1 is the weight at count 0.
    return pool_word_vectors(vectors, rows, offsets, weights)
