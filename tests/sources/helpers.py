"""Files, archives and an HTTP server for the tests of sources."""

import hashlib
import io
import tarfile
import threading
import zipfile
from collections import Counter
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

from lexmill.config.source import SourceSettings
from lexmill.sources.input_file import InputFile
from lexmill.sources.reading import read_blocks


def convert_to_bytes(content):
    return content.encode() if isinstance(content, str) else content


def compute_digest(content):
    return hashlib.sha256(content).hexdigest()


def write_source(directory, name, content, **settings):
    """Write a file, and return it with its source settings."""
    path = directory / name
    path.write_bytes(convert_to_bytes(content))
    return InputFile(path, name), SourceSettings(path=name, **settings)


def read_source_documents(file, source, skipped=None, segmented=False):
    blocks = list(read_blocks(file, source, Counter() if skipped is None else skipped, segmented))
    assert all(block.endswith(b"\n") for block in blocks)
    return [line for block in blocks for line in block.decode().split("\n") if line.strip()]


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def make_tar(files):
    """Build a tar archive. A content of None creates a symlink."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            info, data = tarfile.TarInfo(name), convert_to_bytes(content or "")
            info.size = len(data)
            if content is None:
                info.type, info.linkname = tarfile.SYMTYPE, "../secret.txt"
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def make_wiki_page(markup, namespace=0, extra=""):
    revision = f'<revision><comment>edit</comment><text xml:space="preserve">{escape(markup)}</text></revision>'
    return f"<page><title>T</title><ns>{namespace}</ns>{extra}\n{revision}</page>\n"


def make_wiki_dump(*pages):
    site_info = (
        '<siteinfo><namespaces><namespace key="0" /><namespace key="6">Datei</namespace></namespaces></siteinfo>'
    )
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">\n{site_info}\n{"".join(pages)}</mediawiki>\n'


class RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append((self.path, self.headers))
        if server.responses:
            response = server.responses.pop(0)
            return self.send_full_response(*response)
        if path in server.redirects:
            return self.send_full_response(302, headers={"Location": server.redirects[path]})
        failure = server.failures.pop(0) if server.failures else None
        if isinstance(failure, int) or path not in server.files:
            return self.send_full_response(failure or 404)
        body = convert_to_bytes(server.files[path])
        etag = f'"{compute_digest(body)}"'
        headers = {"ETag": etag} if server.headers is None else server.headers
        dates = headers.get("Last-Modified"), self.headers["If-Modified-Since"]
        is_unmodified = all(dates) and parsedate_to_datetime(dates[0]) <= parsedate_to_datetime(dates[1])
        if is_unmodified or self.headers["If-None-Match"] == headers.get("ETag", etag):
            return self.send_full_response(304)
        status = 200
        if self.headers["Range"] and self.headers["If-Range"] in (None, *headers.values()):
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            headers = headers | {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
            status, body = 206, body[start:]
        self.send_full_response(status, body, headers, is_truncated=failure == "truncate")

    def send_full_response(self, status, body=b"", headers=None, is_truncated=False):
        self.server.statuses.append(status)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):  # The client closes the connection when it rejects the headers.
            self.wfile.write(body[: len(body) // 2 if is_truncated else self.server.max_body_bytes])

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    """Serves `files` and `redirects` by path, and closes each connection after `max_body_bytes`.

    Each entry of `failures` fails one response: a status code, or "truncate".
    Each entry of `responses` replaces one response: a tuple of status, body and headers.
    """

    def __init__(self, ssl_context=None):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.files, self.failures, self.requests, self.statuses = {}, [], [], []
        self.redirects, self.responses = {}, []
        self.headers = self.max_body_bytes = None
        if ssl_context:
            self.socket = ssl_context.wrap_socket(self.socket, server_side=True)
        self.address = f"{'https' if ssl_context else 'http'}://127.0.0.1:{self.server_port}"

    def list_header_values(self, name):
        return [headers[name] for _, headers in self.requests]

    def reject_connections(self):
        """Keep the port bound, but close every connection."""
        self.verify_request = lambda *_: False


@contextmanager
def run_server(ssl_context=None):
    with MockServer(ssl_context) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
