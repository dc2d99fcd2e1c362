"""Check a release's files against its manifest: fully, or by samples that are cheap enough for every load."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from lexmill.io.files import compute_sha256
from lexmill.io.paths import is_regular_file, walk_files
from lexmill.release_format.file_names import FINDER_METADATA, MANIFEST_FILE
from lexmill.release_format.manifest import Manifest, read_manifest

SAMPLE_COUNT, SAMPLE_BYTES = 16, 4096


def list_release_files(release: Path) -> dict[str, Path]:
    """Return every file except the manifest, by its path in the release."""
    paths = (path for path in walk_files(release) if path.name != FINDER_METADATA and path != release / MANIFEST_FILE)
    return {path.relative_to(release).as_posix(): path for path in paths}


def compute_checksums(release: Path) -> dict[str, str]:
    return {name: compute_sha256(path) for name, path in list_release_files(release).items()}


def compute_signatures(release: Path) -> dict[str, str]:
    return {name: _compute_signature(path) for name, path in list_release_files(release).items()}


def find_corruption(release: Path) -> list[str]:
    """Return one line for each file that differs from the manifest."""
    manifest = read_manifest(release)
    extra_names = (name for name in list_release_files(release) if name not in manifest["files"])
    return [
        *verify_files(release, manifest, manifest["files"]),
        *(f"{name} is not part of the release" for name in extra_names),
    ]


def verify_files(release: Path, manifest: Manifest, names: Iterable[str] = ()) -> list[str]:
    """Check that every file exists and has its signature, and that those in `names` have their sha256."""
    problems, signatures, hashed_names = [], manifest.get("file_signatures", {}), set(names)
    for name, checksum in manifest["files"].items():
        if not is_regular_file(path := release / name):
            problems.append(f"{name} is missing")
        elif (name in signatures and _compute_signature(path) != signatures[name]) or (
            name in hashed_names and compute_sha256(path) != checksum
        ):
            problems.append(f"{name} has changed")
    return problems


def _compute_signature(path: Path) -> str:
    """Return the size, and a CRC of evenly spaced blocks, which cover all of a small file."""
    with path.open("rb", buffering=0) as stream:
        size, crc = os.fstat(stream.fileno()).st_size, 0
        for index in range(SAMPLE_COUNT):
            offset = max(size - SAMPLE_BYTES, 0) * index // (SAMPLE_COUNT - 1)
            crc = zlib.crc32(os.pread(stream.fileno(), SAMPLE_BYTES, offset), crc)
    return f"{size}-{crc:08x}"
