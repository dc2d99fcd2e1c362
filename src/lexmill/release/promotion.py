"""An operator's decisions: put a version in use, or go back to an earlier one. Callers hold the store's lock."""

import shutil
from contextlib import suppress
from pathlib import Path

from lexmill.io.files import write_json
from lexmill.release.ids import assign_ids, iter_vocabularies, load_registry, read_ids, save_registry
from lexmill.release.store import ReleaseStore
from lexmill.release_format.manifest import read_manifest


def activate_version(store: ReleaseStore, version: Path) -> Path:
    """Return the version in use: a copy with other ids, if a later release took those of a held `version`."""
    store.require_intact(version, "`latest` is unchanged, and `lexmill releases` lists the other versions")
    manifest, registry = read_manifest(version), load_registry(store)
    if manifest["verdict"] == "held":
        ids, first_new_id = read_ids(version), len(registry)
        new_words = {word_id: word for word, word_id in ids.items() if word_id >= first_new_id}
        is_taken = any(registry[word_id] != word for word, word_id in ids.items() if word_id < first_new_id)
        if is_taken or not set(new_words.values()).isdisjoint(registry):
            return _publish_copy(store, version)
        save_registry(store, registry + [new_words.get(index) for index in range(first_new_id, manifest["id_count"])])
    store.set_latest(version)
    return version


def list_rollback_targets(store: ReleaseStore) -> list[Path]:
    """List the versions that were in use before the latest, newest first."""
    lineage, versions = store.get_lineage(), store.list_versions()
    if lineage and store.load_manifest(lineage[-1]) is None:  # A corrupted manifest does not name its predecessor.
        older = store.iter_manifests(reversed(versions[: versions.index(lineage[-1])]))
        lineage += (version for version, manifest in older if manifest["verdict"] != "held")
    return lineage[1:]


def _publish_copy(store: ReleaseStore, version: Path) -> Path:
    """A version never changes, so the new ids need a new one."""
    registry, name = load_registry(store), store.get_next_version()
    ids = assign_ids(registry, read_ids(version))
    with store.create_staging_directory() as directory:
        shutil.copytree(version, directory, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for path, vocabulary in iter_vocabularies(directory):
            write_json(path, vocabulary | {"ids": [ids[word] for word in vocabulary["words"]]})
        with suppress(OSError):  # A format 1 version has no sample, and another operator's is unreadable.
            shutil.copyfile(store.get_sample_path(version.name), store.get_sample_path(name))
        save_registry(store, registry)
        manifest = read_manifest(version) | {"version": name, "baseline": name, "id_count": len(registry)}
        return store.add_version(directory, manifest, publish=True)
