"""Initial weights from `init_from` or, in a warm start, from the current release."""

from pathlib import Path

import numpy as np

from lexmill.io.paths import is_existing_path
from lexmill.models.initial_vectors import InitialWeights, match_rows, read_initial_weights
from lexmill.models.job import TrainingJob
from lexmill.models.word2vec.settings import DEFAULT_VECTOR_SIZE, Settings
from lexmill.progress import log
from lexmill.release_format.file_names import WARM_START_WEIGHTS_FILE
from lexmill.vectors.table import WordTable

TRAINED_VECTOR_NORM = 3.0  # Typical of a trained word vector. The learning rates are tuned for this scale.


def load_initial_weights(settings: Settings, job: TrainingJob) -> InitialWeights | None:
    if settings.init_from:
        return read_initial_weights(settings.init_from, job.corpus.words, settings.vector_size, job.corpus.has_ids)
    if not settings.warm_start or job.previous is None:
        return None
    table = WordTable.load(job.previous)
    rows, previous_rows = match_rows(table, job.corpus.words, job.corpus.has_ids)
    if not len(rows) or table.vectors.shape[1] != (settings.vector_size or DEFAULT_VECTOR_SIZE):
        log.info("training from scratch: the current release has a different vector_size or no shared word")
        return None
    if not is_existing_path(path := job.previous / WARM_START_WEIGHTS_FILE):
        return InitialWeights(rows, table.vectors[previous_rows])
    word_vectors, context_vectors = np.load(path, mmap_mode="r")[:, previous_rows].astype(np.float32)
    seen_tokens = np.minimum(job.corpus.counts[rows], table.counts[previous_rows]).sum()
    return InitialWeights(rows, word_vectors, context_vectors, float(1 - seen_tokens / job.corpus.counts.sum()))


def compute_training_scale(initial: InitialWeights) -> float:
    """Return the factor that the initial vectors are multiplied by during SGD."""
    mean_norm = float(np.linalg.norm(initial.vectors, axis=1).mean())
    return TRAINED_VECTOR_NORM / mean_norm if mean_norm and initial.context_vectors is None else 1.0


def save_warm_start_weights(directory: Path, word_vectors: np.ndarray, context_vectors: np.ndarray) -> None:
    (directory / WARM_START_WEIGHTS_FILE).parent.mkdir()
    np.save(directory / WARM_START_WEIGHTS_FILE, np.stack([word_vectors, context_vectors], dtype=np.float16))
