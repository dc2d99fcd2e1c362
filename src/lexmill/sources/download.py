"""The cache of `url` and `pypi` downloads. Every file is named by its sha256.

files/<sha256>             a download that is pinned by a checksum or a version
changing/<key>/<sha256>    the last two versions of a URL without a checksum
origins/<key>.json         the checksum and HTTP validator of the last download of a URL or pin
<file>.checked             the file's signature when its checksum was last verified

A key is a hash, since a URL may contain a password.
"""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256, get_file_signature, read_json, remove_path, write_json
from lexmill.io.locks import acquire_lock
from lexmill.io.paths import expand_user, is_regular_file
from lexmill.progress import log
from lexmill.sources.input_file import InputFile
from lexmill.sources.urls import get_url_basename, redact_url

WHEELS_DIRECTORY = "wheels"  # What `lexmill setup` builds. It holds no corpus text.


def describe_source(source: SourceSettings) -> str:
    """Return the source's URL without credentials, its pin or its path."""
    return redact_url(source.url) if source.url else source.pypi or source.path or ""


def get_file_name(source: SourceSettings) -> str:
    """Return the name of the file that `fetch_source` returns. A wheel or an sdist is named by its pin."""
    return get_url_basename(source.url) if source.url else describe_source(source)


def find_cached_file(source: SourceSettings) -> InputFile | None:
    """Return the cached file, without revalidating a URL that has no checksum."""
    checksum = source.sha256 or _read_origin(source).get("sha256")
    if checksum and _has_valid_checksum(path := _get_cache_path(source, checksum)):
        return InputFile(path, get_file_name(source))
    return None


def fetch_source(source: SourceSettings) -> InputFile:
    """Return an up-to-date file. Uses the network only on a cache miss or for a URL without a checksum."""
    if _is_pinned(source) and (cached_file := find_cached_file(source)):
        return cached_file
    # Keyed by content where it is known, so that sources which share an archive download it once.
    key = source.sha256 or _hash_origin(source)
    cache_directory = get_cache_directory()
    temporary_path = cache_directory / "incoming" / key
    try:
        temporary_path.parent.mkdir(parents=True, exist_ok=True)
        with acquire_lock(cache_directory / "locks" / key):
            try:
                return _update_cache(source, temporary_path)
            finally:
                remove_path(temporary_path)
    except OSError as error:
        raise create_cache_error(describe_source(source), cache_directory, error) from None


def create_cache_error(origin: str, directory: Path, error: OSError) -> LexmillError:
    problem = f"cannot store {origin} in {directory}: {error.strerror or error}"
    return LexmillError(problem, "free disk space there, or set LEXMILL_CACHE to another directory")


def get_cache_directory() -> Path:
    if directory := os.environ.get("LEXMILL_CACHE"):
        return expand_user(directory).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("lexmill")


def get_pinned_path(checksum: str) -> Path:
    return get_cache_directory() / "files" / checksum


def _is_pinned(source: SourceSettings) -> bool:
    return bool(source.sha256 or source.pypi)


def _get_cache_path(source: SourceSettings, checksum: str) -> Path:
    if _is_pinned(source):
        return get_pinned_path(checksum)
    return get_cache_directory() / "changing" / _hash_origin(source) / checksum


def _has_valid_checksum(path: Path) -> bool:
    """Compare the file's sha256 with its name. The file is rehashed only if its signature has changed."""
    with suppress(OSError, ValueError):
        if read_json(path.with_suffix(".checked")) == get_file_signature(path):
            return True
    if not is_regular_file(path) or compute_sha256(path) != path.name:
        return False
    with suppress(OSError):  # A shared cache may be read-only.
        write_json(path.with_suffix(".checked"), get_file_signature(path))
    return True


def _update_cache(source: SourceSettings, temporary_path: Path) -> InputFile:
    from lexmill.sources import http_client
    from lexmill.sources.http_session import HttpSession
    from lexmill.sources.http_transfer import Validator

    cached_file = find_cached_file(source)
    if cached_file and _is_pinned(source):  # Another process downloaded it while this one waited for the lock.
        return cached_file
    result: http_client.DownloadResult | None = None
    if source.pypi:
        from lexmill.sources.package_index import download_package

        result = download_package(source.pypi, source.sha256, temporary_path)
    elif source.url:
        validator_fields = _read_origin(source).get("validator") if cached_file else None
        validator = Validator(*validator_fields) if validator_fields else None
        try:
            with HttpSession() as session:
                result = http_client.download_file(session, source.url, temporary_path, source.sha256, validator)
        except http_client.UnreachableError:
            if not cached_file:
                raise
            log.warning("%s is unreachable; using the cached file", describe_source(source))
            return replace(cached_file, is_stale=True)
    if result is None:  # The server answered 304 Not Modified.
        assert cached_file
        return cached_file
    if source.sha256 and result.sha256 != source.sha256:
        problem = f"wrong checksum for {describe_source(source)}: expected sha256 {source.sha256}, got {result.sha256}"
        raise LexmillError(problem, "if you trust the file, correct `sha256`")
    path = _get_cache_path(source, result.sha256)
    if not _has_valid_checksum(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.replace(path)
        write_json(path.with_suffix(".checked"), get_file_signature(path))
    if not source.sha256:
        write_json(_get_origin_path(source), {"sha256": result.sha256, "validator": result.validator})
    if cached_file and cached_file.path != path:
        # Keep the previous version, since a run in another directory may be reading it.
        for version_path in path.parent.iterdir():
            if version_path.stem not in (path.name, cached_file.path.name):
                remove_path(version_path)
    return InputFile(path, get_file_name(source))


def _hash_origin(source: SourceSettings) -> str:
    return hashlib.sha256(f"{source.url or source.pypi}".encode()).hexdigest()


def _get_origin_path(source: SourceSettings) -> Path:
    return get_cache_directory() / "origins" / f"{_hash_origin(source)}.json"


def _read_origin(source: SourceSettings) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return read_json(_get_origin_path(source))
    return {}
