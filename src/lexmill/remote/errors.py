"""Convert the exceptions of fsspec's backends. Their messages may contain credentials, so none is shown."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from lexmill.errors import LexmillError

ACCESS_HINT = "check the credentials and their permissions"
NETWORK_HINT = "check the URI, the network and, for an S3 server other than Amazon's, AWS_ENDPOINT_URL"
NO_CREDENTIALS_HINT = (
    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; for a public bucket, set FSSPEC_S3_ANON=true"
)
# By the names of botocore's exception classes, since it is installed only with the extra `s3`.
BOTOCORE_ERRORS = {
    "NoCredentialsError": ("no credentials were found", NO_CREDENTIALS_HINT),
    "PartialCredentialsError": ("the credentials are incomplete", NO_CREDENTIALS_HINT),
    "ProfileNotFound": ("the AWS profile does not exist", "correct AWS_PROFILE"),
    "EndpointConnectionError": ("the connection failed", NETWORK_HINT),
    "ConnectionClosedError": ("the server closed the connection", NETWORK_HINT),
    "ParamValidationError": ("the bucket's name is invalid", "correct the URI"),
    "SSLError": ("the TLS connection failed", "if you trust the server's CA, set AWS_CA_BUNDLE to its certificate"),
}


class MissingObjectError(LexmillError):
    """The object does not exist."""


class AccessDeniedError(LexmillError):
    """S3 also gives this answer for a missing object, to a client that may not list the bucket."""


@contextmanager
def convert_errors(action: str, uri: str) -> Iterator[None]:
    """`uri` must be free of credentials."""
    try:
        yield
    except LexmillError:
        raise
    except Exception as error:  # Each backend has its own classes, and many are not OSErrors.
        error_class, reason, hint = _classify_error(error)
        raise error_class(f"cannot {action} {uri}: {reason}", hint) from None


def _classify_error(error: Exception) -> tuple[type[LexmillError], str, str]:
    response = getattr(error.__cause__ or error, "response", None)
    code = str(response.get("Error", {}).get("Code", "")) if isinstance(response, dict) else ""
    suffix = f" ({code})" if code.isalnum() else ""
    if type(error).__name__ in BOTOCORE_ERRORS:
        return LexmillError, *BOTOCORE_ERRORS[type(error).__name__]
    if code == "NoSuchBucket":
        return LexmillError, "the bucket does not exist", "create it, or correct the URI"
    match error:
        case FileNotFoundError():
            return MissingObjectError, "it does not exist", "check the URI"
        case PermissionError():
            return AccessDeniedError, f"access was denied{suffix}", ACCESS_HINT
        case FileExistsError():
            return LexmillError, "it exists already", "check that no other program writes there"
        case OSError(errno=int(number)) if not code and number > 0:
            return LexmillError, os.strerror(number), ""
    return LexmillError, f"the request failed{suffix or f' ({type(error).__name__})'}", NETWORK_HINT
