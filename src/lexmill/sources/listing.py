"""List the files of a `path` source."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import translate
from pathlib import Path
from typing import NamedTuple, override

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError, Setting
from lexmill.io.compression import PEEK_BYTES
from lexmill.io.paths import expand_user, is_directory, is_existing_path, is_regular_file, is_symlink
from lexmill.release_format.file_names import CLAIMS_DIRECTORY
from lexmill.sources import file_types
from lexmill.sources.dataset_layout import find_split_names, is_metadata_name
from lexmill.sources.input_file import InputFile
from lexmill.sources.name_patterns import is_name_match

# Each generated name and its parent, relative to the working directory. A run must not read lexmill's output.
GENERATED_FILES = {
    **dict.fromkeys(("config.yaml", "run.log", "results", "releases"), "."),
    "slurm": "profiles",
    "README.md": "corpora",
}
GLOB_CHARACTER = re.compile(r"[*?[]")
EMPTY_SOURCE_HINT = t"add text files or correct {Setting('path')}"


class FileListing(NamedTuple):
    files: list[InputFile]
    skipped_files: list[tuple[str, str]]  # name, reason
    notices: tuple[str, ...] = ()  # Recommendations for the user. They name local paths.


def list_files(source: SourceSettings) -> FileListing:
    """Return both lists sorted by name. A relative path starts at the working directory."""
    assert source.path
    path = expand_user(source.path)
    try:
        if is_regular_file(path):
            return FileListing([InputFile(path, str(path))], [])
        walker = _DirectoryWalker(source, _format_prefix(next(filter(is_directory, (path, *path.parents)))))
        walker.collect_files(Path(), path.parts)
    except OSError as error:
        raise LexmillError(f"cannot list {error.filename}: {error.strerror}", t"check {Setting('path')}") from None
    if not walker.files and not walker.skipped_files:
        raise _create_empty_source_error(path)
    return walker.create_listing(str(path), lambda name: InputFile(Path(name), name))


class FileSelection:
    """Sorts the names below `root_prefix`, in a directory or a bucket, into files to read and skipped files."""

    def __init__(self, source: SourceSettings, root_prefix: str) -> None:
        self.source, self.root_prefix = source, root_prefix
        # A pattern may repeat the source's path, but never matches the directories in that path.
        self.exclude_patterns = {*source.exclude, *(text.removeprefix(root_prefix) for text in source.exclude)}
        self.files: set[str] = set()
        self.skipped_files: dict[str, str] = {}

    def add_file(self, name: str, base_name: str) -> None:
        if reason := self.get_skip_reason(name, base_name):
            self.skipped_files[name] = reason
        else:
            self.files.add(name)

    def get_skip_reason(self, name: str, base_name: str) -> str | None:
        return self.get_exclusion_reason(name) or file_types.get_skip_reason(base_name, self.source)

    def get_exclusion_reason(self, name: str) -> str | None:
        for pattern in self.exclude_patterns:
            if is_name_match(name.removeprefix(self.root_prefix), pattern):
                return file_types.EXCLUDED_REASON
        return None

    def create_listing(self, location: str, create_file: Callable[[str], InputFile]) -> FileListing:
        """Call once at least one name was added or skipped."""
        names, notices = sorted(self.files), []
        if split_names := find_split_names(name.removeprefix(self.root_prefix) for name in names):
            self.skipped_files |= dict.fromkeys(filter(is_metadata_name, names), file_types.DATASET_METADATA_REASON)
            names = [name for name in names if name not in self.skipped_files]
            if not self.source.split:
                notices.append(
                    f"{location} has the splits {', '.join(split_names)}, which are pooled and split again;"
                    " to keep them, give each its own source with `split: train`, `split: valid` or `split: test`"
                )
        skipped_files = sorted(self.skipped_files.items())
        if not names:
            name, reason = skipped_files[0]
            problem = f"no text files ({len(skipped_files)} skipped, such as {name}: {reason})"
            raise LexmillError(problem, EMPTY_SOURCE_HINT, file=location)
        return FileListing(list(map(create_file, names)), skipped_files, tuple(notices))


class _DirectoryWalker(FileSelection):
    """Unlike `glob`, this reports skipped files, matches brackets in existing names literally and detects loops."""

    def collect_files(self, path: Path, components: tuple[str, ...]) -> None:
        """Collect the files under `path` that match the glob's `components`, or all if there are none."""
        component, remaining_components = components[0] if components else "*", components[1:]
        if not is_directory(path):
            if not components and is_regular_file(path):
                self.add_file(str(path), path.name)
        elif component == "**":
            self.collect_files(path, remaining_components)
            if remaining_components:
                for directory in self._scan_directory(path, "*", include_files=False):
                    self.collect_files(directory, components)
        elif components and is_existing_path(path / component):
            self.collect_files(path / component, remaining_components)
        elif components and is_symlink(path / component):
            self._reject_dangling_symlink(path / component)
        elif GLOB_CHARACTER.search(component):
            for directory in self._scan_directory(path, component, include_files=not remaining_components):
                self.collect_files(directory, remaining_components)

    def _scan_directory(self, path: Path, pattern: str, include_files: bool) -> Iterator[Path]:
        """Add the matching files, and yield the matching directories to descend into."""
        match = re.compile(translate(pattern)).match
        prefix = _format_prefix(path)
        with os.scandir(path) as scan:
            entries = [
                entry for entry in scan if match(entry.name) or match(file_types.normalize_extension(entry.name))
            ]
        for entry in entries:
            name = prefix + entry.name
            if entry.name in GENERATED_FILES and path.resolve() == Path(GENERATED_FILES[entry.name]).resolve():
                if include_files or entry.is_dir():
                    self.skipped_files[name] = file_types.GENERATED_REASON
            elif entry.is_symlink() and not is_existing_path(Path(name)):
                # Where only directories are searched, a link with a text file's name was not going to be read.
                if include_files or file_types.get_extension(name) not in ("txt", *file_types.FORMAT_BY_EXTENSION):
                    self._reject_dangling_symlink(Path(name))
            elif not include_files and not entry.is_dir():
                continue
            elif entry.is_file():
                self.add_file(name, entry.name)
            elif reason := self.get_exclusion_reason(name) or _get_directory_skip_reason(entry):
                self.skipped_files[name] = reason
            else:
                yield Path(name)

    @override
    def add_file(self, name: str, base_name: str) -> None:
        super().add_file(name, base_name)
        if name in self.files and base_name.endswith((".yaml", ".yml")) and _is_config_file(Path(name)):
            self.files.remove(name)
            self.skipped_files[name] = file_types.GENERATED_REASON  # The reader skips one with any other name.

    def _reject_dangling_symlink(self, path: Path) -> None:
        """Its target may be an unmounted share, whose text would otherwise vanish from the corpus."""
        if not (reason := self.get_skip_reason(str(path), path.name)):
            hint = t"restore the target, remove the symlink or add it to {Setting('exclude')}"
            raise LexmillError(f"the symlink's target {path.readlink()} does not exist", hint, file=path)
        self.skipped_files[str(path)] = reason


def _format_prefix(directory: Path) -> str:
    """Return the text that precedes a base name in the path of an entry of `directory`."""
    return str(directory / "_")[:-1]


def _is_config_file(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="ignore") as file:
        return file_types.is_lexmill_config(file.read(PEEK_BYTES))


def _get_directory_skip_reason(entry: os.DirEntry[str]) -> str | None:
    if not entry.is_dir():
        return file_types.SPECIAL_FILE_REASON
    if entry.is_symlink() and any(parent.samefile(entry) for parent in Path(entry).absolute().parents):
        return file_types.SYMLINK_LOOP_REASON
    if reason := file_types.get_directory_skip_reason(entry.name):
        return reason
    return file_types.GENERATED_REASON if is_directory(Path(entry, CLAIMS_DIRECTORY)) else None


def _create_empty_source_error(path: Path) -> LexmillError:
    if is_directory(path):
        return LexmillError("the directory contains no files", EMPTY_SOURCE_HINT, file=path)
    location = "" if path.is_absolute() else f" in {Path.cwd()}"
    return LexmillError(f"no file matches {path}{location}", t"correct {Setting('path')}")
