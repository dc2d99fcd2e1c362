"""The workflow where it is really started: in containers, service accounts, clusters and by mistake."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from lexmill.code_hash import SOURCE_ROOT
from tests.pipeline.test_targets import KNESER_NEY, OTHER_CORPUS, run_snakemake
from tests.pipeline.test_workflow import wait_until
from tests.project import LEXMILL, SKIPGRAM


def test_a_directory_named_default_and_the_users_profile_do_not_replace_our_profile(project):
    (project.directory / "default").mkdir()
    (project.directory / "profiles/default").mkdir(parents=True)
    (project.directory / "profiles/default/config.yaml").write_text("printshellcmds: true\nuntil: [build_corpus]\n")
    result = project.run_workflow()
    assert (result.succeeded, result.jobs) == (True, ["tokenize", "corpus"])
    assert "Job stats" not in result.output


def test_under_the_users_profile_a_stale_lock_blocks_nothing_and_corpora_fail_independently(project):
    (project.directory / "profiles/default").mkdir(parents=True)
    (project.directory / "profiles/default/config.yaml").write_text("scheduler: greedy\n")
    (project.directory / "other.txt").write_bytes(b"caf\xe9\n")
    project.configure([KNESER_NEY], others=[OTHER_CORPUS])
    (project.directory / ".snakemake/locks").mkdir(parents=True)
    (project.directory / ".snakemake/locks/0.output.lock").write_text("text/a.txt\n")
    assert run_snakemake(project).returncode == 1
    assert {name: status["state"] for name, status in project.status["corpora"].items()} == {
        "other": "failed",
        "news": "published",
    }


def test_a_read_only_home_and_installation_still_publish_and_score(project, tmp_path_factory):
    read_only_directory = tmp_path_factory.mktemp("read-only")
    (read_only_directory / "src").mkdir()
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(SOURCE_ROOT / "lexmill", read_only_directory / "src/lexmill", ignore=ignore)
    for name in ("Snakefile", "workflow", "profiles"):
        (SOURCE_ROOT.parent / name).copy_into(read_only_directory)
    subprocess.run(["chmod", "-R", "a-w", read_only_directory], check=True)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(read_only_directory),
        "PYTHONPATH": str(read_only_directory / "src"),
    }
    project.configure([KNESER_NEY])
    assert project.run_workflow(env=environment).succeeded
    result = project.run_command("score", "releases/news/latest/kn", "t0w0 t0w1", env=environment)
    assert result.returncode == 0 and "t0w0 t0w1" in result.stdout, result.stderr


def test_threads_and_memory_follow_a_containers_limits(project, tmp_path_factory):
    cgroup = tmp_path_factory.mktemp("cgroup")
    (cgroup / "cpu.max").write_text("100000 100000\n")
    (cgroup / "memory.max").write_text(f"{300 * 2**20}\n")
    script = f"from lexmill import system; system.CGROUP_ROOT = system.Path({str(cgroup)!r}); import lexmill.__main__"
    arguments = ["run", "--cores", "8", "--until", "build_corpus", "--verbose"]
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=project.directory, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert "'_cores': 1," in result.stderr and "'mem_mb': 300," in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["run", "--coers", "2"], "unrecognized arguments: --coers"),
        (["run", "--cores", "many"], "--cores"),
        (["run", "--corpus", "new"], "did you mean `news`?"),
        (["run", "--model", "skipgam"], "did you mean `skipgram`?"),
        (["run", "--configfile", "absent.yaml"], "absent.yaml"),
        (["init", "text"], "lexmill init --corpus text"),
    ],
)
def test_a_mistyped_command_is_one_line_and_leaves_nothing(project, arguments, expected_text):
    paths = sorted(project.directory.rglob("*"))
    result = project.run_command(*arguments)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and expected_text in line
    assert sorted(project.directory.rglob("*")) == paths


def test_a_run_in_a_directory_without_a_config_is_one_line_and_leaves_nothing(tmp_path):
    result = subprocess.run([LEXMILL, "run"], cwd=tmp_path, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "lexmill init" in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("number", "send_signal"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_a_signal_is_named_as_the_cause_without_a_traceback(project, number, send_signal):
    project.configure([SKIPGRAM | {"epochs": 2000}])
    options = {"stderr": subprocess.PIPE, "text": True, "process_group": 0}
    with subprocess.Popen([LEXMILL, "run"], cwd=project.directory, **options) as process:
        wait_until(lambda: any(project.directory.glob("results/news/tokenize/.partial-*")))
        send_signal(process.pid, number)
        errors = process.communicate(timeout=100)[1]
    assert process.returncode == 1 and "Traceback" not in errors
    assert project.status["state"] == "failed"
    assert project.status["corpora"]["news"]["message"].endswith(f"the run was stopped by {number.name}")


def test_an_executor_gets_no_credentials_and_its_refusal_is_shown_in_its_own_words(project):
    refusal = "sbatch: error: Invalid account or account/partition combination specified"
    plugin_directory = project.directory / "plugins/snakemake_executor_plugin_refusing"
    plugin_directory.mkdir(parents=True)
    (plugin_directory / "__init__.py").write_text(REFUSING_EXECUTOR.format(refusal=refusal))
    search_path = os.pathsep.join([str(plugin_directory.parent), str(SOURCE_ROOT)])
    variables = {"PYTHONPATH": search_path, "PIP_INDEX_URL": "https://me:hunter2@example.org/simple", "TEAM": "search"}
    result = project.run_workflow("--executor", "refusing", "--jobs", "2", env=os.environ | variables)
    assert not result.succeeded and refusal in result.output
    submitted_environment = (project.directory / "environment.txt").read_text()
    assert "TEAM" in submitted_environment and "hunter2" not in submitted_environment
    assert project.status["corpora"]["news"]["message"].startswith(f"tokenize: {refusal}")


REFUSING_EXECUTOR = """
import subprocess

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings

common_settings = CommonSettings(non_local_exec=True, implies_no_shared_fs=False, job_deploy_sources=False)


class Executor(RemoteExecutor):
    def run_job(self, job):
        subprocess.run("env > environment.txt", shell=True)
        self.report_job_error(SubmittedJobInfo(job), {refusal!r})

    async def check_active_jobs(self, active_jobs):
        for job in active_jobs:
            yield job

    def cancel_jobs(self, active_jobs):
        pass
"""
