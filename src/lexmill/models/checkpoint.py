"""The state needed to resume an interrupted training, in one file that is replaced atomically."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from lexmill.io.files import TEMPORARY_PREFIX, remove_path, write_atomically
from lexmill.io.paths import is_existing_path
from lexmill.models.job import TrainingHistory
from lexmill.progress import log

# These limit saving to a few percent of the training time.
MIN_SECONDS_BETWEEN_SAVES = 5.0
BYTES_SAVED_PER_SECOND_TRAINED = 40e6


class Checkpoint:
    def __init__(self, directory: Path, groups: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        """Track the live arrays in `groups`, which are stored as `<group>.<name>`."""
        self._path = directory / "last-epoch.npz"
        self._arrays = {f"{group}.{name}": array for group, arrays in groups.items() for name, array in arrays.items()}
        byte_count = sum(array.nbytes for array in self._arrays.values())
        self._interval = max(MIN_SECONDS_BETWEEN_SAVES, byte_count / BYTES_SAVED_PER_SECOND_TRAINED)
        self._last_save_time = time.monotonic()

    def restore(self) -> TrainingHistory:
        """Overwrite the live arrays with any saved ones, and return the saved history."""
        for temporary_path in self._path.parent.glob(f"{TEMPORARY_PREFIX}*"):
            remove_path(temporary_path)
        if not is_existing_path(self._path):
            return []
        if not _is_valid_archive(self._path):  # Checked before any array is overwritten.
            log.warning("%s is corrupted, so training restarts at epoch 1", self._path)
            return []
        with np.load(self._path) as archive:  # One array at a time, so that resuming does not double the memory.
            for name, array in self._arrays.items():
                array[...] = archive[name]
            history = json.loads(archive["curve"].item())
        log.info("resuming after epoch %d", len(history))
        return history

    def save(self, history: TrainingHistory) -> None:
        with write_atomically(self._path) as temporary_path:
            np.savez(temporary_path, allow_pickle=False, curve=json.dumps(history), **self._arrays)
        self._last_save_time = time.monotonic()

    def is_due(self) -> bool:
        return time.monotonic() - self._last_save_time >= self._interval


def _is_valid_archive(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return archive.testzip() is None
    except BadZipFile, EOFError, ValueError:
        return False
