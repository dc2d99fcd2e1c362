"""Initialize the embeddings from a truncated SVD of co-occurrence counts, which saves a third of the training.

A word's row has four blocks: the word after it, the word before it, the 3 further words after it, and those before it.
"""

from collections.abc import Iterator

import numpy as np

from lexmill.corpus.store import Sentences
from lexmill.models.nnlm.network import Network
from lexmill.models.nnlm.ngrams import NGrams
from lexmill.models.nnlm.settings import MAX_COUNTED_EXAMPLES, MAX_COUNTED_WORDS
from lexmill.models.shuffling import get_shuffled_indices
from lexmill.models.sparse_matrix import SparseMatrix

WINDOW_SIZE = 4
# Added to a word's count. Otherwise a rare word's vector encodes its few contexts, and the network overfits to them.
COUNT_SMOOTHING = 20
CONTEXT_POWER = 0.75  # Levy, Goldberg and Dagan 2015.
POWER_ITERATIONS = 3
RANK_TOLERANCE = 1e-6  # Below this fraction of the largest, an eigenvalue is float32 rounding error.
EMBEDDING_RMS = 0.15
PROJECTION_SCALE = 0.1  # Keeps the network close to the unigram model, although its tied embeddings are large.


def initialize_from_counts(network: Network, text: Sentences, frequencies: np.ndarray) -> None:
    """Add to the network's random embeddings. `frequencies` are those of the words, unknown and end."""
    embeddings, seed = network.weights["embeddings"], network.settings.seed
    word_count, vector_size = len(frequencies) - 2, embeddings.shape[1]
    ngrams = NGrams(text, min(word_count, MAX_COUNTED_WORDS), WINDOW_SIZE)
    rng = np.random.default_rng([seed, 1])
    basis = rng.standard_normal((ngrams.start + 1, vector_size), np.float32)
    basis, eigenvalues = _compute_eigenvectors(list(_iter_pmi_blocks(ngrams, seed)), basis)
    # The rotation equalizes the components' variances, which suits dropout and per-component step sizes.
    rotation = np.linalg.qr(rng.standard_normal((vector_size, len(eigenvalues))))[0].T
    vectors = basis @ (eigenvalues[:, None] ** 0.25 * rotation).astype(np.float32)
    rows = np.append(np.minimum(np.arange(word_count + 1), ngrams.unknown), [ngrams.end, ngrams.start])
    vectors -= np.bincount(rows[:-1], frequencies, len(vectors)).astype(np.float32) @ vectors
    vectors *= EMBEDDING_RMS / np.sqrt(np.mean(np.square(vectors)))
    embeddings += vectors[rows]
    if network.settings.tied:
        network.weights["projection"] *= PROJECTION_SCALE


def _iter_pmi_blocks(ngrams: NGrams, seed: int) -> Iterator[SparseMatrix]:
    """Yield matrices of log(1 + p(context | word) / p(context)), with one row and one column per id."""
    id_count = ngrams.start + 1
    positions = np.sort(get_shuffled_indices(len(ngrams), 0, min(len(ngrams), MAX_COUNTED_EXAMPLES), seed))
    chunks = map(ngrams.get_examples, np.array_split(positions, 64))
    # Each value is context * id_count + target, which MAX_COUNTED_WORDS keeps within int32.
    pairs = np.concatenate([contexts * id_count + targets[:, None] for contexts, targets in chunks], dtype=np.int32)
    for block_pairs in (pairs[:, -1:], pairs[:, :-1]):
        distinct_pairs, pair_counts = np.unique(block_pairs, return_counts=True)
        counts = pair_counts.astype(np.float32) / block_pairs.shape[1]
        matrix = SparseMatrix.from_coordinates(*np.divmod(distinct_pairs, id_count), counts, id_count)
        for block, transposed in ((matrix, matrix.T), (matrix.T, matrix)):
            word_counts, context_weights = block.compute_row_sums(), transposed.compute_row_sums() ** CONTEXT_POWER
            ratios = block.values / (word_counts + COUNT_SMOOTHING).repeat(np.diff(block.offsets))
            ratios *= context_weights.sum() / context_weights[block.columns]
            yield SparseMatrix(block.offsets, block.columns, np.log1p(ratios), id_count)


def _compute_eigenvectors(blocks: list[SparseMatrix], basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate the leading eigenvectors and nonzero eigenvalues of the sum of B B', by subspace iteration."""
    for _ in range(POWER_ITERATIONS):
        image = sum((block @ (block.T @ basis) for block in blocks), np.zeros(basis.shape))
        squares, rotation = np.linalg.eigh(image.T @ image)  # A thin SVD, ten times faster than LAPACK's.
        is_nonzero = squares > RANK_TOLERANCE**2 * squares[-1]
        eigenvalues = np.sqrt(squares[is_nonzero])
        basis = (image @ (rotation[:, is_nonzero] / eigenvalues)).astype(np.float32)
    return basis, eigenvalues
