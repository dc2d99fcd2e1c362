"""What the commands `releases` and `diff` do with a URI."""

from collections.abc import Iterator
from pathlib import Path

from lexmill.api.locations import get_remote_release, register_remote_release
from lexmill.errors import LexmillError
from lexmill.release_format.file_names import (
    POINTER_FILE,
    RESULTS_FILE,
    TOKENIZER_FILE,
    VECTORS_FILE,
    VERSION_NAME,
    VOCABULARY_FILE,
    WORDS_FILE,
)
from lexmill.release_format.manifest import Manifest

COMPARED_FILES = (WORDS_FILE, TOKENIZER_FILE, RESULTS_FILE, VOCABULARY_FILE, VECTORS_FILE)


def iter_mirror_versions(uri: str) -> Iterator[tuple[str, str, Manifest]]:
    """Yield each version's name, state and manifest, oldest first."""
    from lexmill.remote.errors import MissingObjectError
    from lexmill.remote.release_lookup import open_listed_version, open_storage, read_pointer

    corpus = open_storage(uri)
    try:
        pointer = read_pointer(corpus)
    except MissingObjectError:
        raise LexmillError(f"{corpus} has no {POINTER_FILE}", "pass <publish_uri>/<corpus>") from None
    release_ids = pointer["release_ids"]
    latest = open_listed_version(corpus, pointer["version"], release_ids[pointer["version"]]).manifest
    for name, release_id in release_ids.items():
        state = "superseded" if release_id in latest.get("ancestor_ids", release_ids.values()) else "rolled back"
        yield (
            name,
            "latest" if name == pointer["version"] else state,
            open_listed_version(corpus, name, release_id).manifest,
        )


def locate_sibling_version(release: Path, version: str) -> Path:
    """Return the directory of another version of the same corpus."""
    if not (remote := get_remote_release(release)):
        return release.with_name(version)
    from lexmill.remote.release_lookup import open_version

    if not VERSION_NAME.fullmatch(version):
        raise LexmillError(f"{remote.storage} has an invalid previous version, {version!r:.60}")
    return register_remote_release(open_version(remote.storage.split_name()[0], version))


def fetch_compared_files(release: Path) -> None:
    if remote := get_remote_release(release):
        remote.fetch_files(name for name in remote.manifest["files"] if name.rpartition("/")[2] in COMPARED_FILES)
