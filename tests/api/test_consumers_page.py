import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from lexmill.cli.main import run_lexmill
from tests.api.release_builder import add_trained_model, make_release

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def find_code_blocks(page_name, language):
    code_blocks = re.findall(rf"```{language}\n(.*?)```", (DOCS_DIRECTORY / page_name).read_text("utf-8"), re.DOTALL)
    assert code_blocks
    return code_blocks


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    release = make_release(directory / "releases/zh/latest")
    add_trained_model(release, directory / "training", name="kn5", kind="kneser_ney")
    (directory / "our-text.txt").write_text("母亲在家\n", "utf-8")
    (directory / "our-terms.txt").write_text("母亲\n父亲\n", "utf-8")
    (directory / "rejected.txt").write_text("男人, 女人\n", "utf-8")
    (directory / "our-pairs.tsv").write_text("母亲\t父亲\t8\n男人\t女人\t7\n", "utf-8")
    return directory


def test_the_python_examples_run_in_order(project, monkeypatch):
    monkeypatch.chdir(project)
    namespace = {}
    for example in find_code_blocks("consumers.md", "python"):
        if not example.startswith("import torch"):  # bench/pytorch_example.py runs this example.
            exec(example, namespace)
    assert namespace["best"] == "母亲在家"


@pytest.mark.parametrize("command", "".join(find_code_blocks("commands.md", "sh")).splitlines())
def test_the_commands_run(project, monkeypatch, command):
    monkeypatch.chdir(project)
    result = CliRunner().invoke(run_lexmill, shlex.split(command)[1:], catch_exceptions=False)
    assert (result.exit_code, bool(result.stdout)) == (0, True)
