import gzip
import hashlib
import json
import logging
import sys

import pytest

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.sources.download import fetch_source, find_cached_file
from lexmill.sources.pip_options import read_pip_options
from tests.sources.helpers import compute_digest, make_tar, make_zip, read_source_documents, run_server

WHEEL = make_zip({"bird_data/words.txt": "from the wheel\n"})
SDIST = gzip.compress(
    make_tar({"bird-data-1.0/setup.py": "raise SystemExit", "bird-data-1.0/words.txt": "from the sdist\n"}), mtime=0
)
ARCHIVES = {"bird-data-1.0.tar.gz": SDIST, "bird_data-1.0-py3-none-any.whl": WHEEL, "bird-data-1.1.tar.gz": b"newer"}
WHEEL_NAME = "bird_data-1.0-py3-none-any.whl"
JSON_HEADERS = {"Content-Type": "application/vnd.pypi.simple.v1+json"}


def publish_wheel(http_server, page_format, hashes):
    http_server.files[f"/{WHEEL_NAME}"] = WHEEL
    if page_format == "json":
        page = json.dumps({"files": [{"filename": WHEEL_NAME, "url": f"/{WHEEL_NAME}", "hashes": hashes}]})
        http_server.responses = [(200, page.encode(), JSON_HEADERS)]
    else:
        fragment = "&".join(f"{algorithm}={digest}" for algorithm, digest in hashes.items())
        http_server.files["/simple/bird-data/"] = f'<a href="/{WHEEL_NAME}#{fragment}">wheel</a>'


def publish_archives(http_server, with_hashes=True, host=None):
    links = []
    for name, content in ARCHIVES.items():
        (host or http_server).files[f"/files/{name}"] = content
        fragment = f"#sha256={compute_digest(content)}" if with_hashes else ""
        directory = f"{host.address}/files" if host else "../../files"
        links.append(f'<a href="{directory}/{name}{fragment}" data-requires-python="&lt;3">{name}</a>')
    http_server.files["/simple/bird-data/"] = "\n".join(links)


def make_source(checksum=None):
    return SourceSettings(pypi="Bird_Data==1.0", sha256=checksum, member="words.txt")


@pytest.mark.parametrize("with_hashes", [True, False])
@pytest.mark.parametrize(
    ("archive", "expected_text"), [(WHEEL, "from the wheel"), (SDIST, "from the sdist")], ids=["whl", "tgz"]
)
def test_checksum_selects_the_archive(http_server, with_hashes, archive, expected_text):
    publish_archives(http_server, with_hashes)
    source = make_source(compute_digest(archive))
    assert read_source_documents(fetch_source(source), source) == [expected_text]


def test_pin_without_checksum_queries_the_index_once(http_server):
    publish_archives(http_server)
    file = fetch_source(make_source())
    assert fetch_source(make_source()) == find_cached_file(make_source()) == file
    assert file.path.read_bytes() == WHEEL
    assert len(http_server.requests) == 2


def test_unmatched_checksum_error_lists_available_checksums(http_server):
    publish_archives(http_server)
    with pytest.raises(LexmillError, match=f"wrong checksum.*{compute_digest(WHEEL)}.*{compute_digest(SDIST)}"):
        fetch_source(make_source("0" * 64))
    assert len(http_server.requests) == 1


def test_archive_that_differs_from_index_checksum_is_rejected(http_server):
    publish_archives(http_server)
    http_server.files["/files/bird_data-1.0-py3-none-any.whl"] = b"swapped"
    with pytest.raises(LexmillError, match=r"the index lists [0-9a-f]{64}, got [0-9a-f]{64}"):
        fetch_source(make_source())
    assert find_cached_file(make_source()) is None


@pytest.mark.parametrize("missing_pin", ["bird-data==2.0", "fish-data==1.0"])
def test_missing_package_error_names_the_index_without_password(http_server, monkeypatch, missing_pin):
    publish_archives(http_server)
    monkeypatch.setenv("PIP_INDEX_URL", http_server.address.replace("//", "//ann:hunter2@") + "/simple/")
    with pytest.raises(LexmillError, match=f"{missing_pin} is not on {http_server.address}/simple/"):
        fetch_source(SourceSettings(pypi=missing_pin))


