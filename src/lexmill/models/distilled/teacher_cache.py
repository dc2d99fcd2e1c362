"""The teacher's vectors, cached by a hash of their input. The cache holds no text."""

import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from lexmill.errors import LexmillError
from lexmill.io.files import write_atomically
from lexmill.io.locks import acquire_lock
from lexmill.models.distilled.teacher import Teacher, TokenIds
from lexmill.progress import Progress, log

CACHE_FILE, LOCK_FILE = "vectors.npz", ".lock"
CHECKPOINT_INTERVAL_SECONDS = 60


def compute_teacher_vectors(teacher: Teacher, sequences: list[TokenIds], directory: Path) -> np.ndarray:
    """Return a float16 row for each sequence. Only these rows stay in `directory`, so deleted text leaves it."""
    keys = [xxh3_64_intdigest(np.array(sequence, "<i4").tobytes()) for sequence in sequences]
    sequences_by_key = dict(zip(keys, sequences, strict=True))
    # A model with the same teacher waits, and then finds the vectors in its sibling's directory.
    with acquire_lock(directory.parent / LOCK_FILE):
        vectors: dict[int, np.ndarray] = {}
        for path in directory.parent.glob(f"*/{CACHE_FILE}"):
            vectors |= {key: vector for key, vector in _load_vectors(path).items() if key in sequences_by_key}
        missing_keys = [key for key in sequences_by_key if key not in vectors]
        log.info("teacher: %s inputs cached, %s new", f"{len(vectors):,}", f"{len(missing_keys):,}")
        if missing_keys:
            _add_vectors(teacher, {key: sequences_by_key[key] for key in missing_keys}, vectors, directory)
        _save_vectors(vectors, directory)
    return np.stack([vectors[key] for key in keys])


def _add_vectors(
    teacher: Teacher, sequences: dict[int, TokenIds], vectors: dict[int, np.ndarray], directory: Path
) -> None:
    keys, save_time = list(sequences), time.monotonic()
    progress = Progress("teacher", sum(map(len, sequences.values())), "tokens")
    for indices, batch in teacher.iter_vectors(list(sequences.values())):
        if not (np.abs(batch) <= np.finfo(np.float16).max).all():
            hint = "choose another `teacher_model`"
            raise LexmillError("the teacher's vectors are not finite", hint, file=teacher.directory)
        vectors.update(zip((keys[index] for index in indices), batch.astype(np.float16), strict=True))
        progress.advance(len(indices) * len(sequences[keys[indices[0]]]))
        if time.monotonic() - save_time > CHECKPOINT_INTERVAL_SECONDS:
            _save_vectors(vectors, directory)
            save_time = time.monotonic()


def _load_vectors(path: Path) -> dict[int, np.ndarray]:
    """A corrupted file fails its CRC and counts as empty."""
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as arrays:
        return dict(zip(arrays["keys"].tolist(), arrays["vectors"], strict=True))
    return {}


def _save_vectors(vectors: dict[int, np.ndarray], directory: Path) -> None:
    with write_atomically(directory / CACHE_FILE) as temporary_path:
        np.savez(temporary_path, keys=np.array(list(vectors), np.uint64), vectors=np.stack(list(vectors.values())))
