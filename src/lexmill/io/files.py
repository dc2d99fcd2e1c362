"""Atomic writes, JSON files, checksums and change detection."""

import errno
import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lexmill.io.paths import is_directory, is_regular_file, is_symlink

TEMPORARY_PREFIX = ".partial-"
NPY_MAGIC = b"\x93NUMPY"
WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield an unused path beside `target`. Whatever is created there replaces `target` on success.

    A failed write raises an OSError with the system's cause, and with `target` as its filename.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    # Not tempfile: its private permissions would hide the result from other users.
    temporary_path = target.with_name(create_temporary_name(target.name))
    try:
        yield temporary_path
        if _is_npy_file(temporary_path):
            _check_free_space(temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        if code := _find_write_errno(error, temporary_path):
            raise OSError(code, os.strerror(code), str(target)) from error
        raise
    finally:
        with suppress(OSError):  # This must not replace the write's error.
            remove_path(temporary_path)


def create_temporary_name(name: str) -> str:
    return f"{TEMPORARY_PREFIX}{secrets.token_hex(4)}-{name}"


def _is_npy_file(path: Path) -> bool:
    if not is_regular_file(path):
        return False
    with path.open("rb") as stream:
        return stream.read(len(NPY_MAGIC)) == NPY_MAGIC


def _check_free_space(path: Path) -> None:
    """Raise an OSError if `path` cannot grow. np.save omits a short write's errno, and ignores one in its last 4 KB."""
    with path.open("ab", buffering=0) as stream:
        size = stream.tell()
        stream.write(b"\0")
        stream.truncate(size)


def _find_write_errno(error: OSError, path: Path) -> int | None:
    """Return None if `error` is not from writing `path`: the caller may also read files and sockets."""
    if error.filename is not None:
        return error.errno if str(error.filename) == str(path) else None
    if error.errno is None and is_regular_file(path):
        try:
            _check_free_space(path)
        except OSError as append_error:
            error = append_error
    return error.errno if error.errno in WRITE_ERRORS else None


@contextmanager
def write_directory_atomically(target: Path) -> Iterator[Path]:
    """Yield an empty directory that is renamed to `target` on success."""
    with write_atomically(target) as temporary_path:
        temporary_path.mkdir()
        yield temporary_path


def remove_path(path: Path) -> None:
    """Delete a file, a symlink or a directory tree, if it exists."""
    if is_directory(path) and not is_symlink(path):
        try:
            shutil.rmtree(path)
        except PermissionError:  # A user may have made it read-only.
            for directory, _, _ in path.walk():
                directory.chmod(0o700)
            shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent) + "\n"
    with write_atomically(path) as temporary_path:
        # A file name that is not UTF-8 contains lone surrogates, which this writes as JSON escapes.
        temporary_path.write_text(text, encoding="utf-8", errors="backslashreplace")


def compute_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def get_file_signature(path: Path) -> list[int]:
    """Return a value that differs after any write: a program can set a file's mtime, but not its ctime."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
