import numpy as np

from lexmill.corpus.store import Sentences
from lexmill.models import subsampling


def test_sentence_breaks_are_kept_across_chunks_and_dropped_words_are_removed(monkeypatch):
    monkeypatch.setattr(subsampling, "CHUNK_TOKENS", 3)
    text = Sentences.from_lists([[0, 2, 1], [1, 0, 2, 0], [2], [1]])
    chunks = subsampling.subsample_text(text, np.array([1, 1, 0]), np.random.default_rng(0))
    assert np.concatenate(list(chunks)).tolist() == [-1, 0, 1, -1, 1, 0, 0, -1, -1, 1]
