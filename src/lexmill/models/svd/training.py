"""Train count-based vectors within a memory budget."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy.sparse import load_npz, save_npz
from threadpoolctl import threadpool_limits

from lexmill.corpus.store import Corpus
from lexmill.errors import LexmillError
from lexmill.io.files import remove_path
from lexmill.models.convergence import report_nothing_learned
from lexmill.models.job import TrainingJob, TrainingResult
from lexmill.models.subsampling import compute_keep_probabilities, subsample_text
from lexmill.models.svd.ppmi import PpmiMatrix
from lexmill.models.svd.randomized_svd import compute_right_singular_vectors, get_basis_size
from lexmill.models.svd.settings import Settings
from lexmill.progress import Progress
from lexmill.vectors.table import WordTable

MAX_OCCURRENCES = 1_000_000  # Per word. More would not improve its row, and would not fit in a block.
MAX_BLOCK_BYTES = 2**26
# A small corpus needs all its tokens, and its closely spaced singular values need more passes to converge.
# Between these sizes the defaults change gradually, so that growth causes no jump between releases.
SMALL_CORPUS_TOKENS, LARGE_CORPUS_TOKENS = 2_000_000, 10_000_000
# Matrices of contexts x basis size that the SVD holds at once.
SHARED_BASES, BASES_PER_THREAD = 3, 2


def train_svd(settings: Settings, job: TrainingJob) -> TrainingResult:
    corpus = job.corpus
    settings, thread_count, block_bytes = _resolve_settings(settings, corpus, job.threads)
    rng = np.random.default_rng(settings.seed)
    directory = job.checkpoints / "svd"
    directory.mkdir(parents=True, exist_ok=True)
    try:
        blocks = _write_matrix(settings, corpus, rng, directory, thread_count, block_bytes)
        with threadpool_limits(thread_count, "blas"):
            vectors, singular_values = _factorize_matrix(settings, blocks, rng, thread_count)
    finally:
        remove_path(directory)
    if not len(singular_values):
        reason, hint = "no two words occur together more than by chance", "add sentences with several words"
        report_nothing_learned(settings.name, reason, hint, int(corpus.counts.sum()))
    if settings.center:
        vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    table = WordTable(corpus.words, corpus.counts, vectors)
    return TrainingResult(settings, table, details={"rank": len(singular_values)})


def get_defaults(token_count: int) -> dict[str, float]:
    fraction = float(np.interp(np.log(token_count), np.log([SMALL_CORPUS_TOKENS, LARGE_CORPUS_TOKENS]), [0, 1]))
    # No word has a relative frequency of 0.1, so that `sample` is the same as none.
    sample = float(f"{0.1 * 1e-3**fraction:.2g}") if fraction else 0.0
    return {"sample": sample, "singular_power": round(0.5 * (1 - fraction), 3), "passes": round(12 - 6 * fraction)}


def _resolve_settings(settings: Settings, corpus: Corpus, thread_count: int) -> tuple[Settings, int, int]:
    """Return the resolved settings, thread count and block size in bytes. Dense matrices get 2/3 of the memory."""
    budget = settings.memory_mb * 2**20
    max_rows = budget * 2 // 3 // (4 * get_basis_size(settings.vector_size))
    context_count = min(settings.max_contexts, len(corpus.words), max_rows // (SHARED_BASES + BASES_PER_THREAD))
    if context_count < min(settings.max_contexts, len(corpus.words), settings.vector_size):
        problem = f"memory_mb={settings.memory_mb} is too small for vector_size={settings.vector_size}"
        raise LexmillError(f"model {settings.name}: {problem}", "increase memory_mb")
    thread_count = min(thread_count, (max_rows // context_count - SHARED_BASES) // BASES_PER_THREAD)
    defaults = get_defaults(int(corpus.counts.sum()))
    resolved = settings.apply_defaults(defaults).model_copy(update={"max_contexts": context_count})
    return resolved, thread_count, min(budget // 6 // thread_count, MAX_BLOCK_BYTES)


def _write_matrix(
    settings: Settings, corpus: Corpus, rng: np.random.Generator, directory: Path, thread_count: int, block_bytes: int
) -> dict[Path, range]:
    keep_probabilities = compute_keep_probabilities(corpus.counts, settings.sample or 0)
    keep_probabilities[:-1] = np.minimum(keep_probabilities[:-1], MAX_OCCURRENCES / corpus.counts)
    with (directory / "text").open("wb") as stream:
        for chunk in subsample_text(corpus.split("train"), keep_probabilities, rng):
            stream.write(chunk.data)
    text = np.asarray(np.memmap(directory / "text", np.int32, "r"))
    matrix = PpmiMatrix(text, len(corpus.words), settings.max_contexts, settings.window, settings.smoothing)
    ranges = matrix.split_rows(block_bytes, bytes_per_row=4 * get_basis_size(settings.vector_size))
    blocks = {directory / f"{rows.start}.npz": rows for rows in ranges}
    progress = Progress("counting", len(blocks), "blocks")
    with ThreadPoolExecutor(thread_count) as pool:
        for _ in pool.map(lambda path: save_npz(path, matrix.compute_block(blocks[path]), compressed=False), blocks):
            progress.advance()
    return blocks


def _factorize_matrix(
    settings: Settings, blocks: dict[Path, range], rng: np.random.Generator, thread_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For the matrix M = U S V', return the word vectors U S^p, computed as M V S^(p - 1), and S."""
    shape = (settings.max_contexts, min(get_basis_size(settings.vector_size), settings.max_contexts))
    assert settings.passes and settings.singular_power is not None
    progress = Progress("factorizing", settings.passes * len(blocks), "blocks")
    basis = rng.standard_normal(shape, np.float32)
    right_vectors, values = compute_right_singular_vectors(list(blocks), basis, settings.passes, thread_count, progress)
    values = values[: settings.vector_size]
    projection = right_vectors[:, : len(values)] * values ** (settings.singular_power - 1)
    vectors = np.zeros((sum(map(len, blocks.values())), settings.vector_size), np.float32)
    for path, rows in blocks.items():
        vectors[rows.start : rows.stop, : len(values)] = load_npz(path) @ projection
    return vectors, values
