"""The workflow as whole processes, under Snakemake."""

import contextlib
import os
import random
import resource
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
import venv
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import psutil
from gensim.models import KeyedVectors

from bench.kills import kill_and_rerun
from lexmill.io.files import compute_sha256, read_json
from lexmill.release_format.integrity import find_corruption
from tests.project import LEXMILL, SKIPGRAM
from tests.support import make_topic_sentences

ROOT = Path(__file__).parents[2]


def wait_until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_bare_snakemake_publishes_under_crons_environment_and_then_has_nothing_to_do(project):
    project.write("语料 {1}.txt", ["café 猫"])
    cron = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "HOME": str(project.directory)}
    command = [Path(sys.executable).with_name("snakemake"), "--snakefile", ROOT / "Snakefile", "--cores", "8"]
    snakemake = partial(subprocess.run, cwd=project.directory, env=cron, umask=0o022, capture_output=True, text=True)
    preview = snakemake([*command, "-n"], check=True).stderr
    assert "news: to run: tokenize, corpus, train skipgram, sets, align skipgram, publish" in preview
    assert "digraph" in snakemake([*command, "--dag"], check=True).stdout
    assert not (project.directory / "results").exists()

    first = snakemake(command)
    assert first.returncode == 0, first.stderr
    assert "report: releases/news/v0001/report.html" in first.stdout
    assert "Select jobs" not in first.stderr and "Execute 1 jobs" not in first.stderr
    assert (project.releases.directory / "latest").readlink() == Path("v0001")
    assert all(path.stat().st_mode & stat.S_IROTH for path in (project.directory / "releases").rglob("*"))
    model = project.latest / "skipgram"
    for name, binary in (("vectors.txt", False), ("vectors.bin", True)):
        vectors = KeyedVectors.load_word2vec_format(model / name, binary=binary)
        assert vectors.index_to_key == read_json(model / "vocab.json")["words"]
        np.testing.assert_array_equal(vectors.vectors, np.load(model / "vectors.npy"))

    shutil.rmtree(project.directory / ".snakemake")
    second = snakemake(command, check=True)
    assert "Nothing to be done" in second.stderr and "news: unchanged" in second.stdout
    shutil.rmtree(project.directory / "results")
    assert snakemake(command, check=True).stdout.count("news: unchanged") == 1


def test_failing_corpora_leave_the_others_to_publish_and_their_own_release_intact(project):
    project.run()
    project.write("broken.txt", []).write_bytes(b"caf\xe9\n")
    (project.directory / "fine.txt").write_text("\n".join(make_topic_sentences(100)))
    others = [{"name": name, "sources": [{"path": f"{name}.txt"}], "evaluation": []} for name in ("absent", "fine")]
    project.configure(others=others)
    result = project.run_command("run", "--cores", "2")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-2].startswith("news: failed: tokenize: text/broken.txt, line 1")
    corpora = project.status["corpora"]
    assert {name: status["state"] for name, status in corpora.items()} == {
        "absent": "failed",
        "fine": "published",
        "news": "failed",
    }
    assert "broken.txt" in corpora["news"]["message"] and "absent.txt" in corpora["absent"]["message"]
    assert project.latest.name == "v0001" and find_corruption(project.latest) == []


def test_a_config_mistake_is_one_line_before_any_work(project):
    project.configure(min_cuont=2)
    result = project.run_command("run", "--cores", "2")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "lexmill: config.yaml: corpora[0].min_cuont: unknown key; did you mean `min_count`?\n" in result.stderr
    assert project.status["state"] == "failed" and not (project.directory / "releases").exists()


def test_configfiles_are_read_as_config_yaml_is(project):
    (project.directory / "text").rename(project.directory / "2024-01-02")
    (project.directory / "a.yaml").write_text("corpora: [{name: 1.10, sources: [{path: 2024-01-02}]}]")
    (project.directory / "b.yaml").write_text("models: [{name: 007, kind: svd}]")
    preview = project.run_command("run", "-n", "--configfile", "a.yaml", "b.yaml").stderr
    assert "1.10: to run: tokenize, corpus, train 007, sets, align 007, publish" in preview


def test_a_second_run_is_refused_and_jobs_end_with_their_killed_parent(project):
    project.configure([SKIPGRAM | {"epochs": 100_000}])
    with subprocess.Popen([LEXMILL, "run"], cwd=project.directory, stderr=subprocess.DEVNULL, process_group=0) as first:
        try:
            wait_until(lambda: any(project.directory.glob("results/news/train/.partial-*")))
            status = project.status
            for command in ("run", "clean"):
                second = project.run_command(command)
                assert second.returncode == 1 and "another run is active" in second.stderr
            assert project.status == status
            jobs = psutil.Process(first.pid).children(recursive=True)
            first.kill()
            first.wait()
            assert jobs
            wait_until(lambda: not any(map(is_alive, jobs)))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(first.pid, signal.SIGKILL)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_runs_killed_at_random_moments_harm_nothing(project):
    project.run()
    generator = random.Random(0)
    for trial in range(3):
        project.write("b.txt", [f"day{trial}"])
        kill_and_rerun(project.directory, "news", generator.uniform(1, 5), whole_group=trial != 1)
        assert f"day{trial}" in project.load_table().words
    assert len(project.releases.list_versions()) == 4


