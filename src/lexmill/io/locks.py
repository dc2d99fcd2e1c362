"""File locks. The kernel releases one when its process ends, however it ends, so a lock is never stale."""

import fcntl
import os
from pathlib import Path
from typing import BinaryIO


def acquire_lock(path: Path, blocking: bool = True) -> BinaryIO:
    """Lock `path` exclusively until the returned file is closed. Non-blocking, it may raise BlockingIOError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "rb")
    try:
        fcntl.flock(file, fcntl.LOCK_EX if blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BaseException:
        file.close()
        raise
    return file
