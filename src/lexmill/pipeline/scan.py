"""List and hash the files that a corpus reads. Planning takes the result, and touches no input itself."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from operator import attrgetter
from pathlib import Path

from lexmill.config.evaluation import EvaluationSettings, resolve_datasets
from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256, get_file_signature, read_json, write_json
from lexmill.io.paths import is_directory, is_existing_path, is_regular_file, walk_files
from lexmill.io.uris import is_uri
from lexmill.model_resolution.project_config import Config, CorpusEntry
from lexmill.pipeline.paths import HASH_CACHE_FILE, OBJECTS_DIRECTORY_NAME, RESULTS_DIRECTORY
from lexmill.pipeline.step import SourceFile
from lexmill.sources import download
from lexmill.sources.file_types import find_write_ahead_log, get_reader_key
from lexmill.sources.input_file import InputFile
from lexmill.sources.listing import FileListing, list_files

# Coarser than any file system's clock: a younger file could change again and keep its signature.
MIN_CACHED_AGE_NS = 2 * 10**9


@dataclass(frozen=True)
class SourceListing:
    files: list[SourceFile]  # Sorted by content.
    skipped_files: list[tuple[str, str]]  # Name and reason.
    is_stale: bool = False
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class CorpusFiles:
    sources: list[SourceListing]
    tokenizer_files: dict[str, list[SourceFile]]  # By the setting that lists them; sorted by content.
    datasets: list[tuple[EvaluationSettings, list[list[SourceFile]]]]  # A list of files for each source.
    models: dict[str, list[SourceFile]]
    warnings: list[str] = field(default_factory=list)  # They go into the release, so they name no file.
    run_date: date = field(default_factory=lambda: datetime.now(UTC).date())

    def list_source_paths(self) -> set[Path]:
        dataset_files = (files for _, sources in self.datasets for files in sources)
        return {file.path for files in (*(source.files for source in self.sources), *dataset_files) for file in files}


class FileScanner:
    """Caches hashes between runs. A file's timestamps decide when to hash it again, never what to rerun."""

    def __init__(self) -> None:
        self.may_download = self.downloads_pinned_files = False
        self._cached_hashes: dict[str, list] = {}  # By path: its signature and its sha256.
        self._used_hashes: dict[str, list] = {}
        with suppress(OSError, ValueError):
            self._cached_hashes = read_json(HASH_CACHE_FILE)

    def scan_corpus(self, config: Config, corpus: CorpusEntry) -> CorpusFiles:
        directory = RESULTS_DIRECTORY / corpus.name / OBJECTS_DIRECTORY_NAME
        return CorpusFiles(
            sources=[self._scan_source(source, directory) for source in corpus.sources],
            tokenizer_files=self.scan_tokenizer_files(corpus),
            datasets=[
                (dataset, [self._scan_source(source, directory).files for source in dataset.sources])
                for dataset in resolve_datasets(corpus.language, corpus.evaluation)
            ],
            models={
                name: self._scan_paths(
                    model.find_input_files(corpus.language, corpus.tokenizer.kind, self.may_download),
                    f"the model `{name}`",
                )
                for name, model in config.get_corpus_models(corpus).items()
            },
        )

    def scan_tokenizer_files(self, corpus: CorpusEntry) -> dict[str, list[SourceFile]]:
        paths_by_key = corpus.tokenizer.get_file_paths()
        return {
            key: sorted(self._scan_paths(paths, f"tokenizer.{key}")) for key, paths in paths_by_key.items() if paths
        }

    @property
    def has_changed_files(self) -> bool:
        return any(self._cached_hashes.get(name) != entry for name, entry in self._used_hashes.items())

    def save_cache(self) -> None:
        """Keep the hashes of other corpora's files too, while those exist."""
        unused_names = self._cached_hashes.keys() - self._used_hashes.keys()
        hashes = {name: self._cached_hashes[name] for name in unused_names if os.access(name, os.F_OK)}
        if (hashes := hashes | self._used_hashes) != self._cached_hashes:
            write_json(HASH_CACHE_FILE, hashes)

    def _scan_source(self, source: SourceSettings, objects_directory: Path) -> SourceListing:
        if source.path is not None:
            if is_uri(source.path):
                listing, files = self._scan_objects(source, objects_directory)
            else:
                listing = list_files(source)
                files = [self._scan_file(file, source=source) for file in listing.files]
            return SourceListing(
                sorted(files, key=attrgetter("sha256", "reader")), listing.skipped_files, notices=listing.notices
            )
        # Without a checksum, a file's key is known only after the request, so no rule can download it.
        file = (
            download.fetch_source(source)
            if self.may_download and (self.downloads_pinned_files or not source.sha256)
            else download.find_cached_file(source)
        )
        if file:
            return SourceListing([self._scan_file(file, file.path.name, source)], [], file.is_stale)
        name, sha256 = download.get_file_name(source), source.sha256 or "0"
        return SourceListing(
            [SourceFile(sha256, get_reader_key(name, source), download.get_pinned_path(sha256), name, None)], []
        )

    def _scan_objects(self, source: SourceSettings, directory: Path) -> tuple[FileListing, list[SourceFile]]:
        """In a dry run, the name of a missing copy stands in for its checksum."""
        from lexmill.remote.source_objects import RemoteSource

        remote = RemoteSource(source, directory)
        if self.may_download:
            remote.download_missing_files()
        return remote.listing, [
            self._scan_file(file, source=source)
            if self.may_download or is_regular_file(file.path)
            else SourceFile(
                file.path.name, get_reader_key(file.name, source), file.path, file.name, remote.get_size(file)
            )
            for file in remote.listing.files
        ]

    def _scan_paths(self, paths: Sequence[Path], setting: str) -> list[SourceFile]:
        for path in paths:
            if not is_existing_path(path):
                raise LexmillError(f"{setting} names {path}, which does not exist")
        file_paths = (file for path in paths for file in (walk_files(path) if is_directory(path) else [path]))
        return [self._scan_file(InputFile(path, str(path))) for path in file_paths if is_regular_file(path)]

    def _scan_file(self, file: InputFile, sha256: str = "", source: SourceSettings | None = None) -> SourceFile:
        name, now, signature = str(file.path), time.time_ns(), get_file_signature(file.path)
        size, _, change_time, _ = signature
        cached_signature, cached_sha256 = self._used_hashes.get(name) or self._cached_hashes.get(name) or (None, "")
        # A log may grow while it is hashed, so the hash and the run both stop at `size`.
        sha256 = sha256 or (
            cached_sha256 if cached_signature == signature else replace(file, size=size).compute_sha256()
        )
        if now - change_time > MIN_CACHED_AGE_NS:
            self._used_hashes[name] = [signature, sha256]
        reader = get_reader_key(file.name, source)
        is_database = bool(source and source.query)
        if is_database and (log_path := find_write_ahead_log(file.path)):
            reader += f" {compute_sha256(log_path)}"
        return SourceFile(sha256, reader, file.path, file.name, size, is_appendable=bool(source) and not is_database)
