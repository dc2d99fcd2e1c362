import json

import pytest
from click.testing import CliRunner

from lexmill import load
from lexmill.cli.language_model import predict_words, score_texts
from lexmill.errors import LexmillError
from tests.api.release_builder import add_trained_model, make_release

PROBABLE_TEXT, IMPROBABLE_TEXT = "母亲的bank", "的的父亲"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = make_release(tmp_path_factory.mktemp("release"))
    add_trained_model(directory, tmp_path_factory.mktemp("training"), name="kn", kind="kneser_ney", order=3)
    return directory / "kn"


def run_command(command, *arguments, stdin=None):
    result = CliRunner().invoke(command, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_score_matches_the_api_for_arguments_files_and_pipes(model, tmp_path):
    rows = run_command(score_texts, model, IMPROBABLE_TEXT, PROBABLE_TEXT, "--json")
    expected = load(model.parent).language_model("kn").score([IMPROBABLE_TEXT, PROBABLE_TEXT])
    assert [row["log10_probability"] for row in rows] == expected
    assert [(row["text"], row["tokens"], row["unknown"]) for row in rows] == [
        (IMPROBABLE_TEXT, 4, 0),
        (PROBABLE_TEXT, 4, 0),
    ]

    content, path = f"\ufeff{IMPROBABLE_TEXT}\r\n\r\n {PROBABLE_TEXT} ", tmp_path / "texts.txt"
    assert run_command(score_texts, model, "--json", stdin=content.encode()) == rows
    assert run_command(score_texts, model, "-", "--json", stdin=content.encode()) == rows
    for encoding in ("utf-8", "gb18030"):
        path.write_bytes(content.encode(encoding))
        assert run_command(score_texts, model, "--file", path, "--encoding", encoding, "--json") == rows


def test_predict_reads_standard_input_without_a_text_or_with_a_hyphen(model):
    expected = run_command(predict_words, model, "母亲")
    assert expected != run_command(predict_words, model, "")
    assert run_command(predict_words, model, stdin="母亲\n") == expected
    assert run_command(predict_words, model, "-", stdin="母亲\n") == expected


def test_rank_sorts_by_probability_and_puts_an_empty_text_last(model):
    def rank_texts(option, *texts):
        return [row["text"] for row in run_command(score_texts, model, *texts, option, "--json")]

    assert rank_texts("--rank", "？", IMPROBABLE_TEXT, "母亲的bame", PROBABLE_TEXT) == [
        PROBABLE_TEXT,
        IMPROBABLE_TEXT,
        "母亲的bame",
        "？",
    ]
    long_text = f"{PROBABLE_TEXT}。" * 20
    assert rank_texts("--rank", long_text, IMPROBABLE_TEXT) == [IMPROBABLE_TEXT, long_text]
    assert rank_texts("--rank-per-token", IMPROBABLE_TEXT, long_text) == [long_text, IMPROBABLE_TEXT]


def test_token_rows_follow_their_text_row(model):
    lines = [line.split("\t") for line in run_command(score_texts, model, "母亲的bame", "--tokens").splitlines()[1:]]
    assert [line[2].strip() for line in lines] == ["母亲的bame", "母亲", "的", "bame", "</s>"]
    assert [line[1] for line in lines] == ["1", "0", "0", "1", "0"]
    [row] = run_command(score_texts, model, "母亲的bame", "--tokens", "--json")
    assert sum(token["log10_probability"] for token in row["detail"]) == pytest.approx(row["log10_probability"])


def test_file_path_is_not_scored_as_a_text(model, tmp_path):
    (tmp_path / "texts.txt").write_text("bank")
    with pytest.raises(LexmillError, match="--file"):
        run_command(score_texts, model, tmp_path / "texts.txt")
    assert len(run_command(score_texts, model, "bank " * 200 + "money.com", "--json")) == 1


def test_predict_lists_the_most_probable_words(model):
    rows = run_command(predict_words, model, "母亲", "-n", 2, "--json")
    assert [row["word"] for row in rows] == ["的", "bank"]
    assert run_command(predict_words, model, "-n", 2, "--json", stdin="母亲\n") == rows


def test_score_rejects_a_model_that_is_not_a_language_model(model):
    with pytest.raises(LexmillError, match="has no language model; models that do: kn"):
        run_command(score_texts, model.with_name("skipgram"), PROBABLE_TEXT)


@pytest.mark.parametrize("command", [score_texts, predict_words])
def test_non_utf8_argument_is_rejected(model, command):
    with pytest.raises(LexmillError, match="UTF-8"):
        run_command(command, model, "母亲".encode("gb18030").decode(errors="surrogateescape"))
