"""Resumption, retries, revalidation and content encodings."""

import gzip
import json
import random
import time
import zlib
from compression import zstd
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.sources import http_client
from lexmill.sources.download import fetch_source, find_cached_file
from tests.sources.helpers import compute_digest

BODY = random.Random(0).randbytes(400).hex().encode()
NEW_BODY = BODY[::-1]
ETAG = {"ETag": '"1"'}
OLD_DATE = {"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}
NEW_DATE = {"Last-Modified": "Fri, 01 Jan 2021 00:00:00 GMT"}


@pytest.fixture(autouse=True)
def retry_delays(http_server, monkeypatch):
    """The delays between attempts, which are recorded instead of slept."""
    delays = []
    monkeypatch.setattr(http_client, "RETRY_DELAYS_SECONDS", (0.5, 1, 2, 4))
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=delays.append))
    return delays


@pytest.fixture
def source(http_server):
    http_server.files["/birds.txt"] = BODY
    return SourceSettings(url=f"{http_server.address}/birds.txt")


def fetch_content(source, expected_content=None):
    sha256 = expected_content and compute_digest(expected_content)
    return fetch_source(SourceSettings(url=source.url, sha256=sha256)).path.read_bytes()


def make_truncated_response(headers=ETAG):
    return 200, BODY[:300], {"Content-Length": len(BODY)} | headers


def make_range_response(start, stop, headers=ETAG, body=BODY, size=None):
    return 206, body[start:stop], {"Content-Range": f"bytes {start}-{stop - 1}/{size or len(body)}"} | headers


def make_unterminated_chunked_response(body):
    return 200, b"%x\r\n%b\r\n" % (len(body), body), ETAG | {"Transfer-Encoding": "chunked", "Content-Length": None}


@pytest.mark.parametrize("size", [len(BODY), "*"])
def test_short_ranges_are_continued_without_delay(http_server, source, retry_delays, size):
    ranges = [make_range_response(start, start + 50, size=size) for start in range(300, 800, 50)]
    http_server.responses = [make_truncated_response(), *ranges]
    assert fetch_content(source) == BODY
    assert http_server.list_header_values("Range") == [None, *(f"bytes={start}-" for start in range(300, 800, 50))]
    assert retry_delays == [0.5]


def test_range_that_overlaps_received_bytes_is_written_at_its_offset(http_server, source):
    http_server.responses = [make_truncated_response(), make_range_response(256, 800)]
    assert fetch_content(source) == BODY
    assert http_server.statuses == [200, 206]


def test_range_sent_with_http_200_is_appended(http_server, source):
    http_server.responses = [make_truncated_response(), (200, *make_range_response(300, 800)[1:])]
    assert fetch_content(source) == BODY


def test_unrequested_partial_response_is_continued(http_server, source):
    http_server.responses = [make_range_response(0, 300), make_range_response(300, 800)]
    assert fetch_content(source) == BODY


@pytest.mark.parametrize(
    "response",
    [
        pytest.param(make_range_response(300, 800, {"ETag": '"2"'}, NEW_BODY), id="etag"),
        pytest.param(make_range_response(300, 800, NEW_DATE, NEW_BODY), id="date"),
        pytest.param(make_range_response(300, 700, {}, NEW_BODY[:700]), id="size"),
        pytest.param(make_range_response(300, 800, {"Content-Encoding": "gzip"}, NEW_BODY), id="encoding"),
        pytest.param(make_range_response(400, 800), id="gap"),
        pytest.param(make_range_response(0, 300), id="no-new-bytes"),
        pytest.param(make_range_response(300, 900, body=BODY * 2, size=800), id="past-end"),
        pytest.param((206, BODY[:500], {"Content-Range": "bytes 300-399/800"}), id="long-body"),
        pytest.param((206, BODY[300:], {}), id="no-content-range"),
        pytest.param((416, b"", {"Content-Range": "bytes */300"}), id="416-smaller-file"),
        pytest.param((416, b"", {"Content-Range": "bytes */800"}), id="416-same-file"),
        pytest.param((416, b"", {}), id="416-no-content-range"),
    ],
)
def test_inconsistent_range_response_restarts_the_download(http_server, source, response):
    http_server.files["/birds.txt"] = NEW_BODY
    http_server.responses = [make_truncated_response(ETAG | OLD_DATE), response]
    assert fetch_content(source) == NEW_BODY
    assert http_server.list_header_values("Range") == [None, "bytes=300-", None]


