"""Stable ids: a word keeps its id in every later release, and no id is reused.

The registry lists the words by id. It is stored beside the versions, so that it survives rollbacks and the deletion
of old versions. Only a version that goes into use adds to it. Callers hold the store's lock.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lexmill.io.files import read_json, write_json
from lexmill.io.paths import is_existing_path, list_directory
from lexmill.release.store import ReleaseStore
from lexmill.release_format.file_names import ID_REGISTRY_FILE, VOCABULARY_FILE, WORDS_FILE
from lexmill.release_format.schemas import VocabularyFile

FIRST_WORD_ID = 2  # After padding and unknown.

type Registry = list[str | None]  # None for an id whose word was erased or is not known.


def load_registry(store: ReleaseStore) -> Registry:
    """Complete a lost, corrupted or outdated registry from the versions. Ids in no version stay unused."""
    registry: Registry = []
    with suppress(FileNotFoundError, ValueError):
        stored = read_json(store.directory / ID_REGISTRY_FILE)
        registry = stored if isinstance(stored, list) else []
    stored_count, used_names = len(registry), {latest.name} if (latest := store.get_latest()) else set()
    registry += [None] * (FIRST_WORD_ID - stored_count)
    for version, manifest in store.iter_manifests(reversed(store.list_versions())):
        was_in_use = manifest["verdict"] == "published" or version.name in used_names
        used_names.add(manifest["previous"] or "")
        if was_in_use and manifest["id_count"] > stored_count:
            registry += [None] * (manifest["id_count"] - len(registry))
            with suppress(ValueError):  # Other versions have most of a corrupted one's words.
                for word, word_id in read_ids(version).items():
                    registry[word_id] = word
        elif was_in_use and version == latest and stored_count:
            break  # The registry was written after this version went into use.
    return registry


def save_registry(store: ReleaseStore, registry: Registry) -> None:
    write_json(store.directory / ID_REGISTRY_FILE, registry)


def assign_ids(registry: Registry, words: Iterable[str]) -> dict[str, int]:
    """Append the new `words` to `registry`, and return all its ids."""
    ids = {word: word_id for word_id, word in enumerate(registry) if word is not None}
    for word in words:
        if word not in ids:
            ids[word] = len(registry)
            registry.append(word)
    return ids


def collect_used_words(store: ReleaseStore) -> set[str]:
    """Return the words that any version has."""
    words: set[str] = set()
    for version in store.list_versions():
        with suppress(FileNotFoundError, ValueError):
            words.update(read_json(version / WORDS_FILE), read_ids(version))
    return words


def restrict_registry(store: ReleaseStore, words: set[str]) -> None:
    """Forget all other words. Their ids stay unused."""
    save_registry(store, [word if word in words else None for word in load_registry(store)])


def read_ids(version: Path) -> dict[str, int]:
    return {
        word: word_id
        for _, vocabulary in iter_vocabularies(version)
        for word, word_id in zip(vocabulary["words"], vocabulary["ids"], strict=True)
    }


def iter_vocabularies(version: Path) -> Iterator[tuple[Path, VocabularyFile]]:
    paths = (model / VOCABULARY_FILE for model in list_directory(version))
    return ((path, read_json(path)) for path in paths if is_existing_path(path))
