import multiprocessing
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import lexmill
from tests.api.release_builder import add_trained_model, make_release


@pytest.fixture
def latest(tmp_path):
    make_release(tmp_path / "v1")
    (tmp_path / "latest").symlink_to("v1")
    return tmp_path / "latest"


def test_release_and_its_pickles_stay_pinned_when_latest_moves(latest):
    release = lexmill.load(latest)
    pickled = pickle.dumps(lexmill.load_vectors(latest / "skipgram"))
    make_release(latest.with_name("v2"), scale=2)
    latest.unlink()
    latest.symlink_to("v2")
    assert (release.version, release.vectors("skipgram")["bank"][3], pickle.loads(pickled)["bank"][3]) == ("v1", 3, 3)
    assert lexmill.load(latest).vectors("skipgram")["bank"][3] == 6


def test_copied_release_works_without_the_original_and_after_chdir(latest, tmp_path, monkeypatch):
    shutil.copytree(latest, tmp_path / "elsewhere/copy")
    shutil.rmtree(latest.resolve())
    monkeypatch.chdir(tmp_path / "elsewhere")
    release = lexmill.load("copy")
    monkeypatch.chdir(tmp_path)
    assert release.tokenize("母親的Bank") == ["母亲", "的", "bank"]
    assert isinstance(release.vectors("skipgram").table.vectors, np.memmap)


def test_deleted_release_keeps_loaded_data_and_raises_on_lazy_reads(latest, tmp_path):
    add_trained_model(latest, tmp_path, name="kn", kind="kneser_ney", order=2)
    add_trained_model(latest, tmp_path, name="sub", kind="skipgram", subwords=True, vector_size=4, epochs=1)
    unused_release, used_release = lexmill.load(latest), lexmill.load(latest)
    vectors = used_release.vectors("sub")
    used_release.tokenize("bank")
    shutil.rmtree(latest.resolve())
    assert vectors["Bank"].shape == (4,)
    for lazy_read in (
        lambda: unused_release.metrics,
        lambda: unused_release.vocabulary,
        lambda: unused_release.tokenize("bank"),
        lambda: used_release.vectors("skipgram"),
        lambda: used_release.language_model("kn"),
        lambda: vectors["banker"],
    ):
        with pytest.raises(lexmill.LexmillError, match="v1 was deleted after it was loaded"):
            lazy_read()


def test_missing_vectors_file_is_reported_as_corruption(latest):
    (latest / "skipgram/vectors.npy").unlink()
    with pytest.raises(lexmill.LexmillError, match="skipgram is missing or corrupted"):
        lexmill.load(latest).vectors("skipgram")


def test_queries_import_no_heavy_library(latest):
    script = (
        "import sys, lexmill; vectors = lexmill.load(sys.argv[1]).vectors('skipgram'); vectors.most_similar('母親');"
        "vectors.embed(['母亲']); print(*{name.partition('.')[0] for name in sys.modules})"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", script, latest], text=True).split())
    assert "numpy" in imported
    assert not imported & {"snakemake", "gensim", "numba", "sklearn", "pyarrow", "pydantic", "pandas"}


@pytest.mark.parametrize(
    "make_pool",
    [lambda: ThreadPoolExecutor(8), lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_workers_share_vectors_before_first_use(latest, make_pool):
    with make_pool() as workers:
        embeddings = list(workers.map(lexmill.load(latest).vectors("skipgram").embed, ["母親", "男人和女人"] * 20))
    assert np.array_equal(embeddings, [[0, 1, 1, 0], [1, 1, 0, 0]] * 20)


def test_forked_workers_query_vectors_that_the_parent_has_used(latest):
    script = (
        "import multiprocessing, sys, lexmill; vectors = lexmill.load(sys.argv[1]).vectors('skipgram')\n"
        "def find_nearest(text): return vectors.most_similar(vectors.embed(text))[0][0]\n"
        "find_nearest('男人'); workers = multiprocessing.get_context('fork').Pool(2)\n"
        "print(workers.map(find_nearest, ['母親', 'Bank']) == ['母亲', 'bank'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, latest], text=True, timeout=60) == "True\n"


def test_vectors_pickle_as_a_path_not_as_their_table(latest):
    assert b"numpy" not in pickle.dumps(lexmill.load(latest).vectors("skipgram"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda latest: lexmill.load(latest.parent), "pass one, such as .*latest"),
        (lambda latest: lexmill.load(latest.with_name("v9")), "does not exist"),
        (lambda latest: lexmill.load(latest / "skipgram"), "not a release"),
        (lambda latest: lexmill.load_vectors(latest), "append a model's directory: skipgram"),
        (lambda latest: lexmill.load(latest).vectors("cbow"), "its models are skipgram"),
        (lambda latest: lexmill.load(latest).language_model("skipgram"), "has no language model"),
    ],
)
def test_invalid_path_or_model_name_raises_with_a_hint(latest, call, message):
    with pytest.raises(lexmill.LexmillError, match=message):
        call(latest)


@pytest.mark.parametrize("name", ["skipgram/vectors.npy", "skipgram/vocab.json", "tokenizer/tokenizer.json"])
def test_truncated_release_file_is_reported(latest, name):
    (latest / name).write_bytes((latest / name).read_bytes()[:-20])
    with pytest.raises(lexmill.LexmillError, match="copy the release again"):
        lexmill.load(latest).vectors("skipgram").embed(["母亲"])
