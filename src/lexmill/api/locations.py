"""Resolve a URI to a directory in the cache, so that a remote release is addressed by a path like a local one."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from lexmill.errors import LexmillError
from lexmill.io.uris import parse_uri

if TYPE_CHECKING:
    from lexmill.remote.release_cache import RemoteRelease

# By cache directory. This is in memory and not in that directory, since a URL may contain credentials.
_remote_releases: dict[Path, RemoteRelease] = {}


def resolve_location(location: str | PathLike[str]) -> Path:
    """Return a local path unchanged. For a URI, only the manifest is downloaded; `Release` fetches the other files."""
    if (uri := parse_uri(location)) is None:
        return Path(location)
    from lexmill.remote.release_lookup import find_remote_release

    remote, model = find_remote_release(uri)
    if model and model not in remote.manifest["models"]:
        models = ", ".join(remote.manifest["models"])
        raise LexmillError(f"{remote.storage} has no model {model!r}", f"its models are {models}")
    return register_remote_release(remote) / model


def resolve_release_location(location: str | PathLike[str]) -> Path:
    if get_remote_release((path := resolve_location(location)).parent):
        raise LexmillError(f"{format_location(path)} is a model, not a release", f"omit /{path.name}")
    return path


def register_remote_release(remote: RemoteRelease) -> Path:
    remote.fetch_files([])
    _remote_releases[remote.directory] = remote
    return remote.directory


def get_remote_release(directory: Path) -> RemoteRelease | None:
    return _remote_releases.get(directory)


def format_location(path: Path) -> str:
    """Return the URI, without credentials, for a path that `resolve_location` made of one."""
    if remote := get_remote_release(path):
        return str(remote.storage)
    if remote := get_remote_release(path.parent):
        return str(remote.storage.join_name(path.name))
    return str(path)
