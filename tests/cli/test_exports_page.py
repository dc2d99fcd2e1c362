import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from lexmill.cli.main import run_lexmill
from tests.project import SKIPGRAM, Project

PAGE = (Path(__file__).parents[2] / "docs/exports.md").read_text("utf-8")


def test_commands_run_in_order(tmp_path, monkeypatch):
    project = Project(tmp_path, [SKIPGRAM, {"name": "kn5", "kind": "kneser_ney"}], name="zh", tokenizer="whitespace")
    project.write("b.txt", ["母亲 t0w1 父亲"])
    assert project.run().succeeded
    for name in ("our-text.txt", "our-terms.txt", "rejected.txt"):
        (tmp_path / name).write_text("母亲\n", "utf-8")
    monkeypatch.chdir(tmp_path)
    for command in "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines():
        result = CliRunner().invoke(run_lexmill, shlex.split(command)[1:], catch_exceptions=False)
        assert (result.exit_code, bool(result.stdout)) == (0, True), command
