"""The release ids of deliberately deleted versions. A mirror loses no other, so a lost disk does not empty it."""

from collections.abc import Iterable
from contextlib import suppress

from lexmill.io.files import read_json, write_json
from lexmill.release.store import ReleaseStore

DELETIONS_FILE = "deleted.json"


def read_deleted_ids(store: ReleaseStore) -> set[str]:
    with suppress(FileNotFoundError, PermissionError, ValueError, TypeError):
        return set(read_json(store.private_directory / DELETIONS_FILE))
    return set()


def record_deleted_ids(store: ReleaseStore, release_ids: Iterable[str]) -> None:
    """Call before deleting. An id has no effect while its version exists."""
    recorded_ids = read_deleted_ids(store)
    if new_ids := set(release_ids) - recorded_ids:
        write_json(store.create_private_directory() / DELETIONS_FILE, sorted(recorded_ids | new_ids))
