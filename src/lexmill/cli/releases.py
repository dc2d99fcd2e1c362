"""Commands for published releases: releases, promote, rollback and verify."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lexmill.api.locations import format_location, get_remote_release, resolve_release_location
from lexmill.cli.output import json_option, print_json, print_result, print_table
from lexmill.cli.remote_releases import iter_mirror_versions
from lexmill.errors import LexmillError
from lexmill.io.paths import is_existing_path
from lexmill.io.uris import parse_uri
from lexmill.release_format.file_names import CLAIMS_DIRECTORY, LATEST_LINK
from lexmill.release_format.integrity import find_corruption
from lexmill.release_format.manifest import Manifest, is_release, read_manifest

if TYPE_CHECKING:
    from lexmill.release.store import ReleaseStore

PATH_TYPE = click.Path(path_type=Path)
LIST_HINT = "`lexmill releases` lists the versions"


@click.command("releases")
@click.argument("directory", default="releases", type=PATH_TYPE)
@json_option
def list_releases(directory: Path, as_json: bool) -> None:
    """List the versions in releases/, releases/<corpus>, or a corpus's URI."""
    from lexmill.release.store import ReleaseStore, list_release_stores

    if uri := parse_uri(directory):
        rows = [
            _format_row(manifest["corpus"], name, state, manifest)
            for name, state, manifest in iter_mirror_versions(uri)
        ]
    else:
        rows = []
        for store in list_release_stores(directory) or [ReleaseStore(directory)]:
            corpus, states = store.directory.resolve().name, store.iter_version_states()
            rows += reversed(
                [_format_row(corpus, version.name, state, manifest) for version, state, manifest in states]
            )
    if not rows and is_release(directory):
        hint = f"run `lexmill releases {directory.resolve().parent}`"
        raise LexmillError(f"{directory} is a version, not a corpus's directory", hint)
    if not rows:
        raise LexmillError(f"there is no release in {directory}", "create one with `lexmill run`")
    print_table(rows, as_json)


def _format_row(corpus: str, version: str, state: str, manifest: Manifest | None) -> dict[str, object]:
    return {
        "corpus": corpus,
        "version": version,
        "state": state,
        "created": manifest["created"] if manifest else None,
        "tokens": manifest["summary"]["splits"]["train"]["tokens"] if manifest else None,
        "models": list(manifest["models"]) if manifest else [],
    }


@click.command("promote")
@click.argument("release", type=PATH_TYPE)
@json_option
def promote_release(release: Path, as_json: bool) -> None:
    """Point `latest` at a version, even one that a gate held.

    RELEASE is releases/<corpus>/<version>, or releases/<corpus> for its newest version.
    """
    from lexmill.pipeline.mirroring import update_mirror
    from lexmill.release.baseline import record_promotion

    store, version = _locate_store(release)
    with store.lock():
        version = _set_latest(store, version or store.list_versions()[-1], as_json)
        with suppress(OSError):  # `latest` has moved, and a held version is its own baseline anyway.
            record_promotion(store, version)
    update_mirror(store)


@click.command("rollback")
@click.argument("corpus", metavar="releases/<corpus>", type=PATH_TYPE)
@click.option("--to", "version", metavar="VERSION", help="Default: the release that `latest` replaced.")
@json_option
def roll_back_release(corpus: Path, version: str | None, as_json: bool) -> None:
    """Point `latest` at an earlier release.

    Later runs are held while their input still has the changes of the version that was rolled back. Undo those changes,
    or run `lexmill promote`.
    """
    from lexmill.pipeline.mirroring import update_mirror
    from lexmill.release.promotion import list_rollback_targets

    store, version_directory = _locate_store(corpus)
    if version_directory and corpus.name != LATEST_LINK:
        command = f"lexmill rollback {corpus.parent} --to {version_directory.name}"
        raise LexmillError(f"{corpus} is a version, not a corpus's directory", f"run `{command}`")
    with store.lock():
        target = store.directory / version if version else next(iter(list_rollback_targets(store)), None)
        if not target:
            raise LexmillError(f"{corpus} has no earlier release to roll back to", LIST_HINT)
        if target not in store.list_versions():
            raise LexmillError(f"{corpus} has no version {version}", LIST_HINT)
        _set_latest(store, target, as_json)
    update_mirror(store)


def resolve_release(path: Path) -> Path:
    """Resolve a corpus's directory to its latest release, once: a concurrent run may move the symlink."""
    path = resolve_release_location(path)
    return (path / LATEST_LINK if is_existing_path(path / LATEST_LINK) and not is_release(path) else path).resolve()


def _locate_store(path: Path) -> tuple[ReleaseStore, Path | None]:
    """Return the corpus's store, and the version's directory if `path` is a version."""
    from lexmill.release.store import ReleaseStore

    if parse_uri(path) or any(is_existing_path(parent / CLAIMS_DIRECTORY) for parent in (path, path.parent)):
        raise LexmillError("a mirror follows its project", "run this command there, on releases/<corpus>")
    # A corpus's directory may be a symlink to another disk, while its index page stays beside the symlink.
    resolved, unresolved = path.resolve(), Path(os.path.normpath(path.absolute()))
    if not is_release(resolved) and ReleaseStore(resolved).list_versions():  # A model may be named like a version.
        return ReleaseStore(unresolved if unresolved.resolve() == resolved else resolved), None
    if resolved in ReleaseStore(resolved.parent).list_versions():
        directory = unresolved.parent if unresolved.parent.resolve() == resolved.parent else resolved.parent
        return ReleaseStore(directory), directory / resolved.name
    raise LexmillError(f"{path} is not releases/<corpus> or a version in it", LIST_HINT)


def _set_latest(store: ReleaseStore, version: Path, as_json: bool) -> Path:
    from lexmill.release.promotion import activate_version
    from lexmill.report.index import update_index_or_warn

    corpus, previous = store.directory.name, store.get_latest()
    requested, version = version, activate_version(store, version)
    update_index_or_warn(store.directory.parent)
    text = f"{corpus}: latest is {version.name}" + (f" (was {previous.name})" if previous else "")
    if version != requested:
        text += f", a copy of {requested.name} with new ids for its new words, since a later release took theirs"
    print_result({"corpus": corpus, "latest": version.name, "was": previous and previous.name}, text, as_json)
    return version


@click.command("verify")
@click.argument("release", type=PATH_TYPE)
@json_option
def verify_release(release: Path, as_json: bool) -> None:
    """Check every file of a release against its checksum. From a URI, all of them are downloaded."""
    directory = resolve_release(release)
    remote = get_remote_release(directory)
    errors = remote.find_corruption() if remote else find_corruption(directory)
    location = format_location(directory if remote else release)
    if as_json:
        print_json({"release": format_location(directory), "ok": not errors, "faults": errors})
        sys.exit(bool(errors))
    if errors:
        raise LexmillError(f"{location} is corrupted: {', '.join(errors)}", "copy it again, or roll back")
    click.echo(f"{location}: all {len(read_manifest(directory)['files'])} files match their checksums")
