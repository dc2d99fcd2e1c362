"""What a consumer has built keeps working, or the break is announced."""

import shutil

import numpy as np
import pytest

import lexmill
from lexmill.evaluation.results import EvaluationResult
from lexmill.io.files import read_json
from lexmill.model_resolution.grid import SelectionSettings
from lexmill.models.svd.training import get_defaults
from lexmill.release import candidate
from lexmill.release.model_selection import select_best_variant
from lexmill.vectors.alignment import compute_residual
from tests.project import SKIPGRAM
from tests.release.helpers import KN3, list_failed_gates, make_junk, make_markov_sentences, run_night, start_project
from tests.support import make_topic_sentences

GRID = {"name": "skipgram", "kind": "skipgram", "epochs": 5, "grid": {"vector_size": [24, 32]}, "select": "ndcg_at_10"}


def get_ids(project):
    table = project.load_table()
    return dict(zip(table.words, table.ids.tolist(), strict=True))


def test_held_candidate_takes_no_ids_and_gets_free_ones_if_it_is_promoted_later(project):
    project.run()
    junk_path = project.write("junk.txt", make_junk(600))
    assert run_night(project) == "held"
    junk_path.unlink()
    project.write("b.txt", [f"{line} newcomer" for line in make_topic_sentences(20, seed=1)])
    project.run()
    assert lexmill.load(project.latest).vectors("skipgram").embedding_matrix().shape[0] == 2 + 72 + 1
    old_ids = get_ids(project)
    assert "a copy of v0002" in project.invoke("promote", "releases/news/v0002").output
    assert project.invoke("verify", "releases/news").exit_code == 0
    ids, registry = old_ids | get_ids(project), read_json(project.releases.directory / "ids.json")
    assert old_ids.items() <= ids.items()
    assert all(registry[word_id] == word for word, word_id in ids.items())
    project.write("junk.txt", make_junk(600))
    project.run()
    text_change = project.newest_manifest["text_change"]  # Against the copy, which has no b.txt.
    assert (text_change["added_document_count"], text_change["removed_document_count"]) == (20, 0)


def test_promoted_candidate_keeps_its_ids_in_the_next_release(project):
    project.run()
    project.write("junk.txt", make_junk(600))
    project.run()
    project.invoke("promote", "releases/news")
    old_ids = get_ids(project)
    project.write("b.txt", ["newcomer newcomer"])
    project.run()
    assert (project.manifest["previous"], get_ids(project)) == ("v0002", old_ids | {"newcomer": len(old_ids) + 2})


def test_consumer_can_tell_two_histories_apart(project, tmp_path_factory):
    project.run()
    first_id = lexmill.load(project.latest).release_id
    backup = (project.directory / "releases").copy(
        tmp_path_factory.mktemp("backup") / "releases", follow_symlinks=False
    )
    project.write("b.txt", ["otter"])
    project.run()
    lost_id = lexmill.load(project.latest).release_id
    shutil.rmtree(project.directory / "releases")
    backup.move(project.directory / "releases")
    project.write("b.txt", ["heron"])
    project.run()
    release = lexmill.load(project.latest)
    assert release.version == "v0002"
    assert (release.is_descendant_of(first_id), release.is_descendant_of(lost_id)) == (True, False)


def test_renamed_corpus_is_noticed(project):
    project.run()
    project.configure(name="articles")
    project.run()
    (warning,) = project.status["corpora"]["articles"]["warnings"]
    assert "move releases/news there" in warning
    assert "has the text of news" in (project.directory / "releases/articles/latest/report.html").read_text("utf-8")


def test_frequent_new_phrase_is_announced_as_a_continuity_break(project):
    start_project(project, tokenizer={"phrases": {"threshold": 2}}, gates={"max_score_drop": False})
    project.write("b.txt", [f"new york {line}" for line in make_markov_sentences(60, 1)])
    assert run_night(project) == "published"
    assert not project.manifest["continuity"]["kept"]
    assert "new_york" in project.corpus_status["continuity_problems"][0]


def test_svd_defaults_have_no_jump():
    defaults = [get_defaults(round(size)) for size in np.geomspace(1e6, 2e7, 300)]
    assert np.abs(np.diff([values["singular_power"] for values in defaults])).max() < 0.005
    assert defaults[0] == {"sample": 0, "singular_power": 0.5, "passes": 12}
    assert defaults[-1] == {"sample": 1e-4, "singular_power": 0, "passes": 6}


def test_default_that_changes_with_the_vocabulary_size_is_announced(project):
    project.run()
    project.write("b.txt", make_topic_sentences(200, seed=1, topics=10))
    project.run()
    assert "skipgram's default center changed from False to True, with" in " ".join(project.corpus_status["warnings"])


def test_short_training_is_not_held_for_drift(project):
    rng = np.random.default_rng(0)
    lines = [" ".join(f"w{rank % 2000}" for rank in ranks) for ranks in rng.zipf(1.1, (8000, 10))]
    project.configure([SKIPGRAM | {"epochs": 2}])
    for line_count in (7760, 8000):
        project.write("a.txt", lines[:line_count])
        project.run()
    assert [gate["status"] for gate in project.manifest["gates"] if gate["name"] == "centred_cosine"] == ["passed"]
    assert project.latest.name == "v0002"


