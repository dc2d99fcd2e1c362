"""Sources whose `path` is a URI."""

import contextlib
import random
from pathlib import Path

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from lexmill import LexmillError
from lexmill.config.source import SourceSettings
from lexmill.config.validation import validate_settings
from lexmill.io.files import read_json
from lexmill.model_resolution.config_loader import load_config
from lexmill.pipeline.run import Run
from lexmill.remote.source_objects import RemoteSource
from lexmill.sources.listing import list_files
from tests.project import Project
from tests.remote.conftest import KNESER_NEY
from tests.support import make_topic_sentences


@pytest.fixture
def downloads(monkeypatch):
    """The paths that were downloaded from memory://."""
    paths, get_file = [], MemoryFileSystem.get_file
    monkeypatch.setattr(
        MemoryFileSystem, "get_file", lambda *arguments: paths.append(arguments[1]) or get_file(*arguments)
    )
    return paths


@pytest.fixture
def project(tmp_path, memory):
    memory.pipe("/team/text/a.txt", "\n".join(make_topic_sentences(600)).encode())
    memory.pipe("/team/text/customer/b.txt", b"zvarga wrote to zvarga")
    return Project(tmp_path / "project", [KNESER_NEY], sources=[{"path": "memory://team/text/"}])


def test_only_changed_objects_are_downloaded_and_deleted_ones_are_erased(project, memory, downloads):
    assert project.run().succeeded and len(downloads) == 2
    assert project.run().jobs == [] and len(downloads) == 2
    memory.pipe("/team/text/customer/b.txt", b"zvarga wrote to ysmith")
    assert project.run().succeeded and downloads[2:] == ["/team/text/customer/b.txt"]
    assert "ysmith" in read_json(project.latest / "words.json")
    memory.rm("/team/text/customer/b.txt")
    assert project.run().succeeded
    assert project.corpus_status["changes"] == ["removed memory://team/text/customer/b.txt"]
    assert len(list(project.directory.glob("results/news/source-objects/*"))) == 1
    assert project.invoke("clean", "--keep-releases", 1).exit_code == 0
    assert project.invoke("find-text", "zvarga").exit_code == 0
    assert not (project.directory / "results/news").exists()
    assert not any(b"memory://" in path.read_bytes() for path in project.latest.rglob("*") if path.is_file())


@pytest.mark.parametrize("error", [PermissionError("secret=hunter2"), FileNotFoundError(), TimeoutError("hunter2")])
def test_a_subdirectory_that_cannot_be_listed_fails_the_corpus(project, monkeypatch, error):
    list_directory = MemoryFileSystem.ls

    def fail_in_subdirectory(self, path, **options):
        if path.endswith("customer"):
            raise error
        return list_directory(self, path, **options)

    monkeypatch.setattr(MemoryFileSystem, "ls", fail_in_subdirectory)
    assert not project.run().succeeded and project.latest is None
    message = project.corpus_status["message"]
    assert message.startswith("cannot list memory://team/text: ") and "hunter2" not in message


def test_an_empty_listing_fails_the_corpus_even_beside_other_sources(project, memory):
    project.configure([KNESER_NEY], sources=[{"path": "text"}, {"path": "memory://team/txet"}])
    assert not project.run().succeeded
    assert project.corpus_status["message"].startswith("no object matches memory://team/txet")


def test_an_object_that_changes_during_its_download_is_not_cached(project, memory, monkeypatch):
    get_file = MemoryFileSystem.get_file

    def overwrite_and_get(self, path, target):
        self.pipe_file(path, self.cat_file(path).upper())
        get_file(self, path, target)

    monkeypatch.setattr(MemoryFileSystem, "get_file", overwrite_and_get)
    assert not project.run().succeeded and "changed during the run" in project.corpus_status["message"]
    assert not list(project.directory.glob("results/news/source-objects/*"))


def test_a_dry_run_downloads_nothing(project, downloads):
    with contextlib.chdir(project.directory):
        assert Run([Path("config.yaml")], {}).get_corpus("news").is_pending
    assert downloads == [] and not (project.directory / "results").exists()


def test_a_config_in_the_bucket_is_not_corpus_text(project, memory):
    memory.pipe("/team/text/config.yaml", b"corpora:\n  - name: zsecret\n    sources: [{path: text}]\n")
    assert project.run().succeeded and "zsecret" not in read_json(project.latest / "words.json")


def test_objects_are_selected_like_local_files(tmp_path, memory):
    rng = random.Random(0)
    directories = ["", "a/", "a/b/", "drafts/", "a/drafts/", ".git/", "a/_static/", "x[1]/", "vectors/news/v0001/"]
    base_names = ["c.txt", "D.TXT", "e.txt.gz", "f.md", "g.png", ".h.txt", "i.doc", "j.txt~"]
    names = [directory + name for directory in directories for name in rng.sample(base_names, 5)]
    for name in (*names, "vectors/news/.lexmill-mirror/v0001.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        memory.pipe(f"/team/{name}", b"")

    def select_names(prefix, create_listing, pattern, exclude):
        with contextlib.suppress(LexmillError):
            files = create_listing(SourceSettings(path=prefix + pattern, exclude=exclude)).files
            return [file.name.removeprefix(prefix) for file in files]

    patterns = ["", "a", "*", "*.txt", "**/*.txt", "a/**", "*/b", "**/drafts/*", "*/_static", ".git", "x[1]", "a/?.md"]
    for pattern in (*patterns, *rng.sample(names, 10)):
        for exclude in ((), ("drafts",), ("**/b/**", "*.md"), ("a/*.txt",)):
            expected = select_names(f"{tmp_path}/", list_files, pattern, exclude)
            actual = select_names(
                "memory://team/", lambda source: RemoteSource(source, tmp_path).listing, pattern, exclude
            )
            assert actual == expected, (pattern, exclude)
            assert pattern or (expected and not any(name.startswith("vectors") for name in expected))


def test_init_accepts_a_uri(project, tmp_path):
    assert (
        project.invoke("init", tmp_path / "new", "--corpus", "memory://team/text/", "--language", "en").exit_code == 0
    )
    (corpus,) = load_config(tmp_path / "new/config.yaml").corpora
    assert (corpus.name, corpus.sources[0].path) == ("text", "memory://team/text/")


@pytest.mark.parametrize("uri", ["s3://KEY:hunter2/x@team/text", "ftp://ann:hunter2@host/a", "az://team/a?sig=hunter2"])
def test_a_uri_with_credentials_is_refused_and_not_quoted(uri):
    with pytest.raises(LexmillError, match="contains credentials") as error:
        validate_settings(SourceSettings, {"path": uri})
    assert "hunter2" not in str(error.value)
