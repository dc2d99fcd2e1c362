"""Assemble a file from conditional and range requests (RFC 9110, sections 13 and 14)."""

import hashlib
import math
import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import NamedTuple

import requests

from lexmill.progress import Progress, log
from lexmill.sources.http_errors import InvalidResponseError
from lexmill.sources.http_session import HttpSession
from lexmill.sources.urls import redact_url, remove_signed_query

CHUNK_BYTES = 1 << 16
MAX_START_COUNT = 5
CONTENT_RANGE = re.compile(r"bytes[ =](?:(?P<first>\d+)-(?P<last>\d+)|\*)/(?:(?P<size>\d+)|\*)", re.IGNORECASE)
CONDITIONAL_HEADERS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Validator(NamedTuple):
    """Identifies a version of the resource at one URL. It means nothing for another target of the same redirect."""

    header: str  # A key of CONDITIONAL_HEADERS.
    value: str
    url_hash: str

    def is_valid_for_url(self, url: str) -> bool:
        return self.url_hash == _hash_url(url, self.header)


class ResponseTooLargeError(Exception):
    """The file exceeds `max_bytes`."""


class FileTransfer:
    """Writes the body, without decoding it, to `path`. After an exception, `receive_file` resumes where it can."""

    def __init__(
        self,
        session: HttpSession,
        url: str,
        path: Path,
        cached_validator: Validator | None,
        has_checksum: bool,
        max_bytes: float = math.inf,
    ) -> None:
        self._session, self._url, self._path, self._max_bytes = session, url, path, max_bytes
        self._cached_validator, self._has_checksum = cached_validator, has_checksum
        self.validator: Validator | None = None
        self.version_headers: dict[str, str] = {}  # These must be equal in all responses that are combined.
        self.resumed_bytes = 0  # Appended by range requests, summed over all restarts.
        self._start_count = 0
        self._received_bytes = 0
        self._file_size: int | None = None
        self._progress = Progress(f"downloading {redact_url(url)}", None, "bytes")

    def receive_file(self) -> bool:
        """Return False if the cached file is up to date."""
        while True:
            with self._session.send_get(self._url, self._build_headers) as response:
                request_headers = response.request.headers
                if response.status_code == 304 and any(map(request_headers.get, CONDITIONAL_HEADERS.values())):
                    cached_date = request_headers.get("If-Modified-Since")
                    # Servers also answer 304 for a file that was replaced by one with an earlier date.
                    if cached_date in (None, response.headers.get("Last-Modified", cached_date)):
                        return False
                    self._cached_validator = None
                elif _is_range_response(response):
                    self._receive_range(response)
                    if self._received_bytes == self._file_size:
                        return True
                elif response.status_code == 200:
                    self._start_file(response, response.raw.length_remaining)
                    self._write_body(response, 0)
                    return True
                else:
                    raise requests.HTTPError(response=response)

    def get_progress(self) -> int:
        """Return 0 after MAX_START_COUNT starts from byte 0, since the file may never stop changing."""
        return self.resumed_bytes if self._start_count <= MAX_START_COUNT else 0

    def _build_headers(self, url: str) -> dict[str, str]:
        headers = {"Accept-Encoding": "identity"}
        if self._received_bytes:
            range_headers = headers | {"Range": f"bytes={self._received_bytes}-"}
            if self.validator and self.validator.is_valid_for_url(url) and not self.validator.value.startswith("W/"):
                return range_headers | {"If-Range": self.validator.value}
            if self._has_checksum:  # It detects a file that was combined from two versions.
                return range_headers
        if self._cached_validator and self._cached_validator.is_valid_for_url(url):
            headers[CONDITIONAL_HEADERS[self._cached_validator.header]] = self._cached_validator.value
        return headers

    def _start_file(self, response: requests.Response, file_size: int | None) -> None:
        self._path.write_bytes(b"")
        self._received_bytes, self._file_size = 0, file_size
        self._start_count += 1
        self.validator = _get_validator(response)
        self.version_headers = {"Content-Encoding": "identity"} | {
            name: response.headers[name]
            for name in (*CONDITIONAL_HEADERS, "Content-Encoding")
            if name in response.headers
        }
        self._progress = Progress(self._progress.label, file_size, "bytes")
        log.info("%s", self._progress.label)

    def _receive_range(self, response: requests.Response) -> None:
        content_range = CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", "").strip())
        if not content_range:
            raise self._discard_file(f"the server returned HTTP {response.status_code} without a valid Content-Range")
        first_byte, last_byte, file_size = (int(number) if number else None for number in content_range.groups())
        if "Range" not in response.request.headers:
            if self._received_bytes:
                raise self._discard_file("the server returned part of the file, and no validator to resume it with")
            self._start_file(response, file_size)
        if not self._is_same_version(response, file_size):
            raise self._discard_file("the file changed during the download")
        self._file_size = self._file_size or file_size
        offset = self._received_bytes
        if response.status_code == 416 and offset == file_size:
            return
        if response.status_code == 416 or first_byte is None or last_byte is None:
            raise self._discard_file(f"the server cannot resume at byte {offset}")
        if not first_byte <= offset <= last_byte or (self._file_size and last_byte >= self._file_size):
            raise self._discard_file(f"requested bytes from {offset}, got {content_range[0]}")
        try:
            self._write_body(response, first_byte)
        finally:
            self.resumed_bytes += self._received_bytes - offset if offset else 0
        if self._received_bytes > last_byte + 1:
            raise self._discard_file(f"the response is longer than its Content-Range, {content_range[0]}")
        if self._received_bytes == offset:
            raise InvalidResponseError("the response was truncated")

    def _is_same_version(self, response: requests.Response, file_size: int | None) -> bool:
        """Check what If-Range should guarantee, since some servers and proxies ignore it."""
        if None not in (file_size, self._file_size) and file_size != self._file_size:
            return False
        return all(response.headers.get(name, value) == value for name, value in self.version_headers.items())

    def _discard_file(self, reason: str) -> InvalidResponseError:
        self._received_bytes = 0
        return InvalidResponseError(reason)

    def _write_body(self, response: requests.Response, offset: int) -> None:
        with self._path.open("r+b") as file:
            file.seek(offset)
            # Unlike read, read1 loses no buffered bytes when the connection fails.
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=False):
                if offset + len(chunk) > self._max_bytes:
                    raise ResponseTooLargeError
                offset += file.write(chunk)
                self._received_bytes = max(self._received_bytes, offset)
                self._progress.advance(len(chunk))


def _is_range_response(response: requests.Response) -> bool:
    if "Range" not in response.request.headers:
        return response.status_code == 206
    # Some servers send a range with HTTP 200.
    return response.status_code in (206, 416) or (response.status_code == 200 and "Content-Range" in response.headers)


def _get_validator(response: requests.Response) -> Validator | None:
    if etag := response.headers.get("ETag"):
        return Validator("ETag", etag, _hash_url(response.url, "ETag"))
    last_modified = response.headers.get("Last-Modified", "")
    with suppress(ValueError):
        # A file modified in the current second can change again with the same date (RFC 9110, 8.8.2.2).
        if parsedate_to_datetime(last_modified) != parsedate_to_datetime(response.headers.get("Date", "")):
            return Validator("Last-Modified", last_modified, _hash_url(response.url, "Last-Modified"))
    return None


def _hash_url(url: str, header: str) -> str:
    """An object store signs each redirect anew, so its ETag is scoped to the path. A query may be secret."""
    return hashlib.sha256((remove_signed_query(url) if header == "ETag" else url).encode()).hexdigest()
