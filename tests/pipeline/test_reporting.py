"""What a run tells its operator: the summary, status.json, the report and notify_command."""

import sys
import zipfile

import pytest

from lexmill.io.files import read_json
from lexmill.sources import download
from lexmill.sources.input_file import InputFile
from tests.project import SKIPGRAM
from tests.support import make_topic_sentences

NOTIFY = {"notify_command": [sys.executable, "-c", "import sys; open('notified.json', 'w').write(sys.stdin.read())"]}


def test_summary_of_a_hold_has_a_line_for_each_reason_and_file_and_the_override(project, capsys):
    removed_path = project.write("b.txt", make_topic_sentences(900, seed=1))
    project.run()
    removed_path.unlink()
    project.write("a.txt", make_topic_sentences(500))
    project.write("c.txt", ["t0w0 t0w1"])
    capsys.readouterr()
    project.run()
    lines = [line.strip() for line in capsys.readouterr().err.splitlines()]
    assert lines[0] == "news: held: v0002" and lines[1].startswith("The corpus went from")
    assert lines[2:5] == ["input: added text/c.txt", "input: changed text/a.txt", "input: removed text/b.txt"]
    assert "To publish it anyway: lexmill promote releases/news/v0002" in lines


def test_skipped_gate_empty_source_and_unreachable_server_are_in_summary_status_and_report(
    project, monkeypatch, capsys
):
    cached_path = project.directory / "cached" / ("0" * 64)
    cached_path.parent.mkdir()
    cached_path.write_text("t0w0 t0w1\n")
    cached_path = cached_path.rename(cached_path.with_name(download.compute_sha256(cached_path)))
    monkeypatch.setattr(download, "fetch_source", lambda _: InputFile(cached_path, "feed.txt", is_stale=True))
    sources = [{"path": "text/a.txt"}, {"path": "text/b.txt"}, {"url": "https://example.org/feed.txt"}]
    project.configure(sources=sources)
    for lines in (["t1w0 t1w1"], []):
        project.write("b.txt", lines)
        project.run()
    assert project.corpus_status["warnings"] == [
        "sources[1] (text/b.txt) is empty.",
        "The server of sources[2] (https://example.org/feed.txt) is unreachable, so its cached file was used.",
    ]
    report, summary = (project.latest / "report.html").read_text("utf-8"), capsys.readouterr().out
    assert any("too few well-trained words" in gate for gate in project.corpus_status["skipped_gates"])
    for text in ("is empty.", "is unreachable", "too few well-trained words"):
        assert text in report and text in summary
    assert project.run().jobs == [] and len(project.corpus_status["warnings"]) == 2


@pytest.mark.parametrize(
    ("lines", "settings", "expected_state"),
    [
        (make_topic_sentences(650), {}, None),
        (make_topic_sentences(100), {}, "held"),
        (make_topic_sentences(600), {"sources": [{"path": "absent"}]}, "failed"),
        (make_topic_sentences(600), {"models": [SKIPGRAM | {"vector_size": 8}]}, "published"),
    ],
)
def test_notify_command_gets_the_status_only_of_a_run_that_needs_attention(project, lines, settings, expected_state):
    project.configure(top_level=NOTIFY)
    project.run()
    project.write("a.txt", lines)
    project.configure(top_level=NOTIFY, **settings)
    project.run()
    path = project.directory / "notified.json"
    assert (read_json(path)["corpora"]["news"]["state"] if path.exists() else None) == expected_state


def test_notify_command_also_runs_for_an_invalid_config(project):
    project.configure(top_level=NOTIFY, min_cuont=1)
    assert not project.run_workflow().succeeded
    assert "min_cuont" in read_json(project.directory / "notified.json")["message"]


@pytest.mark.parametrize("command", [["./absent.sh"], [sys.executable, "-c", "exit(3)", "secret-token"]])
def test_failed_notify_command_is_reported_and_loses_nothing(project, command):
    project.run()
    project.configure([SKIPGRAM | {"vector_size": 8}], top_level={"notify_command": command})
    assert not project.run().succeeded
    assert (project.latest.name, project.corpus_status["state"]) == ("v0002", "published")
    assert project.status["notify_error"].startswith("notify_command") and "secret" not in str(project.status)


def test_summary_names_the_documents_that_were_not_read_and_the_report_counts_them(project, capsys):
    for name in ("minutes.doc", "logo.png"):
        project.write(name, ["binary"])
    project.write("empty.html", ["<html><body><script>track()</script></body></html>"])
    with zipfile.ZipFile(project.directory / "text/old.zip", "w") as archive:
        archive.writestr("notes.txt", "t0w0 t0w1\n")
        archive.writestr("budget.doc", "binary")
    for _ in range(2):
        project.run()
        assert sorted(project.corpus_status["warnings"]) == [
            "skipped text/empty.html: a document without text",
            "skipped text/minutes.doc: an unsupported document format",
            "skipped text/old.zip: budget.doc: an unsupported document format",
        ]
        assert "warning: skipped text/minutes.doc" in capsys.readouterr().out
    report = (project.latest / "report.html").read_text("utf-8")
    assert report.count("an unsupported document format") == 1 and "minutes" not in report
    assert '2 files <span class="note">an unsupported document format' in report


@pytest.mark.parametrize(
    ("rules", "targets", "expected_message"),
    [
        ("import absent_module", [], "No module named 'absent_module'"),
        (
            'rule up:\n    input: get_release_manifest("news"), "absent.txt"\n    output: "up.txt"',
            ["up.txt"],
            "absent.txt",
        ),
    ],
    ids=["on load", "in the graph"],
)
def test_error_in_a_users_rule_file_is_in_the_status_and_is_notified(project, rules, targets, expected_message):
    rule_path = project.directory / "ours.smk"
    rule_path.touch()
    project.configure(rule_files=[rule_path.name], top_level=NOTIFY)
    assert project.run().succeeded
    rule_path.write_text(f"{rules}\n")
    assert project.run_command("run", *targets).returncode == 1
    assert project.status["state"] == "failed" and expected_message in project.status["message"]
    assert read_json(project.directory / "notified.json") == project.status
