"""Resolve a URI to one version of a release, and optionally to a model in it."""

import time
from collections.abc import Iterator
from contextlib import suppress

from lexmill.errors import LexmillError
from lexmill.io.uris import is_http_uri, is_valid_http_url
from lexmill.release_format.file_names import LATEST_LINK, MANIFEST_FILE, POINTER_FILE, VERSION_NAME
from lexmill.release_format.pointer import MAX_MANIFEST_BYTES, MAX_POINTER_BYTES, Pointer, parse_pointer
from lexmill.remote.errors import AccessDeniedError, MissingObjectError
from lexmill.remote.fsspec_storage import FsspecStorage
from lexmill.remote.release_cache import RemoteRelease, get_corpus_cache, hash_manifest, prune_cache
from lexmill.remote.storage import HttpStorage, Storage

ABSENCE_ERRORS = (MissingObjectError, AccessDeniedError)


def open_storage(uri: str) -> Storage:
    """Raise an error, which does not quote `uri`, unless messages can show it without its credentials."""
    from lexmill.config.locations import validate_location

    if not is_http_uri(uri):
        validate_location(uri, "")
        return FsspecStorage(uri)
    if is_valid_http_url(uri):
        return HttpStorage(uri)
    raise LexmillError("the URL is invalid", "write https://host/path, with any / ? # in a password percent-encoded")


def find_remote_release(uri: str) -> tuple[RemoteRelease, str]:
    """Return the release, and the name of the model or "". A corpus's URI stands for its latest version."""
    storage, denial = open_storage(uri), None
    for corpus, version, model in _list_interpretations(storage):
        try:
            return open_version(corpus, version), model
        except ABSENCE_ERRORS as error:
            denial = denial or (error if isinstance(error, AccessDeniedError) else None)
    hint = "pass <publish_uri>/<corpus>/latest, or a version in place of `latest`; append a model's name for a model"
    raise denial or LexmillError(f"there is no release at {storage}", hint)


def _list_interpretations(storage: Storage) -> Iterator[tuple[Storage, str, str]]:
    """Yield the corpus, version and model that `storage` may name. An exported release can have any name."""
    parent, name = storage.split_name()
    grandparent, parent_name = parent.split_name()
    if _is_version_name(name) or not _is_version_name(parent_name):
        yield parent, name, ""
    if not _is_version_name(name) and not _is_version_name(parent_name):
        yield storage, LATEST_LINK, ""
    if name and (_is_version_name(parent_name) or not _is_version_name(name)):
        yield grandparent, parent_name, name


def read_pointer(corpus: Storage) -> Pointer:
    return parse_pointer(corpus.read_bytes(POINTER_FILE, MAX_POINTER_BYTES), str(corpus.join_name(POINTER_FILE)))


def open_version(corpus: Storage, name: str) -> RemoteRelease:
    pointer, start_time = None, time.time()
    if _is_version_name(name):
        with suppress(*ABSENCE_ERRORS):
            pointer = read_pointer(corpus)
    prune_cache(corpus, pointer["release_ids"].values() if pointer else None, start_time)
    if pointer and (version := pointer["version"] if name == LATEST_LINK else name) in pointer["release_ids"]:
        return open_listed_version(corpus, version, pointer["release_ids"][version])
    release = _read_release(corpus, name)
    # A server that exports releases/ follows the symlink on each request, so the version's own name is used.
    if name == LATEST_LINK and VERSION_NAME.fullmatch(version := str(release.manifest.get("version"))):
        with suppress(*ABSENCE_ERRORS):
            if (pinned := _read_release(corpus, version)).manifest_content == release.manifest_content:
                return pinned
    return release


def open_listed_version(corpus: Storage, version: str, release_id: str) -> RemoteRelease:
    with suppress(OSError):
        if hash_manifest(content := (get_corpus_cache(corpus) / release_id / MANIFEST_FILE).read_bytes()) == release_id:
            return RemoteRelease(corpus.join_name(version), content)
    release = _read_release(corpus, version)
    if hash_manifest(release.manifest_content) != release_id:
        problem = f"{release.storage.join_name(MANIFEST_FILE)} does not match {POINTER_FILE}"
        raise LexmillError(problem, "load the release again; if that fails too, tell its publisher")
    return release


def _read_release(corpus: Storage, name: str) -> RemoteRelease:
    storage = corpus.join_name(name) if name else corpus
    return RemoteRelease(storage, storage.read_bytes(MANIFEST_FILE, MAX_MANIFEST_BYTES))


def _is_version_name(name: str) -> bool:
    return name == LATEST_LINK or bool(VERSION_NAME.fullmatch(name))
