"""Validate a setting that is a local path or an fsspec URI."""

import re

from lexmill.errors import InvalidSettingError
from lexmill.io.uris import is_http_uri, is_uri

# A secret key may contain a slash.
CREDENTIALS = re.compile(r"://[^/]*:.*@|\?.*(?:sig|signature|token|key|secret|password)=", re.IGNORECASE)
LOCAL_URI_PREFIX = re.compile(r"^file://(?:localhost(?=/))?")


def validate_location(location: str | None, http_hint: str) -> str | None:
    """Convert a file:// URI to its path. No accepted value has a secret, so messages may quote it."""
    if location is None or not is_uri(location):
        return location
    if is_http_uri(location):
        raise InvalidSettingError("expected a path or a bucket's URI, got an HTTP URL", http_hint)
    if CREDENTIALS.search(location):
        hint = "move them to the environment, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or to ~/.aws"
        raise InvalidSettingError("the URI contains credentials", hint)
    if not location.partition("://")[2].strip("/"):
        raise InvalidSettingError("the URI has no bucket or path", "write one such as s3://team/vectors")
    return LOCAL_URI_PREFIX.sub("", location)
