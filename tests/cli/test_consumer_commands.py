import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from gensim.models import KeyedVectors
from scipy.stats import spearmanr

from lexmill import load
from lexmill.cli.main import run_lexmill
from lexmill.cli.output import format_table
from lexmill.errors import LexmillError, Setting
from lexmill.vectors.export import TABLE_WRITERS
from lexmill.vectors.export_formats import EXPORT_FORMATS
from tests.api.release_builder import add_trained_model, make_release

LEXMILL_COMMAND = [sys.executable, "-c", "from lexmill.cli.main import main; main()"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    directory = make_release(tmp_path_factory.mktemp("release"))
    add_trained_model(directory, tmp_path_factory.mktemp("training"), name="kn", kind="kneser_ney", order=2)
    return directory


@pytest.fixture
def model(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return release / "skipgram"


def run_command(*arguments, stdin=None, exit_code=0):
    result = CliRunner().invoke(run_lexmill, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def run_json(*arguments, stdin=None):
    return json.loads(run_command(*arguments, "--json", stdin=stdin).stdout)


def test_table_aligns_by_display_width_and_escapes_control_characters():
    rows = [{"word": "母亲节", "n": 5}, {"word": "ab", "n": 120}, {"word": "\x1b[1m", "n": None}]
    assert format_table(rows).split("\n") == ["word       n", "母亲节     5", "ab       120", "\\x1b[1m    -"]


@pytest.mark.parametrize(
    "word", ["[bold]a[/bold]", "[/]", ":smile:", "  indented", "a\u2028b", "long word " * 500 + "!"]
)
def test_table_cells_are_not_parsed_wrapped_or_truncated(word, monkeypatch):
    for name, value in {"COLUMNS": "20", "TERM": "dumb", "FORCE_COLOR": "1"}.items():
        monkeypatch.setenv(name, value)
    assert format_table([{"word": word, "n": 5}], header=False) == f"{word}  5"


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "lexmill", "--help"]
    assert "numpy" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize(
    ("command", "setting", "expected"),
    [
        ("coverage", Setting("skip_malformed", "true"), "--skip-malformed"),
        ("coverage", Setting("format", "csv"), "--format csv"),
        ("coverage", Setting("label_field"), "`label_field`"),
        ("evaluate", Setting("label_field"), "--label-field"),
        ("evaluate", Setting("source"), "the file"),
    ],
)
def test_setting_is_formatted_as_the_flag_of_the_running_command(command, setting, expected, monkeypatch):
    def raise_error(**options):
        raise LexmillError("invalid input", t"check {setting}")

    monkeypatch.setattr(run_lexmill.commands[command], "callback", raise_error)
    with pytest.raises(LexmillError) as error_info:
        run_command(command, "model")
    assert str(error_info.value) == f"invalid input; check {expected}"


@pytest.mark.parametrize("file", ["", "vectors.bin"])
def test_similar_prints_tab_separated_lines_for_a_directory_or_a_file(model, file):
    assert run_command("similar", model / file, "Bank", "-n", 1).stdout == "money\t0.8000\n"


def test_similar_adds_a_query_column_for_piped_words(model):
    assert run_command("similar", model, "-n", 1, stdin="\ufeffbank\r\n\r\n男人\r\n").stdout == (
        "bank\tmoney\t0.8000\n男人\t父亲\t0.7071\n"
    )
    assert run_json("similar", model, "bank", "-n", 1) == [
        {"query": "bank", "word": "money", "cosine": pytest.approx(0.8)}
    ]


def test_similarity_analogy_and_clusters_print_their_results(model):
    assert run_command("similarity", model, "母親", "父亲").stdout == "0.5000\n"
    assert run_json("similarity", model, "母亲", "父亲", "--metric", "manhattan")["manhattan"] == 2
    assert run_json("analogy", model, "男人", "父亲", "女人", "--method", "3CosMul")[0]["word"] == "母亲"
    assert "bank money\n" in run_command("clusters", model, "-k", 4).stdout


def test_invalid_piped_pair_fails_the_command_after_all_lines_are_processed(model):
    result = run_command("similarity", model, stdin="bank money\nbank mony\n\n母亲，父亲\nbank\n", exit_code=1)
    assert result.stdout == "bank\tmoney\t0.8000\n母亲\t父亲\t0.5000\n"
    assert "line 2: 'mony' is not in the vocabulary; close spellings: money" in result.stderr
    assert "line 5: 'bank' is not two words" in result.stderr


def test_similarity_prompts_on_a_terminal_and_continues_after_an_error(model):
    master_fd, terminal_fd = pty.openpty()
    os.write(master_fd, b"bank mony\nbank money\n\x04")
    result = subprocess.run(
        [*LEXMILL_COMMAND, "similarity", model], stdin=terminal_fd, capture_output=True, text=True, timeout=60
    )
    os.close(master_fd)
    os.close(terminal_fd)
    assert (result.returncode, result.stdout) == (0, "bank\tmoney\t0.8000\n")
    assert result.stderr.count("Two words") == 3


def test_tokenize_prints_one_line_per_input_line(model):
    assert run_command("tokenize", model.parent, stdin="母親的Bank。\n\n父亲").stdout == "母亲 的 bank\n\n父亲\n"
    assert run_json("tokenize", model, "母親的") == ["母亲", "的"]


def test_closed_stdout_causes_no_traceback(model):
    arguments = [*LEXMILL_COMMAND, "similar", model, *["bank"] * 5000]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_coverage_reads_corpus_formats_and_accepts_a_release_directory(model, tmp_path):
    (tmp_path / "ours.csv").write_text("id,Body\n1,母親的书\n2,天气，天气，母亲\n", "gb18030")
    coverage = run_json("coverage", model.parent, "ours.csv", "--encoding", "gb18030", "--text-field", "body", "-n", 1)
    misses = [{"word": "天气", "count": 2}]
    assert coverage == {"tokens": 6, "token_coverage": 0.5, "words": 4, "word_coverage": 0.5, "misses": misses}


@pytest.mark.parametrize("name", ["skipgram", "kn"])
def test_coverage_does_not_tokenize_a_word_list(model, name):
    assert run_command("coverage", model.with_name(name), "--words", stdin="Bank\n母亲的\n").stdout == (
        "Known: 50.0% of 2 tokens, 50.0% of 2 distinct words\nmissing\tcount\n母亲的\t1\n"
    )


def test_evaluate_matches_scipy_on_an_external_file(model, tmp_path):
    rng = np.random.default_rng(0)
    keyed_vectors = KeyedVectors(5)
    keyed_vectors.add_vectors([f"w{row}" for row in range(101)], rng.normal(size=(101, 5)))
    keyed_vectors.save_word2vec_format("external.txt")
    pairs = [(f"w{row}", f"w{row + 1}", rng.uniform(0, 10)) for row in range(125)]
    (tmp_path / "my pairs.tsv").write_text("".join(f"{a.upper()}\t{b}\t{score}\n" for a, b, score in pairs))
    expected = spearmanr([(keyed_vectors.similarity(a, b), score) for a, b, score in pairs[:100]]).statistic
    (row,) = run_json("evaluate", "external.txt", "my pairs.tsv")
    assert (row["dataset"], row["n"], row["coverage"]) == ("my pairs.tsv", 100, 0.8)
    assert row["value"] == pytest.approx(expected, abs=1e-4)
    assert {"wordsim-353", "google-analogies"} < {row["dataset"] for row in run_json("evaluate", "external.txt")}


def test_evaluate_computes_perplexity_for_a_language_model(model, tmp_path):
    (tmp_path / "text.txt").write_text("母亲的bank\n", "utf-8")
    (row,) = run_json("evaluate", model.with_name("kn"), "text.txt")
    (score,) = load(model.parent).language_model("kn").score(["母亲的bank"])
    assert (row["value"], row["n"], row["unknown_rate"]) == (pytest.approx(10 ** (-score / 4)), 4, 0)


def test_every_table_format_has_a_writer():
    table_formats = {name for name, entry in EXPORT_FORMATS.items() if not entry.is_whole_model}
    assert {*TABLE_WRITERS, "synonyms", "model2vec"} == table_formats


def test_export_selects_top_words_and_infers_the_format_from_the_extension(model):
    run_command("export", model, "top.bin", "--top", 2, "--unit")
    keyed_vectors = KeyedVectors.load_word2vec_format("top.bin", binary=True)
    assert (keyed_vectors.index_to_key, keyed_vectors["的"].tolist()) == (["的", "母亲"], [-0.5] * 4)


def test_export_follows_a_word_list_and_reports_oov_words(model, tmp_path):
    (tmp_path / "list.txt").write_text("\ufeffBank\r\n天气\r\n\r\n母親\r\nbank\r\n", "utf-8")
    assert run_json("export", model, "listed.npy", "--words", "list.txt")["missing"] == ["天气"]
    assert np.load("listed.npy").tolist() == [[0, 0, 0, 3], [0, 1, 1, 0]]
    assert json.loads((tmp_path / "listed.vocab.json").read_bytes())["ids"] == [6, 7]
    assert run_command("similarity", "listed.npy", "bank", "母亲").stdout == "0.0000\n"


def test_export_writes_arpa(model, tmp_path):
    run_command("export", model.with_name("kn"), "kn.arpa")
    assert "\\2-grams:" in (tmp_path / "kn.arpa").read_text("utf-8")


def test_export_overwrites_only_with_force_and_never_in_a_release(model, tmp_path):
    (tmp_path / "mine.txt").write_text("notes")
    with pytest.raises(LexmillError, match="--force"):
        run_command("export", model, "mine.txt")
    assert (tmp_path / "mine.txt").read_text() == "notes"
    run_command("export", model, "mine.txt", "--force")
    assert (tmp_path / "mine.txt").read_text("utf-8").startswith("7 4\n")
    with pytest.raises(LexmillError, match="inside a release"):
        run_command("export", model, model / "vectors.bin", "--force")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("similar {release}/kn bank", "models that do: skipgram"),
        ("similar {release}/skipgrm bank", "its models are skipgram, kn"),
        ("similar missing.txt bank", "does not exist"),
        ("similarity {release}/skipgram bank", "two words"),
        ("coverage {release}/skipgram", "no words"),
        ("evaluate {release}/skipgram simlex", "simlex-999"),
        ("evaluate {release}/kn", "add a file"),
        ("export {release}/skipgram out", "--format"),
        ("export {release}/skipgram out.npy.gz", "not written compressed"),
        ("export {release}/skipgram out.arpa", "kneser_ney"),
        ("export {release}/skipgram out.bin -f fasttext", "subwords: true"),
        ("export {release}/kn out.arpa --top 5", "whole model"),
    ],
)
def test_invalid_command_raises_with_a_hint_and_writes_no_file(model, tmp_path, command, message):
    with pytest.raises(LexmillError, match=message):
        run_command(*command.format(release=model.parent).split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "create_path", [os.mkfifo, lambda path: path.symlink_to("elsewhere.txt")], ids=["pipe", "link"]
)
def test_export_never_replaces_a_pipe_or_a_symlink(model, tmp_path, create_path):
    create_path(tmp_path / "out.txt")
    with pytest.raises(LexmillError, match="regular file"):
        run_command("export", model, "out.txt", "--force")
    assert (tmp_path / "out.txt").is_fifo() or (tmp_path / "out.txt").is_symlink()


