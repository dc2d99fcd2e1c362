"""The files of a loaded release, which are checked, and for a URI downloaded, before they are read."""

import math
from pathlib import Path

from lexmill.api.locations import get_remote_release
from lexmill.errors import LexmillError
from lexmill.release_format.file_names import (
    ANCHORS_FILE,
    BINARY_VECTORS_FILE,
    RESULTS_FILE,
    TEXT_VECTORS_FILE,
    WARM_START_WEIGHTS_FILE,
)
from lexmill.release_format.integrity import verify_files
from lexmill.release_format.manifest import Manifest

MAX_HASHED_BYTES = 64 * 2**20  # About 0.05 s.
# A model's files that the API never reads, and so neither downloads nor hashes.
UNREAD_FILES = (TEXT_VECTORS_FILE, BINARY_VECTORS_FILE, RESULTS_FILE, ANCHORS_FILE, WARM_START_WEIGHTS_FILE)


class ReleaseFiles:
    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self.remote = get_remote_release(directory)
        self._directory, self._manifest = directory, manifest
        self._verified_names: set[str] = set()

    def list_names(self, path: str, excluded: tuple[str, ...] = UNREAD_FILES) -> list[str]:
        """List the file `path`, or the files under the directory `path` other than `excluded`."""
        return [
            name
            for name in self._manifest["files"]
            if name == path or (name.startswith(f"{path}/") and name.removeprefix(f"{path}/") not in excluded)
        ]

    def verify(self, names: list[str], is_thorough: bool = False) -> None:
        """Check the sha256 of `names`, each once. A large local file's signature suffices, unless `is_thorough`."""
        names = [name for name in names if name in self._manifest["files"] and name not in self._verified_names]
        if self.remote:
            self.remote.fetch_files(names)
        else:
            signatures = self._manifest.get("file_signatures", {})
            max_bytes = math.inf if is_thorough else MAX_HASHED_BYTES
            names = [
                name for name in names if name not in signatures or (self._directory / name).stat().st_size <= max_bytes
            ]
            if problems := verify_files(self._directory, self._manifest, names):  # Checks every file's signature too.
                raise LexmillError(f"{self._directory} is corrupted: {problems[0]}", "copy the release again")
        self._verified_names.update(names)
