"""An HTTP session that selects credentials, certificates and proxies as pip does, for each request of a redirect."""

import logging
import os
import ssl
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import requests
import truststore
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from requests.utils import DEFAULT_PORTS, get_netrc_auth
from urllib3.exceptions import InsecureRequestWarning

from lexmill.errors import LexmillError
from lexmill.io.paths import is_directory
from lexmill.libraries import get_installed_version
from lexmill.sources.urls import remove_userinfo

TIMEOUT_SECONDS = 30.0

# urllib3's log lines contain unredacted URLs.
logging.getLogger("urllib3").setLevel(logging.ERROR)


@dataclass(frozen=True)
class ConnectionOptions:
    ca_bundle: str | None = None
    client_certificate: str | None = None
    trusted_hosts: Collection[str] = ()  # Each is `host` or `host:port`.
    proxy: str | None = field(default=None, repr=False)
    timeout: float = TIMEOUT_SECONDS

    def is_trusted_host(self, url: str) -> bool:
        parts = urlsplit(url)
        host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
        names = (parts.hostname, host, f"{host}:{parts.port or DEFAULT_PORTS.get(parts.scheme)}")
        return any(trusted_host.lower() in names for trusted_host in self.trusted_hosts)


class HttpSession(requests.Session):
    """Reuses a URL's credentials for later requests to the same origin, so create one per source or index."""

    def __init__(self, options: ConnectionOptions | None = None) -> None:
        super().__init__()
        self.connection_options = options or ConnectionOptions()
        self.cert = self.connection_options.client_certificate
        self.headers["User-Agent"] = _get_user_agent()
        self.mount("https://", _SystemTrustAdapter())
        self._auth_by_url: dict[str, HTTPBasicAuth] = {}

    def send_get(self, url: str, build_headers: Callable[[str], dict[str, str]]) -> requests.Response:
        """Follow redirects, calling `build_headers` with each URL. The returned response's body is not yet read.

        requests would apply the first URL's validators, proxy and `verify=False` to the redirect's target, and
        replace the URL's credentials with those of .netrc.
        """
        options = self.connection_options
        for _ in range(self.max_redirects + 1):
            auth = self._select_auth(url)
            url = remove_userinfo(url)
            with warnings.catch_warnings(action="ignore", category=InsecureRequestWarning):
                response = self.get(
                    url,
                    headers=build_headers(url),
                    auth=auth,
                    verify=False if options.is_trusted_host(url) else options.ca_bundle or True,
                    proxies={"http": options.proxy, "https": options.proxy} if options.proxy else None,
                    timeout=options.timeout,
                    stream=True,
                    allow_redirects=False,
                )
            if not (response.next and response.next.url):
                response.url = url  # As passed to `build_headers`, without requests' normalization.
                return response
            url = response.next.url
        raise requests.TooManyRedirects

    def _select_auth(self, url: str) -> HTTPBasicAuth | None:
        """Return the credentials in `url` or an earlier URL of its origin. With None, requests reads .netrc."""
        parts = urlsplit(url)
        if parts.username or parts.password:
            username, password = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
            netrc_auth = get_netrc_auth(url) if parts.password is None else None
            if netrc_auth and netrc_auth[0] == unquote(parts.username or ""):
                password = netrc_auth[1].encode()
            self._auth_by_url[url] = HTTPBasicAuth(username, password)
        candidates = reversed(self._auth_by_url.items())
        return next((auth for auth_url, auth in candidates if not self.should_strip_auth(auth_url, url)), None)


class _SystemTrustAdapter(HTTPAdapter):
    """Trusts the system's certificates, SSL_CERT_FILE and SSL_CERT_DIR, in addition to requests' CA bundle."""

    def __init__(self) -> None:
        super().__init__()
        self._ssl_context: ssl.SSLContext | None = None

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host_parameters, pool_options = super().build_connection_pool_key_attributes(request, verify, cert)
        self._ssl_context = self._ssl_context or truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        _load_certificates(self._ssl_context, verify if isinstance(verify, str) else None, cert)
        return host_parameters, (pool_options | {"ssl_context": self._ssl_context} if verify else pool_options)


def _load_certificates(context: ssl.SSLContext, ca_bundle: str | None, client_certificate: str | None) -> None:
    """Load the files before urllib3 does, which would report an invalid one as a connection error."""
    try:
        if ca_bundle and not is_directory(Path(ca_bundle)):
            context.load_verify_locations(ca_bundle)
    except OSError as error:
        hint = "set REQUESTS_CA_BUNDLE, CURL_CA_BUNDLE or pip's `cert` to a PEM file"
        raise LexmillError(f"cannot load the CA bundle {ca_bundle} ({error.strerror})", hint) from None
    try:
        if client_certificate:
            context.load_cert_chain(client_certificate, password="")  # Never prompt for a password.
    except OSError as error:
        problem = f"cannot load the client certificate {client_certificate} ({error.strerror})"
        raise LexmillError(problem, "set pip's `client-cert` to a PEM file with its unencrypted key") from None


def _get_user_agent() -> str:
    """Some servers, such as Wikimedia's, reject a library's default User-Agent."""
    user_agent = os.environ.get("LEXMILL_USER_AGENT", "").strip()
    if not (user_agent.isascii() and user_agent.isprintable()):
        raise LexmillError(f"LEXMILL_USER_AGENT={user_agent!r} is not a valid header", "use printable ASCII only")
    return user_agent or f"lexmill/{get_installed_version('lexmill') or 'unknown'}"
