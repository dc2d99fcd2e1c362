"""Sources, the mirror and consumers, against a real S3 server."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

import lexmill
from lexmill.remote import fsspec_storage
from tests.integration.s3_server import ACCESS_KEY, SECRET_KEY, run_s3_server
from tests.project import LEXMILL, SKIPGRAM, Project
from tests.support import make_topic_sentences

pytestmark = pytest.mark.integration
KNESER_NEY = {"name": "kn3", "kind": "kneser_ney", "order": 3}


@pytest.fixture(scope="module")
def server():
    with run_s3_server() as server:
        yield server


class Bucket:
    """One test's prefix in the bucket."""

    def __init__(self, server, prefix):
        self.client, self.prefix, self.uri = server.create_client(), f"{prefix}/", f"s3://team/{prefix}"

    def write(self, name, lines):
        self.client.put_object(Bucket="team", Key=self.prefix + name, Body="".join(f"{line}\n" for line in lines))

    def read(self, name):
        return self.client.get_object(Bucket="team", Key=self.prefix + name)["Body"].read()

    def delete(self, name):
        self.client.delete_object(Bucket="team", Key=self.prefix + name)

    def list_names(self, directory):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="team", Prefix=self.prefix + directory)
        return [entry["Key"].removeprefix(self.prefix) for page in pages for entry in page.get("Contents", [])]


@pytest.fixture
def bucket(server, tmp_path):
    from s3fs import S3FileSystem

    S3FileSystem.clear_instance_cache()
    server.proxy.reset()
    environment = server.create_environment() | {"LEXMILL_CACHE": str(tmp_path / "cache")}
    with mock.patch.dict(os.environ, environment, clear=True):
        yield Bucket(server, tmp_path.name)


def create_project(directory, bucket, models=(SKIPGRAM,), **corpus):
    return Project(directory, models, top_level={"publish_uri": f"{bucket.uri}/vectors"}, **corpus)


def list_object_downloads(server):
    return [request for request in server.proxy.requests if request.startswith("GET") and "?" not in request]


def test_a_second_directory_queries_the_latest_release_with_under_a_fifth_of_its_bytes(server, bucket, tmp_path):
    models = [{"name": kind, "kind": kind} for kind in ("cbow", "skipgram")]
    project = create_project(tmp_path / "producer", bucket, [*models, KNESER_NEY])
    project.write("b.txt", (" ".join(f"w{index}" for index in range(start, start + 8)) for start in range(2000)))
    result = project.run_workflow("--cores", "1")
    assert result.succeeded, result.output
    assert f"mirror: {bucket.uri}/vectors/news/latest" in result.output
    expected = project.run_command("similar", "releases/news/latest/skipgram", "t0w0").stdout
    release_bytes = sum(path.stat().st_size for path in project.latest.rglob("*") if path.is_file())
    shutil.rmtree(project.directory)
    (consumer := tmp_path / "consumer").mkdir()
    server.proxy.reset()
    command = [LEXMILL, "similar", f"{bucket.uri}/vectors/news/latest/skipgram", "t0w0"]
    process = subprocess.run(command, cwd=consumer, capture_output=True, text=True)
    assert (process.stdout, process.stderr) == (expected, "") and expected
    assert 0 < server.proxy.downloaded_bytes < release_bytes / 5
    server.proxy.reset()
    assert subprocess.run(command, cwd=consumer, capture_output=True, text=True).stdout == expected
    assert [request.rpartition("/")[2] for request in server.proxy.requests] == ["latest.json"]


