import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from lexmill.sources import http_client
from tests.project import SKIPGRAM, Project
from tests.support import make_topic_sentences

KNESER_NEY = {"name": "kn3", "kind": "kneser_ney", "order": 3}
MODELS = [
    SKIPGRAM,
    {"name": "subword", "kind": "skipgram", "vector_size": 8, "epochs": 1, "subwords": True, "bucket": 100},
    KNESER_NEY,
    {"name": "kn2", "kind": "kneser_ney", "order": 2},
    {"name": "mix", "kind": "mixture", "of": ["kn2", "kn3"]},
]


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXMILL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def memory():
    """fsspec's memory:// backend, emptied."""
    MemoryFileSystem.store.clear()
    MemoryFileSystem.pseudo_dirs[:] = [""]
    return MemoryFileSystem()


@pytest.fixture(scope="session")
def published_project(tmp_path_factory):
    """Read only. It has two versions, and mirrors them to its directory `mirror`."""
    project = Project(tmp_path_factory.mktemp("published"), MODELS, top_level={"publish_uri": "mirror"}, gates=False)
    assert project.run().succeeded
    project.write("b.txt", [f"{line} newword" for line in make_topic_sentences(30, seed=1)])
    assert project.run().succeeded
    return project


class RecordingHandler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.paths.append(self.path)
        self.server.authorizations.append(self.headers["Authorization"])
        return super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture
def http_server(published_project, tmp_path, monkeypatch):
    """Serves a copy of the mirror as a bucket has it, without the symlink. `corpus` is its directory for news."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(http_client, "RETRY_DELAYS_SECONDS", (0,))
    root = shutil.copytree(published_project.directory / "mirror", tmp_path / "www", symlinks=True)
    (root / "news/latest").unlink()
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(RecordingHandler, directory=root)) as server:
        server.paths, server.authorizations, server.corpus = [], [], root / "news"
        server.uri = f"http://127.0.0.1:{server.server_port}/news"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
