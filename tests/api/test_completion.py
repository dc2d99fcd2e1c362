import json

import pytest
from click.testing import CliRunner

import lexmill
from lexmill.api.completion import PrefixIndex
from lexmill.cli.main import run_lexmill
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.tokenizer import Tokenizer
from tests.project import Project

MODELS = [
    {"name": "kn", "kind": "kneser_ney", "order": 3},
    {"name": "nnlm", "kind": "nnlm", "vector_size": 4, "hidden_size": 4},
    {"name": "mix", "kind": "mixture", "of": ["kn", "nnlm"]},
]
SENTENCES = ["母亲 的 button", "母亲 的 button", "父亲 的 but", "亲戚 的 bank", "亲人 的 money"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"), MODELS, language="zh", deduplicate=False)
    project.write("a.txt", SENTENCES)
    assert project.run().succeeded
    return project.latest


@pytest.mark.parametrize("name", ["kn", "nnlm", "mix"])
@pytest.mark.parametrize(
    ("prefix", "words"),
    [("but", {"but", "button"}), ("ＢUT", {"but", "button"}), ("親", {"亲戚", "亲人"}), ("butter", set())],
)
def test_prefix_selects_words_and_keeps_their_probabilities(release, name, prefix, words):
    model = lexmill.load(release).language_model(name)
    expected = [(word, probability) for word, probability in model.predict("母亲的", 100) if word in words]
    assert len(expected) == len(words)
    assert model.predict("母亲的", prefix=prefix) == expected
    assert model.predict("母亲的", 1, prefix=prefix) == expected[:1]


def test_command_completes_a_word(release):
    result = CliRunner().invoke(run_lexmill, ["predict", str(release / "kn"), "母亲的", "--prefix", "Bu", "--json"])
    assert [row["word"] for row in json.loads(result.stdout)] == ["button", "but"]


@pytest.mark.parametrize(
    ("prefix", "lowercase", "expected"),
    [
        ("U", True, ["under", "you"]),
        ("don’", True, ["don't"]),
        ("New Y", True, ["new_york"]),
        ("U", False, ["USB"]),
    ],
)
def test_prefix_is_normalized_as_the_start_of_a_word(tmp_path, prefix, lowercase, expected):
    (tmp_path / "replacements.tsv").write_text("u\tyou\n")
    settings = TokenizerSettings(lowercase=lowercase, replacement_files=[str(tmp_path / "replacements.tsv")])
    words = ["under", "your", "you", "done", "don't", "new", "new_york", "USB"]
    ids = PrefixIndex(words, Tokenizer.create(settings, "en")).find_ids(prefix)
    assert [words[index] for index in ids] == expected


def test_missing_prefix_is_rejected(release):
    with pytest.raises(lexmill.LexmillError, match="`prefix` must be a string"):
        lexmill.load(release).language_model("kn").predict("母亲", prefix=None)
