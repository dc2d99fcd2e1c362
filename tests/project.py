"""A project directory for tests: write its text and config, and run the workflow in it."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import yaml
from click.testing import CliRunner

from lexmill.cli.main import run_lexmill
from lexmill.io.files import read_json
from lexmill.pipeline.__main__ import run_step
from lexmill.pipeline.jobs import format_label, is_complete, read_input
from lexmill.pipeline.run import Run
from lexmill.release.store import ReleaseStore
from lexmill.vectors.table import WordTable
from tests.support import make_topic_sentences

LEXMILL = str(Path(sys.executable).with_name("lexmill"))
# A command prefix under which file permissions apply to root too.
UNPRIVILEGED = [shutil.which("setpriv"), "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
SKIPGRAM = {"name": "skipgram", "kind": "skipgram", "vector_size": 16, "epochs": 5}


@dataclass
class RunResult:
    jobs: list[str]  # Such as "corpus" and "train skipgram", in the order that they ran.
    succeeded: bool
    output: str = ""


class Project:
    """Its corpus is named `news`, and reads the directory `text`."""

    def __init__(self, directory, models=(SKIPGRAM,), **corpus):
        self.directory = directory
        self.releases = ReleaseStore(directory / "releases/news")
        self.write("a.txt", make_topic_sentences(600))
        self.configure(models, **corpus)

    def write(self, name, lines):
        path = self.directory / "text" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    def configure(self, models=(SKIPGRAM,), others=(), rule_files=(), top_level=None, **corpus):
        corpus = {"name": "news", "sources": [{"path": "text"}], "min_count": 1, "evaluation": [], **corpus}
        config = {"corpora": [*others, corpus], "models": list(models), "rule_files": list(rule_files)}
        config |= top_level or {}
        (self.directory / "config.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")

    @property
    def latest(self):
        return self.releases.get_latest()

    @property
    def manifest(self):
        return read_json(self.latest / "manifest.json")

    @property
    def status(self):
        return read_json(self.directory / "results/status.json")

    @property
    def corpus_status(self):
        return self.status["corpora"]["news"]

    @property
    def newest_manifest(self):
        return read_json(self.releases.list_versions()[-1] / "manifest.json")

    def list_states(self):
        return [status.state for status in self.releases.iter_version_states()][::-1]

    def invoke(self, *arguments):
        """Run a command in this process, which is quicker than `run_command`."""
        with contextlib.chdir(self.directory):
            return CliRunner().invoke(run_lexmill, list(map(str, arguments)))

    def load_table(self, model="skipgram"):
        return WordTable.load(self.latest / model)

    def run_command(self, *arguments, **options):
        """Run the installed command, as a user does."""
        command = [*UNPRIVILEGED, LEXMILL, *arguments]
        return subprocess.run(command, cwd=self.directory, capture_output=True, text=True, **options)

    def run_workflow(self, *arguments, **options):
        """Run `lexmill run`, and list the jobs that it completed."""
        process = self.run_command("run", *arguments, **options)
        assert "Traceback" not in process.stderr, process.stderr
        jobs = re.findall(r"^\[\S+ (.+)\] done in", process.stderr, re.MULTILINE)
        return RunResult(jobs, process.returncode == 0, process.stdout + process.stderr)

    def run(self, before_job=lambda stage: None):
        """Publish in this process, for tests that need a release and are not about the workflow."""
        with contextlib.chdir(self.directory), mock.patch.dict(os.environ):
            run, labels = Run([Path("config.yaml")], {}), []
            assert not run.error, run.error
            with run.locks:
                run.start()
                names = [corpus.name for corpus in run.config.corpora if run.request_release(corpus.name)]
                names = [name for name in names if run.get_corpus(name).is_pending]
                for job in (job for name in names for job in run.get_corpus(name).jobs if not is_complete(job.output)):
                    before_job(job.step.stage)
                    run_step(read_input(job.output), job.output, threads=1)
                    labels.append(format_label(job.output))
                return RunResult(labels, run.finish())
