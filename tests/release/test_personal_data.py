"""A release quotes and names no input, and deleted text can be erased."""

import gzip
import io
import json
import os
import stat
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexmill.evaluation.results import load_results
from lexmill.io import search
from lexmill.io.files import read_json
from lexmill.io.search import WordSearcher
from tests.project import SKIPGRAM
from tests.release.helpers import KN3
from tests.support import make_topic_sentences


def find_text(project, text):
    result = project.invoke("find-text", text, "--json")
    files = json.loads(result.output)["files"]
    assert result.exit_code == bool(files)
    return files


def find_in_raw_bytes(directory, text):
    return [path for path in directory.rglob("*") if path.is_file() and text.encode() in path.read_bytes().lower()]


def test_deleted_source_leaves_no_trace_after_one_run_and_clean(project):
    project.configure([SKIPGRAM | {"warm_start": True}, KN3])
    lines = [f"{line} Zorblatt" for line in make_topic_sentences(30, seed=1)]
    path = project.write("varga-tess/tickets.txt", lines)
    project.run()
    old_ids = read_json(project.releases.directory / "ids.json")
    assert {"releases/news/ids.json", "releases/news/v0001/report.html"} <= set(find_text(project, "ZORBLATT"))
    assert any(name.startswith("results/") for name in find_text(project, "zorblatt"))
    path.unlink()
    assert project.run().succeeded and project.manifest["drift"]["lost_words"]["count"] == 1
    project.invoke("clean", "--keep-releases", 1)
    for text in ("zorblatt", "varga-tess"):
        assert find_text(project, text) == []
        assert [
            path for name in ("releases", "results") for path in find_in_raw_bytes(project.directory / name, text)
        ] == []
    project.write("b.txt", ["newcomer t0w0", "newcomer t0w1"])
    project.run()
    expected_ids = [*(None if word == "zorblatt" else word for word in old_ids), "newcomer"]
    assert read_json(project.releases.directory / "ids.json") == expected_ids


def test_release_names_no_file_and_quotes_no_line_but_the_operator_sees_both(project, caplog):
    project.write("varga-tess.txt", make_topic_sentences(50, seed=1))
    project.write("varga-photo.png", ["not text"])
    rows = [f"{line},{line[:2]}" for line in make_topic_sentences(60, seed=2)]
    (project.directory / "varga-labels.csv").write_text("\n".join(["text,label", *rows, "Tess asks about her biopsy,"]))
    (project.directory / "varga-pairs.csv").write_text("biopsy title\nleft,right,biopsy,score\nt0w0,t0w1,x,1\nbiopsy,")
    (project.directory / "varga-initial.txt").write_text("t0w0 " + "1 " * 16)
    datasets = [
        {"name": "labels", "task": "classification", "source": {"path": str(project.directory / "varga-labels.csv")}},
        {"name": "pairs", "task": "similarity", "source": {"path": "varga-pairs.csv"}},
    ]
    models = [SKIPGRAM | {"init_from": "varga-initial.txt"}]
    project.configure(models, evaluation=datasets, sources=[{"path": str(project.directory / "text")}])
    assert project.run().succeeded
    for text in ("varga", "biopsy", project.directory.name):
        assert [name for name in find_text(project, text) if name.startswith("releases/")] == []
    assert "record 61" in (project.latest / "report.html").read_text("utf-8")
    assert "biopsy" in caplog.text and find_in_raw_bytes(project.directory / "results", "varga-tess.txt")


def test_masked_details_are_counted_in_the_report_and_are_in_no_published_file(project):
    tickets = [f"{line} 手机13800138000 wang@example.org" for line in make_topic_sentences(12, seed=1)]
    resets = [f"{line} https://example.org/reset?token=secret9f8e7d" for line in make_topic_sentences(6, seed=2)]
    project.write("b.txt", tickets + resets)
    project.configure([SKIPGRAM, KN3])
    project.run()
    assert project.manifest["summary"]["masked"] == {"email": 12, "phone": 12, "url": 6}
    assert "phone 12," in (project.latest / "report.html").read_text("utf-8")
    assert [find_text(project, text) for text in ("13800138000", "wang@example.org", "secret9f8e7d")] == [[]] * 3


def test_intermediate_files_are_private_and_a_release_follows_the_umask(project):
    (project.directory / "results").mkdir(0o755)
    old_umask = os.umask(0o022)
    try:
        project.run()
    finally:
        os.umask(old_umask)
    paths = (
        project.directory / "results",
        project.releases.private_directory,
        project.latest,
        project.latest / "words.json",
    )
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o700, 0o755, 0o644]


def test_stored_item_keys_are_not_hashes_that_a_consumer_could_compute(project):
    project.configure([KN3], holdout=0.1)
    project.run()
    (path,) = project.directory.glob("results/news/evaluate/*/outcomes.npz")
    computed, stored = (load_results(path)[2] for path in (path, project.latest / "kn/outcomes.npz"))
    assert stored.score.value == pytest.approx(computed.score.value)
    assert not len(np.intersect1d(computed.item_keys, stored.item_keys))


def pack_zip(data):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", data)
    return stream.getvalue()


def pack_tar(data):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:xz") as archive:
        (member := tarfile.TarInfo("a.txt")).size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def pack_parquet(text):
    pq.write_table(pa.table({"text": [text * 50]}), stream := io.BytesIO(), compression="zstd")
    return stream.getvalue()


@pytest.mark.parametrize("word", ["Éloïse", "王建国", "ann"])
@pytest.mark.parametrize(
    "pack",
    [
        str.encode,
        lambda text: text.upper().encode(),
        lambda text: json.dumps(text).encode(),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode("gb18030")),
        lambda text: pack_tar(pack_zip(text.encode())),
        pack_parquet,
    ],
)
def test_word_is_found_in_any_stored_form_and_across_chunks(tmp_path, monkeypatch, word, pack):
    monkeypatch.setattr(search, "CHUNK_BYTES", 7)
    for text, expected in ((f"a letter from {word}, today", True), ("a letter from nobody, today", False)):
        (tmp_path / "file").write_bytes(pack(text))
        assert WordSearcher([word]).search_file(tmp_path / "file") == expected


def test_find_text_searches_the_download_cache_and_for_the_normalized_word(project, monkeypatch):
    monkeypatch.setenv("LEXMILL_CACHE", str(project.directory / "cache"))
    (path := Path(project.directory, "cache/files/0123")).parent.mkdir(parents=True)
    path.write_bytes(gzip.compress("联系人王建国".encode()))
    assert find_text(project, "王建國") == [str(path)]
