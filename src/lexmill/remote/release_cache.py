"""A remote version's files, each downloaded on first use into <cache>/releases/<corpus key>/<release id>/."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.files import TEMPORARY_PREFIX, compute_sha256, remove_path, write_atomically
from lexmill.io.locks import acquire_lock
from lexmill.io.paths import is_directory, is_regular_file, list_directory
from lexmill.release_format.file_names import MANIFEST_FILE
from lexmill.release_format.manifest import Manifest
from lexmill.release_format.pointer import RELEASE_ID
from lexmill.remote.errors import MissingObjectError
from lexmill.remote.storage import SizeLimitError, Storage
from lexmill.sources.download import create_cache_error, get_cache_directory

MAX_FILE_COUNT = 20_000
DOWNLOAD_LIMIT_VARIABLE, DEFAULT_DOWNLOAD_LIMIT_MB = "LEXMILL_MAX_DOWNLOAD_MB", 10_000
DOWNLOAD_LIMIT_HINT = f"if you trust the release, increase {DOWNLOAD_LIMIT_VARIABLE}"
MAX_UNUSED_SECONDS = 30 * 24 * 3600


class CorruptedFileError(LexmillError):
    """A remote file does not match its manifest."""


@dataclass(frozen=True)
class RemoteRelease:
    """Pinned by `manifest_content`: whatever changes at the URI, every file is checked against that."""

    storage: Storage
    manifest_content: bytes = field(repr=False)

    def __reduce__(self) -> tuple[object, ...]:
        """Omit the cached properties, since another host has another cache."""
        return RemoteRelease, (self.storage, self.manifest_content)

    @cached_property
    def directory(self) -> Path:
        corpus_directory = get_corpus_cache(self.storage.split_name()[0])
        return corpus_directory / hash_manifest(self.manifest_content)

    @cached_property
    def manifest(self) -> Manifest:
        """No name in it leads out of `directory`."""
        uri = self.storage.join_name(MANIFEST_FILE)
        try:
            manifest: Manifest = json.loads(self.manifest_content)
            names = [*manifest["files"].keys(), *manifest["models"].keys()]
            unsafe_name = next((name for name in names if not _is_safe_name(name)), None)
            is_valid = len(names) <= MAX_FILE_COUNT and all(
                _get_file_size(manifest, name) >= 0 for name in manifest.get("file_signatures", {})
            )
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            is_valid = False
        if not is_valid:
            raise LexmillError(f"{uri} is corrupted or not lexmill's", "check the URI")
        if unsafe_name is not None:
            raise LexmillError(f"{uri} lists {unsafe_name!r:.100}, which is not a path inside the release")
        return manifest

    def fetch_files(self, names: Iterable[str]) -> None:
        """Download those of the manifest's files that are missing or corrupted in the cache, and the manifest."""
        try:
            missing_names = [name for name in names if not self._is_cached(name)]
            if missing_names or not self._has_manifest():
                # The lock only prevents duplicate downloads. Each file appears atomically, so readers take none.
                with acquire_lock(self.directory.parent / ".lock"):
                    self._write_manifest()
                    self._download_files([name for name in missing_names if not self._is_cached(name)])
        except OSError as error:
            raise create_cache_error(str(self.storage), self.directory, error) from None
        with suppress(OSError):  # A shared cache may be read-only.
            os.utime(self.directory)

    def find_corruption(self) -> list[str]:
        """Download every file again, since the cache says nothing about the server's copy."""
        problems, remaining_bytes = [], self._check_download_limit(list(self.manifest["files"]))
        with tempfile.TemporaryDirectory(dir=self.directory.parent) as directory:
            for name in self.manifest["files"]:
                (path := Path(directory, "file")).write_bytes(b"")
                try:
                    self._download_file(name, path, remaining_bytes)
                except MissingObjectError:
                    problems.append(f"{name} is missing")
                except CorruptedFileError:
                    problems.append(f"{name} has changed")
                remaining_bytes -= path.stat().st_size
        return problems

    def _download_files(self, names: list[str]) -> None:
        remaining_bytes = self._check_download_limit(names)
        for temporary_path in self.directory.rglob(f"{TEMPORARY_PREFIX}*"):  # Left by a killed process.
            remove_path(temporary_path)
        for name in names:
            try:
                with write_atomically(self.directory / name) as temporary_path:
                    self._download_file(name, temporary_path, remaining_bytes)
                    remaining_bytes -= temporary_path.stat().st_size
            except MissingObjectError:
                problem = f"{self.storage.join_name(name)} does not exist; its version may have been deleted"
                raise LexmillError(problem, "load a current release") from None

    def _download_file(self, name: str, target: Path, remaining_bytes: int) -> None:
        """`remaining_bytes` limits a file whose size the manifest does not state, as in format 1."""
        has_size = name in self.manifest.get("file_signatures", {})
        try:
            if has_size and not _get_file_size(self.manifest, name):
                target.touch()  # S3 rejects any range of an empty object.
            else:
                self.storage.download(
                    name, target, _get_file_size(self.manifest, name) if has_size else remaining_bytes
                )
            if compute_sha256(target) == self.manifest["files"][name]:
                return
        except SizeLimitError as error:
            if not has_size:
                raise LexmillError(error.problem, DOWNLOAD_LIMIT_HINT) from None
        problem = f"{self.storage.join_name(name)} does not match its manifest"
        raise CorruptedFileError(problem, "load the release again; if that fails too, tell its publisher")

    def _check_download_limit(self, names: list[str]) -> int:
        """Return the bytes that `names` may take: the limit, less the version's other cached files."""
        limit_text = os.environ.get(DOWNLOAD_LIMIT_VARIABLE) or str(DEFAULT_DOWNLOAD_LIMIT_MB)
        if not limit_text.isdecimal():
            raise LexmillError(f"{DOWNLOAD_LIMIT_VARIABLE}={limit_text!r} is not a number of megabytes")
        byte_count = sum(_get_file_size(self.manifest, name) for name in names)
        remaining_bytes = int(limit_text) * 10**6 - sum(
            path.stat().st_size
            for name in self.manifest["files"].keys() - set(names)
            if is_regular_file(path := self.directory / name)
        )
        problem = f"{self.storage} needs a download of {byte_count // 10**6:,} MB"
        if byte_count > remaining_bytes:
            raise LexmillError(
                f"{problem}, and the limit for one version is {int(limit_text):,} MB", DOWNLOAD_LIMIT_HINT
            )
        if byte_count > shutil.disk_usage(self.directory).free:
            raise LexmillError(
                f"{problem}, more than is free in {self.directory}", "free disk space, or set LEXMILL_CACHE"
            )
        return remaining_bytes

    def _is_cached(self, name: str) -> bool:
        with suppress(FileNotFoundError):
            return compute_sha256(self.directory / name) == self.manifest["files"][name]
        return False

    def _has_manifest(self) -> bool:
        path = self.directory / MANIFEST_FILE
        return is_regular_file(path) and path.read_bytes() == self.manifest_content

    def _write_manifest(self) -> None:
        for model in self.manifest["models"]:  # A mixture looks for its components' directories.
            (self.directory / model).mkdir(parents=True, exist_ok=True)
        if not self._has_manifest():
            with write_atomically(self.directory / MANIFEST_FILE) as temporary_path:
                temporary_path.write_bytes(self.manifest_content)


