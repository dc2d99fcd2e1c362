import math
import pickle
import random
import re

import pytest

import lexmill
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.corpus.ngram_statistics import compute_ngram_statistics
from lexmill.corpus.terms import list_corpus_terms
from lexmill.corpus.text_sample import TextSample
from lexmill.io.files import read_json
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus, join_lines
from tests.project import Project

CHINESE_WORDS = re.findall("..", "今天用户打开选择设置显示文件窗口修改保存删除颜色页面打印图片内容使用检查名称结果")
ENGLISH_WORDS = [f"word{index}" for index in range(200)]


def embed_in_contexts(texts, words=ENGLISH_WORDS, separator=" ", count=30):
    """Return `count` documents for each text, with random words on both sides of it."""
    rng = random.Random(0)
    return [
        separator.join([*rng.sample(words, 3), text, *rng.sample(words, 3)]) for text in texts for _ in range(count)
    ]


def list_terms(parent, lines, top=50, **settings):
    return list_corpus_terms(build_test_corpus(parent, join_lines(lines), holdout=0, **settings), top)


def test_terms_are_listed_whole_without_their_fragments(tmp_path):
    terms = list_terms(tmp_path, embed_in_contexts(["Pivot Table", "solid state drive", "table of contents"]))
    assert {term.text: term.sample_count for term in terms} == dict.fromkeys(
        ["pivot table", "solid state drive", "table of contents"], 30
    )


@pytest.mark.parametrize("kind", ["words", "jieba", "whitespace"])
def test_punctuation_special_tokens_numbers_and_function_words_form_no_term(tmp_path, kind):
    texts = ["salt, pepper", "oil (vinegar)", "tea - milk", "jam/toast", "ask <unk>", "room 101", "of the", "you can"]
    terms = list_terms(tmp_path, embed_in_contexts([*texts, "mail merge"]), tokenizer=kind)
    assert [term.text for term in terms] == ["mail merge"]


def test_a_noun_compound_outranks_an_equally_cohesive_syntactic_phrase(tmp_path):
    terms = list_terms(
        tmp_path, embed_in_contexts(["桌子 上", "榛子 壳", "观看 云"], CHINESE_WORDS), tokenizer="whitespace"
    )
    assert [term.text for term in terms if term.sample_count == 30] == ["榛子壳", "观看云", "桌子上"]


def test_a_term_must_occur_in_five_documents(tmp_path):
    documents = [" ".join(embed_in_contexts(["orla quist"], count=40)[start::4]) for start in range(4)]
    terms = list_terms(tmp_path, [*documents, *embed_in_contexts(["mail merge"], count=5)])
    assert [term.text for term in terms] == ["mail merge"]


@pytest.mark.parametrize("lines", [["otter"], ["a b"] * 9, [f"w{index}, red. kite" for index in range(9)]])
def test_a_corpus_without_recurring_pairs_has_no_terms(tmp_path, lines):
    assert list_terms(tmp_path, lines) == []


def test_ngram_statistics_match_their_definitions(tmp_path):
    lines = ["p x y q", "p x y r", "q x y, r", "x y", "r x y q", "x p"]
    sample = TextSample.load(build_test_corpus(tmp_path, join_lines(lines * 5), deduplicate=False).directory)
    is_allowed = [word in ("x", "y") for word in sample.words]
    (bigrams,) = compute_ngram_statistics(sample, is_allowed, max_order=3, min_document_count=5)
    assert (bigrams.counts.tolist(), bigrams.part_counts.ravel().tolist()) == ([25], [30, 25])
    # Left: p 10 times, q and r 5 times, and 5 clause ends. Right: q 10 times, r 5 times, and 10 clause ends.
    left, right = [10, 5, 5, *[1] * 5], [10, 5, *[1] * 10]
    expected = [-sum(count / 25 * math.log(count / 25) for count in counts) for counts in (left, right)]
    assert bigrams.entropies.ravel() == pytest.approx(expected)


