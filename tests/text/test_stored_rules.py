"""A stored tokenizer gives the same tokens in every installation, or an error."""

import pickle
import random
import subprocess
import sys
from pathlib import Path

import pytest
from opencc import OpenCC

import lexmill
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256
from lexmill.text.rules import DATA_DIRECTORY
from lexmill.text.tokenizer import Tokenizer

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_1_CHINESE = FIXTURES / "project-v1/releases/tiny/v0002/tokenizer"
FORMAT_1_ENGLISH = FIXTURES / "release-v1/tokenizer"
MISMATCH_MESSAGE = r"tokenizes text differently.* the sample .* gives .*; install the versions"


def save_tokenizer(directory, language, **settings):
    Tokenizer.create(TokenizerSettings(**settings), language).save(directory)
    return directory / "tokenizer.json"


def test_default_rule_files_are_unchanged():
    assert compute_sha256(DATA_DIRECTORY / "default_patterns.json")[:16] == "d8871f3a5e8ff72a"


def test_default_conversion_matches_opencc():
    rng, convert = random.Random(0), OpenCC("t2s").convert
    phrases = ["沈默", "藉口", "回覆", "瞭解", "英哩", "甦醒", "衹得", "乾隆", "乾燥", "蕭乾", "項鍊", "計畫", "著名"]
    texts = [*phrases, *map(chr, range(0x3400, 0xA000)), *("".join(rng.choices(phrases, k=4)) for _ in range(2000))]
    assert list(map(Tokenizer.load(FORMAT_1_CHINESE).normalize_text, texts)) == list(map(convert, texts))


def test_another_opencc_version_is_an_error(tmp_path):
    save_tokenizer(tmp_path, "zh")
    directories = [str(tmp_path), str(FORMAT_1_CHINESE)]
    for directory in directories:
        assert Tokenizer.load(Path(directory)).tokenize("母親，回覆，打坏") == ["母亲", "回复", "打坏"]
    code = f"""
import pathlib, opencc, pytest
opencc.__version__ = "1.1.9"
from lexmill.errors import LexmillError
from lexmill.text.tokenizer import Tokenizer
for directory in {directories!r}:
    with pytest.raises(LexmillError, match="tokenizes text differently.* opencc 1.1.9, not 1.4.2; install"):
        Tokenizer.load(pathlib.Path(directory)).tokenize("母親")
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_conversion_preserves_nul_and_surrogates():
    tokenizer = Tokenizer.create(TokenizerSettings(normalize=False, simplify=True), "zh")
    assert tokenizer.normalize_text("親\0親\ud800親") == "亲\0亲\ud800亲"


def test_stored_rules_take_precedence_over_current_rules(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("lexmill.text.patterns.TOKEN_PATTERN", r"[\w\-]+")
        save_tokenizer(tmp_path, "en")
    assert Tokenizer.load(tmp_path).tokenize("well-known") == ["well-known"]
    assert Tokenizer.create(TokenizerSettings(), "en").tokenize("well-known") == ["well", "known"]


@pytest.mark.parametrize(
    ("directory", "text", "expected"),
    [
        (
            FORMAT_1_ENGLISH,
            "ofﬁce don´t Maya 's _never_ a@b.org 212-555-0187",
            "ofﬁce don t maya s _never_ a@b.org 212 555 0187",
        ),
        (FORMAT_1_CHINESE, "用Node.js，售票 员 下班 了，13912345678", "用 node js 售票 员 下班 了 13912345678"),
        (FORMAT_1_CHINESE, "乾清宫，別著急，https://b.org/c", "干 清宫 别著 急 https://b.org/c"),
    ],
)
def test_tokenizer_without_stored_rules_keeps_its_tokens(directory, text, expected):
    assert Tokenizer.load(directory).tokenize(text) == expected.split()


def test_tokenizer_without_stored_rules_joins_phrases_across_punctuation():
    tokenizer = Tokenizer(Tokenizer.load(FORMAT_1_ENGLISH).settings, phrases=[("new", "york")])
    assert tokenizer.tokenize("new, york") == ["new_york"]


@pytest.mark.parametrize("kind", ["words", "whitespace"])
def test_loading_fails_if_a_library_normalizes_differently(tmp_path, monkeypatch, kind):
    save_tokenizer(tmp_path, "en", kind=kind)
    monkeypatch.setattr("unicodedata.normalize", lambda form, text: text)
    with pytest.raises(LexmillError, match=MISMATCH_MESSAGE):
        Tokenizer.load(tmp_path)


def test_jieba_samples_are_verified_before_any_text_is_tokenized(tmp_path, monkeypatch):
    save_tokenizer(tmp_path, "zh")
    monkeypatch.setattr("lexmill.text.chinese.ChinesePreTokenizer._run_engine", lambda self, text: [list(text)])
    tokenizer = Tokenizer.load(tmp_path)
    assert tokenizer.normalize_word("母親") == "母亲"
    for copy in (tokenizer, tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        with pytest.raises(LexmillError, match=MISMATCH_MESSAGE):
            copy.tokenize("你好")
        with pytest.raises(LexmillError, match=MISMATCH_MESSAGE):
            copy.pre_tokenize_bytes(b"hello\n")


def test_a_release_reports_a_sample_mismatch(project, monkeypatch):
    project.configure([{"name": "kn", "kind": "kneser_ney", "order": 2}])
    assert project.run().succeeded
    monkeypatch.setattr("unicodedata.normalize", lambda form, text: text)
    with pytest.raises(LexmillError, match=MISMATCH_MESSAGE):
        lexmill.load(project.latest).tokenize("hello")
