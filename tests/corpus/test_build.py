import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexmill.errors import LexmillError
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus, join_lines, make_numbered_lines, read_corpus_files, read_sentences
from tests.support import make_topic_sentences


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a few hundred lines span many blocks, batches and key ranges, and overflow the pre-token cache."""
    monkeypatch.setattr("lexmill.corpus.shard.MIN_BLOCK_BYTES", 300)
    monkeypatch.setattr("lexmill.corpus.encoding.MAX_CACHED_PRE_TOKENS", 40)
    monkeypatch.setattr("lexmill.corpus.string_index._STRINGS_PER_CHUNK", 7)
    monkeypatch.setattr("lexmill.corpus.batches.BATCH_SCALE", 3)


def test_scipy_linalg_is_usable_after_tokenizing(tmp_path):
    code = """
import sys
from tests.corpus.helpers import build_test_corpus
build_test_corpus(sys.argv[1], "otter")
from scipy.linalg import det
print(det([[2.0]]))
"""
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=root).split() == [b"2.0"]


def test_word_ids_are_ordered_by_descending_count_then_by_word(tmp_path):
    corpus = build_test_corpus(tmp_path, "eel dog cat\ncat fox dog cat\nEel!\n", min_count=2)
    assert (corpus.words, corpus.counts.tolist()) == (["cat", "dog", "eel"], [3, 2, 2])
    assert sorted(read_sentences(corpus)) == ["cat <unk> dog cat", "eel", "eel dog cat"]


def test_the_summary_counts_each_source_and_split(tmp_path):
    valid = {"files": ["cat owl\n"], "split": "valid"}
    summary = build_test_corpus(
        tmp_path, "cat dog. cat\n\n***\n", "Cat, dog. Cat\ndog eel\n", valid, min_count=2
    ).summary
    assert summary["sources"] == [
        {"files": 1, "bytes": 18, "documents": 1, "tokens": 3, "duplicates": 0, "skipped": {"no words": 1}},
        {"files": 1, "bytes": 22, "documents": 1, "tokens": 2, "duplicates": 1, "skipped": {}},
        {"files": 1, "bytes": 8, "documents": 1, "tokens": 2, "duplicates": 0, "skipped": {}},
    ]
    assert summary["splits"]["train"] == {"documents": 2, "sentences": 3, "tokens": 5, "unknown_tokens": 1}
    assert [summary[key] for key in ("tokens", "unknown_tokens", "vocabulary", "rare_words")] == [7, 2, 2, 1]


def test_special_tokens_are_excluded_from_the_vocabulary(tmp_path):
    corpus = build_test_corpus(tmp_path, "<s> a <unk> N </s>\n", tokenizer={"kind": "whitespace", "normalize": False})
    assert corpus.words == ["N", "a"]
    assert corpus.split("train").tokens.tolist() == [1, corpus.unknown, 0]


def test_words_that_look_like_missing_values_are_preserved(tmp_path):
    source = {"files": ['text\nnull\nnan\nNA\n""""\n'], "format": "csv"}
    corpus = build_test_corpus(tmp_path, source, tokenizer={"kind": "whitespace", "lowercase": False})
    assert corpus.words == ['"', "NA", "nan", "null"]


def test_a_long_line_is_split_at_the_maximum_sentence_length(tmp_path):
    corpus = build_test_corpus(tmp_path, "red kite " * 5000 + "slow otter " * 50)
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == {"kite": 5000, "red": 5000, "otter": 50, "slow": 50}
    assert max(len(sentence.split()) for sentence in read_sentences(corpus)) == 1000


def test_the_segments_of_a_repetitive_long_line_are_not_deduplicated(tmp_path):
    corpus = build_test_corpus(tmp_path, "red kite " * 50_000, holdout=0)
    assert corpus.counts.tolist() == [50_000, 50_000]