def test_a_source_of_over_1000_objects_is_read_completely_and_downloaded_once(server, bucket, tmp_path):
    sentences = make_topic_sentences(1100)
    names = [f"text/{index // 550}/文 {index}+#.txt" for index in range(1100)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda index: bucket.write(names[index], [f"{sentences[index]} n{index}x"]), range(1100)))
    bucket.write("text/drafts/a.txt", ["draftword"])
    bucket.write("text-other/a.txt", ["otherword"])
    bucket.write("text/empty.txt", [])
    project = Project(tmp_path, [KNESER_NEY], sources=[{"path": f"{bucket.uri}/text", "exclude": ["drafts"]}])
    assert project.run().succeeded
    assert len(project.manifest["sources"][0]["files"]) == len(list_object_downloads(server)) == 1101
    assert not {"draftword", "otherword"} & set(json.loads((project.latest / "words.json").read_bytes()))
    server.proxy.reset()
    assert project.run().jobs == [] and list_object_downloads(server) == []
    bucket.write(names[7], [f"{sentences[7]} n7y"])  # The same size.
    bucket.delete(names[1099])
    assert project.run().succeeded and len(list_object_downloads(server)) == 1
    assert project.corpus_status["changes"] == [
        f"changed {bucket.uri}/{names[7]}",
        f"removed {bucket.uri}/{names[1099]}",
    ]


def test_a_single_object_and_a_glob_are_sources(bucket, tmp_path):
    bucket.write("a.jsonl", (json.dumps({"text": line}) for line in make_topic_sentences(600)))
    bucket.write("logs/1/b.TXT", ["first file"])
    bucket.write("logs/1/c.csv", ["not,matched"])
    sources = [{"path": f"{bucket.uri}/a.jsonl"}, {"path": f"{bucket.uri}/logs/**/*.txt"}]
    project = Project(tmp_path, [KNESER_NEY], sources=sources)
    result = project.run_workflow("--cores", "1")
    assert result.succeeded, result.output
    assert [len(source["files"]) for source in project.manifest["sources"]] == [1, 1]


def test_a_server_killed_between_two_pages_of_a_listing_publishes_nothing(server, bucket, tmp_path):
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda index: bucket.write(f"text/{index}.txt", []), range(1001)))
    project = Project(tmp_path, [KNESER_NEY], sources=[{"path": "text"}, {"path": f"{bucket.uri}/text"}])
    server.proxy.before_request = lambda request: "continuation-token" in request and server.kill()
    try:
        assert not project.run().succeeded
    finally:
        server.kill()
        server.start()
    assert f"cannot list {bucket.uri}/text" in project.corpus_status["message"] and project.latest is None


def test_a_server_killed_in_mid_upload_keeps_the_old_release_and_the_next_run_finishes(server, bucket, tmp_path):
    project, uri = create_project(tmp_path, bucket), f"{bucket.uri}/vectors/news/latest"
    assert project.run().succeeded
    project.write("b.txt", make_topic_sentences(60, seed=1))
    server.proxy.before_request = lambda request: request.endswith("v0002/skipgram/vectors.npy") and server.kill()
    try:
        result = project.run_workflow("--cores", "1")
    finally:
        server.proxy.reset()
        server.kill()
        server.start()
    assert not result.succeeded and project.status["state"] == "failed" and project.latest.name == "v0002"
    assert f"cannot upload to {bucket.uri}/vectors/news/v0002/" in project.corpus_status["message"]
    assert 0 < len(bucket.list_names("vectors/news/v0002/")) < len(project.manifest["files"])
    assert lexmill.load(uri).version == "v0001" and project.invoke("verify", uri).exit_code == 0
    with pytest.raises(lexmill.LexmillError, match="there is no release"):
        lexmill.load(f"{bucket.uri}/vectors/news/v0002")
    server.proxy.reset()
    result = project.run()
    uploads = [request for request in server.proxy.requests if request.startswith("PUT")]
    assert result.succeeded and result.jobs == [] and len(uploads) < len(project.manifest["files"])
    assert [request.rpartition("/")[2] for request in uploads[-2:]] == ["manifest.json", "latest.json"]
    assert lexmill.load(uri).version == "v0002" and project.invoke("verify", uri).exit_code == 0


