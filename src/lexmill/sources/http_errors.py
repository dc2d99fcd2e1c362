"""Classify a request's exception. The libraries' own messages contain credentials, so none is shown."""

import ssl
import sys
from contextlib import suppress
from typing import NamedTuple

import requests
import urllib3
from requests.exceptions import ChunkedEncodingError, ProxyError, SSLError

MAX_RETRY_AFTER_SECONDS = 600
TRANSIENT_STATUS_CODES = {408, 425, 429, 500, 502, 503, 504}
STATUS_HINTS = {
    401: "check the credentials in the URL or in .netrc",
    403: "check the credentials, or set LEXMILL_USER_AGENT if the server requires contact details",
    407: "check the proxy's credentials",
}
REQUEST_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, ValueError)


class InvalidResponseError(requests.RequestException):
    """A response that cannot complete the file, though a retry may. The message contains no URL."""


class RequestFailure(NamedTuple):
    reason: str
    hint: str = "check the URL and the network, then run again"
    is_transient: bool = True
    is_unreachable: bool = False
    retry_after_seconds: float = 0
    status_code: int | None = None  # Only for a permanent HTTP error.


def classify_error(error: BaseException | None) -> RequestFailure:
    os_error = error  # The socket or TLS error that requests and urllib3 have wrapped, if any.
    while os_error and not (isinstance(os_error, OSError) and os_error.strerror):
        os_error = os_error.__context__
    match error:
        case requests.HTTPError(response=requests.Response() as response):
            return _classify_status(response)
        case InvalidResponseError():
            return RequestFailure(str(error), "run again later")
        case SSLError() | ProxyError() if isinstance(os_error, ssl.SSLCertVerificationError):
            hint = "if you trust the server's CA, set SSL_CERT_FILE to its certificate"
            return RequestFailure(f"certificate verification failed ({os_error.verify_message})", hint, False)
        case requests.Timeout() | urllib3.exceptions.TimeoutError():
            return RequestFailure("the request timed out", is_unreachable=isinstance(error, requests.Timeout))
        case requests.ConnectionError():
            peer = " to the proxy" if isinstance(error, ProxyError) else ""
            detail = f" ({os_error.strerror})" if isinstance(os_error, OSError) else ""
            return RequestFailure(f"the connection{peer} failed{detail}", is_unreachable=True)
        case urllib3.exceptions.ProtocolError() | urllib3.exceptions.SSLError() | ChunkedEncodingError():
            return RequestFailure("the response was truncated")
    return RequestFailure(f"the request failed ({type(error).__name__})", "check the URL", is_transient=False)


def _classify_status(response: requests.Response) -> RequestFailure:
    reason = f"the server returned HTTP {response.status_code}"
    if response.status_code not in TRANSIENT_STATUS_CODES:
        hint = STATUS_HINTS.get(response.status_code, "check the URL")
        return RequestFailure(reason, hint, is_transient=False, status_code=response.status_code)
    seconds = 0.0
    with suppress(urllib3.exceptions.InvalidHeader, ValueError):
        seconds = urllib3.Retry(retry_after_max=sys.maxsize).get_retry_after(response.raw) or 0
    if seconds > MAX_RETRY_AFTER_SECONDS:
        reason += f" with a Retry-After of {seconds:.0f} s, over the limit of {MAX_RETRY_AFTER_SECONDS} s"
        return RequestFailure(reason, "run again later", is_transient=False)
    return RequestFailure(reason, "run again later", retry_after_seconds=seconds)
