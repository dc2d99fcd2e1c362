"""List the objects of a source whose `path` is a URI, and keep local copies of them."""

import hashlib
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.io.files import remove_path, write_atomically
from lexmill.io.paths import is_regular_file
from lexmill.progress import Progress
from lexmill.release_format.file_names import CLAIMS_DIRECTORY
from lexmill.remote.fsspec_storage import FsspecStorage, ObjectInfo
from lexmill.sources import file_types
from lexmill.sources.input_file import InputFile
from lexmill.sources.listing import EMPTY_SOURCE_HINT, GLOB_CHARACTER, FileListing, FileSelection

DOWNLOAD_THREADS = 8  # Most objects are small, so latency dominates.


class RemoteSource:
    """A copy in `directory` is named by a hash of its object's URI and validator, so no key becomes a path."""

    def __init__(self, source: SourceSettings, directory: Path) -> None:
        assert source.path
        scheme, separator, path = source.path.rstrip("/").partition("://")
        components = path.split("/")
        root_length = len(list(takewhile(lambda component: not GLOB_CHARACTER.search(component), components)))
        self._source, self._directory, self._pattern = source, directory, components[root_length:]
        self._storage = FsspecStorage(scheme + separator + "/".join(components[:root_length]))
        self._root_prefix = self._storage.join_name("").uri
        self._objects = self._storage.list_objects()
        self.listing = self._select_files()

    def get_size(self, file: InputFile) -> int:
        return self._objects[self._get_object_name(file)].size or 0

    def download_missing_files(self) -> None:
        if not (files := [file for file in self.listing.files if not is_regular_file(file.path)]):
            return
        progress = Progress(f"downloading {self._source.path}", len(files), "objects")
        with ThreadPoolExecutor(DOWNLOAD_THREADS if self._storage.is_object_store else 1) as executor:
            for _ in executor.map(self._download_file, files):
                progress.advance()
        # A copy must have the content that its name's validator describes.
        objects = self._storage.list_objects()
        changed = [file for file in files if objects.get(name := self._get_object_name(file)) != self._objects[name]]
        for file in changed:
            remove_path(file.path)
        if changed:
            raise LexmillError(f"{changed[0].name} changed during the run", "run again once it is written")

    def _download_file(self, file: InputFile) -> None:
        with write_atomically(file.path) as temporary_path:
            self._storage.download_unbounded(name := self._get_object_name(file), temporary_path)
            if self._objects[name].size not in (None, temporary_path.stat().st_size):
                raise LexmillError(f"{file.name} changed or was truncated during its download", "run again")

    def _get_object_name(self, file: InputFile) -> str:
        return "" if file.name == self._storage.uri else file.name.removeprefix(self._root_prefix)

    def _create_file(self, uri: str, info: ObjectInfo) -> InputFile:
        key = f"{uri}\n{info.validator or secrets.token_hex()}".encode(errors="surrogateescape")
        return InputFile(self._directory / hashlib.sha256(key).hexdigest(), uri)

    def _select_files(self) -> FileListing:
        if info := self._objects.get(name := "/".join(self._pattern)):  # One object, whose name may have brackets.
            return FileListing([self._create_file(self._root_prefix + name if name else self._storage.uri, info)], [])
        selection = FileSelection(self._source, self._root_prefix)
        marker = f"/{CLAIMS_DIRECTORY}/"
        mirrors = {name.partition(marker)[0] for name in self._objects if marker in name}
        for name in self._objects:
            if name and _is_glob_match(components := name.split("/"), self._pattern):
                self._add_object(selection, components, mirrors)
        if not selection.files and not selection.skipped_files:
            raise LexmillError(f"no object matches {self._source.path}", EMPTY_SOURCE_HINT)
        return selection.create_listing(
            str(self._source.path), lambda uri: self._create_file(uri, self._objects[uri[len(self._root_prefix) :]])
        )

    def _add_object(self, selection: FileSelection, components: list[str], mirrors: set[str]) -> None:
        """As in a local directory, the outermost skipped directory is reported in place of its files."""
        for index, base_name in enumerate(components[:-1]):
            directory = "/".join(components[: index + 1])
            reason = selection.get_exclusion_reason(self._root_prefix + directory) or (
                file_types.GENERATED_REASON if directory in mirrors else file_types.get_directory_skip_reason(base_name)
            )
            if reason and base_name not in self._pattern:
                selection.skipped_files[self._root_prefix + directory] = reason
                return
        selection.add_file(self._root_prefix + "/".join(components), components[-1])


def _is_glob_match(components: Sequence[str], pattern: Sequence[str]) -> bool:
    """A pattern that matches a directory matches everything below it."""
    if not pattern or not components:
        return not pattern
    if pattern[0] == "**":
        return any(_is_glob_match(components[start:], pattern[1:]) for start in range(len(components)))
    names = (components[0], file_types.normalize_extension(components[0]))
    is_match = components[0] == pattern[0] or any(fnmatchcase(name, pattern[0]) for name in names)
    return is_match and _is_glob_match(components[1:], pattern[1:])
