"""The spans of training text that the teacher reads."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh3_64_intdigest

from lexmill.corpus.text_sample import TextSample
from lexmill.text.patterns import UNKNOWN
from lexmill.vectors.teacher_subwords import HAN_RUN, create_weight_matrix

MAX_SPAN_TOKENS = 24
_SPACE_BESIDE_HAN = re.compile(f"(?<={HAN_RUN[:-1]}) | (?={HAN_RUN})")


def format_word(word: str) -> str:
    """The teacher reads the placeholder `<phone>` as `phone`."""
    return word[1:-1] if re.fullmatch(r"<\w+>", word) else word


@dataclass(frozen=True)
class Spans:
    """In the order of their texts' hashes, so that new text displaces few of the spans under a cap."""

    texts: list[str]
    tokens: list[list[int]]  # Indices into the sample's words.
    hashes: np.ndarray
    document_indices: np.ndarray
    counts: csr_array  # Spans x the sample's words.

    @classmethod
    def create(cls, sample: TextSample, max_count: int) -> Self:
        """Split each sentence evenly. `<unk>`, which stands for any blocked word, is left out."""
        unknown_index, words = sample.words.index(UNKNOWN), list(map(format_word, sample.words))
        tokens, suffixes = sample.tokens.tolist(), np.where(sample.is_clause_end, ",", "").tolist()
        spans: dict[int, tuple[str, list[int], int]] = {}
        sentences = pairwise([0, *np.cumsum(sample.lengths).tolist()])
        for (start, end), document_hash in zip(sentences, sample.document_hashes.tolist(), strict=True):
            positions = [position for position in range(start, end) if tokens[position] != unknown_index]
            span_count = -(-len(positions) // MAX_SPAN_TOKENS)
            for index in range(span_count):
                span = positions[len(positions) * index // span_count : len(positions) * (index + 1) // span_count]
                text = " ".join(words[tokens[position]] + suffixes[position] for position in span).removesuffix(",")
                text = text if text.isascii() else _SPACE_BESIDE_HAN.sub("", text)
                span_tokens = [tokens[position] for position in span]
                spans.setdefault(xxh3_64_intdigest(text.encode()), (text, span_tokens, document_hash))
        hashes = sorted(spans)[:max_count]
        texts, token_lists = [spans[key][0] for key in hashes], [spans[key][1] for key in hashes]
        document_indices = np.unique(np.array([spans[key][2] for key in hashes], np.uint64), return_inverse=True)[1]
        counts = count_words(token_lists, len(words))
        return cls(texts, token_lists, np.array(hashes, np.uint64), document_indices, counts)

    def create_document_matrix(self, mask: np.ndarray) -> csr_array:
        """Return documents x spans, with 1 where a span that `mask` selects is in the document."""
        coordinates = self.document_indices[mask], np.flatnonzero(mask)
        shape = self.document_indices.max() + 1, len(mask)
        return csr_array((np.ones(mask.sum(), np.float32), coordinates), shape=shape)


def count_words(token_lists: list[list[int]], word_count: int) -> csr_array:
    counts = create_weight_matrix([(tokens, 1) for tokens in token_lists], word_count)
    counts.sum_duplicates()
    return counts
