"""<publish_uri>/<corpus>/: the copy of a corpus's releases that consumers read.

.lexmill-mirror/<version>.json   a claim: the version's manifest, written before any of its files and deleted last
<version>/                       its files, the manifest last
latest.json                      the complete versions and the one in use

A claim lists every object that lexmill may overwrite or delete, and only one project can create it.
"""

import json
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from lexmill.errors import LexmillError
from lexmill.io.files import TEMPORARY_PREFIX, write_atomically, write_json
from lexmill.io.paths import is_symlink
from lexmill.progress import Progress
from lexmill.release_format.file_names import CLAIMS_DIRECTORY, LATEST_LINK, MANIFEST_FILE, POINTER_FILE, VERSION_NAME
from lexmill.release_format.manifest import read_manifest
from lexmill.release_format.pointer import MAX_MANIFEST_BYTES, Pointer
from lexmill.remote.errors import MissingObjectError
from lexmill.remote.fsspec_storage import FsspecStorage
from lexmill.remote.release_cache import hash_manifest
from lexmill.remote.release_lookup import read_pointer


@dataclass(frozen=True)
class Mirror:
    storage: FsspecStorage

    def read_pointer(self) -> Pointer | None:
        with suppress(MissingObjectError):
            return read_pointer(self.storage)
        return None

    def list_claims(self, pointer: Pointer | None) -> dict[str, str]:
        """Return the release id of each claimed version. Only the claims of incomplete versions are read."""
        known_ids = pointer["release_ids"] if pointer else {}
        versions = (name.removesuffix(".json") for name in self.storage.list_names(CLAIMS_DIRECTORY))
        return {
            version: known_ids.get(version) or hash_manifest(self._read_claim(version))
            for version in filter(VERSION_NAME.fullmatch, versions)
        }

    def find_foreign_name(self, claimed_versions: Iterable[str], new_versions: Iterable[str]) -> str | None:
        """Return an entry that lexmill did not write, and that an upload would overwrite or mix with."""
        new_versions = set(new_versions)
        for name in sorted(set(self.storage.list_names()) - set(claimed_versions)):
            if name == LATEST_LINK and self.storage.protocol == "file":
                if not is_symlink(Path(self.storage.uri, name)):
                    return name
            elif name == LATEST_LINK or VERSION_NAME.fullmatch(name):
                objects = self.storage.list_objects(name)
                if MANIFEST_FILE in objects or (objects and name in new_versions):
                    return name
        return None

    def create_claim(self, version: Path) -> None:
        self.storage.upload(version / MANIFEST_FILE, _get_claim_name(version.name), is_exclusive=True)

    def list_missing_files(self, version: Path) -> list[str]:
        """A claim fixes its version's content and a write is atomic, so an object of the right size is complete."""
        sizes = {name: info.size for name, info in self.storage.list_objects(version.name).items()}
        names = (*read_manifest(version)["files"], MANIFEST_FILE)
        return [name for name in names if sizes.get(name) != (version / name).stat().st_size]

    def upload_files(self, version: Path, names: list[str]) -> None:
        byte_count = sum((version / name).stat().st_size for name in names)
        progress = Progress(f"uploading {self.storage.join_name(version.name)}", byte_count, "bytes")
        self._delete_temporary_files(version.name)
        for name in names:
            self.storage.upload(version / name, f"{version.name}/{name}")
            progress.advance((version / name).stat().st_size)
        if missing_names := self.list_missing_files(version):
            uri = self.storage.join_name(f"{version.name}/{missing_names[0]}")
            raise LexmillError(f"{uri} is missing or truncated after its upload", "check the storage")

    def write_pointer(self, pointer: Pointer) -> None:
        with tempfile.TemporaryDirectory() as directory:
            write_json(path := Path(directory, POINTER_FILE), pointer)
            self.storage.upload(path, POINTER_FILE, is_mutable=True)

    def link_latest(self, version: str) -> None:
        """Make a directory readable like releases/. Where it cannot hold a symlink, readers use a file:// URI."""
        link = Path(self.storage.uri, LATEST_LINK)
        if self.storage.protocol == "file" and not (is_symlink(link) and link.readlink() == Path(version)):
            try:
                with write_atomically(link) as temporary_path:
                    temporary_path.symlink_to(version)
            except OSError:
                if is_symlink(link):  # It points to another version.
                    raise

    def delete_version(self, version: str, release_id: str) -> None:
        """Delete the objects that the claim lists. Any others stay."""
        if hash_manifest(claim := self._read_claim(version)) != release_id:
            raise LexmillError(f"{self.storage.join_name(_get_claim_name(version))} does not match {POINTER_FILE}")
        paths = [PurePosixPath(version, name) for name in (MANIFEST_FILE, *json.loads(claim)["files"])]
        for path in paths:
            self.storage.delete(str(path))
        self._delete_temporary_files(version)
        for directory in sorted({parent for path in paths for parent in path.parents[:-1]}, reverse=True):
            self.storage.delete_empty_directory(str(directory))
        for name in self.storage.list_names(CLAIMS_DIRECTORY):
            if name.startswith(TEMPORARY_PREFIX) and name.endswith(f"-{version}.json"):
                self.storage.delete(f"{CLAIMS_DIRECTORY}/{name}")
        self.storage.delete(_get_claim_name(version))

    def _read_claim(self, version: str) -> bytes:
        """A copy of a mirror may lack its hidden directory."""
        with suppress(MissingObjectError):
            return self.storage.read_bytes(_get_claim_name(version), MAX_MANIFEST_BYTES)
        return self.storage.read_bytes(f"{version}/{MANIFEST_FILE}", MAX_MANIFEST_BYTES)

    def _delete_temporary_files(self, version: str) -> None:
        for name in () if self.storage.is_object_store else self.storage.list_objects(version):
            if PurePosixPath(name).name.startswith(TEMPORARY_PREFIX):
                self.storage.delete(f"{version}/{name}")


def _get_claim_name(version: str) -> str:
    return f"{CLAIMS_DIRECTORY}/{version}.json"