def test_hold_promotion_rollback_and_erasure_reach_the_bucket(bucket, tmp_path):
    sentences = make_topic_sentences(900)
    bucket.write("text/a.txt", sentences[:500])
    bucket.write("text/b.txt", [f"{line} zvarga" for line in sentences[500:]])
    project = create_project(tmp_path, bucket, sources=[{"path": f"{bucket.uri}/text/"}])
    uri = f"{bucket.uri}/vectors/news/latest"
    assert project.run().succeeded and "zvarga" in lexmill.load(uri).vectors("skipgram")
    bucket.write("vectors/news/v0001/notes.txt", ["not lexmill's"])
    bucket.delete("text/b.txt")
    assert not project.run().succeeded and project.status["state"] == "held"
    assert lexmill.load(uri).version == "v0001" and not bucket.list_names("vectors/news/v0002/")
    for command, expected in (("promote", "v0002"), ("rollback", "v0001"), ("promote", "v0002")):
        assert project.invoke(command, "releases/news").exit_code == 0
        assert lexmill.load(uri).version == expected
    assert project.invoke("clean", "--keep-releases", 1).exit_code == 0
    assert bucket.list_names("vectors/news/v0001/") == ["vectors/news/v0001/notes.txt"]
    assert not any(b"zvarga" in bucket.read(name) for name in bucket.list_names(""))
    assert project.invoke("find-text", "zvarga").exit_code == 0


def test_a_second_project_cannot_write_to_a_used_prefix(server, bucket, tmp_path):
    first, second = (create_project(tmp_path / name, bucket, [KNESER_NEY]) for name in "ab")
    assert first.run().succeeded
    server.proxy.reset()
    assert not second.run().succeeded and "another project publishes there" in second.corpus_status["message"]
    assert {request.split()[0] for request in server.proxy.requests} <= {"GET", "HEAD"}
    storage = fsspec_storage.FsspecStorage(f"{bucket.uri}/vectors/news")
    with pytest.raises(lexmill.LexmillError, match="cannot upload"):  # As when both start at the same time.
        storage.upload(second.latest / "manifest.json", ".lexmill-mirror/v0001.json", is_exclusive=True)
    assert bucket.read("vectors/news/.lexmill-mirror/v0001.json") == (first.latest / "manifest.json").read_bytes()


def test_a_file_of_an_exact_number_of_chunks_is_downloaded(bucket, tmp_path, monkeypatch):
    project = create_project(tmp_path, bucket)
    assert project.run().succeeded
    monkeypatch.setattr(fsspec_storage, "CHUNK_BYTES", (project.latest / "skipgram/vectors.npy").stat().st_size // 4)
    vectors = lexmill.load_vectors(f"{bucket.uri}/vectors/news/latest/skipgram")
    np.testing.assert_array_equal(vectors.table.vectors, project.load_table().vectors)


@pytest.mark.parametrize(
    ("variables", "bucket_name", "expected"),
    [
        ({"AWS_SECRET_ACCESS_KEY": f"{SECRET_KEY}2"}, "team", "access was denied (SignatureDoesNotMatch)"),
        ({"AWS_ACCESS_KEY_ID": f"{ACCESS_KEY}2"}, "team", "access was denied (InvalidAccessKeyId)"),
        ({}, "absent", "the bucket does not exist"),
    ],
)
def test_a_refused_request_names_its_cause_and_no_credential(
    bucket, tmp_path, capsys, variables, bucket_name, expected
):
    os.environ.update(variables)
    uri = f"s3://{bucket_name}/{bucket.prefix}vectors"
    project = Project(tmp_path, [KNESER_NEY], top_level={"publish_uri": uri})
    assert not project.run().succeeded and expected in project.corpus_status["message"]
    process = project.run_command("score", f"{uri}/news/latest/kn3", "text")
    assert process.returncode == 1 and expected in process.stderr and process.stderr.count("\n") == 1
    contents = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    for content in (*contents, process.stderr.encode(), "".join(capsys.readouterr()).encode()):
        assert ACCESS_KEY.encode() not in content and SECRET_KEY.encode() not in content
