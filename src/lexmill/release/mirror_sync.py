"""Make a mirror match its corpus's store. Each step can be repeated, so the next call finishes an interrupted one."""

import time
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.progress import log
from lexmill.release.deletions import read_deleted_ids
from lexmill.release.mirror import Mirror
from lexmill.release.store import ReleaseStore, parse_version_number
from lexmill.release_format.manifest import compute_release_id, read_manifest
from lexmill.release_format.pointer import Pointer
from lexmill.remote.release_cache import prune_cache


def sync_mirror(store: ReleaseStore, mirror: Mirror) -> None:
    """Upload, move the pointer, then delete. The caller holds the store's lock."""
    if (latest := store.get_latest()) is None:
        return
    store.require_intact(latest, "the mirror is unchanged", is_thorough=False)
    history, pointer = _History(store, latest), mirror.read_pointer()
    complete_ids, claims = pointer["release_ids"] if pointer else {}, mirror.list_claims(pointer)
    history.require_known_versions(mirror, complete_ids | claims)
    # The version in use is checked every time, since a bucket's lifecycle rule may have deleted its objects.
    versions = [
        version
        for version in history.published_versions
        if version == latest or version.name not in complete_ids.keys() & claims.keys()
    ]
    if name := mirror.find_foreign_name(complete_ids | claims, (version.name for version in versions)):
        raise LexmillError(
            f"{mirror.storage.join_name(name)} was not written by `publish_uri`",
            "move it, or use another `publish_uri`",
        )
    release_ids = {
        name: release_id for name, release_id in complete_ids.items() if release_id not in history.deleted_ids
    }
    for version in versions:
        if _upload_version(store, mirror, version, version.name in claims):
            release_ids[version.name] = history.local_ids[version.name]
    sorted_names = sorted(release_ids, key=parse_version_number)
    new_pointer = Pointer(version=latest.name, release_ids={name: release_ids[name] for name in sorted_names})
    if new_pointer != pointer:
        history.require_known_versions(mirror, mirror.list_claims(pointer))  # Another project may have started too.
        mirror.write_pointer(new_pointer)
    mirror.link_latest(latest.name)
    for name, release_id in (complete_ids | claims).items():
        if release_id in history.deleted_ids:
            mirror.delete_version(name, release_id)
    prune_cache(mirror.storage, release_ids.values(), time.time())  # The operator may be a consumer too.


def list_versions_only_in_mirror(store: ReleaseStore, mirror: Mirror) -> list[str]:
    local_ids, pointer = _compute_release_ids(store), mirror.read_pointer()
    mirror_ids = (pointer["release_ids"] if pointer else {}) | mirror.list_claims(pointer)
    return [name for name, release_id in mirror_ids.items() if local_ids.get(name) != release_id]


def _upload_version(store: ReleaseStore, mirror: Mirror, version: Path, is_claimed: bool) -> bool:
    """Return False for a damaged version that is not in use, which must not block later ones."""
    is_latest = version == store.get_latest()
    if is_latest and is_claimed and not mirror.list_missing_files(version):
        return True
    if not is_latest and (problem := store.find_integrity_error(version, is_thorough=True)):
        log.warning("%s is damaged (%s), so it is not uploaded", version, problem)
        return False
    if is_latest:
        store.require_intact(version, "restore it from a backup, or roll back")
    if not is_claimed:
        mirror.create_claim(version)
    mirror.upload_files(version, mirror.list_missing_files(version))
    return True


def _compute_release_ids(store: ReleaseStore) -> dict[str, str]:
    return {version.name: compute_release_id(version) for version, _ in store.iter_manifests(store.list_versions())}


class _History:
    """The versions that this project has made. A fresh project, a copy or an old backup lacks some of a mirror's."""

    def __init__(self, store: ReleaseStore, latest: Path) -> None:
        self._directory, self.local_ids = store.directory, _compute_release_ids(store)
        self._corrupted_names = {version.name for version in store.list_versions()} - self.local_ids.keys()
        self.deleted_ids = read_deleted_ids(store) - set(self.local_ids.values())
        self._absent_ids = {*self.deleted_ids, *read_manifest(latest).get("ancestor_ids", [])}
        lineage = set(store.get_lineage())
        # A held version reaches consumers only through a promotion.
        self.published_versions = [
            version
            for version, manifest in store.iter_manifests(store.list_versions())
            if manifest["verdict"] != "held" or version in lineage
        ]

    def require_known_versions(self, mirror: Mirror, mirror_ids: dict[str, str]) -> None:
        for name, release_id in mirror_ids.items():
            if name in self.local_ids:
                is_known = self.local_ids[name] == release_id
            else:
                is_known = name in self._corrupted_names or release_id in self._absent_ids
            if not is_known:
                raise LexmillError(
                    f"{mirror.storage} has a {name} that is not in the history of {self._directory}: "
                    "another project publishes there, or this one has lost versions",
                    f"use another `publish_uri`, or restore the mirror's versions to {self._directory}; "
                    f"to replace them all, delete {mirror.storage}",
                )
