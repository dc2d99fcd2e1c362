"""The valid and test documents with their boundaries and OOV words, which comparisons between releases need."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lexmill.corpus.store import Corpus, Sentences, get_split_paths
from lexmill.io.files import read_json, write_json

HOLDOUT_SPLITS = ("valid", "test")


@dataclass(frozen=True)
class Holdout:
    words: list[str]  # The corpus's words, then the split's other tokens.
    text: Sentences  # Indices into `words`.
    document_offsets: np.ndarray  # Document i has the sentences document_offsets[i]:document_offsets[i + 1].

    @classmethod
    def load(cls, corpus: Corpus, split: str) -> Self:
        text, oov_words = corpus.split(split), read_json(corpus.directory / f"{split}.oov.json")
        with np.load(corpus.directory / f"{split}.holdout.npz") as arrays:
            tokens = text.tokens.copy()
            tokens[tokens == corpus.unknown] += arrays["oov_indices"]
            offsets = np.append(arrays["first_sentences"], len(text)).astype(np.int64)
            return cls(corpus.words + oov_words, Sentences(tokens, text.offsets), offsets)


def write_holdout(directory: Path, split: str, words: list[str], unknown_id: int, first_sentences: np.ndarray) -> None:
    """The split's tokens file has `unknown_id + i` for an OOV `words[i]`. Store those words, and write `unknown_id`."""
    tokens_path = get_split_paths(directory, split)[0]
    tokens = np.load(tokens_path)
    oov_tokens = [words[index] for index in (tokens[tokens >= unknown_id] - unknown_id).tolist()]
    indices = {word: index for index, word in enumerate(dict.fromkeys(oov_tokens))}
    write_json(directory / f"{split}.oov.json", list(indices))
    np.savez(
        directory / f"{split}.holdout.npz",
        oov_indices=np.array([indices[word] for word in oov_tokens], np.int32),
        first_sentences=np.sort(first_sentences),
    )
    np.save(tokens_path, np.minimum(tokens, unknown_id))
