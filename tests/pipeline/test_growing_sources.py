import sqlite3
from contextlib import closing

from tests.project import Project


def test_a_growing_log_is_read_to_its_last_planned_line(tmp_path):
    project, log_path = Project(tmp_path), tmp_path / "text/log.jsonl"
    log_path.write_text('{"text": "heron"}\n{"text": "cur')
    remainders = ['lew"}\n']

    def append_record(stage):
        with log_path.open("a") as log:
            log.write(remainders.pop() if remainders else '{"text": "stoat"}\n')

    assert project.run(before_job=append_record).succeeded
    assert {"heron", "curlew", "stoat"} & set(project.load_table().words) == {"heron"}
    assert project.run().succeeded
    assert {"heron", "curlew", "stoat"} <= set(project.load_table().words)


def test_rows_in_a_write_ahead_log_start_a_new_release(tmp_path):
    project = Project(tmp_path, sources=[{"path": "text"}, {"path": "app.db", "query": "select body from tickets"}])
    with closing(sqlite3.connect(tmp_path / "app.db")) as connection:
        connection.executescript("pragma journal_mode=wal; create table tickets (body)")
        for word in ("heron", "stoat"):
            connection.executescript(f"insert into tickets values ('{word}')")
            assert project.run().succeeded
            assert word in project.load_table().words