def test_training_sentences_are_ordered_by_the_seed_regardless_of_source_order(tmp_path):
    cats, dogs = (" ".join(f"{animal} w{number}." for number in range(200)) for animal in ("cat", "dog"))
    order = read_sentences(build_test_corpus(tmp_path, cats, dogs))
    assert 35 < sum(sentence.startswith("cat") for sentence in order[:100]) < 65
    assert read_sentences(build_test_corpus(tmp_path, dogs, cats)) == order
    reseeded = read_sentences(build_test_corpus(tmp_path, cats, dogs, seed=2))
    assert reseeded != order and sorted(reseeded) == sorted(order)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("settings", [{"tokenizer": "words"}, {"tokenizer": "jieba", "deduplicate": False}])
def test_the_output_is_independent_of_shards_file_order_and_thread_count(tmp_path, request, settings):
    files = [join_lines(make_numbered_lines(30, start)) for start in range(0, 400, 20)] + [""]
    expected = read_corpus_files(build_test_corpus(tmp_path, {"files": files}, holdout=0.1, **settings))
    request.getfixturevalue("small_chunks")
    random.Random(0).shuffle(files)
    for layout in ({"threads": 3}, {"shard_per_file": True}):
        assert (
            read_corpus_files(build_test_corpus(tmp_path, {"files": files}, holdout=0.1, **settings, **layout))
            == expected
        )


FRAGMENTS = [*"abÉ1.!' \t\r\n\x1c\x1e\x1f\x85\u3000\u200b。，我们親", "<s>", "<unk>", "x" * 60, "👩", " go " * 400]


@pytest.mark.parametrize("kind", ["jieba", "words", "whitespace"])
@given(texts=st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join), max_size=6))
def test_the_saved_tokenizer_reproduces_the_corpus_tokens(tmp_path_factory, kind, texts):
    texts = [*texts, "plain words " * 20]
    source = {"files": [join_lines(json.dumps({"text": text}) for text in texts)], "format": "jsonl"}
    corpus = build_test_corpus(tmp_path_factory.getbasetemp(), source, tokenizer=kind, deduplicate=False)
    tokenizer = Tokenizer.load(corpus.tokenizer_directory)
    expected = [" ".join(sentence) for text in texts for sentence in tokenizer.tokenize_sentences(text)]
    assert Counter(read_sentences(corpus)) == Counter(expected)


def test_learned_phrases_are_in_the_corpus_and_its_tokenizer(tmp_path, small_chunks):
    suffixes = ["New York", "New York Times", "of the", "new. York", "very very very very very", *[""] * 15]
    lines = [
        f"{line} {suffixes[number % 20]}" for number, line in enumerate(make_topic_sentences(600, topics=1, words=80))
    ]
    corpus = build_test_corpus(tmp_path, join_lines(lines), tokenizer={"phrases": {"threshold": 5}}, holdout=0)
    tokenizer = Tokenizer.load(corpus.tokenizer_directory)
    assert corpus.counts[corpus.words.index(tokenizer.normalize_word("New York"))] == 60
    assert "very_very" in corpus.words and "of_the" not in corpus.words
    expected = [" ".join(sentence) for line in lines for sentence in tokenizer.tokenize_sentences(line)]
    assert Counter(read_sentences(corpus)) == Counter(expected)


@pytest.mark.parametrize("kind", ["words", "jieba"])
def test_no_phrase_is_learned_across_punctuation(tmp_path, kind):
    suffixes = ["salt, pepper", "oil (vinegar)", "tea - milk", "ask <unk>", "New York", *[""] * 15]
    lines = [f"{line} {suffixes[number % 20]}" for number, line in enumerate(make_topic_sentences(600, topics=1))]
    corpus = build_test_corpus(tmp_path, join_lines(lines), tokenizer={"kind": kind, "phrases": {"threshold": 2}})
    assert [word for word in corpus.words if "_" in word] == ["new_york"]


@pytest.mark.parametrize("kind", ["words", "jieba"])
def test_a_learned_phrase_is_not_joined_across_punctuation(tmp_path, small_chunks, kind):
    suffixes = ["new, york", "new (york)", "new - york", "new/york", "(new york)", *["New York"] * 3, *[""] * 12]
    lines = [f"{line}; {suffixes[number % 20]}" for number, line in enumerate(make_topic_sentences(600, topics=1))]
    settings = {"tokenizer": {"kind": kind, "phrases": {"threshold": 0.1}}, "holdout": 0, "deduplicate": False}
    corpus = build_test_corpus(tmp_path, join_lines(lines), **settings)
    tokenizer = Tokenizer.load(corpus.tokenizer_directory)
    assert tokenizer.tokenize("new york, new, york") == ["new_york", "new", "york"]
    assert corpus.counts[corpus.words.index("york")] == 120
    expected = [" ".join(sentence) for line in lines for sentence in tokenizer.tokenize_sentences(line)]
    assert Counter(read_sentences(corpus)) == Counter(expected)


