"""Tell the operator which files changed or were not read. A release names no file, so results/ keeps the names."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lexmill.corpus.store import Corpus
from lexmill.io.files import read_json, remove_path, write_json
from lexmill.io.paths import is_directory
from lexmill.pipeline.jobs import is_complete
from lexmill.pipeline.paths import FILE_LISTS_DIRECTORY, RELEASES_DIRECTORY
from lexmill.pipeline.steps.publish import Publish
from lexmill.release.settings_diff import flatten_settings, list_changed_keys
from lexmill.release_format.manifest import Manifest
from lexmill.release_format.redaction import REDACTED
from lexmill.sources.file_types import is_unread_document

MAX_LISTED_FILES = 10  # Of each kind of change.
MAX_LISTED_UNREAD_FILES = 100


def save_file_list(release: Publish, version: Path) -> None:
    """Store the sha256 of each file that `version` was built from, by name."""
    write_json(_get_list_path(version), _list_files(release))


def remove_orphaned_file_lists() -> None:
    for path in FILE_LISTS_DIRECTORY.glob("*/*.json"):
        if not is_directory(RELEASES_DIRECTORY / path.parent.name / path.stem):
            remove_path(path)


def describe_input_changes(release: Publish, manifest: Manifest, previous: Path, old: Manifest) -> Iterator[str]:
    if "configured_models" in old:
        settings, old_settings = flatten_settings(manifest), flatten_settings(old)
        for key in list_changed_keys(settings, old_settings):
            old_value, value = (values.get(key, "unset") for values in (old_settings, settings))
            has_paths = key == "sources" or REDACTED in f"{old_value}{value}"  # A manifest stores no path.
            yield f"{key} edited" if has_paths else f"{key}: {old_value} -> {value}"
    files, old_entries = _list_files(release), [file for source in old["sources"] for file in source["files"]]
    old_files = {file["name"]: file["sha256"] for file in old_entries if "name" in file}
    with suppress(OSError, ValueError):
        old_files = read_json(_get_list_path(previous))
    checksums, old_checksums = set(files.values()), {file["sha256"] for file in old_entries}
    new_names = [name for name, checksum in files.items() if checksum not in old_checksums]
    for verb, names in {
        "added" if old_files else "added or changed": [name for name in new_names if name not in old_files],
        "changed": [name for name in new_names if name in old_files],
        "removed": [name for name, checksum in old_files.items() if name not in files and checksum not in checksums],
    }.items():
        yield from (f"{verb} {name}" for name in sorted(names)[:MAX_LISTED_FILES])
        if len(names) > MAX_LISTED_FILES:
            yield f"{verb} {len(names) - MAX_LISTED_FILES:,} more files"
    if not old_files and (count := len(old_checksums - checksums)):  # `lexmill clean` has deleted the names.
        yield f"removed or changed {count:,} of {previous.name}'s files"


def describe_unread_input(release: Publish) -> Iterator[str]:
    """Name the skipped files that may contain text, and pass on the listings' notices."""
    corpus = Corpus(release.corpus.directory)
    members = corpus.skipped_members if is_complete(release.corpus) else [[] for _ in release.sources]
    for source, source_members in zip(release.sources, members, strict=True):
        yield from source.notices
        unread = [
            (name, reason) for name, reason in source.list_skipped_files(source_members) if is_unread_document(reason)
        ]
        yield from (f"skipped {name}: {reason}" for name, reason in unread[:MAX_LISTED_UNREAD_FILES])
        for reason, count in Counter(reason for _, reason in unread[MAX_LISTED_UNREAD_FILES:]).items():
            yield f"skipped {count:,} more files of {source.description}: {reason}"


def _list_files(release: Publish) -> dict[str, str]:
    return {file.name: file.sha256 for source in release.sources for file in source.files}


def _get_list_path(version: Path) -> Path:
    return FILE_LISTS_DIRECTORY / version.parent.name / f"{version.name}.json"
