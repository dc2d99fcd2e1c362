"""What reruns after a change, through real Snakemake."""

import os
import shutil
import time
from base64 import urlsafe_b64encode

import numpy as np
import pytest

from lexmill.code_hash import SOURCE_ROOT
from lexmill.errors import LexmillError
from lexmill.evaluation.dataset import load_datasets
from lexmill.evaluation.scoring import evaluate_vectors
from lexmill.io.files import read_json, write_json
from lexmill.pipeline.jobs import compute_output_checksum
from lexmill.pipeline.scan import MIN_CACHED_AGE_NS
from tests.project import SKIPGRAM
from tests.support import make_topic_sentences

KNESER_NEY = {"name": "kn", "kind": "kneser_ney", "order": 2}


def test_content_decides_and_timestamps_do_not(project):
    project.configure([KNESER_NEY])
    path = project.write("b.txt", ["otter"])
    time.sleep(MIN_CACHED_AGE_NS / 1e9)
    project.run()
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    os.utime(project.write("b.txt", ["stoat"]), ns=times)
    assert project.run_workflow().jobs == ["tokenize", "corpus", "train kn", "evaluate kn", "publish"]
    words = read_json(project.latest / "words.json")
    assert "stoat" in words and "otter" not in words
    path.touch()
    assert project.run_workflow().jobs == []
    path.rename(path.with_name("renamed {1}.TXT"))
    (project.directory / "text").rename(project.directory / "moved")
    project.configure([KNESER_NEY], sources=[{"path": "moved"}])
    assert project.run_workflow().jobs == []
    shutil.rmtree(project.directory / "results")
    assert project.run_workflow().jobs == []
    assert len(project.releases.list_versions()) == 2


def test_a_copied_project_reruns_only_what_a_changed_setting_affects(project):
    project.configure([SKIPGRAM, KNESER_NEY])
    project.run()
    for age, path in enumerate(sorted((project.directory / "results").rglob("*"))):  # Upstream files become newest.
        os.utime(path, (time.time() - 10 * age,) * 2)
    project.configure([SKIPGRAM, KNESER_NEY | {"order": 3}])
    assert sorted(project.run_workflow().jobs) == ["align skipgram", "evaluate kn", "publish", "train kn"]


def test_an_edited_user_dictionary_tokenizes_the_text_again(project):
    project.write("a.txt", ["我想买云杉豆浆机"])
    project.configure([KNESER_NEY], language="zh", tokenizer={"user_dicts": ["terms.txt"]})
    for entry in ("云杉豆", "云杉豆浆机"):
        (project.directory / "terms.txt").write_text(f"{entry}\n", encoding="utf-8")
        project.run_workflow()
        assert entry in read_json(project.latest / "words.json")


def test_an_edited_comment_reruns_nothing(project, tmp_path_factory):
    project.run()
    source_directory = tmp_path_factory.mktemp("source")
    shutil.copytree(SOURCE_ROOT / "lexmill", source_directory / "src/lexmill")
    for name in ("Snakefile", "workflow", "profiles"):
        (SOURCE_ROOT.parent / name).copy_into(source_directory)
    path = source_directory / "src/lexmill/io/files.py"
    path.write_text(path.read_text().replace('"""', '"""Edited. ', 1) + "# A comment.\n")
    environment = os.environ | {"PYTHONPATH": str(source_directory / "src")}
    assert "news: unchanged" in project.run_workflow(env=environment).output
    path.write_text(path.read_text() + "EDITED = True\n")
    assert "news: to run: tokenize" in project.run_workflow("-n", env=environment).output


