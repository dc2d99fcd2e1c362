"""All commands read the same records, stream them, and write output that other programs can read."""

import csv
import gzip
import io
import json
import subprocess

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import lexmill
from lexmill.cli.main import run_lexmill
from lexmill.cli.output import print_batches
from lexmill.errors import LexmillError
from lexmill.sources import record_batches, sandbox
from lexmill.sources.formats import html_text
from tests.api.release_builder import add_trained_model, make_release
from tests.project import LEXMILL

TEXTS = ["母亲的bank", "父亲，money"]
FILES = {
    "a.txt": "\r\n".join(TEXTS).encode("utf-8-sig"),
    "a.jsonl": "".join(json.dumps({"id": "女人", "text": text}) + "\n" for text in TEXTS).encode(),
    "a.csv": ("Export\n\nid;text\n" + "".join(f'女人;"{text}"\n' for text in TEXTS)).encode(),
    "a.parquet": pd.DataFrame({"id": "女人", "text": TEXTS}).to_parquet(),
}
FILES["a.jsonl.gz"] = gzip.compress(FILES["a.jsonl"])


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    directory = make_release(tmp_path_factory.mktemp("release"))
    add_trained_model(directory, tmp_path_factory.mktemp("training"), name="kn", kind="kneser_ney", order=2)
    return directory


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(*arguments, stdin=None):
    return CliRunner().invoke(run_lexmill, list(map(str, arguments)), stdin, catch_exceptions=False)


def parse_tsv(output):
    return list(csv.reader(io.StringIO(output, newline=""), csv.excel_tab, strict=True))


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_commands_read_the_text_of_each_record(release, tmp_path, name, is_piped):
    (tmp_path / name).write_bytes(FILES[name])
    options = ["--text-field", "text"] if name == "a.csv" else []

    def read_output(*arguments):
        return run_command(*arguments, "-" if is_piped else name, *options, stdin=FILES[name]).stdout

    assert [row[-1] for row in parse_tsv(read_output("score", release / "kn", "--file"))] == ["text", *TEXTS]
    assert read_output("tokenize", release, "--file") == "母亲 的 bank\n父亲 money\n"
    assert read_output("coverage", release).startswith("Known: 100.0% of 5 tokens")
    assert json.loads(read_output("evaluate", release / "kn", "--json"))[0]["n"] == 7
    assert json.loads(read_output("embed", release / "skipgram", "-o", "a.npy", "--json"))["rows"] == 2


@pytest.mark.parametrize(("command", "hint"), [("tokenize", "--file a.jsonl"), ("predict", "< a.jsonl")])
def test_file_name_is_not_a_text(release, tmp_path, command, hint):
    (tmp_path / "a.jsonl").write_bytes(FILES["a.jsonl"])
    with pytest.raises(LexmillError, match=f"is a file, not a text; read it with {hint}"):
        run_command(command, release / "kn", "a.jsonl")


def test_lone_surrogate_in_a_record_is_dropped(release):
    output = run_command("score", release / "kn", "--json", stdin='{"text": "bank \\ud83d"}\n').stdout
    assert [row["text"] for row in json.loads(output)] == ["bank"]


@pytest.mark.parametrize("options", [[], ["--json"], ["--tokens"], ["--rank"]])
def test_score_output_does_not_depend_on_the_batch_size(release, monkeypatch, options):
    stdin = "\n\n".join(TEXTS * 3)
    expected = run_command("score", release / "kn", *options, *TEXTS * 3).stdout
    monkeypatch.setattr(record_batches, "CHARACTERS_PER_BATCH", 1)
    assert run_command("score", release / "kn", *options, stdin=stdin).stdout == expected