def hash_manifest(content: bytes) -> str:
    """Return the release id."""
    return hashlib.sha256(content).hexdigest()[:16]


def get_corpus_cache(corpus: Storage) -> Path:
    key = hashlib.sha256(str(corpus).rstrip("/").encode(errors="surrogateescape")).hexdigest()[:16]
    return (get_cache_directory() / "releases" / key).resolve()


def prune_cache(corpus: Storage, release_ids: Collection[str] | None, start_time: float) -> None:
    """Delete the cached versions that have long been unused, or that are not among the mirror's `release_ids`.

    One that was used after `start_time`, when the request for the ids began, may be newer than they are.
    """
    for directory in list_directory(get_corpus_cache(corpus)):
        with suppress(OSError):  # Another process may delete it too, and a shared cache may be read-only.
            if RELEASE_ID.fullmatch(directory.name) and is_directory(directory):
                is_deleted = release_ids is not None and directory.name not in release_ids
                if directory.stat().st_mtime < (start_time if is_deleted else time.time() - MAX_UNUSED_SECONDS):
                    remove_path(directory)


def _is_safe_name(name: str) -> bool:
    has_unsafe_component = any(component in ("", ".", "..") for component in name.split("/"))
    return name.isprintable() and "\\" not in name and name != MANIFEST_FILE and not has_unsafe_component


def _get_file_size(manifest: Manifest, name: str) -> int:
    """Return 0 if the manifest has no signature for the file."""
    return int(manifest.get("file_signatures", {}).get(name, "0").partition("-")[0])
