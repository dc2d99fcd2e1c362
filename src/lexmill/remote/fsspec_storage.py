"""List, read and write the objects of a bucket or a directory, through fsspec."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, override

from lexmill.errors import LexmillError
from lexmill.io.files import create_temporary_name
from lexmill.io.sync import sync_path
from lexmill.io.uris import is_uri
from lexmill.libraries import require_extra
from lexmill.remote.errors import convert_errors
from lexmill.remote.storage import SizeLimitError, Storage

CHUNK_BYTES = 32 * 2**20
S3_PROTOCOLS = {"s3", "s3a"}
# These have no directories: a write is atomic, and one paginated request lists a whole prefix.
OBJECT_STORE_PROTOCOLS = {*S3_PROTOCOLS, "gs", "gcs"}
# The keys of the backends' listings that change with an object's content.
VALIDATOR_KEYS = ("ETag", "etag", "generation", "sha", "blob_id", "mtime", "modify", "last_modified", "created")


class ObjectInfo(NamedTuple):
    size: int | None
    validator: str | None  # None if the backend reports nothing that changes with the content.


@dataclass(frozen=True)
class FsspecStorage(Storage):
    """`uri` may also be a directory's absolute path. The name "" is `uri` itself."""

    @property
    def protocol(self) -> str:
        return self.uri.partition("://")[0].rpartition("::")[2] if is_uri(self.uri) else "file"

    @property
    def is_object_store(self) -> bool:
        return self.protocol in OBJECT_STORE_PROTOCOLS

    def list_names(self, directory: str = "") -> list[str]:
        """List a directory's files and subdirectories; none if it does not exist."""
        with self._open_file_system("list", directory) as (file_system, path):
            return [info["name"].rstrip("/").rpartition("/")[2] for info in _list_entries(file_system, path)]

    def list_objects(self, directory: str = "") -> dict[str, ObjectInfo]:
        """List all objects below `directory`, by their names relative to it. A partial listing is an error."""
        with self._open_file_system("list", directory) as (file_system, path):
            if self.is_object_store:
                infos = list(file_system.find(path, detail=True).values())
            else:  # `find` would omit a directory that it cannot list.
                infos = _list_entries(file_system, path)
                for info in infos:
                    if info["type"] == "directory":
                        infos += _list_entries(file_system, info["name"].rstrip("/"), must_exist=True)
            return {
                info["name"].lstrip("/").removeprefix(path.strip("/")).removeprefix("/"): _parse_info(info)
                for info in infos
                if info["type"] != "directory" and not info["name"].endswith("/")
            }

    @override
    def download(self, name: str, target: Path, max_bytes: int) -> None:
        with self._open_file_system("download", name) as (file_system, path), target.open("wb") as output:
            while True:
                # One extra byte shows whether the object continues, since S3 rejects a range that starts at its end.
                offset, length = output.tell(), min(CHUNK_BYTES, max_bytes - output.tell())
                chunk = file_system.cat_file(path, start=offset, end=offset + length + 1)
                if offset + len(chunk) > max_bytes:
                    raise SizeLimitError(self.join_name(name), max_bytes)
                output.write(chunk[:length])
                if len(chunk) <= length:
                    return

    def download_unbounded(self, name: str, target: Path) -> None:
        with self._open_file_system("download", name) as (file_system, path):
            file_system.get_file(path, str(target))

    def upload(self, source: Path, name: str, is_exclusive: bool = False, is_mutable: bool = False) -> None:
        """Write atomically. With `is_exclusive`, an existing object is an error. No CDN caches a mutable one."""
        with self._open_file_system("upload to", name) as (file_system, path):
            if self.is_object_store:
                options = {"CacheControl": "no-cache"} if is_mutable and self.protocol in S3_PROTOCOLS else {}
                file_system.put_file(str(source), path, mode="create" if is_exclusive else "overwrite", **options)
                return
            directory, _, base_name = path.rpartition("/")
            temporary_path = f"{directory}/{create_temporary_name(base_name)}"
            file_system.makedirs(directory, exist_ok=True)
            try:
                file_system.put_file(str(source), temporary_path)
                if self.protocol == "file":
                    sync_path(Path(temporary_path))
                if is_exclusive and file_system.exists(path):
                    raise FileExistsError
                file_system.mv(temporary_path, path)
            except BaseException:
                with suppress(Exception):  # This must not replace the upload's error.
                    file_system.rm_file(temporary_path)
                raise

    def delete(self, name: str) -> None:
        with self._open_file_system("delete", name) as (file_system, path), suppress(FileNotFoundError):
            file_system.rm_file(path)

    def delete_empty_directory(self, name: str) -> None:
        if not self.is_object_store:
            with self._open_file_system("delete", name) as (file_system, path), suppress(OSError):
                file_system.rmdir(path)

    @contextmanager
    def _open_file_system(self, action: str, name: str) -> Iterator[tuple[Any, str]]:
        """Yield the backend and its path for `name`. fsspec keeps one instance for each process and thread."""
        import fsspec

        if self.protocol in S3_PROTOCOLS:
            require_extra("s3", str(self))
        try:
            fsspec.get_filesystem_class(self.protocol)
        except ValueError:
            raise LexmillError(f"{self} has an unknown protocol", "use one of fsspec's, such as s3://") from None
        except ImportError as error:
            raise LexmillError(f"{self} needs a library that is not installed", str(error)) from None
        with convert_errors(action, str(self.join_name(name) if name else self)):
            file_system, path = fsspec.url_to_fs(self.uri, use_listings_cache=False)
            yield file_system, f"{path.rstrip('/')}/{name}" if name else path.rstrip("/")


def _list_entries(file_system: Any, path: str, must_exist: bool = False) -> list[dict[str, Any]]:
    try:
        infos = file_system.ls(path, detail=True)
    except FileNotFoundError:
        if must_exist:
            raise
        return []
    # Some backends list the directory itself too.
    return [info for info in infos if info["type"] != "directory" or info["name"].strip("/") != path.strip("/")]


def _parse_info(info: dict[str, Any]) -> ObjectInfo:
    size = info.get("size") if info["type"] == "file" else None  # A symlink's size is not its target's.
    values = [str(info[key]) for key in VALIDATOR_KEYS if info.get(key)]
    return ObjectInfo(size, " ".join([str(size), *values]) if values and size is not None else None)