@pytest.mark.parametrize(
    ("command", "name", "content", "options", "hint"),
    [
        ("coverage", "a.txt", "母亲".encode("gb18030"), [], "set --encoding to"),
        ("coverage", "a.txt", b"bank", ["--encoding", "gbx"], "--encoding: unknown"),
        ("coverage", "a.csv", b"id,body\n1,bank\n", [], "set --text-field to"),
        ("coverage", "a.jsonl", b'{"text": "bank"}\n{bad\n', [], "set --skip-malformed$"),
        ("evaluate", "a.txt", b"", [], "check the file"),
        ("evaluate", "a.txt", b"bank\n", [], "check --task and --columns"),
        ("evaluate", "a.txt", b"bank money 1\n", ["--columns", "1,2"], "^--columns must name 3"),
        ("evaluate", "a.csv", b"text,label\n", ["--task", "classification", "--columns", "1"], "use --text-field"),
        ("evaluate", "a.csv", b"text,team\nbank,a\n", ["--task", "classification"], "set --label-field to"),
    ],
)
def test_input_errors_name_flags_and_not_config_keys(model, tmp_path, command, name, content, options, hint):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LexmillError, match=hint) as error_info:
        run_command(command, model, name, *options)
    assert "`" not in str(error_info.value)


def test_coverage_reports_skipped_records(model, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "bank"}\n{bad\n')
    result = run_command("coverage", model, "a.jsonl", "--skip-malformed")
    assert "100.0% of 1 tokens" in result.stdout
    assert "skipped (malformed" in result.stderr


def test_evaluate_reports_the_detected_columns_and_accepts_an_override(model, tmp_path):
    (tmp_path / "a.tsv").write_text("tea\tcup\tbank\tmoney\t1\n")
    assert "--columns chooses others" in run_command("evaluate", model, "a.tsv").stderr
    assert [run_json("evaluate", model, "a.tsv", *flags)[0]["n"] for flags in ([], ["--columns", "3,4,5"])] == [0, 1]
