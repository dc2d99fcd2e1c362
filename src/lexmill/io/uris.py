"""Tell a URI from a local path."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from lexmill.io.paths import is_existing_path

SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+"
URI_PREFIX = re.compile(rf"(?:{SCHEME}::)*{SCHEME}://")  # fsspec chains protocols with `::`.
COLLAPSED_URI = re.compile(rf"({SCHEME}):/(.*)", re.DOTALL)


def is_uri(text: str) -> bool:
    return bool(URI_PREFIX.match(text))


def is_http_uri(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def is_valid_http_url(text: str) -> bool:
    """Never raises, since a ValueError would quote the part of a password that was parsed as a port."""
    with suppress(ValueError):
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    return False


def parse_uri(location: str | os.PathLike[str]) -> str | None:
    """Return None for a local path. pathlib stores `s3://bucket` as `s3:/bucket`, which is restored here."""
    if is_uri(text := os.fspath(location)):
        return text
    if (match := COLLAPSED_URI.fullmatch(text)) and not is_existing_path(Path(f"{match[1]}:")):
        return f"file:///{match[2]}" if match[1] == "file" else f"{match[1]}://{match[2]}"
    return None
