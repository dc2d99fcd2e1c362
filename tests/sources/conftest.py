import os

import pytest

from lexmill.sources import http_client
from tests.sources.helpers import read_source_documents, run_server, write_source


@pytest.fixture
def read(tmp_path):
    """A function that writes a file with the given name and content, and returns its documents."""

    def read_documents(name, content, skipped=None, segmented=False, **settings):
        return read_source_documents(*write_source(tmp_path, name, content, **settings), skipped, segmented)

    return read_documents


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXMILL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def http_server(cache_directory, monkeypatch):
    """A local HTTP server, which is also the only package index."""
    for name in list(os.environ):
        if name.startswith("PIP_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(http_client, "RETRY_DELAYS_SECONDS", (0, 0))
    with run_server() as server:
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.address}/simple")
        yield server
