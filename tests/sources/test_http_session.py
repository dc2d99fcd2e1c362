"""The User-Agent, credentials, proxies and certificates."""

import base64
import logging
import ssl
import subprocess
from importlib.metadata import version

import pytest

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.sources.download import fetch_source
from tests.sources.helpers import run_server

BODY = b"red kite\n"
PACKAGE = SourceSettings(pypi="birds==1.0")


@pytest.fixture(autouse=True)
def isolate_environment(http_server, monkeypatch, tmp_path):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "LEXMILL_USER_AGENT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    publish_files(http_server)


def write_certificate(directory, subject_name):
    """Write a self-signed certificate and its key to one PEM file."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=lexmill"
    result = subprocess.run([*command.split(), "-addext", f"subjectAltName={subject_name}"], capture_output=True)
    assert result.returncode == 0, result.stderr
    path = directory / "certificate.pem"
    path.write_bytes(result.stdout)
    return path


@pytest.fixture(scope="module")
def certificate_path(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls"), "IP:127.0.0.1")


@pytest.fixture
def ssl_context(certificate_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate_path)
    return context


@pytest.fixture
def https_server(ssl_context, monkeypatch):
    with run_server(ssl_context) as server:
        publish_files(server)
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.address}/simple")
        yield server


def publish_files(server):
    server.files |= {"/birds.txt": BODY, "/birds-1.0.zip": BODY, "/simple/birds/": '<a href="/birds-1.0.zip">zip</a>'}


def make_source(server, userinfo=""):
    return SourceSettings(url=server.address.replace("//", f"//{userinfo}") + "/birds.txt")


def fetch_content(source):
    return fetch_source(source).path.read_bytes()


def list_credentials(server, header="Authorization"):
    return [value and base64.b64decode(value.split()[1]).decode() for value in server.list_header_values(header)]


def test_every_request_has_the_lexmill_user_agent(http_server):
    http_server.redirects["/birds.txt"] = "/birds-1.0.zip"
    assert fetch_content(make_source(http_server)) == fetch_content(PACKAGE) == BODY
    assert http_server.list_header_values("User-Agent") == [f"lexmill/{version('lexmill')}"] * 4


def test_http_403_names_the_variable_that_sets_the_user_agent(http_server, monkeypatch):
    http_server.failures = [403]
    with pytest.raises(LexmillError, match=r"HTTP 403.*LEXMILL_USER_AGENT"):
        fetch_source(make_source(http_server))
    monkeypatch.setenv("LEXMILL_USER_AGENT", "lexmill (data@example.org)")
    assert fetch_content(make_source(http_server)) == BODY
    assert http_server.list_header_values("User-Agent")[-1] == "lexmill (data@example.org)"


@pytest.mark.parametrize("user_agent", ["two\nlines", "语料"])
def test_invalid_user_agent_error_names_the_variable(http_server, monkeypatch, user_agent):
    monkeypatch.setenv("LEXMILL_USER_AGENT", user_agent)
    with pytest.raises(LexmillError, match=r"LEXMILL_USER_AGENT=.* is not a valid header"):
        fetch_source(make_source(http_server))


@pytest.mark.parametrize("netrc_entry", ["default", "machine 127.0.0.1"])
@pytest.mark.parametrize(
    ("userinfo", "expected_credentials"),
    [
        ("ann:hunter2@", "ann:hunter2"),
        ("ann:a%2F%40密码@", "ann:a/@密码"),
        ("token@", "token:"),
        ("bob@", "bob:from-netrc"),
        ("", "bob:from-netrc"),
    ],
)
def test_url_credentials_override_netrc_across_redirects_and_index_links(
    http_server, tmp_path, monkeypatch, netrc_entry, userinfo, expected_credentials
):
    (tmp_path / "netrc").write_text(f"{netrc_entry} login bob password from-netrc\n")
    monkeypatch.setenv("PIP_INDEX_URL", http_server.address.replace("//", f"//{userinfo}") + "/simple")
    http_server.redirects["/birds.txt"] = f"{http_server.address}/birds-1.0.zip"
    assert fetch_content(make_source(http_server, userinfo)) == fetch_content(PACKAGE) == BODY
    assert list_credentials(http_server) == [expected_credentials] * 4


def test_redirect_loop_error_contains_no_credentials(http_server):
    http_server.redirects["/birds.txt"] = "/birds.txt?sig=opensesame"
    with pytest.raises(LexmillError, match="TooManyRedirects") as exc_info:
        fetch_source(make_source(http_server, "ann:hunter2@"))
    assert "hunter2" not in str(exc_info.value) and "opensesame" not in str(exc_info.value)


def test_redirect_keeps_cookies(http_server):
    http_server.responses = [(302, b"", {"Location": "/birds.txt", "Set-Cookie": "consent=1"})]
    assert fetch_content(make_source(http_server)) == BODY
    assert http_server.list_header_values("Cookie") == [None, "consent=1"]


def test_proxy_credentials_are_sent_but_not_logged(http_server, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    source = make_source(http_server)
    with run_server() as proxy:
        proxy.files[source.url] = b"from the proxy"
        monkeypatch.setenv("HTTP_PROXY", proxy.address.replace("//", "//ann:hunter2@"))
        assert fetch_content(source) == b"from the proxy"
        assert list_credentials(proxy, "Proxy-Authorization") == ["ann:hunter2"]
        proxy.reject_connections()
        assert fetch_source(source).is_stale
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_certificate_is_trusted_through_variable(https_server, certificate_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(certificate_path))
    assert fetch_content(make_source(https_server)) == fetch_content(PACKAGE) == BODY


def test_untrusted_certificate_is_an_error_despite_cached_file(https_server, certificate_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate_path))
    fetch_source(make_source(https_server))
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(LexmillError, match=r"certificate verification failed \(self.signed.*SSL_CERT_FILE"):
        fetch_source(make_source(https_server))


def test_certificate_for_another_host_name_is_rejected(https_server, ssl_context, tmp_path, monkeypatch):
    other_certificate_path = write_certificate(tmp_path, "DNS:other.invalid")
    ssl_context.load_cert_chain(other_certificate_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(other_certificate_path))
    with pytest.raises(LexmillError, match=r"certificate verification failed \(IP address mismatch"):
        fetch_source(make_source(https_server))


def test_pip_certificate_paths_are_expanded_and_used(https_server, ssl_context, certificate_path, monkeypatch):
    ssl_context.verify_mode = ssl.CERT_REQUIRED
    ssl_context.load_verify_locations(certificate_path)
    monkeypatch.setenv("HOME", str(certificate_path.parent))
    for variable in ("PIP_CERT", "PIP_CLIENT_CERT"):
        monkeypatch.setenv(variable, f"~/{certificate_path.name}")
    assert fetch_content(PACKAGE) == BODY


@pytest.mark.parametrize("content", [None, "not PEM"])
@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "PIP_CERT", "PIP_CLIENT_CERT"])
def test_invalid_certificate_file_error_names_the_file(https_server, tmp_path, monkeypatch, variable, content):
    if content:
        (tmp_path / "invalid.pem").write_text(content)
    monkeypatch.setenv(variable, str(tmp_path / "invalid.pem"))
    with pytest.raises(LexmillError, match=r"cannot load the .*invalid\.pem"):
        fetch_source(PACKAGE)


@pytest.mark.filterwarnings("error::urllib3.exceptions.InsecureRequestWarning")
def test_trusted_host_does_not_extend_to_redirect_target(https_server, ssl_context, monkeypatch):
    monkeypatch.setenv("PIP_TRUSTED_HOST", https_server.address.removeprefix("https://"))
    with run_server(ssl_context) as other_server:
        publish_files(other_server)
        https_server.redirects["/birds-1.0.zip"] = f"{other_server.address}/birds-1.0.zip"
        with pytest.raises(LexmillError, match="certificate verification failed"):
            fetch_source(PACKAGE)
        monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1")
        assert fetch_content(PACKAGE) == BODY
