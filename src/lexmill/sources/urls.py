"""Remove the secret parts of a URL."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

# The parameter in the signed URLs of S3, CloudFront, Google Cloud Storage and Azure.
SIGNATURE_PARAMETER = re.compile(r"(?:^|&)(?:x-\w+-)?sig(?:nature)?=", re.IGNORECASE)
# `user:12/34@host` parses as the host `user` and the port 12. A real port before a path with `@` looks the same.
UNESCAPED_PASSWORD = re.compile(r"\w+://[^/?#]*:\d*[/?#].*@")


def redact_url(url: str) -> str:
    """Remove the username, password, query and fragment: any query parameter can be a key or a signature."""
    parts = urlsplit(remove_userinfo(url))
    if UNESCAPED_PASSWORD.match(url):
        # After `?`, that `@` may as well be inside a real query, so nothing that follows is shown either.
        tail = "" if re.match(r"[^@]*[?#]", url) else url.rpartition("@")[2]
        parts = urlsplit(f"{parts.scheme}://...{tail}")
    return f"{parts.scheme}://{parts.netloc}{parts.path.partition(';')[0]}"


def remove_userinfo(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def remove_signed_query(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(query="").geturl() if SIGNATURE_PARAMETER.search(parts.query) else url


def get_url_basename(url: str) -> str:
    parts = urlsplit(remove_userinfo(url))
    return PurePosixPath(unquote(parts.path.partition(";")[0])).name or parts.netloc
