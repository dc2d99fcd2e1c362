"""A low-rank model of which word follows which. It generalizes to word pairs that a small corpus lacks.

A token's embedding is the sum of its word's row and its spelling features' rows, as in fastText (Bojanowski et al.
2017), so an OOV word has one too. A pair's score is the dot product of the first token's left half and the second
token's right half: the log odds that they are adjacent, rather than a few positions apart.
"""

import numpy as np

from lexmill.corpus.arrays import mix_bits

RANK = 24
FEATURE_COUNT, BUCKET_COUNT = 3, 8192
MAX_WORD_ROWS = 10_000  # Rarer words share OOV_ROW.
# The rows of the weights: the features' hash buckets, these three, and the most frequent words.
OOV_ROW, END_ROW, NO_SPELLING_ROW, FIRST_WORD_ROW = range(BUCKET_COUNT, BUCKET_COUNT + 4)
FIRST_CJK_CODE_POINT = 0x2E80
CHUNK_POSITIONS = 4096


class PairModel:
    def __init__(self, weights: np.ndarray, words: list[str]) -> None:
        self._weights, self._oov_id = weights.astype(np.float32), len(words)
        self._embeddings = np.zeros((len(words) + 2, 2 * RANK), np.float32)  # By the language model's id.
        for rows in build_row_table(words).T:
            self._embeddings += self._weights[rows]

    def score_pairs(self, targets: np.ndarray, oov_words: list[str]) -> np.ndarray:
        """Score each of the `targets` after its predecessor. The first one follows a sentence end."""
        ids = np.append(self._oov_id + 1, targets)
        oov_positions, oov_features = np.flatnonzero(ids == self._oov_id), hash_spellings(oov_words)
        scores = np.empty(len(targets))
        for start in range(0, len(targets), CHUNK_POSITIONS):
            stop = start + CHUNK_POSITIONS
            embeddings = self._embeddings.take(ids[start : stop + 1], axis=0)
            oov_range = slice(*np.searchsorted(oov_positions, [start, stop + 1]))
            spellings = self._weights.take(oov_features[oov_range].T, axis=0).sum(axis=0)
            embeddings[oov_positions[oov_range] - start] = self._weights[OOV_ROW] + spellings
            scores[start:stop] = np.einsum("ij,ij->i", embeddings[:-1, :RANK], embeddings[1:, RANK:])
        return scores


def build_row_table(words: list[str]) -> np.ndarray:
    """For each id of a language model with these `words`, return its word row, then its feature rows."""
    word_ids = np.arange(len(words))
    word_rows = np.append(np.where(word_ids < MAX_WORD_ROWS, FIRST_WORD_ROW + word_ids, OOV_ROW), [OOV_ROW, END_ROW])
    feature_rows = np.vstack([hash_spellings(words), np.full((2, FEATURE_COUNT), NO_SPELLING_ROW)])
    return np.column_stack([word_rows, feature_rows]).astype(np.int32)


def hash_spellings(words: list[str]) -> np.ndarray:
    """Hash a Chinese word's first character, last character and length, and any other word's three suffixes."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    text = "".join(words) + "\0"  # For the positions that a short word lacks.
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
    ends = np.cumsum(lengths)
    first = code_points[np.where(lengths > 0, ends - lengths, -1)]
    last, second_last, third_last = (code_points[np.where(lengths >= n, ends - n, -1)] for n in (1, 2, 3))
    suffix = second_last << 21 | last
    keys = np.where(
        last >= FIRST_CJK_CODE_POINT,
        [first, last, np.minimum(lengths, 4)],
        [last, suffix, third_last << 42 | suffix],
    )
    hashes = mix_bits(mix_bits(keys.T.astype(np.uint64)) + np.arange(FEATURE_COUNT, dtype=np.uint64))
    return (hashes % BUCKET_COUNT).astype(np.int64)
