"""lexmill.load with a URI."""

import base64
import hashlib
import json
import os
import pickle
import shutil
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import lexmill
from lexmill import LexmillError, libraries
from lexmill.io.files import read_json, write_json
from lexmill.remote import fsspec_storage

FIXTURES = Path(__file__).parents[1] / "fixtures"


def edit_pointer(server, **values):
    write_json(server.corpus / "latest.json", read_json(server.corpus / "latest.json") | values)


def edit_manifest(server, edit):
    """Change the latest manifest, and its id in the pointer."""
    edit(manifest := read_json(path := server.corpus / "v0002/manifest.json"))
    write_json(path, manifest)
    edit_pointer(server, release_ids={"v0002": hashlib.sha256(path.read_bytes()).hexdigest()[:16]})


def test_only_the_files_in_use_are_downloaded_and_only_once(http_server, published_project):
    expected = lexmill.load(published_project.latest)
    release = lexmill.load(f"{http_server.uri}/latest")
    assert release.vectors("skipgram").most_similar("t0w0") == expected.vectors("skipgram").most_similar("t0w0")
    assert (release.version, release.release_id) == ("v0002", expected.release_id)
    names = ["latest.json", "v0002/manifest.json", "v0002/skipgram/vocab.json", "v0002/skipgram/vectors.npy"]
    assert [path for path in http_server.paths if "/tokenizer/" not in path] == [f"/news/{name}" for name in names]
    http_server.paths.clear()
    assert len(lexmill.load_vectors(f"{http_server.uri}/latest/skipgram/").most_similar("t0w0")) == 10
    assert http_server.paths == ["/news/latest.json"]


def test_mixtures_subwords_and_other_files_are_downloaded_on_demand(http_server, published_project):
    release, expected = lexmill.load(f"{http_server.uri}/v0002"), lexmill.load(published_project.latest)
    assert release.language_model("mix").score(["t0w0 t0w1"]) == expected.language_model("mix").score(["t0w0 t0w1"])
    np.testing.assert_array_equal(*(item.vectors("subword").embed(["t0w0x"]) for item in (release, expected)))
    assert release.metrics == expected.metrics and len(release.vocabulary) == len(expected.vocabulary)
    assert not any(path.endswith((".txt", ".bin", ".npz", ".html")) for path in http_server.paths)
    assert release.get_file_path("report.html").read_bytes() == (expected.directory / "report.html").read_bytes()
    directories = (item.get_model_directory("skipgram") for item in (release, expected))
    names, expected_names = ({path.name for path in directory.iterdir()} for directory in directories)
    assert names == expected_names


@pytest.mark.parametrize("name", ["release-v1", "release-v2"])
def test_a_release_of_any_format_loads_from_any_fsspec_uri(memory, monkeypatch, name):
    monkeypatch.setattr(fsspec_storage, "CHUNK_BYTES", 1000)
    memory.put(str(FIXTURES / name), "/team/exported", recursive=True)
    expected = lexmill.load_vectors(FIXTURES / name / "skipgram").table.vectors
    np.testing.assert_array_equal(lexmill.load_vectors("memory://team/exported/skipgram").table.vectors, expected)
    assert lexmill.load(Path("memory://team/exported")).models == lexmill.load(FIXTURES / name).models


@pytest.mark.parametrize("has_pointer", [True, False])
def test_a_latest_that_moves_between_two_downloads_does_not_mix_versions(http_server, has_pointer):
    link = http_server.corpus / "latest"
    link.symlink_to("v0002")
    if not has_pointer:  # The server exports releases/ itself.
        (http_server.corpus / "latest.json").unlink()
    release = lexmill.load(f"{http_server.uri}/latest")
    link.unlink()
    link.symlink_to("v0001")
    if has_pointer:
        edit_pointer(http_server, version="v0001")
    assert "newword" in release.vectors("skipgram")
    assert "newword" not in lexmill.load(f"{http_server.uri}/latest").vectors("skipgram")


