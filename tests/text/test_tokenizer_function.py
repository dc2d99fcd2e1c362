"""`kind: function` calls the user's tokenizer."""

import os
import pickle
import sys
from collections import Counter
from pathlib import Path

import pytest

import lexmill
from lexmill.config.source import SourceSettings
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.config.validation import validate_settings
from lexmill.corpus.pre_tokenize import pre_tokenize_blocks
from lexmill.errors import LexmillError
from lexmill.pipeline.step import SourceFile, StepContext
from lexmill.pipeline.steps.tokenize import Tokenize, TokenizerInput
from lexmill.sources.input_file import InputFile
from lexmill.text.tokenizer import Tokenizer
from tests.project import SKIPGRAM, Project

SETTINGS = {"kind": "function", "function": "our_text:tokenize_text"}
MODULE = """
def tokenize_text(text):
    if "BOOM" in text:
        raise ValueError("cannot parse")
    return text.upper().split()
"""


def tokenize_text(text):
    return text.upper().split()


@pytest.fixture(autouse=True)
def isolate_imports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("our_text", None)


def write_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, "utf-8")


def create_tokenizer(function, language="en", **settings):
    return Tokenizer(Tokenizer.create(TokenizerSettings(**SETTINGS, **settings), language).settings, function=function)


def test_function_gets_the_document_unchanged():
    text, arguments = "Ｈello,  這個\u200b it´s\n_Next_ line ", []
    create_tokenizer(lambda text: arguments.append(text) or [], "zh").tokenize(text)
    assert arguments == [text]


def test_function_never_sees_personal_data_and_cannot_drop_placeholders():
    write_files({"names.txt": "Varga"})
    tokenizer = create_tokenizer(lambda text: list(filter(str.isalpha, text)), blocklist_files=["names.txt"])
    assert tokenizer.tokenize("a bob@example.com b Varga") == ["a", "<email>", "b", "<unk>"]


def test_blocked_word_that_the_function_produces_is_unknown():
    write_files({"names.txt": "Varga"})
    tokenizer = create_tokenizer(lambda text: [text.removesuffix("s")], blocklist_files=["names.txt"])
    assert tokenizer.tokenize("Vargas") == ["<unk>"]


def test_blank_tokens_are_dropped_and_spaces_are_joined():
    tokens = ["New York", "", " ", " a ", "\t", ",", "\n", "b\nc", "</s>", "\u3000"]
    tokenizer = create_tokenizer(lambda text: iter(tokens))
    assert tokenizer.tokenize_sentences_many(["x", "y"]) == [[["New_York", "a", ","], ["b_c"]]] * 2


@pytest.mark.parametrize(
    ("result", "type_name"),
    [("a b", "str"), (None, "NoneType"), ({"a"}, "set"), ([("a", "n")], "a token of type tuple")],
)
def test_wrong_return_type_is_named(result, type_name):
    with pytest.raises(LexmillError, match=f"our_text:tokenize_text returned {type_name}; return a list of strings"):
        create_tokenizer(lambda text: result).tokenize("a b")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "function"}, "needs `function`"),
        ({"function": "a:b"}, "applies only to `kind: function`"),
        ({"kind": "function", "function": "our_text.py:tokenize"}, "is not `module:function`"),
        ({"kind": "function", "function": "our_text.tokenize"}, "is not `module:function`"),
        ({**SETTINGS, "user_dicts": ["a.txt"]}, "load the dictionary in your function"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(LexmillError, match=message):
        validate_settings(TokenizerSettings, settings)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "raised AttributeError: module 'our_text' has no attribute 'tokenize_text'"),
        ("\nimport missing_library", r"No module named 'missing_library' \(our_text.py, line 2\)"),
        ("def f(:", r"SyntaxError: .*our_text.py, line 1"),
        ("tokenize_text = 3", "not a function"),
        ("import os\ndef tokenize_text(text): os._exit(1)", "crashed or was killed"),
    ],
)
def test_broken_module_gives_one_line(source, message):
    write_files({"our_text.py": source})
    tokenizer = Tokenizer.create(TokenizerSettings(**SETTINGS), "en")
    with pytest.raises(LexmillError, match=message), pre_tokenize_blocks(iter([b"a\n"]), tokenizer, 1) as blocks:
        list(blocks)


def test_one_block_is_divided_among_worker_processes():
    source = "import os, time\ndef tokenize_text(text):\n    time.sleep(0.02)\n    return [str(os.getpid())]"
    write_files({"our_text.py": source})
    tokenizer = Tokenizer.create(TokenizerSettings(**SETTINGS), "en")
    with pre_tokenize_blocks(iter([(b"word " * 4000 + b"\n") * 24]), tokenizer, 2) as blocks:
        counts = Counter(int(token) for block in blocks for token in block.pre_tokens.split())
    assert (len(counts), counts.total(), counts[os.getpid()]) == (2, 24, 0)