def test_unreachable_index_is_not_reported_as_missing_package(http_server):
    http_server.reject_connections()
    with pytest.raises(LexmillError, match=r"cannot download .*/simple/bird-data/"):
        fetch_source(make_source())


@pytest.mark.parametrize("same_host", [True, False])
def test_index_credentials_are_sent_only_to_index_host(http_server, monkeypatch, same_host):
    monkeypatch.setenv("PIP_INDEX_URL", http_server.address.replace("//", "//ann:hunter2@") + "/simple")
    with run_server() as other_server:
        host = http_server if same_host else other_server
        publish_archives(http_server, host=host)
        fetch_source(make_source())
        assert bool(host.requests[-1][1]["Authorization"]) == same_host


def test_extra_index_is_searched(http_server, monkeypatch):
    with run_server() as other_server:
        publish_archives(other_server)
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{other_server.address}/simple")
        assert fetch_source(make_source()).path.read_bytes() == WHEEL


def test_find_links_directory_needs_no_index(http_server, monkeypatch, tmp_path):
    for name, content in ARCHIVES.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert fetch_source(make_source(compute_digest(SDIST))).path.read_bytes() == SDIST
    with pytest.raises(LexmillError, match="is not on file:"):
        fetch_source(SourceSettings(pypi="fish-data==1.0"))
    assert http_server.requests == []