@pytest.mark.parametrize(
    ("command", "model", "expected"), [("score", "kn", "\t2\t0\tbank\n"), ("similar", "skipgram", "money\t0.8000\n")]
)
def test_record_is_answered_before_the_input_ends(release, command, model, expected):
    arguments = ["timeout", "120", LEXMILL, command, release / model]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for _ in range(2):
            print('{"text": "bank"}', file=process.stdin, flush=True)
            assert any(line.endswith(expected) for line in process.stdout)
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize(
    ("name", "content", "arguments"),
    [
        ("a.html", "<p>bank</p>", ["embed", "-o", "a.npy"]),
        ("a.csv", "text\n<p>bank</p>\n", ["embed", "-o", "a.npy"]),
        ("a.csv", "text,label\n<p>bank</p>,a\n", ["evaluate", "--task", "classification"]),
    ],
)
def test_parser_limit_is_an_error_that_names_the_file(release, tmp_path, monkeypatch, name, content, arguments):
    def exceed_limit(*arguments):
        raise sandbox.ResourceLimitError("expands past the limit")

    monkeypatch.setattr(html_text, "MAX_UNSANDBOXED_TAGS", 0)
    monkeypatch.setattr(html_text, "parse_in_sandbox", exceed_limit)
    (tmp_path / name).write_text(content)
    with pytest.raises(LexmillError, match=f"{name}: expands past the limit; .*--exclude"):
        run_command(arguments[0], release / "skipgram", name, *arguments[1:])


@pytest.mark.parametrize("is_piped", [False, True])
def test_unknown_word_fails_the_command_after_the_others_are_answered(release, is_piped):
    words = ["螺蛳粉", "bank", "mony", "男人"]
    arguments = ["similar", release / "skipgram", "-n", 1, *([] if is_piped else words)]
    result = run_command(*arguments, stdin="\n".join(words))
    assert (result.exit_code, result.stdout) == (1, "bank\tmoney\t0.8000\n男人\t父亲\t0.7071\n")
    assert "'螺蛳粉' is not in the vocabulary" in result.stderr
    assert "'mony' is not in the vocabulary; close spellings: money" in result.stderr
    rows = json.loads(run_command(*arguments, "--json", stdin="\n".join(words)).stdout)
    assert [row["query"] for row in rows] == ["bank", "男人"]


def test_quotes_and_formulas_in_words_stay_text(tmp_path):
    (tmp_path / "a.vec").write_text('5 2\na 1 0\n"quoted 4 3\n@sum(1) 3 4\n=1+1 0 1\nb" -1 0\n')
    expected = [['"quoted', "0.8000"], ["'@sum(1)", "0.6000"], ["'=1+1", "0.0000"], ['b"', "-1.0000"]]
    assert parse_tsv(run_command("similar", "a.vec", "a").stdout) == expected
    assert json.loads(run_command("similar", "a.vec", "a", "--json").stdout)[1]["word"] == "@sum(1)"


@given(st.lists(st.text('a"\t\r\n,=+-@ ', max_size=5), min_size=1, max_size=5))
def test_every_piped_row_survives_a_csv_reader(words):
    with CliRunner().isolation() as (stdout, *_):
        print_batches([{"word": word, "count": -1}] for word in words)
        header, *rows = parse_tsv(stdout.getvalue().decode())
    assert (header, [count for _, count in rows]) == (["word", "count"], ["-1"] * len(words))
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell, _ in rows)
    assert [cell.removeprefix("'").encode().decode("unicode_escape") for cell, _ in rows] == words


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (pd.DataFrame({"bank": TEXTS}), "is a table"),
        ({"bank": "money"}, "is a mapping"),
        (None, "must be an iterable"),
        (b"bank", "must be an iterable"),
        (["bank", None], "must be a string, not None"),
        (pd.Series(["bank", None]), "must be a string, not nan"),
    ],
)
def test_methods_reject_what_is_not_a_sequence_of_texts(release, texts, message):
    loaded = lexmill.load(release)
    vectors, model = loaded.vectors("skipgram"), loaded.language_model("kn")
    vector_methods = vectors.embed, vectors.encode, vectors.coverage, vectors.tokenize_many
    for method in (*vector_methods, loaded.tokenize_many, model.score, model.perplexity):
        with pytest.raises(LexmillError, match=message):
            method(texts)


def test_methods_reject_a_missing_text_and_a_table_of_words(release):
    loaded, table = lexmill.load(release), pd.DataFrame({"bank": ["money"]})
    vectors = loaded.vectors("skipgram")
    for method in (loaded.language_model("kn").predict, loaded.tokenize, vectors.find):
        with pytest.raises(LexmillError, match="must be a string, not None"):
            method(None)
    for method in (vectors.most_similar_many, vectors.similarity_many, vectors.__getitem__):
        with pytest.raises(LexmillError, match="is a table"):
            method(table)
    for name in ("candidates", "negative"):
        with pytest.raises(LexmillError, match=f"`{name}` is a table"):
            vectors.most_similar("母亲", **{name: table})
