"""Score analogy questions: a is to b as c is to d.

Scoring needs no argmax. A question is incorrect once any word scores as high as d, so the most frequent words eliminate
most questions. Questions also share few distinct words, whose cosines are computed once per batch.
"""

import numpy as np

from lexmill.vectors.search import COSMUL_EPSILON

QUESTION_BATCH_SIZE = 2048  # A batch shares one matrix of cosines.
WORD_BATCH_SIZE = 2048
CHUNK_SIZE = 32  # Questions whose scores fit in the CPU cache.


def score_analogies(unit_vectors: np.ndarray, questions: np.ndarray, canonical_rows: np.ndarray) -> np.ndarray:
    """Return 2 x questions: whether 3CosAdd, and whether 3CosMul (Levy and Goldberg 2014), gives d for (a, b, c, d).

    `canonical_rows` maps each row to the first row with the same word, ignoring case.
    """
    is_correct = np.zeros((2, len(questions)), bool)
    for start in range(0, len(questions), QUESTION_BATCH_SIZE):
        batch = slice(start, start + QUESTION_BATCH_SIZE)
        is_correct[:, batch] = _score_batch(unit_vectors, questions[batch], canonical_rows)
    return is_correct


def _score_batch(unit_vectors: np.ndarray, questions: np.ndarray, canonical_rows: np.ndarray) -> np.ndarray:
    query_rows, query_indices = np.unique(questions[:, :3], return_inverse=True)  # query_indices: questions x 3
    query_vectors = unit_vectors[query_rows]
    is_question_word = np.isin(canonical_rows, questions)

    def compute_similarities(rows: np.ndarray) -> np.ndarray:
        """Map cosines to [0, 1], as 3CosMul requires. This preserves 3CosAdd's order."""
        cosines = query_vectors @ unit_vectors[rows].T
        cosines += 1
        cosines *= 0.5
        return cosines

    # The questions' words come first: only they include an answer to find, or a query word to exclude.
    question_rows = np.flatnonzero(is_question_word)
    similarities = compute_similarities(question_rows)
    answer_scores = np.empty((2, len(questions)), np.float32)
    is_correct = np.empty((2, len(questions)), bool)
    for start in range(0, len(questions), CHUNK_SIZE):
        chunk = slice(start, start + CHUNK_SIZE)
        matches = questions[chunk, :, None] == canonical_rows[question_rows]
        is_query, is_answer = matches[:, :3].any(axis=1), matches[:, 3]
        for method, compute_scores in enumerate(METHODS):
            scores = np.where(is_query, -np.inf, compute_scores(*similarities[query_indices[chunk].T]))
            answer_scores[method, chunk] = np.where(is_answer, scores, -np.inf).max(axis=1)
            is_correct[method, chunk] = answer_scores[method, chunk] > np.where(is_answer, -np.inf, scores).max(axis=1)

    other_rows = np.flatnonzero(~is_question_word)
    for word_start in range(0, len(other_rows), WORD_BATCH_SIZE):
        if not is_correct.any():
            break
        similarities = compute_similarities(other_rows[word_start : word_start + WORD_BATCH_SIZE])
        for method, compute_scores in enumerate(METHODS):
            remaining = np.flatnonzero(is_correct[method])
            for start in range(0, len(remaining), CHUNK_SIZE):
                indices = remaining[start : start + CHUNK_SIZE]
                max_scores = compute_scores(*similarities[query_indices[indices].T]).max(axis=1)
                is_correct[method, indices] = answer_scores[method, indices] > max_scores
    return is_correct


def _compute_3cosadd(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    b += c
    b -= a
    return b


def _compute_3cosmul(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    a += COSMUL_EPSILON
    b *= c
    b /= a
    return b


METHODS = (_compute_3cosadd, _compute_3cosmul)  # Both overwrite their arguments, which are copies.