@pytest.mark.parametrize(("advantage", "expected"), [(0.002, "old"), (0.2, "new")])
def test_grid_keeps_its_previous_winner_unless_it_is_beaten_beyond_noise(advantage, expected):
    values, keys = np.random.default_rng(0).uniform(0.2, 0.6, 100), np.arange(100)
    variants = {
        name: [EvaluationResult("retrieval", "d", "ndcg_at_10", 100, keys, item_values)]
        for name, item_values in {"new": values[::-1] + advantage, "old": values}.items()
    }
    selection = SelectionSettings(metric="ndcg_at_10")
    assert select_best_variant("grid", variants, selection) == "new"
    assert select_best_variant("grid", variants, selection, incumbent="old") == expected


def test_grid_keeps_its_vector_size_and_a_change_without_a_config_change_is_held(project, monkeypatch):
    project.configure([GRID], holdout=0.1)
    sizes = []
    for night in range(4):
        project.write("b.txt", make_topic_sentences(10 * night, seed=night + 1))
        project.run()
        sizes.append(project.manifest["models"]["skipgram"]["dimensions"])
    assert len(set(sizes)) == 1
    monkeypatch.setattr(candidate, "select_best_variant", lambda *_: f"skipgram-vector_size{56 - sizes[0]}")
    project.write("b.txt", make_topic_sentences(50, seed=9))
    assert (run_night(project), list_failed_gates(project)) == ("held", ["continuity"])


def test_toggling_center_leaves_the_published_vectors_in_place(project):
    project.configure([SKIPGRAM | {"center": False}])
    project.run()
    old = project.load_table()
    project.configure([SKIPGRAM | {"center": True}])
    project.run()
    assert project.manifest["continuity"]["kept"]
    assert compute_residual(project.load_table(), old) < 0.01


def test_dropping_freeze_is_a_continuity_break(project):
    project.run()
    shutil.copy(project.latest / "skipgram/vectors.txt", project.directory / "initial.txt")
    for is_frozen in (True, False):
        project.configure([SKIPGRAM | {"init_from": "initial.txt", "freeze": is_frozen}])
        assert run_night(project) == "published"
    assert "is no longer frozen" in project.manifest["continuity"]["problems"][0]


def test_large_residual_is_a_continuity_break_that_is_held(project):
    project.run()
    renamed = {f"t{topic}w{word}": f"t{word % 6}w{topic + word // 6 * 6}" for topic in range(6) for word in range(12)}
    project.write("a.txt", [" ".join(map(renamed.get, line.split())) for line in make_topic_sentences(600)])
    assert (run_night(project), list_failed_gates(project)) == ("held", ["continuity"])
    assert "residual after alignment" in project.newest_manifest["continuity"]["problems"][0]


@pytest.mark.parametrize("frequency", ["", " 50"])
def test_truncated_user_dictionary_is_held_and_an_extended_one_is_published(project, frequency):
    dictionary = project.directory / "terms.txt"
    project.configure([KN3], tokenizer={"kind": "jieba", "user_dicts": ["terms.txt"]})
    states = []
    for text in ("螺蛳粉\n云计算\n", "螺蛳粉\n云计算\n透视表\n", ""):
        dictionary.write_text(text.replace("\n", f"{frequency}\n"), encoding="utf-8")
        states.append(run_night(project))
    assert states == ["published", "published", "held"]
    assert "The user dictionaries went from 3 to 0 entries." in project.newest_manifest["continuity"]["problems"]


@pytest.mark.parametrize(
    ("new_options", "added_count", "gates", "expected"),
    [
        ({}, 100, {}, (0.7, 0.35)),
        ({}, 100, {"min_centred_cosine": 0.3}, (0.3, 0.35)),
        ({}, 1000, {}, (0.5, 0.15)),
        ({"seed": 2}, 100, {}, (0.5, 0.15)),
    ],
    ids=["ordinary night", "the user's limit", "large growth", "new settings"],
)
def test_drift_gates_are_strict_only_when_little_should_have_moved(project, new_options, added_count, gates, expected):
    start_project(project, [SKIPGRAM], gates=gates)
    project.configure([SKIPGRAM | new_options], gates=gates)
    project.write("b.txt", make_markov_sentences(added_count, seed=1))
    project.run()
    limits = {gate["name"]: gate["limit"] for gate in project.newest_manifest["gates"]}
    assert (limits["centred_cosine"], limits["neighbour_overlap"]) == expected


def test_drift_gates_stay_loose_for_gensim_whose_randomness_is_not_keyed(project):
    start_project(project, [SKIPGRAM | {"engine": "gensim"}])
    project.write("b.txt", make_markov_sentences(100, seed=1))
    project.run()
    assert {gate["name"]: gate["limit"] for gate in project.newest_manifest["gates"]}["centred_cosine"] == 0.5
