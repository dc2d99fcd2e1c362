"""releases/<corpus>/: its versions, and the `latest` symlink that selects one."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from lexmill.errors import LexmillError
from lexmill.io.files import TEMPORARY_PREFIX, compute_sha256, read_json, remove_path, write_atomically, write_json
from lexmill.io.locks import acquire_lock
from lexmill.io.paths import is_existing_path, is_symlink, list_directory
from lexmill.io.sync import sync_path
from lexmill.release_format.file_names import ID_REGISTRY_FILE, LATEST_LINK, MANIFEST_FILE, VERSION_NAME
from lexmill.release_format.integrity import compute_checksums, compute_signatures, verify_files
from lexmill.release_format.manifest import Manifest, ReleaseDescription, read_manifest

CORPUS_NAME = re.compile(r"\w[\w.-]*")
PRIVATE_DIRECTORY = ".lexmill"
INTENT_FILE = ".publishing"  # Names the version that `latest` is about to point to.
# A corrupted hard link affects every version that shares it, so a file of one disk block is not linked.
MIN_SHARED_FILE_BYTES = 4096

type State = Literal["latest", "superseded", "held", "rolled back", "damaged"]


class VersionStatus(NamedTuple):
    version: Path
    state: State
    manifest: Manifest | None  # None if it is corrupted.


@dataclass(frozen=True)
class ReleaseStore:
    """An operator may also change the symlink manually. Manifests are read one at a time, since each can be large."""

    directory: Path

    @property
    def project_directory(self) -> Path:
        return self.directory.absolute().parent.parent

    @property
    def private_directory(self) -> Path:
        """Beside releases/ and not in it, since consumers may copy all of that."""
        return self.project_directory / PRIVATE_DIRECTORY / self.directory.name

    def create_private_directory(self) -> Path:
        for directory in (self.private_directory.parent, self.private_directory):
            directory.mkdir(0o700, exist_ok=True)
        return self.private_directory

    def get_sample_path(self, version: str) -> Path:
        return self.private_directory / f"{version}.npy"

    def list_versions(self) -> list[Path]:
        """List the versions, oldest first."""
        versions = (path for path in list_directory(self.directory) if VERSION_NAME.fullmatch(path.name))
        return sorted(versions, key=lambda path: parse_version_number(path.name))

    def list_recent_versions(self) -> list[Path]:
        """List the latest version, then the newer ones, which are held or rolled back."""
        versions, latest = self.list_versions(), self.get_latest()
        return versions[versions.index(latest) :] if latest in versions else versions

    def load_manifest(self, version: Path) -> Manifest | None:
        """Return None if the manifest cannot be parsed, or is another program's."""
        try:
            manifest = read_manifest(version)
        except LexmillError:
            return None
        return manifest if manifest.keys() >= {"tokenizer_key", "verdict", "files"} else None

    def iter_manifests(self, versions: Iterable[Path]) -> Iterator[tuple[Path, Manifest]]:
        return ((version, manifest) for version in versions if (manifest := self.load_manifest(version)))

    def get_latest(self) -> Path | None:
        link = self.directory / LATEST_LINK
        return self.directory / link.resolve().name if is_symlink(link) and is_existing_path(link) else None

    def get_next_version(self) -> str:
        return f"v{max((parse_version_number(path.name) for path in self.list_versions()), default=0) + 1:04d}"

    def get_lineage(self, max_count: int | None = None) -> list[Path]:
        """Return the latest version, the one that it replaced, and so on, until one is deleted or corrupted."""
        lineage: list[Path] = []
        version = self.get_latest()
        while version and is_existing_path(version) and len(lineage) != max_count:
            lineage.append(version)
            previous = manifest["previous"] if (manifest := self.load_manifest(version)) else None
            version = self.directory / previous if previous else None
        return lineage

    def iter_version_states(self) -> Iterator[VersionStatus]:
        """Yield the versions, newest first."""
        versions, latest = self.list_versions(), self.get_latest()
        next_in_lineage = latest
        for version in reversed(versions):
            manifest = self.load_manifest(version)
            # A deleted or corrupted version ends the lineage, which does not mean that older ones were rolled back.
            is_superseded = latest is not None and next_in_lineage not in versions
            state: State = "superseded" if is_superseded else "rolled back"
            if version == next_in_lineage:
                state = "latest" if version == latest else "superseded"
                next_in_lineage = self.directory / ((manifest and manifest["previous"]) or "")
            elif manifest and manifest["verdict"] == "held":
                state = "held"
            yield VersionStatus(
                version, "damaged" if not manifest or verify_files(version, manifest) else state, manifest
            )

    def find_version_by_key(self, key: str) -> Path | None:
        """Find the intact version with this cache `key` among the latest and any newer ones."""
        manifests = self.iter_manifests(reversed(self.list_recent_versions()))
        return next(
            (path for path, manifest in manifests if manifest["key"] == key and not verify_files(path, manifest)), None
        )

    def find_integrity_error(self, version: Path, is_thorough: bool = False) -> str | None:
        """Return the first problem. Unless `is_thorough`, only sizes and samples are checked."""
        if (manifest := self.load_manifest(version)) is None:
            return f"{MANIFEST_FILE} is missing, corrupted, or from a newer lexmill"
        return next(iter(verify_files(version, manifest, manifest["files"] if is_thorough else ())), None)

    def require_intact(self, version: Path, hint: str, is_thorough: bool = True) -> None:
        if problem := self.find_integrity_error(version, is_thorough):
            raise LexmillError(f"{version} is damaged ({problem})", hint)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Lock the store for any change, first completing or discarding what a killed writer left."""
        with acquire_lock(self.directory / ".lock"):
            for temporary_path in self.directory.glob(f"{TEMPORARY_PREFIX}*"):
                with suppress(OSError):  # A leftover that another user owns must not block every run.
                    remove_path(temporary_path)
            self._finish_publishing()
            yield

    def recover(self) -> None:
        """Require a valid `latest`. Without it, a run would skip the gates, and a cleanup could delete its target."""
        if is_existing_path(self.directory / INTENT_FILE):
            with self.lock():
                pass  # Locking finishes an interrupted publication.
        versions = self.list_versions()
        if self.get_latest() in versions or not (newest := next(self.iter_manifests(reversed(versions)), None)):
            return
        link = self.directory / LATEST_LINK
        problem = f"{link} is missing, or is not a symlink to a version"
        if (version := self._infer_latest()) is None:
            raise LexmillError(f"{problem}, and every version is held", "restore the link and its target from a backup")
        is_copy = is_existing_path(link) and not is_symlink(link)
        hint = f"{'delete it, then ' * is_copy}make {version.name} the latest again with `lexmill promote {version}`"
        note = f" ({newest[0].name} is held)" if newest[0] != version and newest[1]["verdict"] == "held" else ""
        raise LexmillError(problem + note, hint)

    def _infer_latest(self) -> Path | None:
        """Return the version that a lost `latest` most probably pointed to."""
        copy_manifest = self.load_manifest(self.directory / LATEST_LINK)  # A copy may have replaced the link.
        names = [copy_manifest["version"] if copy_manifest else None]
        for version, manifest in self.iter_manifests(reversed(self.list_versions())):
            # A held version records which one was the latest, even after a rollback or a promotion.
            names.append(manifest["previous"] if manifest["verdict"] == "held" else version.name)
        return next(filter(self.load_manifest, (self.directory / name for name in names if name)), None)

    @contextmanager
    def create_staging_directory(self) -> Iterator[Path]:
        (directory := self.directory / f"{TEMPORARY_PREFIX}{secrets.token_hex(4)}").mkdir()
        try:
            yield directory
        finally:
            remove_path(directory)

    def add_version(self, staging_directory: Path, description: ReleaseDescription, publish: bool) -> Path:
        """Write the manifest, make `staging_directory` a version and, if `publish` is true, point `latest` at it."""
        checksums, version = compute_checksums(staging_directory), self.directory / description["version"]
        manifest = {**description, "files": checksums, "file_signatures": compute_signatures(staging_directory)}
        write_json(staging_directory / MANIFEST_FILE, manifest, indent=1)
        self._link_shared_files(staging_directory, checksums)
        for path in (*staging_directory.rglob("*"), staging_directory):
            sync_path(path)
        if publish:
            # Without this record, a kill before the symlink changes would look like a rollback.
            write_json(self.directory / INTENT_FILE, version.name)
            sync_path(self.directory / INTENT_FILE)
        staging_directory.rename(version)
        self._finish_publishing()
        return version

    def set_latest(self, version: Path) -> None:
        link = self.directory / LATEST_LINK
        if is_existing_path(link) and not is_symlink(link):
            raise LexmillError(f"{link} is a copy, not a symlink", "delete it, and try again")
        self._link_latest(version.name)

    def _link_shared_files(self, directory: Path, checksums: dict[str, str]) -> None:
        """Replace each file that the latest or the newest version has too by a hard link."""
        recent = self.list_recent_versions()
        manifests = self.iter_manifests({*recent[:1], *recent[-1:]})
        stored = {checksum: path / name for path, manifest in manifests for name, checksum in manifest["files"].items()}
        for name, checksum in checksums.items():
            if checksum in stored and (directory / name).stat().st_size > MIN_SHARED_FILE_BYTES:
                with suppress(OSError):  # The file system may have no hard links.
                    if compute_sha256(stored[checksum]) == checksum:
                        (link := directory / TEMPORARY_PREFIX).hardlink_to(stored[checksum])
                        link.replace(directory / name)

    def _finish_publishing(self) -> None:
        if is_existing_path(intent_path := self.directory / INTENT_FILE):
            with suppress(ValueError, TypeError):  # A corrupted record names no version, so `latest` stays.
                if (version := self.directory / read_json(intent_path)) in self.list_versions():
                    self._link_latest(version.name)
            intent_path.unlink()

    def _link_latest(self, version: str) -> None:
        with write_atomically(self.directory / LATEST_LINK) as link:
            link.symlink_to(version)
        sync_path(self.directory)


def parse_version_number(version: str) -> int:
    return int(version.removeprefix("v"))


def list_release_stores(root: Path) -> list[ReleaseStore]:
    """List each corpus under `root` that has a version, skipping other programs' directories."""
    stores = (ReleaseStore(path) for path in list_directory(root) if CORPUS_NAME.fullmatch(path.name))
    return [
        store
        for store in stores
        if (versions := store.list_versions())
        and (is_existing_path(store.directory / ID_REGISTRY_FILE) or any(map(store.load_manifest, versions)))
    ]
