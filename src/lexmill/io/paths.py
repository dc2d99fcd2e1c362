"""Path queries that distinguish an absent path from an unreadable one.

`Path.exists`, `is_dir`, `is_file` and `glob` treat a permission or I/O error as absence, which would silently drop a
source or a release. These raise the OSError instead.
"""

import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

ABSENCE_ERRORS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def is_existing_path(path: Path) -> bool:
    return _get_mode(path) != 0


def is_directory(path: Path) -> bool:
    return stat.S_ISDIR(_get_mode(path))


def is_regular_file(path: Path) -> bool:
    return stat.S_ISREG(_get_mode(path))


def is_symlink(path: Path) -> bool:
    return stat.S_ISLNK(_get_mode(path, follow_symlinks=False))


def list_directory(directory: Path) -> list[Path]:
    """Return the entries sorted by name; none if `directory` is absent or is a file."""
    return sorted(directory.iterdir()) if is_directory(directory) else []


def walk_files(directory: Path) -> Iterator[Path]:
    """Yield every file below `directory` in path order. Symlinks to directories below it are not followed."""
    for path in list_directory(directory):
        if is_regular_file(path):
            yield path
        elif not is_symlink(path):
            yield from walk_files(path)


def expand_user(path: str | Path) -> Path:
    """Unlike `Path.expanduser`, which raises a RuntimeError, leave `~name` as it is if there is no such user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _get_mode(path: Path, follow_symlinks: bool = True) -> int:
    """Return 0 for an absent path."""
    try:
        return path.stat(follow_symlinks=follow_symlinks).st_mode
    except ValueError:  # The name contains a NUL or cannot be encoded, so no file has it.
        return 0
    except OSError as error:
        if error.errno in ABSENCE_ERRORS:
            return 0
        if error.errno == errno.EACCES:  # Name the directory that denies access, not the path below it.
            inaccessible = (str(parent) for parent in reversed(path.parents) if not os.access(parent, os.X_OK))
            error.filename = next(inaccessible, error.filename)
        raise