def test_http_416_after_the_last_byte_completes_the_download(http_server, source):
    http_server.responses = [make_unterminated_chunked_response(BODY), (416, b"", {"Content-Range": "bytes */800"})]
    assert fetch_content(source) == BODY
    assert http_server.statuses == [200, 416]


def test_wrong_checksum_after_resuming_restarts_the_download(http_server, source):
    http_server.responses = [make_truncated_response({})]
    http_server.files["/birds.txt"], http_server.headers = NEW_BODY, {}
    assert fetch_content(source, NEW_BODY) == NEW_BODY
    assert http_server.statuses == [200, 206, 200]


def test_wrong_checksum_restarts_the_download_only_once(http_server, source):
    http_server.max_body_bytes = len(BODY) // 2
    with pytest.raises(LexmillError, match=f"wrong checksum.*got {compute_digest(BODY)}"):
        fetch_content(source, NEW_BODY)
    assert http_server.statuses == [200, 206] * 2


@pytest.mark.parametrize("seed", range(20))
def test_random_ranges_and_truncations_assemble_the_file(http_server, source, seed):
    generator, offset = random.Random(seed), 300
    http_server.responses = [make_truncated_response()]
    while offset < len(BODY):
        start, stop = generator.randint(0, offset), generator.randint(offset + 1, len(BODY))
        offset = generator.randint(offset + 1, stop)
        status, body, headers = make_range_response(start, stop)
        content_length = generator.choice([None, len(body)])
        http_server.responses += [(503,)] * generator.randrange(3)
        http_server.responses.append((status, body[: offset - start], headers | {"Content-Length": content_length}))
    assert fetch_content(source) == BODY
    assert (http_server.responses, http_server.statuses.count(200)) == ([], 1)


@pytest.mark.parametrize("headers", [ETAG, OLD_DATE])
def test_attempts_that_make_progress_are_not_counted(http_server, source, retry_delays, headers):
    http_server.max_body_bytes, http_server.headers = len(BODY) // 8, headers
    assert fetch_content(source) == BODY
    assert retry_delays == [0.5] * 7


def test_progress_after_a_restart_is_not_counted(http_server, source):
    http_server.responses = [(200, NEW_BODY[:100], {"Content-Length": 800} | ETAG)]
    http_server.max_body_bytes = len(BODY) // 8
    assert fetch_content(source) == BODY
    assert http_server.statuses == [200, 200, *[206] * 7]


@pytest.mark.parametrize(
    "responses",
    [
        pytest.param([make_truncated_response()], id="range-ignored"),
        pytest.param([make_truncated_response(), make_range_response(300, 400)], id="repeated-restart"),
        pytest.param([make_range_response(0, 300, {})], id="partial-without-validator"),
        pytest.param([(206, b"", {"Content-Range": "bytes 0-799/800"})], id="empty-range"),
    ],
)
def test_download_that_never_completes_fails_after_bounded_attempts(http_server, source, responses):
    http_server.responses = responses * 30
    with pytest.raises(LexmillError, match="cannot download"):
        fetch_source(source)
    assert len(http_server.requests) < 30
    assert find_cached_file(source) is None


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(("value", "expected_delay"), [("10", 10), ("0", 0.5), ("soon", 0.5), (formatdate(0), 0.5)])
def test_retry_after_sets_the_minimum_delay(http_server, source, retry_delays, status, value, expected_delay):
    http_server.responses = [(status, b"", {"Retry-After": value})]
    assert fetch_content(source) == BODY
    assert retry_delays == [expected_delay]


def test_retry_after_accepts_a_date(http_server, source, retry_delays):
    http_server.responses = [(429, b"", {"Retry-After": formatdate(time.time() + 300, usegmt=True)})]
    assert fetch_content(source) == BODY
    assert retry_delays == [pytest.approx(300, abs=30)]


def test_retry_after_over_the_limit_fails_without_waiting(http_server, source, retry_delays):
    http_server.responses = [(429, b"", {"Retry-After": "86400"})]
    with pytest.raises(LexmillError, match="HTTP 429 with a Retry-After of 86400 s"):
        fetch_source(source)
    assert retry_delays == []


@pytest.mark.parametrize(("first_headers", "second_headers"), [(NEW_DATE, OLD_DATE), (ETAG, ETAG)])
@pytest.mark.parametrize("second_target", ["/other.txt?id=1", "/birds.txt?id=2"])
def test_validator_is_not_sent_to_a_new_redirect_target(http_server, first_headers, second_headers, second_target):
    source = SourceSettings(url=f"{http_server.address}/latest")
    for target, body, headers in (("/birds.txt?id=1", BODY, first_headers), (second_target, NEW_BODY, second_headers)):
        http_server.redirects["/latest"], http_server.headers = target, headers
        http_server.files[target.partition("?")[0]] = body
        assert fetch_content(source) == fetch_content(source) == body
    assert http_server.statuses == [302, 200, 302, 304] * 2