@pytest.mark.parametrize("stop_after_training", [False, True])
def test_scores_belong_to_the_published_bytes_after_a_forced_training(project, stop_after_training):
    pairs = [f"t{index % 6}w{index % 5},t{index % 4}w{index % 7 + 5},{index % 9}" for index in range(60)]
    (project.directory / "pairs.csv").write_text("\n".join(pairs))
    evaluation = [{"name": "pairs", "task": "similarity", "source": {"path": "pairs.csv"}}]
    project.configure(evaluation=evaluation, align=False)
    project.run()
    project.configure(evaluation=evaluation, align=False, gates=False)
    assert "align skipgram" in project.run_workflow("--model", "skipgram").jobs
    arguments = ["--until", "train_word2vec"] if stop_after_training else ["--model", "skipgram"]
    jobs = project.run_workflow(*arguments, "--forcerun", "train_word2vec").jobs
    assert jobs == (["train skipgram"] if stop_after_training else ["train skipgram", "align skipgram"])
    if stop_after_training:  # As when training on several threads gives other vectors.
        (path,) = project.directory.glob("results/news/train/*/vectors.npy")
        np.save(path, np.random.default_rng(0).permutation(np.load(path)))
        metadata_path = path.with_name("job.json")
        write_json(metadata_path, read_json(metadata_path) | {"checksum": compute_output_checksum(path.parent)})
    assert project.run_workflow().jobs == ["align skipgram", "publish"][not stop_after_training :]
    (datasets,) = project.directory.glob("results/news/sets/*/")
    result, _ = evaluate_vectors(project.load_table(), load_datasets(datasets))
    assert read_json(project.latest / "metrics.json")[0]["value"] == result.score.value


def test_a_rollback_stands_until_its_cause_is_removed(project):
    project.run()
    project.write("b.txt", make_topic_sentences(100, seed=1))
    project.run()
    assert project.run_command("rollback", "releases/news").returncode == 0
    shutil.rmtree(project.directory / "results")
    result = project.run_workflow()
    assert (result.jobs, result.succeeded, project.latest.name) == ([], True, "v0001")
    project.write("c.txt", make_topic_sentences(100, seed=2))
    result = project.run_workflow()
    assert (result.succeeded, project.latest.name) == (False, "v0001") and "v0002 was rolled back" in result.output
    (project.directory / "text/b.txt").unlink()
    project.run()
    assert (project.latest.name, project.manifest["previous"]) == ("v0004", "v0001")


def test_returning_to_earlier_inputs_publishes_them_again_without_training(project):
    project.run()
    path = project.write("b.txt", ["otter"])
    project.run()
    path.unlink()
    assert project.run_workflow().jobs == ["align skipgram", "publish"]
    assert "otter" not in project.load_table().words


def test_a_file_that_changes_after_planning_makes_no_release(project):
    with pytest.raises(LexmillError, match=r"a\.txt changed during the run"):
        project.run(before_job=lambda stage: project.write("a.txt", ["otter"]))
    assert project.latest is None


def test_a_rollback_during_a_run_publishes_nothing_that_is_aligned_with_another_version(project):
    for word in ("otter", "stoat"):
        project.write("b.txt", [word])
        project.run()
    project.write("b.txt", ["badger"])
    with pytest.raises(LexmillError, match="latest moved from v0002 to v0001"):
        project.run(before_job=lambda stage: project.releases.set_latest(project.releases.list_versions()[0]))
    assert project.run_workflow().jobs == ["align skipgram", "publish"]
    assert project.manifest["models"]["skipgram"]["aligned_to"] == "v0001"


def test_init_from_keeps_one_version_while_latest_moves_and_may_start_with_a_tilde(project, monkeypatch):
    for seed in (1, 2):
        project.configure([SKIPGRAM | {"seed": seed}])
        project.run()
    expected_vectors = project.load_table().vectors
    monkeypatch.setenv("HOME", str(project.directory))
    project.configure([SKIPGRAM | {"init_from": "~/releases/news/latest/skipgram", "freeze": True}], name="ours")
    first_version = project.releases.list_versions()[0]
    assert project.run(before_job=lambda stage: project.releases.set_latest(first_version)).succeeded
    np.testing.assert_array_equal(
        np.load(project.directory / "releases/ours/latest/skipgram/vectors.npy"), expected_vectors
    )


def test_intermediate_files_of_old_releases_are_deleted(project):
    for day in range(6):
        project.write("b.txt", [f"day{day}"])
        project.run()
    assert len(list(project.directory.glob("results/news/train/*/"))) == 3
    assert not list(project.directory.glob("results/news/*/*.input.json"))


def test_a_kill_between_a_jobs_end_and_snakemakes_record_of_it_does_not_stop_the_next_run(project):
    assert project.run_workflow("--model", "skipgram").succeeded
    (output,) = project.directory.glob("results/news/align/*/outcomes.npz")
    marker_name = urlsafe_b64encode(bytes(output.relative_to(project.directory))).decode()
    write_json(project.directory / ".snakemake/incomplete" / marker_name, {"external_jobid": None})
    assert project.run_workflow().jobs == ["align skipgram", "publish"]
