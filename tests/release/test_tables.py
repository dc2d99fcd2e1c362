import csv
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import lexmill
from lexmill.release_format.tables import build_metrics_dataframe, write_metrics_csv
from tests.api.release_builder import make_release
from tests.project import SKIPGRAM, Project

STORED_RELEASE = Path(__file__).parents[1] / "fixtures/project-v1/releases/tiny/v0002"
SECTIONS = ["=1+1", "+a", "-a", "@a", "NA", "007", "家庭"]


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def run_and_list_imports(project, *arguments):
    """Return the modules that a command's processes import."""
    result = project.run_command(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, check=True)
    return re.findall(r"^import time:.*\| +(\S+)$", result.stderr, re.MULTILINE)


@pytest.fixture(scope="module")
def published_project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    questions = (f": {name}\nt0w0 t0w{index + 1} t1w0 t1w1\n" for index, name in enumerate(SECTIONS))
    (directory / "questions.txt").write_text("".join(questions), encoding="utf-8")
    datasets = [{"name": "NA", "task": "analogy", "source": {"path": "questions.txt"}}]
    models = [SKIPGRAM | {"name": "007"}, {"name": "kn2", "kind": "kneser_ney", "order": 2}]
    project = Project(directory, models, evaluation=datasets, holdout=0.1)
    assert project.run().succeeded
    return project


def test_dataframe_equals_metrics_json_in_a_release_without_metrics_csv():
    release = lexmill.load(STORED_RELEASE)
    assert release.metrics and "metrics.csv" not in release.manifest["files"]
    for row, expected in zip(release.get_metrics_dataframe().to_dict("records"), release.metrics, strict=True):
        assert {key: value for key, value in row.items() if pd.notna(value)} == {
            key: value for key, value in expected.items() if value is not None
        }


def test_dataframe_without_rows_has_the_same_columns_and_dtypes(tmp_path):
    metrics = lexmill.load(make_release(tmp_path / "v0001")).get_metrics_dataframe()
    assert metrics.empty and metrics.dtypes.equals(lexmill.load(STORED_RELEASE).get_metrics_dataframe().dtypes)


def test_dataframe_keeps_names_as_text(published_project):
    metrics = lexmill.load(published_project.latest).get_metrics_dataframe()
    assert (metrics["model"][0], metrics["dataset"][0]) == ("007", "NA")
    assert list(metrics["section"].dropna().unique()) == SECTIONS


def test_metrics_csv_has_the_values_of_metrics_json_and_no_formula(published_project):
    release, rows = lexmill.load(published_project.latest), read_csv_rows(published_project.latest / "metrics.csv")
    assert "metrics.csv" in release.manifest["files"]
    assert [float(row["value"]) if row["value"] else None for row in rows] == [row["value"] for row in release.metrics]
    assert [row["section"] for row in rows[:8]] == ["", "'=1+1", "'+a", "'-a", "'@a", "NA", "007", "家庭"]


@given(st.text('=+-@ \t\r\n",a母', min_size=1))
@example("\t=1")
def test_csv_escapes_only_formulas_and_keeps_negative_numbers(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "metrics.csv"
    write_metrics_csv(build_metrics_dataframe([{"section": name, "value": -0.5, "n": 1, "total": 1}]), path)
    (row,) = read_csv_rows(path)
    expected = f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
    assert (row["section"], row["value"]) == (expected, "-0.5")


def test_documented_example_gives_one_row_per_model(published_project, monkeypatch):
    monkeypatch.chdir(published_project.directory)
    page = (Path(__file__).parents[2] / "docs/evaluation.md").read_text("utf-8")
    *statements, expression = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0].splitlines()
    exec("\n".join(statements), namespace := {"lexmill": lexmill})
    assert list(eval(expression, namespace).index) == ["007", "kn2"]


@pytest.mark.parametrize("command", ["--help", "run"])
def test_help_and_a_run_with_nothing_to_do_do_not_import_pandas(published_project, command):
    (published_project.directory / "releases/index.html").unlink(missing_ok=True)
    imports = run_and_list_imports(published_project, command)
    assert "click" in imports and "pandas" not in imports


@pytest.mark.parametrize(("model", "stage", "module"), [("007", "align", "scoring"), ("kn2", "evaluate", "perplexity")])
def test_evaluation_job_does_not_import_pandas(published_project, model, stage, module):
    (metadata_path,) = published_project.directory.glob(f"results/news/{stage}/*/job.json")
    metadata_path.unlink()
    imports = run_and_list_imports(published_project, "run", "--model", model)
    assert f"lexmill.evaluation.{module}" in imports and "pandas" not in imports
