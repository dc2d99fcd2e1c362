"""Holds and rollbacks last as long as their cause, and gradual damage adds up."""

import random

import pytest

from lexmill.io.files import read_json, write_json
from lexmill.release import baseline
from tests.release.helpers import KN3, list_failed_gates, make_junk, make_markov_sentences, run_night, start_project


def test_bad_setting_stays_held_when_text_with_a_new_word_is_added(project):
    start_project(project)
    project.configure([KN3 | {"order": 1}])
    assert run_night(project) == "held"
    project.write("b.txt", [f"{line} newcomer" for line in make_markov_sentences(30, 1)])
    assert run_night(project) == "held"
    assert list_failed_gates(project) == ["earlier_rejection", "score_drop"]
    assert "characters that both share" in project.corpus_status["reasons"][0]
    assert project.corpus_status["changes"] == ["models.kn.order: 3 -> 1", "added text/b.txt"]
    project.configure([KN3])
    assert run_night(project) == "published"


def test_shuffled_words_are_held_with_language_models_only(project):
    start_project(project)
    rng = random.Random(0)
    project.write("a.txt", [" ".join(rng.sample(line.split(), 12)) for line in make_markov_sentences(1500)])
    assert run_night(project) == "held"
    assert "each on its own text" in project.corpus_status["reasons"][0]


@pytest.mark.parametrize("file_name", ["spam.txt", "a.txt"])
def test_rolled_back_spam_stays_out_until_it_is_removed(project, file_name):
    start_project(project)
    clean_lines = make_markov_sentences(1500) if file_name == "a.txt" else []
    project.write(file_name, clean_lines + make_junk(60))
    project.write("innocent.txt", make_markov_sentences(60, 1))
    assert run_night(project) == "published"
    project.invoke("rollback", "releases/news")
    project.write(file_name, clean_lines + make_junk(60) + make_markov_sentences(10, 2))
    assert run_night(project) == "held"
    assert project.corpus_status["reasons"] == [
        "v0002 was rolled back, and what it changed since v0001 is still among the inputs."
    ]
    project.invoke("clean", "--keep-releases", 1)
    project.configure([KN3 | {"order": 4}])
    assert run_night(project) == "held"
    project.write(file_name, clean_lines + make_markov_sentences(100, 2))
    assert run_night(project) == "published"


def test_rollback_survives_a_library_upgrade_and_lost_samples_and_ends_with_a_promotion(project):
    start_project(project)
    project.write("spam.txt", make_junk(60))
    project.run()
    project.invoke("rollback", "releases/news")
    manifest_path = project.releases.directory / "v0002/manifest.json"
    write_json(manifest_path, read_json(manifest_path) | {"key": "of other libraries", "libraries": {}})
    project.releases.get_sample_path("v0002").unlink()
    assert run_night(project) == "held"
    project.invoke("promote", "releases/news")
    project.write("b.txt", make_markov_sentences(10, 1))
    assert run_night(project) == "published"


def test_held_junk_is_not_diluted_by_growth_and_looser_gates_release_it(project):
    start_project(project, line_count=600)
    project.write("junk.txt", make_junk(600))
    assert run_night(project) == "held"
    project.write("b.txt", make_markov_sentences(3000, 1))
    assert (run_night(project), list_failed_gates(project)) == ("held", ["earlier_rejection"])
    project.configure([KN3], gates={"max_new_word_share": 0.9})
    assert run_night(project) == "published"


def test_gradual_loss_is_held_against_the_peak_and_a_promotion_sets_a_new_baseline(project):
    start_project(project, gates={"max_score_drop": False})
    lines, states = make_markov_sentences(1500) + make_markov_sentences(60, 1), []
    for line_count in (1560, 1400, 1225):
        project.write("a.txt", lines[:line_count])
        states.append(run_night(project))
    assert states == ["published", "published", "held"]
    assert project.corpus_status["reasons"][0].startswith("Since the baseline v0001: The corpus went from")
    project.invoke("promote", "releases/news")
    project.write("a.txt", lines[:1100])
    assert run_night(project) == "published"


@pytest.mark.parametrize("is_spam", [False, True])
def test_gradual_junk_is_held_once_its_total_passes_the_limit(project, is_spam):
    start_project(project, gates={"max_score_drop": False})
    rng, states = random.Random(0), []
    for night in range(3):
        spam = [" ".join(rng.choices(["w1", "w2", "w3", "w4"], k=12)) for _ in range(250)]
        project.write(f"junk{night}.txt", spam if is_spam else make_junk(250, night))
        states.append(run_night(project))
    assert (states, list_failed_gates(project)) == (["published", "published", "held"], ["new_word_share"])


def test_baseline_advances_with_healthy_growth_and_with_age(project, monkeypatch):
    monkeypatch.setattr(baseline, "MAX_AGE", 2)
    start_project(project)
    baselines = []
    for night, line_count in enumerate((400, 10, 10)):
        project.write(f"b{night}.txt", make_markov_sentences(line_count, night + 1))
        project.run()
        baselines.append(project.manifest["baseline"])
    assert baselines == ["v0002", "v0002", "v0004"]


def write_export(project, good_count, spam_count):
    """Write one file, as a ticket system exports it anew each night."""
    rng = random.Random(0)
    spam = [" ".join(rng.choices([f"pill{index}" for index in range(8)], k=12)) for _ in range(spam_count)]
    project.write("a.txt", make_markov_sentences(2400)[:good_count] + spam)


@pytest.mark.parametrize(
    ("spam_count", "next_spam_count", "settings", "expected_state"),
    [
        (40, 0, {}, "published"),
        (300, 220, {}, "held"),
        (100, 100, {"tokenizer": {"blocklist_files": ["names.txt"]}}, "held"),
        (100, 100, {"tokenizer": {"kind": "whitespace"}}, "held"),
    ],
)
def test_rollback_of_a_nightly_export_lasts_until_its_spam_is_gone(
    project, spam_count, next_spam_count, settings, expected_state
):
    (project.directory / "names.txt").write_text("w7\n")
    project.configure([KN3])
    for counts in ((1500, 0), (2100, spam_count)):
        write_export(project, *counts)
        assert run_night(project) == "published"
    project.invoke("rollback", "releases/news")
    write_export(project, 2200, next_spam_count)
    project.configure([KN3], **settings)
    assert (run_night(project), "earlier_rejection" in list_failed_gates(project)) == (
        expected_state,
        expected_state == "held",
    )
