import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lexmill
from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.release.store import ReleaseStore
from lexmill.release_format.integrity import find_corruption
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.table import WordTable
from tests.project import SKIPGRAM
from tests.support import make_topic_sentences

COLD_START = SKIPGRAM | {"warm_start": False}
BIGRAMS = {"name": "kn2", "kind": "kneser_ney", "order": 2}
NNLM = {"name": "nnlm", "kind": "nnlm", "epochs": 2}


def load_ids(project):
    return dict(zip(project.load_table().words, project.load_table().ids.tolist(), strict=True))


def compute_cosines(new, old):
    return (normalize_rows(new.vectors[[new.rows[word] for word in old.words]]) * normalize_rows(old.vectors)).sum(
        axis=1
    )


@pytest.mark.parametrize("align", [True, False])
def test_vectors_from_another_seed_match_the_old_vectors_only_if_aligned(project, align):
    project.configure([COLD_START], align=align)
    project.run()
    old = project.load_table()
    project.configure([COLD_START | {"seed": 2}], align=align)
    assert project.run().succeeded
    assert (compute_cosines(project.load_table(), old).mean() > 0.9) == align
    assert project.manifest["continuity"]["kept"] == align


def test_alignment_preserves_centered_cosines_and_sentence_scores(project):
    for seed in (1, 2):
        project.configure([NNLM | {"seed": seed}])
        project.run()
    directory = project.directory / next(
        stage["folder"] for stage in project.manifest["stages"] if stage["step"] == "train"
    )
    published, trained = (
        normalize_rows(table.vectors - table.vectors.mean(axis=0))
        for table in (project.load_table("nnlm"), WordTable.load(directory))
    )
    assert not np.allclose(published, trained, atol=0.01)
    np.testing.assert_allclose(published @ published.T, trained @ trained.T, atol=1e-5)
    aligned_score = lexmill.load(project.latest).language_model("nnlm").score(["t1w1 t1w2"])
    shutil.rmtree(project.directory / "releases")
    assert project.run().jobs == ["align nnlm", "publish"]
    assert list(lexmill.load(project.latest).language_model("nnlm").score(["t1w1 t1w2"])) == list(aligned_score)


def test_ids_are_stable_across_reordering_removal_rollback_and_cleanup(project):
    project.write("a.txt", ["cat cat cat dog dog eel"])
    project.run()
    assert load_ids(project) == {"cat": 2, "dog": 3, "eel": 4}
    project.write("a.txt", ["eel eel eel fox cat"])
    project.run()
    assert load_ids(project) == {"eel": 4, "cat": 2, "fox": 5}
    project.releases.set_latest(project.releases.list_versions()[0])
    shutil.rmtree(project.releases.list_versions()[1])
    project.write("a.txt", ["gnu gnu cat"])
    project.run()
    assert load_ids(project) == {"gnu": 6, "cat": 2}
    project.write("a.txt", ["dog fox gnu"])
    project.run()
    assert load_ids(project) == {"dog": 3, "fox": 5, "gnu": 6}
    project.invoke("clean", "--keep-releases", 1)
    project.write("a.txt", ["dog eel"])
    project.run()
    assert load_ids(project) == {"dog": 3, "eel": 7}


def test_missing_id_registry_is_rebuilt_without_reusing_an_id(project):
    for text in ("cat cat cat owl owl dog", "cat cat owl"):
        project.write("a.txt", [text])
        project.run()
    project.invoke("clean", "--keep-releases", 1)
    (project.releases.directory / "ids.json").unlink()
    project.write("a.txt", ["eel eel cat"])
    project.run()
    assert load_ids(project) == {"eel": 5, "cat": 2}


def test_outdated_id_registry_does_not_reuse_an_id(project):
    registry_path = project.releases.directory / "ids.json"
    project.write("a.txt", ["cat cat dog"])
    project.run()
    backup = registry_path.read_bytes()
    project.write("a.txt", ["cat cat owl"])
    project.run()
    registry_path.write_bytes(backup)
    project.write("a.txt", ["eel eel eel owl owl dog"])
    project.run()
    assert load_ids(project) == {"eel": 5, "owl": 4, "dog": 3}


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"models": [SKIPGRAM | {"vector_size": 8}]}, "vector size changed from 16 to 8"),
        ({"tokenizer": {"kind": "whitespace"}}, "tokenizer has changed"),
        ({"models": [SKIPGRAM | {"name": "other"}]}, "skipgram is no longer published"),
    ],
)
def test_continuity_problem_appears_in_manifest_and_report(project, change, expected_message):
    project.run()
    project.configure(**change)
    assert project.run().succeeded
    assert not project.manifest["continuity"]["kept"]
    assert expected_message in project.manifest["continuity"]["problems"][0]
    assert expected_message in (project.latest / "report.html").read_text(encoding="utf-8")