def test_options_follow_pip_precedence(http_server, monkeypatch, tmp_path):
    (tmp_path / ".config/pip").mkdir(parents=True)
    (tmp_path / ".config/pip/pip.conf").write_text("[global]\ncert=user\ntimeout=1\nproxy=user%20\nindex-url=user\n")
    (tmp_path / "pip.conf").write_text("[install]\ntimeout = 3\n[global]\ncert = venv\ntimeout = 2\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("PIP_CONFIG_FILE")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    expected = {"proxy": "user%20", "cert": "venv", "timeout": "3", "index-url": f"{http_server.address}/simple"}
    assert expected.items() <= read_pip_options().items()


def test_json_page_is_requested_and_parsed(http_server):
    publish_wheel(http_server, "json", {"blake2b_256": "unsupported"})
    assert fetch_source(make_source()).path.read_bytes() == WHEEL
    assert http_server.list_header_values("Accept")[0].startswith(JSON_HEADERS["Content-Type"])


@pytest.mark.parametrize("page_format", ["html", "json"])
@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
def test_index_digest_is_verified_in_any_algorithm_and_letter_case(http_server, page_format, algorithm):
    publish_wheel(http_server, page_format, {algorithm: hashlib.new(algorithm, b"other").hexdigest()})
    with pytest.raises(LexmillError, match=rf"wrong checksum for {WHEEL_NAME} \({algorithm}\)"):
        fetch_source(make_source())
    publish_wheel(http_server, page_format, {algorithm: hashlib.new(algorithm, WHEEL).hexdigest().upper()})
    assert fetch_source(make_source(compute_digest(WHEEL))).path.read_bytes() == WHEEL


@pytest.mark.parametrize(
    "page", [b"<html>", b"[]", b'{"files": 3}', b'{"files": [{"url": "a.whl", "hashes": {"sha256": 1}}]}']
)
def test_malformed_json_page_is_not_reported_as_missing_package(http_server, page):
    http_server.responses = [(200, page, JSON_HEADERS)]
    with pytest.raises(LexmillError, match="/simple/bird-data/ is not a valid package index page"):
        fetch_source(make_source())


def test_truncated_index_page_is_retried(http_server):
    publish_archives(http_server)
    http_server.failures = ["truncate"]
    assert fetch_source(make_source()).path.read_bytes() == WHEEL


@pytest.mark.parametrize("value", ["y", "Yes", "t", "TRUE", "on", "1"])
def test_true_no_index_disables_the_index(http_server, monkeypatch, value):
    monkeypatch.setenv("PIP_NO_INDEX", value)
    with pytest.raises(LexmillError, match="`no-index` is set"):
        fetch_source(make_source())
    assert http_server.requests == []


@pytest.mark.parametrize("value", ["n", "No", "f", "FALSE", "off", "0", ""])
def test_false_no_index_keeps_the_index(http_server, monkeypatch, value):
    publish_archives(http_server)
    monkeypatch.setenv("PIP_NO_INDEX", value)
    assert fetch_source(make_source()).path.read_bytes() == WHEEL


@pytest.mark.parametrize(
    ("option_name", "value"),
    [
        ("no-index", "maybe"),
        ("timeout", "soon"),
        ("timeout", "0"),
        ("timeout", "nan"),
        ("index-url", "http://127.0.0.1:hunter2/x@{host}/simple"),
        ("index-url", "http://127.0.0.1:hunter2#x@{host}/simple"),
        ("extra-index-url", "ann:hunter2@{host}/simple"),
        ("find-links", "http://ann:[hunter2@{host}/"),
    ],
)
def test_invalid_option_error_names_the_option_without_password(http_server, monkeypatch, option_name, value):
    host = http_server.address.removeprefix("http://")
    monkeypatch.setenv(f"PIP_{option_name.upper().replace('-', '_')}", value.format(host=host))
    with pytest.raises(LexmillError, match=f"pip's `{option_name}` is not") as exc_info:
        fetch_source(make_source())
    assert "hunter2" not in str(exc_info.value)
    assert http_server.requests == []


def test_option_alias_in_environment_overrides_config_file(http_server, monkeypatch, tmp_path):
    (tmp_path / "pip.conf").write_text("[global]\ntimeout = 1\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_DEFAULT_TIMEOUT", "2")
    assert read_pip_options()["timeout"] == "2"


def test_yanked_archive_is_selected_only_by_its_checksum(http_server):
    publish_archives(http_server)
    page = http_server.files["/simple/bird-data/"]
    http_server.files["/simple/bird-data/"] = page.replace(f">{WHEEL_NAME}", f' data-yanked="broken">{WHEEL_NAME}')
    assert fetch_source(make_source()).path.read_bytes() == SDIST
    assert fetch_source(make_source(compute_digest(WHEEL))).path.read_bytes() == WHEEL


def test_find_links_accepts_an_archive_url(http_server, monkeypatch):
    publish_archives(http_server)
    monkeypatch.setenv("PIP_FIND_LINKS", f"{http_server.address}/files/{WHEEL_NAME}")
    assert fetch_source(make_source()).path.read_bytes() == WHEEL
    assert len(http_server.requests) == 1


def test_local_page_that_lists_a_missing_archive_is_an_error(http_server, monkeypatch, tmp_path):
    (tmp_path / "index.html").write_text(f'<a href="{WHEEL_NAME}">wheel</a>')
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(LexmillError, match=f"{WHEEL_NAME}, which does not exist"):
        fetch_source(make_source())


def test_remote_page_cannot_select_a_local_file(http_server, tmp_path):
    (tmp_path / WHEEL_NAME).write_bytes(WHEEL)
    http_server.files["/simple/bird-data/"] = f'<a href="{(tmp_path / WHEEL_NAME).as_uri()}">wheel</a>'
    with pytest.raises(LexmillError, match="is not on"):
        fetch_source(make_source())


def test_http_index_requires_trusted_host_unless_loopback(http_server, monkeypatch):
    publish_archives(http_server)
    monkeypatch.setattr("lexmill.sources.package_index._is_loopback_host", lambda _: False)
    with pytest.raises(LexmillError, match=r"add 127\.0\.0\.1 to pip's `trusted-host`"):
        fetch_source(make_source())
    assert http_server.requests == []
    monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1")
    assert fetch_source(make_source()).path.read_bytes() == WHEEL


def test_index_credentials_and_link_signatures_are_not_logged(http_server, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    publish_archives(http_server)
    http_server.files["/simple/bird-data/"] += '<a href="other-1.0.tar.gz?sig=opensesame">other</a>'
    monkeypatch.setenv("PIP_INDEX_URL", http_server.address.replace("//", "//ann:hunter2@") + "/simple")
    assert fetch_source(make_source()).path.read_bytes() == WHEEL
    assert "hunter2" not in caplog.text and "opensesame" not in caplog.text
