"""Delete old versions. Callers hold the store's lock."""

from itertools import filterfalse
from pathlib import Path

from lexmill.io.files import TEMPORARY_PREFIX, remove_path
from lexmill.io.paths import is_symlink
from lexmill.progress import log
from lexmill.release.baseline import find_baseline
from lexmill.release.deletions import record_deleted_ids
from lexmill.release.ids import collect_used_words, restrict_registry
from lexmill.release.imported_vectors import ImportedVectors
from lexmill.release.promotion import list_rollback_targets
from lexmill.release.store import ReleaseStore
from lexmill.release_format.file_names import FINDER_METADATA, MANIFEST_FILE
from lexmill.release_format.manifest import Manifest, compute_release_id


def delete_old_versions(store: ReleaseStore, keep_count: int, is_unattended: bool = False) -> list[Path]:
    """Keep the newest `keep_count` versions, as many that were in use, and one whose rejection still stands.

    An unattended deletion also keeps the rollback target and the baseline. An operator's may be an erasure.
    """
    versions = store.list_versions()
    kept: set[Path | None] = {*versions[-keep_count:], *store.get_lineage(keep_count)}
    for _, manifest in store.iter_manifests(versions[-1:]):
        kept |= {store.directory / gate["rejected_version"] for gate in manifest["gates"] if "rejected_version" in gate}
    if is_unattended and not kept.issuperset(versions):
        intact_targets = filterfalse(store.find_integrity_error, list_rollback_targets(store))
        kept |= {next(intact_targets, None), find_baseline(store)}
    if (latest := store.get_latest()) and (latest_manifest := store.load_manifest(latest)):
        # A mirror may have older versions that were deleted by hand, or that a restored project lacks.
        existing_ids = {compute_release_id(version) for version, _ in store.iter_manifests(versions)}
        record_deleted_ids(store, set(latest_manifest.get("ancestor_ids", [])[keep_count - 1 :]) - existing_ids)
    deleted = []
    for version, manifest in store.iter_manifests(version for version in versions if version not in kept):
        if foreign_path := _find_foreign_path(version, manifest):
            log.warning("Kept %s, because lexmill did not write %s", version, foreign_path)
        else:
            record_deleted_ids(store, [compute_release_id(version)])
            remove_path(store.get_sample_path(version.name))
            remove_path(version.rename(version.with_name(TEMPORARY_PREFIX + version.name)))
            deleted.append(version)
    if deleted or not is_unattended:
        restrict_registry(store, used_words := collect_used_words(store))
        if imported := ImportedVectors.find(store.directory):
            imported.restrict_vocabulary(used_words)
    return deleted


def _find_foreign_path(version: Path, manifest: Manifest) -> Path | None:
    """Return a symlink, or a path in `version` that `manifest` does not list."""
    file_paths = [version / name for name in (MANIFEST_FILE, *manifest["files"])]
    expected_paths = {path for file_path in file_paths for path in (file_path, *file_path.parents)}
    paths = (path for path in (version, *version.rglob("*")) if path.name != FINDER_METADATA)
    return next((path for path in paths if path not in expected_paths or is_symlink(path)), None)
