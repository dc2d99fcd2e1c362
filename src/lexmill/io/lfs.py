"""Recognize the pointer that a clone without Git LFS leaves in place of a large file."""

from pathlib import Path

from lexmill.errors import LexmillError

POINTER_PREFIX = b"version https://git-lfs.github.com/spec/"


def reject_lfs_pointer(head: bytes, file: str | Path) -> None:
    if head.startswith(POINTER_PREFIX):
        raise LexmillError("is a Git LFS pointer, not the content", "run `git lfs pull` in its repository", file=file)