def test_corpus_growth_passes_and_halving_is_held_until_promoted(project):
    project.run()
    second_file = project.write("b.txt", make_topic_sentences(600, seed=1))
    assert project.run().succeeded
    second_file.unlink()
    assert not project.run().succeeded
    assert project.list_states() == ["superseded", "latest", "held"]
    assert "a loss of 50%" in project.status["corpora"]["news"]["message"]
    rerun = project.run()
    assert (rerun.jobs, rerun.succeeded, project.status["state"]) == ([], False, "held")
    assert (project.releases.list_versions()[-1] / "report.html").exists()
    assert project.run_command("promote", "releases/news").stdout == "news: latest is v0003 (was v0002)\n"
    assert project.run().succeeded


def test_text_in_the_wrong_encoding_is_held(project):
    project.run()
    project.write("b.txt", [line.replace("w", "Ã©") for line in make_topic_sentences(600, seed=1)])
    assert not project.run().succeeded
    assert project.latest.name == "v0001"


def test_oov_tokens_below_min_count_are_held(project):
    project.configure([BIGRAMS], min_count=5)
    project.run()
    project.write("b.txt", [" ".join(f"x{line}y{word}" for word in range(10)) for line in range(600)])
    assert not project.run().succeeded


def test_twentyfold_growth_of_a_small_corpus_passes(project):
    lines = [" ".join(f"w{rank}" for rank in ranks) for ranks in np.random.default_rng(0).zipf(1.15, (3000, 10))]
    project.configure([BIGRAMS], min_count=2)
    project.write("a.txt", lines[:150])
    project.run()
    project.write("b.txt", lines[150:])
    assert project.run().succeeded
    assert {gate["status"] for gate in project.manifest["gates"] if not gate["model"]} == {"passed"}


@pytest.mark.parametrize("loses_text", [False, True])
def test_tokenizer_change_is_held_only_if_the_corpus_also_shrinks(project, loses_text):
    lines = [line.upper() for line in make_topic_sentences(600)]
    project.configure([BIGRAMS])
    project.write("a.txt", lines)
    project.run()
    project.configure([BIGRAMS], tokenizer={"lowercase": False})
    project.write("a.txt", lines[:300] if loses_text else lines)
    assert project.run().succeeded != loses_text


def test_next_run_completes_a_publish_killed_between_rename_and_symlink(project, monkeypatch):
    project.run()
    project.write("b.txt", make_topic_sentences(100, seed=1))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ReleaseStore, "_link_latest", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        project.run()
    assert project.latest.name == "v0001"
    assert project.run().succeeded
    assert [version.name for version in project.releases.get_lineage()] == ["v0002", "v0001"]


def test_select_publishes_the_best_variant_under_the_grid_name(project):
    project.write("a.txt", [f"n{line} a b c a c b a b c a c b" for line in range(400)])
    project.configure(
        [{"name": "kn", "kind": "kneser_ney", "grid": {"order": [1, 3]}, "select": "perplexity"}],
        holdout=0.1,
        deduplicate=False,
    )
    assert project.run().succeeded
    assert project.manifest["grids"]["kn"]["chosen"] == "kn-order3"
    assert {name: model["settings"]["order"] for name, model in project.manifest["models"].items()} == {"kn": 3}
    assert {row["model"] for row in read_json(project.latest / "metrics.json")} == {"kn", "kn-order1", "kn-order3"}


def test_newer_format_version_is_rejected(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(LexmillError, match=r"format_version 3.*upgrade lexmill"):
        lexmill.load(tmp_path)


def test_format_1_release_verifies_and_can_precede_a_new_release(project):
    first = project.releases.directory / "v0001"
    shutil.copytree(Path(__file__).parents[1] / "fixtures/release-v1", first)
    assert find_corruption(first) == []
    project.releases.set_latest(first)
    old = load_ids(project)
    project.write("a.txt", [" ".join(old), "newcomer"])
    project.configure(gates=False)
    assert project.run().succeeded
    assert project.manifest["previous"] == "v0001"
    assert load_ids(project) == old | {"newcomer": max(old.values()) + 1}
