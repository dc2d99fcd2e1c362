import functools
from datetime import date, timedelta

import pytest

from lexmill.pipeline import scan, sharding
from tests.project import SKIPGRAM, Project
from tests.support import make_topic_sentences

FIRST_DAY = date(2026, 3, 2)  # A Monday.
KNESER_NEY = {"name": "kn", "kind": "kneser_ney", "order": 2}


@pytest.fixture
def run_night(monkeypatch):
    corpus_files = scan.CorpusFiles

    def run_on_day(project, day_index):
        run_date = FIRST_DAY + timedelta(day_index)
        monkeypatch.setattr(scan, "CorpusFiles", functools.partial(corpus_files, run_date=run_date))
        return project.run().jobs

    return run_on_day


def create_project(directory, max_age_days):
    source = {"path": "text/*.csv", "date_field": "day", "max_age_days": max_age_days}
    return Project(directory, [KNESER_NEY], sources=[source], min_count=3, holdout=0.1)


def write_day(project, index):
    """A weekend's day has a quarter of the records. Some words belong to one day."""
    day = FIRST_DAY + timedelta(index)
    lines = make_topic_sentences(50 if day.weekday() >= 5 else 200, seed=index, words=30)
    rows = (f"{day},{line} d{index}n{number % 20}" for number, line in enumerate(lines))
    return project.write(f"{index}.csv", ["day,text", *rows])


def list_failed_gates(project):
    return {gate["name"] for gate in project.newest_manifest["gates"] if gate["status"] == "failed"}


def test_a_short_window_rolls_over_a_weekend_and_tokenizes_only_new_files(tmp_path, run_night, monkeypatch):
    monkeypatch.setattr(sharding, "MAX_SHARD_BYTES", 1)
    project = create_project(tmp_path, max_age_days=2)
    write_day(project, 2)
    for index in range(3, 9):
        write_day(project, index)
        jobs = run_night(project, index + 1)
        assert project.corpus_status["state"] == "published", project.corpus_status
        assert sum(job.startswith("tokenize") for job in jobs) == (2 if index == 3 else 1)
    assert project.manifest["run_date"] == "2026-03-11"
    assert list(project.manifest["summary"]["sources"][0]["window"]["characters_by_date"]) == [
        "2026-03-09",
        "2026-03-10",
    ]


def test_a_lost_file_and_a_drained_window_are_held_until_the_text_arrives(tmp_path, run_night):
    project = create_project(tmp_path, max_age_days=7)
    paths = [write_day(project, index) for index in range(7)]
    run_night(project, 7)
    for path in paths[2:4]:
        path.unlink()
    write_day(project, 7)
    run_night(project, 8)
    assert "corpus_shrinkage" in list_failed_gates(project)
    write_day(project, 2), write_day(project, 3)
    run_night(project, 8)
    assert project.corpus_status["state"] == "published"
    write_day(project, 12)
    run_night(project, 13)
    assert "corpus_shrinkage" in list_failed_gates(project)
    for index in range(8, 12):
        write_day(project, index)
    run_night(project, 13)
    assert project.corpus_status["state"] == "published"


def test_a_corpus_without_a_window_does_not_depend_on_the_date(tmp_path, run_night):
    project = Project(tmp_path, [KNESER_NEY])
    run_night(project, 0)
    assert run_night(project, 400) == []
    assert "run_date" not in project.manifest


def test_ids_have_only_the_holdout_dataset_and_a_worse_model_is_held(tmp_path):
    source = {"path": "text/*.csv", "text_field": "item", "group_by": "session"}
    settings = {"sources": [source], "tokenizer": "ids", "evaluation": None, "holdout": 0.1}
    project = Project(tmp_path, [SKIPGRAM], **settings)
    sessions = make_topic_sentences(1500, topics=20)
    events = [(index, item.upper()) for index, session in enumerate(sessions) for item in session.split()]
    project.write("events.csv", ["session,item", *(f"{session},{item}" for session, item in events)])
    project.run()
    assert project.manifest["evaluation"] == []
    assert "T0W0" in project.load_table().words
    project.configure([SKIPGRAM | {"vector_size": 2}], **settings)
    project.run()
    assert {change["dataset"] for change in project.newest_manifest["changes"]} == {"holdout-retrieval"}
    assert "score_drop" in list_failed_gates(project)
