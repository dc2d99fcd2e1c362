"""Subsampling of frequent words (Mikolov et al. 2013), by gensim's formula."""

from collections.abc import Iterator

import numpy as np

from lexmill.corpus.store import Sentences

BREAK = -1
CHUNK_TOKENS = 2**18


def subsample_text(text: Sentences, keep_probabilities: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield chunks of token ids, keeping each with probability `keep_probabilities[id]`. BREAK starts each sentence."""
    keep_probabilities = np.append(keep_probabilities, 1)  # At index BREAK.
    for start in range(0, len(text.tokens), CHUNK_TOKENS):
        offsets = text.offsets[slice(*np.searchsorted(text.offsets[:-1], [start, start + CHUNK_TOKENS]))]
        chunk = np.insert(text.tokens[start : start + CHUNK_TOKENS], offsets - start, BREAK)
        yield chunk[rng.random(len(chunk)) < keep_probabilities[chunk]]


def compute_keep_probabilities(counts: np.ndarray, sample: float) -> np.ndarray:
    """Return each word's probability of being kept, by id, followed by 0 for the unknown token."""
    ratio = sample * counts.sum() / counts if sample else np.ones(len(counts))
    return np.append(np.minimum(np.sqrt(ratio) + ratio, 1), 0)