def test_a_version_that_was_replaced_under_its_name_is_an_error(http_server):
    release = lexmill.load(f"{http_server.uri}/v0001")
    shutil.copytree(http_server.corpus / "v0002", http_server.corpus / "v0001", dirs_exist_ok=True)
    with pytest.raises(LexmillError, match=r"v0001/skipgram/vocab\.json does not match its manifest"):
        release.vectors("skipgram")


@pytest.mark.parametrize("edit", [lambda data: data[:-1], lambda data: data[::-1], lambda data: data + bytes(10**7)])
def test_a_corrupted_download_is_refused_and_not_cached(http_server, cache_directory, edit):
    path = http_server.corpus / "v0002/skipgram/vectors.npy"
    path.write_bytes(edit(path.read_bytes()))
    for uri in (http_server.uri, http_server.corpus.as_uri()):
        with pytest.raises(LexmillError, match=r"vectors\.npy does not match its manifest"):
            lexmill.load_vectors(f"{uri}/latest/skipgram")
    assert not list(cache_directory.rglob("*vectors.npy"))


def test_a_corrupted_or_deleted_cache_is_filled_again(http_server, cache_directory, published_project):
    directory = lexmill.load_vectors(f"{http_server.uri}/latest/skipgram").release.directory
    for name in ("manifest.json", "skipgram/vectors.npy"):
        (directory / name).write_bytes(b"corrupted")
    release = lexmill.load(f"{http_server.uri}/latest")
    np.testing.assert_array_equal(release.vectors("skipgram").table.vectors, published_project.load_table().vectors)
    shutil.rmtree(cache_directory)
    assert release.language_model("mix").predict("t0w0")


def test_concurrent_readers_download_each_file_once(http_server):
    with ThreadPoolExecutor(6) as executor:
        sizes = set(executor.map(lambda _: len(lexmill.load_vectors(f"{http_server.uri}/latest/skipgram")), range(6)))
    assert sizes == {73} and http_server.paths.count("/news/v0002/skipgram/vectors.npy") == 1


def test_a_pickled_release_stays_pinned_on_a_host_with_another_cache(http_server, tmp_path, monkeypatch):
    content = pickle.dumps(lexmill.load_vectors(f"{http_server.uri}/latest/skipgram"))
    edit_pointer(http_server, version="v0001")
    monkeypatch.setenv("LEXMILL_CACHE", str(tmp_path / "other"))
    vectors = pickle.loads(content)
    assert "newword" in vectors and vectors.release.directory.is_relative_to(tmp_path / "other")


@pytest.mark.parametrize("key", ["files", "models"])
@pytest.mark.parametrize("name", ["../../../../escaped", "skipgram/../../escaped", "{tmp_path}/escaped", "a\0", ""])
def test_a_manifest_cannot_name_a_path_outside_its_release(http_server, tmp_path, key, name):
    edit_manifest(http_server, lambda manifest: manifest[key].update({name.format(tmp_path=tmp_path): "0" * 64}))
    with pytest.raises(LexmillError, match="not a path inside the release"):
        lexmill.load(f"{http_server.uri}/latest")
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (json.dumps({"version": "../other", "release_ids": {"../other": "0" * 16}}), "is corrupted"),
        (json.dumps({"version": "v0002", "release_ids": {"v0002": "../../other"}}), "is corrupted"),
        (json.dumps({"version": "v0002", "release_ids": {"v0002": "0" * 16}}), "does not match latest.json"),
        ("<html>Sign in</html>", "is corrupted"),
        (" " * 3_000_000, "is larger than the expected 2,097,152 bytes"),
    ],
    ids=range(5),
)
def test_an_invalid_pointer_is_refused(http_server, content, expected):
    (http_server.corpus / "latest.json").write_text(content)
    with pytest.raises(LexmillError, match=expected):
        lexmill.load(f"{http_server.uri}/latest")
    assert not any("other" in path for path in http_server.paths)


