"""Find a corpus's mirror, and update it after a run or an operator's command.

As a program, this updates the mirror of its arguments, a corpus and a `publish_uri`, and prints any error.
"""

import logging
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from lexmill.errors import LexmillError
from lexmill.io.files import read_json, remove_path, write_json
from lexmill.io.paths import expand_user, is_existing_path
from lexmill.io.uris import is_uri
from lexmill.pipeline.paths import CONFIG_FILE, RELEASES_DIRECTORY
from lexmill.pipeline.run_lock import join_run
from lexmill.progress import log
from lexmill.release.store import ReleaseStore

if TYPE_CHECKING:
    from lexmill.release.mirror import Mirror

RECORD_FILE = "mirror.json"  # In the store's private directory.


class MirrorRecord(TypedDict):
    """How the corpus's last run was configured, since `promote`, `rollback` and `clean` take no config."""

    publish_uri: str
    configs: list[str]  # Empty if the command line set `publish_uri`.


def record_mirror(store: ReleaseStore, publish_uri: str | None, config_paths: list[Path]) -> str | None:
    """Return a warning if the corpus had another mirror."""
    old = _read_record(store)
    if publish_uri:
        if (record := MirrorRecord(publish_uri=publish_uri, configs=list(map(str, config_paths)))) != old:
            write_json(store.create_private_directory() / RECORD_FILE, record)
    elif old:
        remove_path(store.private_directory / RECORD_FILE)
    return _describe_abandoned_mirror(store, old, publish_uri)


def find_mirror(store: ReleaseStore) -> Mirror | None:
    """Read the config again, so that a copy of a project with another `publish_uri` leaves the original's alone."""
    record = _read_record(store)
    if record is None:
        with suppress(LexmillError, OSError):  # An invalid config must not fail a corpus that was never mirrored.
            return open_mirror(store, _read_publish_uri(store, [str(CONFIG_FILE)], must_list_corpus=True))
        return None
    publish_uri = _read_publish_uri(store, record["configs"]) if record["configs"] else record["publish_uri"]
    if warning := _describe_abandoned_mirror(store, record, publish_uri):
        log.warning("%s", warning)
    return open_mirror(store, publish_uri)


def open_mirror(store: ReleaseStore, publish_uri: str | None) -> Mirror | None:
    if publish_uri is None:
        return None
    from lexmill.release.mirror import Mirror
    from lexmill.remote.fsspec_storage import FsspecStorage

    if not is_uri(publish_uri):
        publish_uri = str(store.project_directory / expand_user(publish_uri))
    return Mirror(FsspecStorage(publish_uri).join_name(store.directory.name))


def update_mirror(store: ReleaseStore, publish_uri: str | None = None) -> None:
    """Call after any change to `store`, without its lock. `publish_uri` defaults to the config's, if it has one."""
    try:
        if mirror := open_mirror(store, publish_uri) or find_mirror(store):
            from lexmill.release.mirror_sync import sync_mirror

            store.recover()
            with store.lock():
                sync_mirror(store, mirror)
    except (LexmillError, OSError) as error:
        raise LexmillError(f"the mirror of {store.directory} is out of date, until a run succeeds: {error}") from None


def update_mirror_in_subprocess(store: ReleaseStore, publish_uri: str) -> None:
    """For an exit handler, in which asyncio, and so fsspec, cannot resolve a host name."""
    command = [sys.executable, "-P", "-m", __name__, store.directory.name, publish_uri]
    try:
        process = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", errors="replace")
    except KeyboardInterrupt, SystemExit:  # From a signal handler.
        raise LexmillError("the upload was stopped", "run again") from None
    if process.returncode:
        raise LexmillError(process.stdout or f"the upload ended with status {process.returncode}; run again")


def _read_record(store: ReleaseStore) -> MirrorRecord | None:
    with suppress(OSError, ValueError):  # Another operator may own the directory.
        return read_json(store.private_directory / RECORD_FILE)
    return None


def _read_publish_uri(store: ReleaseStore, configs: list[str], must_list_corpus: bool = False) -> str | None:
    """Read only this key, since a mistake elsewhere in the config must not keep a rollback from the mirror."""
    if must_list_corpus and not any(is_existing_path(store.project_directory / name) for name in configs):
        return None
    from lexmill.config.scalars import get_scalar_value
    from lexmill.config.validation import validate_settings
    from lexmill.config.yaml_file import read_yaml
    from lexmill.model_resolution.project_config import MirrorSettings

    content: dict[str, Any] = {}
    for name in configs:
        if not isinstance(file_content := read_yaml(store.project_directory / name), dict):
            raise LexmillError("expected a mapping", file=name)
        content |= file_content
    corpora = corpora if isinstance(corpora := content.get("corpora"), list) else []
    names = [str(get_scalar_value(corpus.get("name"))) for corpus in corpora if isinstance(corpus, dict)]
    if must_list_corpus and store.directory.name not in names:
        return None
    return validate_settings(MirrorSettings, {"publish_uri": content.get("publish_uri")}).publish_uri


def _describe_abandoned_mirror(store: ReleaseStore, record: MirrorRecord | None, publish_uri: str | None) -> str | None:
    if record is None or record["publish_uri"].rstrip("/") == (publish_uri or "").rstrip("/"):
        return None
    uri = f"{record['publish_uri'].rstrip('/')}/{store.directory.name}"
    return f"`publish_uri` has changed, so {uri} keeps its versions, and no rollback or erasure reaches it"


if __name__ == "__main__":
    join_run()
    logging.basicConfig(format=f"[{sys.argv[1]} mirror] %(message)s")
    log.setLevel(logging.INFO)
    try:
        update_mirror(ReleaseStore(RELEASES_DIRECTORY / sys.argv[1]), sys.argv[2])
    except LexmillError as error:
        sys.stdout.buffer.write(str(error).encode(errors="backslashreplace"))
        sys.exit(1)
