import base64
import gzip
import logging
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.sources import http_client
from lexmill.sources.download import describe_source, fetch_source, find_cached_file, get_file_name
from lexmill.sources.input_file import InputFile
from tests.sources.helpers import compute_digest, read_source_documents, run_server

BODY = b"red kite\nslow otter\n" * 20_000


@pytest.fixture
def pinned_source(http_server):
    http_server.files["/birds.txt"] = BODY
    return SourceSettings(url=f"{http_server.address}/birds.txt", sha256=compute_digest(BODY))


@pytest.fixture
def unpinned_source(pinned_source):
    return SourceSettings(url=pinned_source.url)


def count_cached_bytes(cache_directory):
    return sum(
        path.stat().st_size for path in cache_directory.rglob("*") if path.is_file() and path.parent.name != "locks"
    )


def test_download_with_checksum_is_requested_once(http_server, pinned_source):
    assert find_cached_file(pinned_source) is None
    file = fetch_source(pinned_source)
    assert (file.path.read_bytes(), file.name) == (BODY, "birds.txt")
    assert fetch_source(pinned_source) == find_cached_file(pinned_source) == file
    assert len(http_server.requests) == 1


def test_concurrent_fetches_share_one_download(http_server, pinned_source):
    with ThreadPoolExecutor(4) as pool:
        assert {file.path.read_bytes() for file in pool.map(fetch_source, [pinned_source] * 4)} == {BODY}
    assert len(http_server.requests) == 1


def test_checksum_mismatch_reports_both_checksums_and_caches_nothing(http_server, pinned_source, cache_directory):
    http_server.files["/birds.txt"] = b"other"
    with pytest.raises(LexmillError, match=f"wrong checksum.*{compute_digest(BODY)}.*{compute_digest(b'other')}"):
        fetch_source(pinned_source)
    assert count_cached_bytes(cache_directory) == 0


def test_repeatedly_truncated_download_caches_nothing(http_server, unpinned_source, cache_directory):
    http_server.failures, http_server.headers = ["truncate"] * 3, {}
    with pytest.raises(LexmillError, match="was truncated"):
        fetch_source(unpinned_source)
    assert count_cached_bytes(cache_directory) == 0


def test_transient_errors_are_retried_and_truncated_download_resumes(http_server, pinned_source):
    http_server.failures = ["truncate", 503]
    assert fetch_source(pinned_source).path.read_bytes() == BODY
    assert http_server.statuses == [200, 503, 206]


def test_retries_follow_the_delays_and_are_logged(http_server, pinned_source, monkeypatch, caplog):
    monkeypatch.setattr(http_client, "RETRY_DELAYS_SECONDS", (0.01, 0.02))
    http_server.failures = [503] * 4
    with pytest.raises(LexmillError, match="HTTP 503; run again later"):
        fetch_source(pinned_source)
    prefix = f"{pinned_source.url}: the server returned HTTP 503; retrying in"
    assert caplog.messages == [f"{prefix} 0.01 s", f"{prefix} 0.02 s"]
    assert http_server.statuses == [503] * 3


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"1"'}])
def test_download_without_strong_validator_resumes_only_with_checksum(
    http_server, pinned_source, unpinned_source, headers
):
    http_server.headers = headers
    for source in (pinned_source, unpinned_source):
        http_server.failures = ["truncate"]
        assert fetch_source(source).path.read_bytes() == BODY
    assert http_server.statuses == [200, 206, 200, 200]


def test_http_404_is_not_retried(http_server):
    with pytest.raises(LexmillError, match=r"gone\.txt: the server returned HTTP 404"):
        fetch_source(SourceSettings(url=f"{http_server.address}/gone.txt"))
    assert len(http_server.requests) == 1


def test_corrupt_cached_file_is_downloaded_again(pinned_source):
    fetch_source(pinned_source).path.write_bytes(BODY[:100])
    assert find_cached_file(pinned_source) is None
    assert fetch_source(pinned_source).path.read_bytes() == BODY


