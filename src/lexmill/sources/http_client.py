"""HTTP downloads with retries. No error or log line contains a URL's credentials."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import requests
import tenacity

from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256
from lexmill.io.sync import sync_path
from lexmill.progress import log
from lexmill.sources.content_encoding import decode_file, parse_content_encoding
from lexmill.sources.http_errors import REQUEST_ERRORS, RequestFailure, classify_error
from lexmill.sources.http_session import HttpSession
from lexmill.sources.http_transfer import FileTransfer, ResponseTooLargeError, Validator
from lexmill.sources.urls import get_url_basename, redact_url

RETRY_DELAYS_SECONDS = (0.5, 1.0, 2.0, 4.0)


class UnreachableError(LexmillError):
    """The server sent no response."""


class HttpStatusError(LexmillError):
    """The server answered with a status that a retry would not change."""

    def __init__(self, problem: str, hint: str, status_code: int) -> None:
        super().__init__(problem, hint)
        self.status_code = status_code


class DownloadResult(NamedTuple):
    sha256: str
    validator: Validator | None = None  # For revalidating the file later.


def fetch_page(session: HttpSession, url: str, accept: str) -> requests.Response | None:
    """Read a small document into memory. Return None on HTTP 404."""

    def try_fetch() -> requests.Response | None:
        with session.send_get(url, lambda _: {"Accept": accept}) as response:
            if response.status_code == 404:
                return None
            response.raise_for_status()
            _ = response.content  # Read here, so that a truncated body is retried.
            return response

    return _call_with_retries(url, try_fetch)


def download_file(
    session: HttpSession,
    url: str,
    target: Path,
    expected_sha256: str | None = None,
    cached_validator: Validator | None = None,
    max_bytes: float = math.inf,
) -> DownloadResult | None:
    """Write the file to `target`, or return None if `cached_validator` is still valid.

    The caller must compare the result with `expected_sha256`.
    """
    for is_last_pass in (False, True):
        transfer = FileTransfer(session, url, target, cached_validator, bool(expected_sha256), max_bytes)
        if not _call_with_retries(url, transfer.receive_file, transfer.get_progress):
            return None
        sha256 = compute_sha256(target)
        encodings = parse_content_encoding(transfer.version_headers["Content-Encoding"])
        if encodings and sha256 != expected_sha256:
            decode_file(target, encodings, get_url_basename(url))
            if target.stat().st_size > max_bytes:
                raise ResponseTooLargeError
            sha256 = compute_sha256(target)
        if is_last_pass or expected_sha256 in (None, sha256) or not transfer.resumed_bytes:
            break
        log.warning("%s: wrong checksum after resuming; downloading it again", redact_url(url))
    sync_path(target)
    return DownloadResult(sha256, transfer.validator)


def _call_with_retries[Result](
    url: str, send_request: Callable[[], Result], get_progress: Callable[[], int] = lambda: 0
) -> Result:
    """Retry transient failures. An attempt that increases `get_progress()` resets the count of failures."""
    failure_count = previous_progress = 0

    def count_failure(_: tenacity.RetryCallState) -> None:
        nonlocal failure_count, previous_progress
        failure_count = 1 if get_progress() > previous_progress else failure_count + 1
        previous_progress = get_progress()

    def get_failure(state: tenacity.RetryCallState) -> RequestFailure:
        return classify_error(state.outcome.exception() if state.outcome else None)

    def compute_delay(state: tenacity.RetryCallState) -> float:
        backoff_seconds = RETRY_DELAYS_SECONDS[min(failure_count, len(RETRY_DELAYS_SECONDS)) - 1]
        return max(backoff_seconds, get_failure(state).retry_after_seconds)

    def log_retry(state: tenacity.RetryCallState) -> None:
        log.warning("%s: %s; retrying in %g s", redact_url(url), get_failure(state).reason, state.upcoming_sleep)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: classify_error(error).is_transient),
        after=count_failure,
        wait=compute_delay,
        stop=lambda _: failure_count > len(RETRY_DELAYS_SECONDS),
        before_sleep=log_retry,
        reraise=True,
    )
    try:
        return retrying(send_request)
    except REQUEST_ERRORS as error:
        failure = classify_error(error)
    # Raised outside the handler, so that the library's exception, which contains the URL, is not its __context__.
    problem = f"cannot download {redact_url(url)}: {failure.reason}"
    if failure.status_code:
        raise HttpStatusError(problem, failure.hint, failure.status_code)
    raise (UnreachableError if failure.is_unreachable else LexmillError)(problem, failure.hint)