def test_a_manifest_cannot_request_an_unbounded_download(http_server, published_project, monkeypatch):
    edit_manifest(http_server, lambda manifest: manifest["file_signatures"].update({"words.json": f"{10**12}-0"}))
    with pytest.raises(LexmillError, match=r"1,000,000 MB, and the limit .* LEXMILL_MAX_DOWNLOAD_MB"):
        lexmill.load(f"{http_server.uri}/latest").get_file_path("words.json")
    assert "LEXMILL_MAX_DOWNLOAD_MB" in str(published_project.invoke("verify", f"{http_server.uri}/latest").exception)
    assert not any(path.endswith("words.json") for path in http_server.paths)
    (http_server.corpus / "v0002/words.json").write_bytes(content := bytes(1_100_000))
    edit_manifest(http_server, lambda manifest: manifest.pop("file_signatures"))
    edit_manifest(
        http_server, lambda manifest: manifest["files"].update({"words.json": hashlib.sha256(content).hexdigest()})
    )
    monkeypatch.setenv("LEXMILL_MAX_DOWNLOAD_MB", "1")
    with pytest.raises(LexmillError, match="LEXMILL_MAX_DOWNLOAD_MB"):
        lexmill.load(f"{http_server.uri}/latest").get_file_path("words.json")


def test_a_version_that_the_mirror_deleted_leaves_the_cache_at_the_next_load(http_server):
    old = lexmill.load(f"{http_server.uri}/v0001")
    vectors = old.vectors("skipgram")
    shutil.rmtree(http_server.corpus / "v0001")
    edit_manifest(http_server, lambda manifest: None)
    lexmill.load(f"{http_server.uri}/latest")
    assert not old.directory.exists() and len(vectors.table.vectors.tolist()) == 72
    with pytest.raises(LexmillError, match="its version may have been deleted"):
        old.language_model("kn3")


def test_a_version_that_is_unused_for_a_month_leaves_the_cache(http_server):
    old, recent = (lexmill.load(f"{http_server.uri}/{version}").directory for version in ("v0001", "v0002"))
    os.utime(old, (0, old.stat().st_mtime - 31 * 24 * 3600))
    lexmill.load(f"{http_server.uri}/latest")
    assert not old.exists() and recent.exists()


def test_a_urls_credentials_are_sent_but_never_shown_or_stored(http_server, cache_directory, caplog):
    caplog.set_level("DEBUG")
    uri = http_server.uri.replace("://", "://ann:hunter2@")
    release = lexmill.load(f"{uri}/latest?sig=hunter2")
    release.vectors("skipgram")
    assert set(http_server.authorizations) == {f"Basic {base64.b64encode(b'ann:hunter2').decode()}"}
    assert all(path.endswith("?sig=hunter2") for path in http_server.paths)
    texts = [release.location, repr(release), *map(str, cache_directory.rglob("*"))]
    invalid_uris = (uri.replace("hunter2", "hunter2/x"), "memory://ann:hunter2/x@team/news/latest")
    for invalid_uri in (f"{uri}/v0009?sig=hunter2", f"{uri}/latest/absent", f"{uri}/latest/skipgram", *invalid_uris):
        with pytest.raises(LexmillError) as error:
            lexmill.load(invalid_uri)
        texts += traceback.format_exception(error.value, limit=0)
    texts += (path.read_text("latin-1") for path in cache_directory.rglob("*") if path.is_file())
    assert "hunter2" not in "".join(texts) + caplog.text


def test_a_missing_extra_or_an_unknown_protocol_is_one_line(http_server, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
        monkeypatch.setenv(name, "true")
    monkeypatch.setenv("AWS_ENDPOINT_URL", http_server.uri)  # Without the check, no request would leave this host.
    monkeypatch.setitem(libraries.EXTRA_MODULES, "s3", ("not_installed",))
    with pytest.raises(LexmillError, match=r"^s3://team/news needs the extra `s3`.*pip install '\.\[s3\]'.*$"):
        lexmill.load("s3://team/news/latest")
    with pytest.raises(LexmillError, match="unknown protocol"):
        lexmill.load("nosuch://team/news/latest")
