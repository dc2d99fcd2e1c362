"""`lexmill embed` writes exactly one row for each record."""

import gzip
import json
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import lexmill
from lexmill.cli.main import run_lexmill
from lexmill.errors import LexmillError
from lexmill.sources import record_batches
from tests.project import LEXMILL

LINES = ["", "cat dog", "", "  ", "zebra", "cat " * 40_000 + "fish", "dog\u2028fish\x0ccat", "cat dog", ""]
CELLS = ["", "cat dog", "", 'cat,\n\n"fish"', "zebra", "text", "cat dog", "", "fish"]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(record_batches, "CHARACTERS_PER_BATCH", 100)
    (path := tmp_path / "model.vec").write_text("4 2\ncat 1 0\ndog 0 1\nfish 3 5\ntext 7 2\n")
    return path


def run_embed(model, *arguments, output="out.npy", **options):
    arguments = ["embed", str(model), *arguments, "--output", output]
    return CliRunner().invoke(run_lexmill, arguments, catch_exceptions=False, **options)


def assert_rows_equal(model, texts):
    np.testing.assert_array_equal(np.load("out.npy"), lexmill.load_vectors(model).embed(texts), strict=True)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "-"])
def test_every_line_has_a_row(model, name, newline):
    data = "".join(line + newline for line in LINES).encode("utf-8-sig")
    model.with_name(name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    result = run_embed(model, name, "--json", input=data if name == "-" else b"")
    assert json.loads(result.stdout) == {"output": "out.npy", "rows": 9, "dimensions": 2, "zero_rows": 5}
    assert_rows_equal(model, LINES)
    assert np.load("out.npy")[1].tolist() == [0.5, 0.5]


def test_hard_wrapped_lines_are_joined_only_on_request(model):
    lines = ["the cat and the dog and the fish went to the market in the town and", "the cat came back", ""] * 30
    model.with_name("a.txt").write_text("\n".join(lines) + "\n")
    run_embed(model, "a.txt")
    assert_rows_equal(model, lines)
    run_embed(model, "a.txt", "--format", "paragraphs")
    assert_rows_equal(model, [" ".join(lines[:2])] * 30)


@pytest.mark.parametrize("columns", [["text"], ["note", "text"]])
@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_every_table_row_has_a_row(model, extension, columns):
    frame, name = pd.DataFrame({"note": "", "text": CELLS})[columns], f"a.{extension}"
    if extension in ("csv", "tsv"):
        frame.to_csv(name, index=False, sep="," if extension == "csv" else "\t")
    elif extension in ("jsonl", "json"):
        frame.replace("", None).to_json(name, orient="records", lines=extension == "jsonl")
    else:
        (frame.to_excel if extension == "xlsx" else frame.to_parquet)(name, index=False)
    run_embed(model, name)
    assert_rows_equal(model, CELLS)


@pytest.mark.parametrize(
    ("name", "data", "options", "expected"),
    [
        ("a.csv", b"text\ncat\n\ndog\n", [], ["cat", "", "dog"]),
        ("a.csv", b"id,text\n1,cat\n\n2,dog\n\n", [], ["cat", "dog"]),
        ("a.csv", b"a,b\ncat,dog\n,fish\n", ["--text-field", "[a, b]"], ["cat dog", "fish"]),
        ("a.csv", b"id,text\n1,cat\n2,dog,dog\n3\n4,fish\n", ["--skip-malformed"], ["cat", "", "", "fish"]),
        ("a.jsonl", b'{"text":"cat"}\n{"te\n{}\n{"text":"dog"}\n[\n', ["--skip-malformed"], ["cat", "", "", "dog", ""]),
        ("a.json", b'{"text":"cat"}\n{"te\n{"text":"dog"}\n', ["--skip-malformed"], ["cat", "", "dog"]),
        ("a.csv", b"id,text\n1,cat\nid,text\n2,dog\n", [], ["cat", "", "dog"]),
        ("a.txt", b"cat\n\xff dog\nfish", ["--skip-malformed"], ["cat", "", "fish"]),
        ("a.txt", b"dog: cat\nfish\ndog: fish", ["--text-pattern", ": (?P<text>.*)"], ["cat", "", "fish"]),
        ("a.md", b"# cat\n\ndog\n\nfish\n", [], ["cat", "dog", "fish"]),
        ("a.txt", b"", [], []),
    ],
)
def test_skipped_and_blank_records_keep_the_positions(model, name, data, options, expected):
    model.with_name(name).write_bytes(data)
    result = run_embed(model, name, *options)
    assert_rows_equal(model, expected)
    assert ("malformed record" in result.stderr) == ("--skip-malformed" in options)


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.csv", b"id,text\n" + b"1,cat\n" * 99 + b"2,dog,dog\n", [], "line 101.*--skip-malformed"),
        ("a.csv", b"id,text\n1,\xff\n2,cat\n", ["--skip-malformed"], "line 2"),
        ("a.json", b'[{"text":"cat"},\n{"te\n{"text":"dog"}]\n', ["--skip-malformed"], "not valid JSON"),
        ("a.csv", b"id,body\n1,cat\n", [], "--text-field"),
    ],
)
def test_failure_keeps_the_previous_output(model, name, data, options, message):
    model.with_name(name).write_bytes(data)
    model.with_name("out.npy").write_bytes(b"previous")
    with pytest.raises(LexmillError, match=message):
        run_embed(model, name, *options)
    assert model.with_name("out.npy").read_bytes() == b"previous"
    assert {path.name for path in model.parent.iterdir()} == {name, "out.npy", "model.vec"}


@pytest.mark.parametrize("output", ["a.txt", "link.npy", "model.npy"])
def test_output_never_replaces_an_input(model, output):
    (path := model.with_name("a.txt")).write_text("cat\n")
    os.link(path, "link.npy")
    CliRunner().invoke(run_lexmill, ["export", str(model), "model.npy"], catch_exceptions=False)
    expected = model.with_name(output).read_bytes()
    with pytest.raises(LexmillError, match=f"--output is {output}"):
        run_embed("model.npy", "a.txt", output=output)
    assert model.with_name(output).read_bytes() == expected


def test_installed_command_reads_a_table_from_a_pipe(model):
    command = [LEXMILL, "embed", model, "/dev/stdin", "-o", "out.npy"]
    subprocess.run(command, input=b"id,text\n1,cat\n2,\n3,dog\n", check=True)
    assert np.load("out.npy").tolist() == [[1, 0], [0, 0], [0, 1]]
