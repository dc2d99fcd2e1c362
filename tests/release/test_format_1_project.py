"""A project with every model type, as commit ad1d8dd wrote it on Python 3.13, and its answers. Never regenerate."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lexmill
from lexmill.evaluation.results import load_results, save_results
from lexmill.io.files import read_json, write_json
from lexmill.release_format.integrity import compute_checksums
from tests.release.helpers import KN3, make_markov_sentences, run_night, start_project

PROJECT = Path(__file__).parents[1] / "fixtures/project-v1"
RELEASE = PROJECT / "releases/tiny/v0002"
EXPECTED = read_json(PROJECT.with_name("project-v1.answers.json"))
TEXTS = EXPECTED["texts"]
MODELS = ("cbow", "skipgram", "subword", "svd", "nnlm", "kn3", "mix")


@pytest.fixture
def copied_project(project):
    (project.directory / "text/a.txt").unlink()
    shutil.copytree(PROJECT, project.directory, dirs_exist_ok=True)
    (project.directory / "releases/tiny/latest").symlink_to("v0002")
    return project


def test_diff_reads_the_stored_evaluation_results(copied_project):
    changes = json.loads(copied_project.run_command("diff", "releases/tiny", "--json", check=True).stdout)["changes"]
    expected_changes = [
        change for change in read_json(RELEASE / "manifest.json")["changes"] if change["model"] in MODELS
    ]
    assert len(changes) == len(expected_changes) > 0
    for change, expected in zip(changes, expected_changes, strict=True):
        if change["task"] == "analogy":  # The stored interval clusters a pair's two roles separately.
            for key in ("low", "high"):
                assert change.pop(key) == pytest.approx(expected.pop(key), abs=0.05)
        assert change == pytest.approx(expected, abs=1e-4)


def list_keys(value, prefix):
    """Yield the nested keys of a JSON value. A list stands for its first item."""
    yield prefix
    if isinstance(value, dict):
        for key, item in value.items():
            yield from list_keys(item, f"{prefix}/{key}")
    elif isinstance(value, list) and value:
        yield from list_keys(value[0], prefix)


def list_stored_keys(release):
    """Return each file's name, and the keys of its JSON."""
    keys = set(read_json(release / "manifest.json")["files"])
    for path in release.rglob("*.json"):
        keys.update(list_keys(read_json(path), path.relative_to(release).as_posix()))
    for path in release.rglob("outcomes.npz"):
        with np.load(path) as archive:
            keys.update(list_keys(json.loads(archive["outcomes"].tobytes()), path.relative_to(release).as_posix()))
    return {key for key in keys if not key.startswith("manifest.json/libraries/")}


def test_the_next_release_keeps_the_ids_file_names_and_stored_keys(copied_project):
    copied_project.write("c.txt", ["水獭，母亲，海豹。"])
    assert copied_project.run().succeeded
    release = copied_project.directory / "releases/tiny/v0003"
    assert list_stored_keys(RELEASE) - list_stored_keys(release) == {"manifest.json/sources/files/name"}
    assert lexmill.load(release).vectors("svd").encode(TEXTS).tolist() == EXPECTED["vectors"]["svd"]["ids"]
    assert read_json(release / "manifest.json")["models"]["cbow"]["aligned_to"] == "v0002"


@pytest.mark.parametrize(("order", "expected_state"), [(3, "published"), (1, "held")])
def test_first_run_after_format_1_is_gated_by_rescoring_its_language_model(project, order, expected_state):
    start_project(project, gates={"max_score_drop": 0.5})
    convert_latest_to_format_1(project)
    project.write("b.txt", ["newcomer"])
    project.configure([KN3 | {"order": order}])
    assert run_night(project) == expected_state
    assert [change["metric"] for change in project.newest_manifest["changes"]].count("bits_per_character") == 2


def convert_latest_to_format_1(project):
    results_path, manifest = project.latest / "kn/outcomes.npz", project.manifest
    save_results(
        [result for result in load_results(results_path) if result.metric != "bits_per_character"], results_path
    )
    del manifest["file_signatures"]
    manifest |= {"format_version": 1, "files": compute_checksums(project.latest)}
    write_json(project.latest / "manifest.json", manifest)


def test_first_run_that_masks_every_document_is_published(project):
    lines = make_markov_sentences(1500)
    project.write("a.txt", [f"{line} (415) 555-{index % 100:04d}" for index, line in enumerate(lines)])
    project.configure([KN3 | {"order": 5, "prune": [0]}], tokenizer={"mask_pii": False})
    project.run()
    convert_latest_to_format_1(project)
    project.write("b.txt", ["newcomer"])
    project.configure([KN3 | {"order": 5}])
    assert run_night(project) == "published"
    assert "the upgrade has changed its text" in project.corpus_status["skipped_gates"][-1]