def test_a_run_that_cannot_write_fails_and_the_next_one_finishes(project):
    project.run()
    project.configure(gates=False)
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (20_000, 20_000))
    result = project.run_command("run", preexec_fn=limit_file_size)
    assert result.returncode == 1 and "File too large" in project.status["corpora"]["news"]["message"]
    assert project.releases.list_versions() == [project.latest] and find_corruption(project.latest) == []
    assert project.run_workflow().jobs == ["publish"]


def test_a_url_is_checked_on_each_run_and_its_password_is_stored_nowhere(project):
    handler = partial(SimpleHTTPRequestHandler, directory=project.directory / "text")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.configure(sources=[{"url": f"http://me:hunter2@127.0.0.1:{server.server_port}/a.txt?token=hunter2"}])
        result = project.run_command("run")
        assert result.returncode == 0 and "hunter2" not in result.stdout + result.stderr
        assert project.run_workflow().jobs == []
        os.utime(project.write("a.txt", [*make_topic_sentences(600), "otter"]), (time.time() + 60,) * 2)
        project.run_workflow()
        server.shutdown()
    assert "otter" in project.load_table().words
    files = [path for path in project.directory.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"hunter2" in path.read_bytes()] == ["config.yaml"]


def test_a_download_with_a_checksum_is_a_job_whose_credentials_are_stored_nowhere(project, tmp_path_factory):
    environment = os.environ | {"LEXMILL_CACHE": str(cache_directory := tmp_path_factory.mktemp("cache"))}
    handler = partial(SimpleHTTPRequestHandler, directory=project.directory / "text")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, checksum = (
            f"http://me:hunter2@127.0.0.1:{server.server_port}/a.txt",
            compute_sha256(project.directory / "text/a.txt"),
        )
        project.configure(sources=[{"url": url, "sha256": "0" * 64}])
        assert "news: failed: download: wrong checksum" in project.run_workflow(env=environment).output
        project.configure(sources=[{"url": url, "sha256": checksum}])
        result = project.run_workflow("--printshellcmds", "--quiet", "host", env=environment)
        server.shutdown()
    assert result.succeeded and result.jobs[:2] == ["download", "tokenize"] and "hunter2" not in result.output
    assert project.manifest["sources"][0]["files"][0]["bytes"] == (project.directory / "text/a.txt").stat().st_size
    paths = [path for root in (project.directory, cache_directory) for path in root.rglob("*") if path.is_file()]
    assert [path.name for path in paths if b"hunter2" in path.read_bytes()] == ["config.yaml"]
    shutil.rmtree(cache_directory)
    assert project.run_workflow(env=environment).jobs == []


def test_a_source_file_that_vanishes_during_the_run_fails_only_its_corpus(project):
    (project.directory / "other.txt").write_text("\n".join(make_topic_sentences(100)))
    rule = 'onstart:\n    os.remove("other.txt")\n'
    (project.directory / "our-rules.smk").write_text(rule)
    other = {"name": "other", "sources": [{"path": "other.txt"}], "evaluation": []}
    project.configure(others=[other], rule_files=["our-rules.smk"])
    assert not project.run_workflow().succeeded
    assert project.latest.name == "v0001" and "other.txt" in project.status["corpora"]["other"]["message"]


def test_the_wheel_does_the_job_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    install = ["--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    # The libraries are borrowed from this environment, which needs no network; its own lexmill is not.
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    (site / "libraries.pth").write_text(str(Path(np.__file__).parents[1]))
    lexmill = partial(subprocess.run, executable=tmp_path / "env/bin/lexmill", cwd=tmp_path, check=True)

    lexmill(["lexmill", "init", "demo", "--no-distilled"])
    assert (tmp_path / "demo/config.yaml").read_bytes() == (ROOT / "config.yaml").read_bytes()
    (tmp_path / "notes.txt").write_text("I love watching movie\nI like watching movie\n")
    lexmill(["lexmill", "init", "--corpus", "notes.txt", "--language", "en", "--no-distilled"])
    lexmill(["lexmill", "run", "--cores", "8"])
    manifest = read_json(tmp_path / "releases/notes/latest/manifest.json")
    assert list(manifest["models"]) == ["cbow", "skipgram", "nnlm", "kn5", "mix"]
    lexmill(["lexmill", "verify", "releases/notes/latest"])