def test_placeholders_are_counted_before_punctuation_too(tmp_path):
    corpus = build_test_corpus(tmp_path, "write to a@example.org, or to b@example.org today\n")
    assert corpus.summary["masked"] == {"email": 2}


@pytest.mark.parametrize("min_count", [1, 5])
def test_phrases_equal_those_of_gensim_at_any_vocabulary_min_count(tmp_path, min_count):
    from gensim.models.phrases import Phrases

    lines = [f"{line} rare{number}" for number, line in enumerate(make_topic_sentences(600))]
    settings = {"tokenizer": {"phrases": {"threshold": 1}}, "min_count": min_count, "holdout": 0}
    tokenizer = Tokenizer.load(build_test_corpus(tmp_path, join_lines(lines), **settings).tokenizer_directory)
    expected = Phrases(map(str.split, lines), threshold=1).export_phrases()
    assert set(tokenizer.phrases.values()) == set(expected) and len(expected) > 50


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("", {}, "no words"),
        ("\n...\n", {}, "no words"),
        ("cat cat dog\n", {"min_count": 5}, "set `min_count` to 2 or less"),
        ({"files": ["cat\n"], "split": "test"}, {}, "no training text"),
        ("今天的天气真的很好，我们去公园散步。\n" * 3, {"tokenizer": "whitespace"}, "tokenizer `whitespace`.*jieba"),
        ("茶很香\n\n路很长\n\n灯很亮\n", {"tokenizer": "whitespace"}, "tokenizer `whitespace`.*jieba"),
        ("今天的天气真的很好\n", {}, "language: zh"),
    ],
)
def test_unusable_text_raises_an_error_with_a_hint(tmp_path, source, settings, message):
    with pytest.raises(LexmillError, match=message):
        build_test_corpus(tmp_path, source, **settings)


@pytest.mark.parametrize(("tokenizer", "hint"), [(None, "language: zh"), ("whitespace", "kind: jieba")])
def test_chinese_documents_are_detected_anywhere_in_a_file(tmp_path, tokenizer, hint):
    english_lines = make_topic_sentences(6000)
    chinese_lines = [f"{number}今天的天气真的很好我们去公园散步" * 5 for number in range(250)]
    with pytest.raises(LexmillError, match=rf"sources\[0\] is Chinese.*{hint}"):
        build_test_corpus(tmp_path, join_lines(english_lines + chinese_lines), tokenizer=tokenizer)
    assert (
        "t0w0" in build_test_corpus(tmp_path, join_lines(english_lines + chinese_lines[:5]), tokenizer=tokenizer).words
    )


def test_segmented_chinese_and_english_that_quotes_chinese_are_accepted(tmp_path):
    assert (
        "中华人民共和国"
        in build_test_corpus(tmp_path, "中华人民共和国 的 首都 是 北京\n", tokenizer="whitespace").words
    )
    assert "means" in build_test_corpus(tmp_path, "The phrase 今天天气很好 means that the weather is fine\n").words


def test_segmentation_is_scored_against_tagged_text(tmp_path):
    # jieba gives 我/来到/北京/清华大学/。: three of its five words are among these seven.
    tagged = {"files": ["我/r 来/v 到/v 北京/ns 清华/nz 大学/n 。/w\n"], "format": "tagged"}
    tagged_summary, untagged_summary = build_test_corpus(tmp_path, tagged, "你好\n", language="zh").summary["sources"]
    assert tagged_summary["segmentation"] == pytest.approx({"precision": 3 / 5, "recall": 3 / 7, "f1": 0.5, "n": 7})
    assert "segmentation" not in untagged_summary
