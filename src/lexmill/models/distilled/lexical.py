"""The lexical component: a random vector for each spelling, which matches the names that the teacher does not know."""

import numpy as np
from scipy.sparse import csr_array

from lexmill.corpus.text_sample import TextSample
from lexmill.models.distilled.spans import Spans, count_words
from lexmill.models.keyed_random import fill_random_rows, hash_words
from lexmill.vectors.teacher_subwords import BUCKET_COUNT

RARE_DOCUMENT_COUNT = 2  # The count assumed for an OOV word.
IDF_EXPONENT, REPETITION_EXPONENT = 1.5, 0.5
MAX_DOCUMENT_TOKENS = 1000  # On average.
CANDIDATE_WEIGHTS = np.geomspace(0.2, 3.2, 13)
MIN_QUERIES, FALLBACK_WEIGHT = 20, 0.4
QUERY_PERIOD = 4  # One span in this many is held out as a query.
SHARED_TOKEN_PERIOD = 12  # One of its tokens in this many stays in the document, since a search quotes its answer.
MAX_QUERIES, MIN_HALVED_TOKENS, DISTRACTOR_COUNT = 2000, 4, 100
TEMPERATURE = 0.1  # Divided by the root of the query count, it is about the standard error of a difference in score.


def create_bucket_vectors(dimension_count: int, seed: int) -> np.ndarray:
    """Return rows of about unit length."""
    vectors = np.zeros((BUCKET_COUNT, dimension_count), np.float32)
    fill_random_rows(vectors, hash_words(list(map(str, range(BUCKET_COUNT))), seed), (3 / dimension_count) ** 0.5)
    return vectors


def compute_word_weights(sample: TextSample, is_published: np.ndarray) -> np.ndarray:
    """Return an IDF weight for each of the sample's words. It is 1 for an OOV word, and at most 1."""
    documents, indices = np.unique(sample.document_hashes, return_inverse=True)
    shape = len(documents), len(sample.words)
    occurrences = csr_array((np.ones(len(sample.tokens)), (np.repeat(indices, sample.lengths), sample.tokens)), shape)
    document_counts = np.bincount(occurrences.indices, minlength=len(sample.words)) * is_published
    token_counts = np.bincount(sample.tokens, minlength=len(sample.words)) * is_published
    total = max(len(documents), len(sample.tokens) / MAX_DOCUMENT_TOKENS, 2 * RARE_DOCUMENT_COUNT)
    if total > len(documents):  # Few long documents have most words in common, so assume shorter ones (Poisson).
        document_counts = total * -np.expm1(-token_counts / total)
    idf = np.log((total + 1) / np.maximum(document_counts, RARE_DOCUMENT_COUNT))
    # A mean counts every repetition, so a word that documents repeat would drown their other words.
    repetitions = np.divide(token_counts, document_counts, out=np.ones(len(idf)), where=token_counts > 0)
    weights = (idf / np.log((total + 1) / RARE_DOCUMENT_COUNT)) ** IDF_EXPONENT / repetitions**REPETITION_EXPONENT
    return weights.astype(np.float32)


def select_query_spans(spans: Spans) -> np.ndarray:
    return spans.hashes % np.uint64(QUERY_PERIOD) == 0


def select_lexical_weight(spans: Spans, semantic_vectors: np.ndarray, lexical_vectors: np.ndarray) -> float:
    """Return the weight at which a query span best finds its document. `semantic_vectors` are fitted without those.

    Candidates are averaged by their scores, since the best one alone could change from one night to the next.
    """
    queries, answers, document_indices = _create_queries(spans, len(semantic_vectors))
    if len(document_indices) < MIN_QUERIES:
        return FALLBACK_WEIGHT
    products, squared_norms = [], []
    for vectors in (semantic_vectors, lexical_vectors):
        answer_vectors = answers @ vectors
        products.append((queries @ vectors) @ answer_vectors.T)
        squared_norms.append(np.square(answer_vectors).sum(axis=1))
    is_distractor, scores = document_indices[:, None] != document_indices, []
    for factor in np.square(CANDIDATE_WEIGHTS).tolist():
        norms = np.sqrt(squared_norms[0] + factor * squared_norms[1]).clip(1e-12)
        similarities = (products[0] + factor * products[1]) / norms
        better_counts = ((similarities >= similarities.diagonal()[:, None]) & is_distractor).sum(axis=1)
        ranks = 1 + DISTRACTOR_COUNT * better_counts / is_distractor.sum(axis=1).clip(1)
        scores.append((1 / np.log2(1 + ranks)).mean())
    probabilities = np.exp((np.array(scores) - max(scores)) * len(document_indices) ** 0.5 / TEMPERATURE)
    return round(float(np.average(CANDIDATE_WEIGHTS, weights=probabilities)), 3)


def _create_queries(spans: Spans, word_count: int) -> tuple[csr_array, csr_array, np.ndarray]:
    """Return the word counts of queries and of answers, and their documents. A span without others is halved."""
    is_query = select_query_spans(spans)
    documents = spans.create_document_matrix(~is_query) @ spans.counts
    has_other_spans = np.diff(documents.indptr) > 0
    queries, remainders, document_indices = [], [], []
    for index in np.flatnonzero(is_query)[:MAX_QUERIES]:
        tokens, document_index = spans.tokens[index], spans.document_indices[index]
        if has_other_spans[document_index] or len(tokens) >= MIN_HALVED_TOKENS:
            is_whole, middle = has_other_spans[document_index], len(tokens) // 2
            queries.append(tokens if is_whole else tokens[:middle])
            remainders.append(tokens[SHARED_TOKEN_PERIOD - 1 :: SHARED_TOKEN_PERIOD] if is_whole else tokens[middle:])
            document_indices.append(document_index)
    indices = np.array(document_indices, np.int64)
    return count_words(queries, word_count), documents[indices] + count_words(remainders, word_count), indices