def test_url_without_checksum_is_revalidated_on_every_fetch(http_server, unpinned_source):
    cached_file = fetch_source(unpinned_source)
    assert fetch_source(unpinned_source) == cached_file
    http_server.files["/birds.txt"] = b"badger\n"
    assert (
        fetch_source(unpinned_source).path.read_bytes()
        == find_cached_file(unpinned_source).path.read_bytes()
        == b"badger\n"
    )
    assert http_server.statuses == [200, 304, 200]


def test_last_modified_is_used_without_etag(http_server, unpinned_source):
    http_server.headers = {"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}
    assert fetch_source(unpinned_source) == fetch_source(unpinned_source)
    assert http_server.statuses == [200, 304]


def test_only_two_versions_of_unpinned_url_are_kept(http_server, unpinned_source, cache_directory):
    for version in range(5):
        http_server.files["/birds.txt"] = BODY + bytes([65 + version])
        fetch_source(unpinned_source)
    assert 2 * len(BODY) < count_cached_bytes(cache_directory) < 3 * len(BODY)


def test_unreachable_server_falls_back_to_cache_with_warning(http_server, unpinned_source, caplog):
    cached_file = fetch_source(unpinned_source)
    http_server.reject_connections()
    assert fetch_source(unpinned_source) == InputFile(cached_file.path, cached_file.name, is_stale=True)
    assert "using the cached file" in caplog.text


def test_http_404_is_an_error_despite_cached_file(http_server, unpinned_source):
    fetch_source(unpinned_source)
    http_server.files.clear()
    with pytest.raises(LexmillError, match="404"):
        fetch_source(unpinned_source)


def test_content_encoding_is_not_decoded_before_checksum(http_server):
    compressed = gzip.compress(b"red kite\n")
    http_server.files["/get"], http_server.headers = compressed, {"Content-Encoding": "gzip"}
    source = SourceSettings(url=f"{http_server.address}/get?id=3", sha256=compute_digest(compressed))
    assert read_source_documents(fetch_source(source), source) == ["red kite"]


def test_unusable_cache_directory_error_names_the_variable(pinned_source, cache_directory):
    cache_directory.write_text("not a directory")
    with pytest.raises(LexmillError, match="LEXMILL_CACHE"):
        fetch_source(pinned_source)


@pytest.mark.parametrize("failure", [None, 401, 500, "truncate", "offline", "checksum"])
def test_credentials_are_sent_but_never_logged_or_stored(http_server, cache_directory, caplog, failure):
    caplog.set_level(logging.DEBUG)
    http_server.files["/a%20b.txt"] = BODY
    url = http_server.address.replace("//", "//ann:hunter2@") + "/a%20b.txt?sig=opensesame"
    source = SourceSettings(url=url, sha256="0" * 64 if failure == "checksum" else None)
    http_server.failures, http_server.headers = [failure] * 3, {} if failure else None
    if failure == "offline":
        http_server.reject_connections()
    if failure:
        with pytest.raises(LexmillError) as exc_info:
            fetch_source(source)
        assert exc_info.value.__context__ is None and exc_info.value.__cause__ is None
        output = "".join(traceback.format_exception(exc_info.value))
    else:
        output = repr(fetch_source(source))
        path, headers = http_server.requests[0]
        assert path.endswith("?sig=opensesame")
        assert base64.b64decode(headers["Authorization"].split()[1]) == b"ann:hunter2"
    output += (
        caplog.text + repr(source) + "".join(f"{path}{path.read_text()}" for path in cache_directory.rglob("*.json"))
    )
    assert "hunter2" not in output and "opensesame" not in output
    assert (describe_source(source), get_file_name(source)) == (f"{http_server.address}/a%20b.txt", "a b.txt")


def test_credentials_are_not_forwarded_on_redirect_to_another_server(http_server):
    with run_server() as other_server:
        other_server.files["/birds.txt"] = BODY
        http_server.redirects["/"] = f"{other_server.address}/birds.txt"
        assert (
            fetch_source(SourceSettings(url=http_server.address.replace("//", "//ann:hunter2@"))).path.read_bytes()
            == BODY
        )
        assert other_server.requests[0][1]["Authorization"] is None
