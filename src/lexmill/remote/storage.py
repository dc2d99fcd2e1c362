"""Read named objects below a URI. No error contains the URI's credentials."""

import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, override
from urllib.parse import quote, unquote, urlsplit

from lexmill.errors import LexmillError
from lexmill.remote.errors import AccessDeniedError, MissingObjectError
from lexmill.sources.urls import redact_url


@dataclass(frozen=True)
class Storage(ABC):
    """An object's name is a POSIX path relative to `uri`."""

    uri: str = field(repr=False)

    def __str__(self) -> str:
        return self.uri

    def join_name(self, name: str) -> Self:
        return replace(self, uri=f"{self.uri.rstrip('/')}/{name}")

    def split_name(self) -> tuple[Self, str]:
        """Return the parent and the last component. The root is its own parent, with an empty name."""
        prefix, separator, path = self.uri.rpartition("://")
        parent, slash, name = path.rstrip("/").rpartition("/")
        return (replace(self, uri=prefix + separator + parent), name) if slash else (self, "")

    def read_bytes(self, name: str, max_bytes: int) -> bytes:
        with tempfile.TemporaryDirectory() as directory:
            self.download(name, path := Path(directory, "object"), max_bytes)
            return path.read_bytes()

    @abstractmethod
    def download(self, name: str, target: Path, max_bytes: int) -> None:
        """Raise a SizeLimitError as soon as more than `max_bytes` arrive. An error may leave a partial `target`."""


class SizeLimitError(LexmillError):
    def __init__(self, uri: object, max_bytes: int) -> None:
        super().__init__(f"{uri} is larger than the expected {max_bytes:,} bytes")


@dataclass(frozen=True)
class HttpStorage(Storage):
    """Uses the client of `url` sources, with its retries, .netrc and proxies. Each request has the URL's query."""

    @override
    def __str__(self) -> str:
        return redact_url(self.uri)

    @override
    def join_name(self, name: str) -> Self:
        return self._replace_path(f"{urlsplit(self.uri).path.rstrip('/')}/{quote(name)}")

    @override
    def split_name(self) -> tuple[Self, str]:
        parent, _, name = urlsplit(self.uri).path.rstrip("/").rpartition("/")
        return self._replace_path(parent), unquote(name)

    @override
    def download(self, name: str, target: Path, max_bytes: int) -> None:
        from lexmill.sources.http_client import HttpStatusError, download_file
        from lexmill.sources.http_session import HttpSession
        from lexmill.sources.http_transfer import ResponseTooLargeError

        child = self.join_name(name)
        try:
            with HttpSession() as session:
                session.headers["Cache-Control"] = "no-cache"  # A proxy must not serve an outdated pointer.
                download_file(session, child.uri, target, max_bytes=max_bytes)
        except ResponseTooLargeError:
            raise SizeLimitError(child, max_bytes) from None
        except HttpStatusError as error:
            error_classes = {403: AccessDeniedError, 404: MissingObjectError, 410: MissingObjectError}
            raise error_classes.get(error.status_code, LexmillError)(error.problem, error.hint) from None

    def _replace_path(self, path: str) -> Self:
        return replace(self, uri=urlsplit(self.uri)._replace(path=path).geturl())
