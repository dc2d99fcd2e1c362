"""Durable writes."""

import os
from pathlib import Path


def sync_path(path: Path) -> None:
    """Flush a file or a directory to disk, so that no later rename points at data that a power failure loses."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