@pytest.mark.parametrize(
    ("name", "content", "location"),
    [
        ("b.txt", "one\n\nBOOM bob@example.com\n", "b.txt, line 3"),
        ("b.csv", 'id,text\n1,one\n2,\n3,"two\nBOOM"\n', "b.csv, record 3"),
        ("b.jsonl", '{"text": "one"}\n{"text": "\\u4e00 BOOM"}\n', "b.jsonl, record 2"),
        ("b.html", "<html><body>\n<p>one</p>\n<p>a <b>BOOM</b></p></body></html>", "b.html, document 2"),
    ],
)
def test_exception_names_the_document(tmp_path, name, content, location):
    write_files({"our_text.py": MODULE, "a.txt": "fine\n", name: content})
    paths = [Path("a.txt"), Path(name)]
    files = [SourceFile(InputFile(path, "").compute_sha256(), "", path, path.name, None) for path in paths]
    settings = TokenizerSettings(**SETTINGS)
    step = Tokenize(TokenizerInput(settings, "en", {}), SourceSettings(path="."), files)
    with pytest.raises(LexmillError) as error:
        step.run(StepContext("", tmp_path / "shard", tmp_path, 2))
    problem = "the tokenizer function our_text:tokenize_text raised ValueError: cannot parse (our_text.py, line 4)"
    assert str(error.value) == f"{location}: {problem}"


def test_file_paths_are_those_that_the_function_can_reach(tmp_path):
    source = """
import json, logging, os, yaml
from pathlib import Path
from tools.clean import clean_text as clean
logging.basicConfig(filename="run.log")
CORPUS = "corpus.txt"
STOP = (Path(__file__).parent / "data" / "stop.txt").read_text()
def tokenize_text(text):
    open("seen.txt", mode="a").write(text)
    return [word for word in clean(text) if word not in STOP]
def main():
    import unused
    return open(CORPUS)
if __name__ == "__main__":
    main()
"""
    expected = {
        "our_text.py": source,
        "data/stop.txt": "",
        "tools/__init__.py": "",
        "tools/clean.py": "from . import rules\ndef clean_text(text): return rules.load(text)",
        "tools/rules.py": "import os\ndef load(text): return open(f'{os.path.dirname(__file__)}/rules.json')",
        "tools/rules.json": "",
        "extra.bin": "",
    }
    write_files(expected | dict.fromkeys(["corpus.txt", "run.log", "seen.txt", "unused.py", "data/other.txt"], ""))
    paths = TokenizerSettings(**SETTINGS, function_files=["extra.bin"]).get_file_paths()["function_files"]
    library_path = Path(sys.modules["yaml"].__file__)
    assert {path.absolute() for path in paths} == {library_path, *(tmp_path / name for name in expected)}
    assert "our_text" not in sys.modules


def test_missing_module_is_reported_while_planning():
    with pytest.raises(LexmillError, match=r"our_text\.py beside config\.yaml"):
        TokenizerSettings(**SETTINGS).get_file_paths()


def test_release_needs_the_same_function_for_text_only(tmp_path):
    labeled = {"name": "topics", "task": "classification", "source": {"path": "labeled.csv"}}
    models = [SKIPGRAM, {"name": "kn", "kind": "kneser_ney", "order": 2}]
    project = Project(tmp_path, models, tokenizer=SETTINGS, evaluation=[labeled])
    project.write("b.txt", [f"red, green item{index}" for index in range(40)])
    rows = "".join(f"green item{index},{index % 2}\n" for index in range(40))
    write_files({"our_text.py": MODULE, "labeled.csv": f"text,label\n{rows}"})
    assert project.run().succeeded
    del sys.modules["our_text"]

    release = lexmill.load(project.latest)
    assert next(row["coverage"] for row in release.metrics if row["dataset"] == "topics") > 0.9
    vectors, model = release.vectors("skipgram"), release.language_model("kn")
    assert vectors.most_similar("RED,") and "missing" not in vectors
    with pytest.raises(lexmill.UnknownWordError):
        vectors["missing"]
    for method in (vectors.embed, vectors.coverage, model.score, release.tokenize_many):
        with pytest.raises(LexmillError, match=r"lexmill.load\(path, tokenizer=tokenize_text\) or --tokenizer"):
            method(["green"])
    for command in (["verify", project.latest], ["export", project.latest / "skipgram", "vectors.txt"]):
        assert project.invoke(*command).exit_code == 0
    assert "vocab.json" in project.invoke("find-text", "item7").stdout
    assert "item7" not in (project.latest / "tokenizer/tokenizer.json").read_text("utf-8").lower()
    assert "our_text" not in sys.modules

    with pytest.raises(LexmillError, match="differs from the one that made the release"):
        lexmill.load(project.latest, tokenizer=str.split)
    complete_release = pickle.loads(pickle.dumps(lexmill.load(project.latest, tokenizer=tokenize_text)))
    tokens = [["RED,", "GREEN"]]
    assert (complete_release.vectors("skipgram").embed(["red, green"]) == vectors.embed(tokens)).all()
    assert complete_release.language_model("kn").score(["red, green"] * 200) == model.score(tokens) * 200
    option = ["--tokenizer", "our_text:tokenize_text"]
    assert project.invoke("tokenize", project.latest, "a b", *option).stdout == "A B\n"
    assert project.invoke("predict", project.latest / "kn", "red,", *option).stdout.splitlines()[1].startswith("GREEN")
    assert project.invoke("score", project.latest / "kn", "red,", *option).exit_code == 0

    first_key = project.manifest["tokenizer_key"]
    assert project.run().jobs == []
    write_files({"our_text.py": MODULE.replace("upper().", "")})
    del sys.modules["our_text"]
    assert project.run().succeeded
    assert project.newest_manifest["tokenizer_key"] != first_key
    assert "green" in project.load_table().words