def test_dropped_punctuation_is_a_delimiter_and_never_a_token():
    tokenizer = pickle.loads(pickle.dumps(Tokenizer.create(TokenizerSettings(), "en")))
    assert tokenizer.tokenize("salt, pepper") == ["salt", "pepper"]
    assert tokenizer.tokenize_pre_token("(salt,") == "\t salt \t"


def test_the_command_prints_a_dictionary_that_joins_the_terms(tmp_path):
    project = Project(tmp_path, language="zh")
    chinese_lines = embed_in_contexts(["数据透视表", "筛选器", "此命令"], CHINESE_WORDS, "")
    project.write("a.txt", [*chinese_lines, *embed_in_contexts(["Mail Merge", "Windows NT"])])
    process = project.run_command("extract-terms", "news", "--top", "4")
    assert process.returncode == 0, process.stderr
    lines = [line.rstrip("0123456789 ") for line in process.stdout.splitlines()]
    assert sorted(lines) == ["mail merge", "windows nt", "数据透视表", "筛选器"]
    assert project.status["state"] == "ok" and not project.latest

    (tmp_path / "terms.txt").write_text(process.stdout, encoding="utf-8")
    tokenizer = Tokenizer.create(TokenizerSettings(user_dicts=[str(tmp_path / "terms.txt")]), "zh")
    expected = ["数据透视表", "和", "筛选器", "mail_merge", "windows_nt"]
    assert tokenizer.tokenize("数据透视表和筛选器 Mail Merge, Windows NT") == expected


@pytest.mark.parametrize("kind", ["words", "whitespace"])
def test_printed_english_terms_are_tokens_in_the_corpus_and_for_consumers(tmp_path, kind):
    models = [{"name": "kn", "kind": "kneser_ney", "order": 2}]
    project = Project(tmp_path, models, tokenizer=kind)
    project.write("a.txt", embed_in_contexts(["Mail Merge", "mail merge", "Windows NT", "table of contents"]))
    output = project.run_command("extract-terms", "news", "--top", "3").stdout
    (tmp_path / "terms.txt").write_text(output, encoding="utf-8")
    project.configure(models, tokenizer={"kind": kind, "user_dicts": ["terms.txt"]})
    assert project.run().succeeded
    release, expected = lexmill.load(project.latest), ["mail_merge", "windows_nt", "table_of_contents"]
    assert release.tokenize("MAIL  Merge windows NT Table of Contents") == expected
    vocabulary = read_json(project.latest / "words.json")
    assert set(expected) <= set(vocabulary) and "mail" not in vocabulary
    assert project.run_command("extract-terms", "news").stdout == ""


def test_the_command_works_after_a_release_and_clean(tmp_path):
    project = Project(tmp_path)
    project.write("b.txt", embed_in_contexts(["mail merge", "ginger, garlic"]))
    assert project.run().succeeded and project.run_command("clean").returncode == 0
    statuses = project.status["corpora"]
    assert project.run_command("extract-terms", "news", "--top", "1").stdout == "mail merge\n"
    assert project.status["corpora"] == statuses


@pytest.mark.parametrize(("corpus", "path", "message"), [("new", "text", "`news`"), ("news", "absent", "absent")])
def test_the_command_reports_an_unknown_corpus_or_a_missing_source(tmp_path, corpus, path, message):
    process = Project(tmp_path, sources=[{"path": path}]).run_command("extract-terms", corpus)
    assert (process.returncode, process.stdout, len(process.stderr.splitlines())) == (1, "", 1)
    assert message in process.stderr


@pytest.mark.parametrize("phrases", [False, {"threshold": 1}])
def test_no_term_or_phrase_in_a_release_has_a_word_below_min_count(project, phrases):
    lines = embed_in_contexts(["tess varga"], count=12) + embed_in_contexts(["pivot table"], count=40)
    project.write("b.txt", lines)
    project.configure(min_count=20, holdout=0, deduplicate=False, tokenizer={"phrases": phrases})
    assert project.run().succeeded
    assert "pivot table" in project.manifest["suggested_terms"]
    assert (("pivot", "table") in Tokenizer.load(project.latest / "tokenizer").phrases) == bool(phrases)
    assert [path.name for path in project.latest.rglob("*.*") if b"varga" in path.read_bytes()] == []