def test_download_is_not_resumed_from_a_new_redirect_target(http_server, source):
    http_server.redirects["/latest"], http_server.headers = "/birds.txt", ETAG
    http_server.files["/birds.txt"] = NEW_BODY
    http_server.responses = [(302, b"", {"Location": "/old.txt"}), make_truncated_response()]
    assert fetch_content(SourceSettings(url=f"{http_server.address}/latest")) == NEW_BODY


def test_signed_redirect_is_revalidated_and_its_signature_is_not_stored(http_server, source, cache_directory):
    for signature in ("opensesame1", "opensesame2"):
        http_server.redirects["/latest"] = f"/birds.txt?X-Amz-Signature={signature}"
        assert fetch_content(SourceSettings(url=f"{http_server.address}/latest")) == BODY
    assert http_server.statuses == [302, 200, 302, 304]
    assert "opensesame" not in next(cache_directory.glob("origins/*")).read_text()


def test_http_304_with_another_date_downloads_the_file(http_server, source):
    http_server.responses = [(200, NEW_BODY, NEW_DATE), (304, b"", OLD_DATE)]
    assert [fetch_content(source), fetch_content(source)] == [NEW_BODY, BODY]


def test_unrequested_http_304_is_an_error(http_server, source):
    http_server.responses = [(304,)]
    with pytest.raises(LexmillError, match="HTTP 304"):
        fetch_source(source)


def test_origin_record_without_validator_is_downloaded_again(http_server, source, cache_directory):
    cached_file = fetch_source(source)
    record = {"sha256": compute_digest(BODY), "conditions": {"If-None-Match": '"1"'}}
    next(cache_directory.glob("origins/*")).write_text(json.dumps(record))
    assert fetch_source(source) == cached_file
    assert http_server.statuses == [200, 200]


@pytest.mark.parametrize(
    ("encoding", "encoded_body"),
    [
        ("gzip", gzip.compress(BODY)),
        ("X-Gzip", gzip.compress(BODY)),
        ("deflate", zlib.compress(BODY)),
        ("deflate", zlib.compress(BODY, wbits=-15)),
        ("zstd", zstd.compress(BODY)),
        ("deflate, gzip", gzip.compress(zlib.compress(BODY))),
        ("UTF-8", BODY),
        ("gzip", BODY),
    ],
    ids=["gzip", "x-gzip", "zlib", "raw-deflate", "zstd", "two-encodings", "charset", "mislabelled"],
)
def test_content_encoding_is_decoded_after_resuming(http_server, source, encoding, encoded_body):
    http_server.files["/birds.txt"], http_server.headers = encoded_body, ETAG | {"Content-Encoding": encoding}
    http_server.max_body_bytes = 300
    assert fetch_content(source) == fetch_content(source, BODY) == BODY


@pytest.mark.parametrize("is_compressed_again", [False, True])
def test_gzip_file_with_content_encoding_is_stored_as_published(http_server, is_compressed_again):
    published_file = gzip.compress(BODY)
    http_server.files["/birds.txt.gz"] = gzip.compress(published_file) if is_compressed_again else published_file
    http_server.headers = {"Content-Encoding": "gzip"}
    source = SourceSettings(url=f"{http_server.address}/birds.txt.gz")
    assert fetch_content(source) == fetch_content(source, published_file) == published_file


@pytest.mark.parametrize(
    ("encoding", "body", "expected_message"),
    [
        ("gzip", gzip.compress(BODY)[:-20], "cannot unpack"),
        ("gzip", gzip.compress(bytes(1 << 20)), "decompression bomb"),
        ("deflate", b"\xff" * 20, "does not match its Content-Encoding"),
        ("compress", BODY, "unsupported `Content-Encoding: compress`"),
    ],
    ids=["truncated", "expansion-limit", "corrupt", "unsupported"],
)
def test_undecodable_body_caches_nothing(
    http_server, source, cache_directory, monkeypatch, encoding, body, expected_message
):
    monkeypatch.setattr("lexmill.io.compression.MIN_EXPANSION_LIMIT_BYTES", 1 << 16)
    http_server.responses = [(200, body, {"Content-Encoding": encoding})]
    with pytest.raises(LexmillError, match=expected_message):
        fetch_source(source)
    assert find_cached_file(source) is None
    assert list((cache_directory / "incoming").iterdir()) == []
