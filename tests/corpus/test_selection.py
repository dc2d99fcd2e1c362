"""Windows, weights, the vocabulary's cap and sequences of ids, from files to a corpus."""

import json
import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest

from lexmill.config.corpus import CorpusSettings
from lexmill.corpus import sessions
from lexmill.corpus.build import build_corpus
from lexmill.corpus.shard import tokenize_shard
from lexmill.corpus.text_sample import TextSample
from lexmill.errors import LexmillError
from lexmill.models import kneser_ney
from lexmill.models.kneser_ney import sorting
from lexmill.sources import member
from lexmill.sources.input_file import InputFile
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus, join_lines, make_numbered_lines, read_sentences
from tests.sources.tables import EXTENSIONS, get_reader_settings, serialize_rows
from tests.support import make_job, make_topic_sentences

EVENT_SETTINGS = {"text_field": "item", "group_by": "session", "order_by": "time"}


@pytest.fixture
def build_from_files(tmp_path):
    def build_one_source(contents, tokenizer="ids", **source):
        directory = Path(mkdtemp(dir=tmp_path))
        settings = CorpusSettings(
            name="a", min_count=1, holdout=0, tokenizer=tokenizer, sources=[{"path": ".", **source}]
        )
        files = [InputFile(directory / name, name) for name in contents]
        for file, content in zip(files, contents.values(), strict=True):
            file.path.write_bytes(content.encode() if isinstance(content, str) else content)
        corpus_tokenizer = Tokenizer.create(settings.tokenizer, "en")
        tokenize_shard(files, settings.sources[0], corpus_tokenizer, directory / "shard", 1)
        return build_corpus(settings, corpus_tokenizer, [[directory / "shard"]], directory / "corpus", 1)

    return build_one_source


def test_expired_records_count_nowhere(build_from_files):
    passage = "one two three four five six seven eight nine"
    expired = f"text,day\nshared,2026-01-04\nexpired a@b.org,2026-01-04\nold {passage},2025-01-01\n"
    current = f"text,day\nshared,2026-01-05\nnew {passage},2026-01-06\n"
    settings = {"tokenizer": "words", "date_field": "day", "min_date": "2026-01-05"}
    corpus = build_from_files({"a.csv": expired, "b.csv": current}, **settings)
    assert sorted(read_sentences(corpus)) == [f"new {passage}", "shared"]
    assert corpus.summary["sources"][0]["skipped"] == {"older than the date window": 3}
    assert (corpus.summary["duplicates"], corpus.summary["masked"], corpus.summary["rare_words"]) == (0, {}, 0)
    assert {"expired", "old"}.isdisjoint(TextSample.load(corpus.directory).words)
    assert len(np.load(corpus.directory / "document-sample.npy")) == 2
    with pytest.raises(LexmillError, match=r"starts on 2026-01-05, after its newest record \(2026-01-04\)"):
        build_from_files({"a.csv": expired}, **settings)


@pytest.mark.parametrize("grouping", [{}, {"group_by": "id"}])
def test_a_filter_that_matches_nothing_lists_categories_but_no_addresses(build_from_files, grouping):
    files = {"a.csv": "id,text,status,owner\n1,a,open,tess@example.org\n2,b,solved,ann@example.org\n"}
    with pytest.raises(LexmillError, match=r"none of its 2 records: 'status' has only 'open', 'solved'"):
        build_from_files(files, where={"status": "closed"}, **grouping)
    with pytest.raises(LexmillError, match=r"'owner' has other values"):
        build_from_files(files, where={"owner": "x"}, **grouping)


@pytest.mark.parametrize("weight", [0.3, 2.5, 3])
def test_weight_scales_train_only_and_is_stable_as_the_source_grows(tmp_path, weight):
    lines = make_numbered_lines(2000)
    plain, weighted, grown = (
        build_test_corpus(tmp_path, {"files": [join_lines(text)], "weight": source_weight}, min_count=1)
        for text, source_weight in ((lines, 1), (lines * 2, weight), (make_numbered_lines(3000), weight))
    )
    counts = Counter(read_sentences(weighted))
    assert set(counts.values()) == {int(weight), -int(-weight // 1)} - {0}
    assert counts.total() == pytest.approx(weight * len(plain.split("train")), rel=0.1)
    assert weighted.summary["splits"]["test"]["tokens"] == plain.summary["splits"]["test"]["tokens"] > 0
    assert weighted.counts.tolist() == np.bincount(weighted.split("train").tokens).tolist()
    assert {line: count for line, count in Counter(read_sentences(grown)).items() if line in lines} == counts


def test_a_duplicate_takes_the_higher_weight(tmp_path):
    corpus = build_test_corpus(tmp_path, "a b\nc\n", {"files": ["a b\n"], "weight": 2})
    assert sorted(read_sentences(corpus)) == ["a b", "a b", "c"]


def test_repetitions_do_not_count_towards_min_count(tmp_path):
    corpus = build_test_corpus(tmp_path, {"files": ["varga a\na b\nb\n"], "weight": 5}, min_count=2)
    assert dict(zip(corpus.words, corpus.counts.tolist(), strict=True)) == {"a": 10, "b": 10}


def test_repetitions_change_kneser_ney_probabilities_but_not_which_ngrams_it_keeps(tmp_path, monkeypatch):
    monkeypatch.setattr(sorting, "MAX_RUN_LENGTH", 997)  # Runs start inside sentences.
    first, second = (join_lines(make_topic_sentences(300, seed, words=8, length=5)) for seed in (0, 1))
    results = []
    for weight in (1, 3):
        corpus = build_test_corpus(tmp_path, first, {"files": [second], "weight": weight}, holdout=0)
        job = make_job(corpus, tmp_path / f"model-{weight}")
        results.append(kneser_ney.train(kneser_ney.Settings(name="kn", order=4), job).details)
    padded = [["<s>", *line.split(), "</s>"] for line in set((first + second).splitlines())]
    counts = [Counter(tuple(words[i : i + n]) for words in padded for i in range(len(words) - n + 1)) for n in (3, 4)]
    expected = [sum(count > 1 for count in level.values()) for level in counts]
    assert results[0]["ngrams"][2:] == results[1]["ngrams"][2:] == expected
    assert results[0]["discounts"] != results[1]["discounts"]


def test_max_vocabulary_size_keeps_the_most_frequent_words(tmp_path):
    corpus = build_test_corpus(tmp_path, "d a a a c c b b\n", max_vocabulary_size=2)
    assert read_sentences(corpus) == ["<unk> a a a <unk> <unk> b b"]
    assert corpus.summary["rare_words"] == 2


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize(
    "convert_time", [lambda number: number, lambda number: datetime(2026, 1, 1) + timedelta(hours=number)]
)
def test_sessions_match_a_stable_sort_across_files(build_from_files, monkeypatch, extension, convert_time):
    monkeypatch.setattr(sessions, "RUN_BYTES", 1000)
    rng, items = random.Random(0), ["aB3x", "Ab3X", "007", "7", "SKU 1", "<b>x</b>", "a@b.org", "鞋"]
    rows = [
        {
            "session": rng.choice(["", "0", "00", *map(str, range(1, 40))]),
            "time": convert_time(rng.randrange(30)),
            "item": rng.choice(items),
        }
        for _ in range(300)
    ]
    expected = defaultdict(list)
    for row in sorted((row for row in rows if row["session"]), key=lambda row: row["time"]):
        expected[row["session"]].append(row["item"].replace(" ", "␣"))
    files = {f"{start}.{extension}": serialize_rows(extension, rows[start : start + 150]) for start in (0, 150)}
    corpus = build_from_files(files, **EVENT_SETTINGS, **get_reader_settings(extension))
    assert sorted(read_sentences(corpus)) == sorted(map(" ".join, expected.values()))
    assert corpus.summary["sources"][0]["skipped"] == {"no value for group_by": sum(not row["session"] for row in rows)}


@pytest.mark.parametrize(
    "times",
    [
        ("9", "10", "10.5"),
        ("-2", " 1768300000123456788", "1768300000123456789"),
        ("2026-01-05T10:00:00+08:00", "2026-01-05T03:00:00.25Z", "2026-01-05T03:00:00.5Z"),
        ("2/1/2026 9:00 AM", "2/1/2026 1:00 PM", "1/13/2027"),
        ("9:05", "10:00:01", "1:00 PM"),
    ],
)
def test_order_by_compares_numbers_and_dates_by_value(build_from_files, times):
    table = "session,time,item\n" + "".join(f"s,{times[index]},i{index}\n" for index in (1, 2, 0))
    assert read_sentences(build_from_files({"a.csv": table}, **EVENT_SETTINGS)) == ["i0 i1 i2"]


@pytest.mark.parametrize(
    "irregular_row", ['"s",50,"i50"', 's,50,"i50\n"', "s,50,i50\nsession,time,item", "s, 50 , i50,"]
)
def test_an_irregular_row_after_regular_chunks_is_read_row_by_row(build_from_files, monkeypatch, irregular_row):
    monkeypatch.setattr(member, "CHUNK_BYTES", 64)
    rows = [irregular_row if index == 50 else f"s,{index},i{index}" for index in reversed(range(150))]
    corpus = build_from_files({"a.csv": "Events\n\nsession,time,item\n" + "\n".join(rows)}, **EVENT_SETTINGS)
    assert read_sentences(corpus) == [" ".join(f"i{index}" for index in range(150))]


@pytest.mark.parametrize(
    "dates", [("2026-01-04", "2026-01-05"), ("1767571199", "1767571200"), ("4 Jan 2026", "5 Jan 2026")]
)
def test_where_and_the_window_select_events_before_they_are_grouped(build_from_files, dates):
    table = f"session,time,item,type\ns,{dates[0]},a,buy\ns,{dates[1]},b,BUY\ns,{dates[1]},c,view\ns,{dates[1]},d,buy\n"
    settings = {"where": {"type": "buy"}, "date_field": "time", "min_date": "2026-01-05"}
    corpus = build_from_files({"a.csv": table}, **EVENT_SETTINGS, **settings)
    assert read_sentences(corpus) == ["b d"]
    assert corpus.summary["sources"][0]["skipped"] == {"no match for where": 1, "older than the date window": 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(
            (f"a.{extension}", serialize_rows(extension, [{"text": [7, 10, 7]}] * 2))
            for extension in ("jsonl", "parquet", "arrow", "csv")
        ),
        ("a.jsonl", '[7, 10.0, "7"]\n[7, 10, null, 7]\n'),
        ("a.json", json.dumps([["7", "10", "7"]] * 2, indent=1)),
        ("a.csv", "text\n\"['7', '10', '7']\"\n7 10 7\n"),
        ("a.txt", "7 10 7\n7 10 7\n"),
    ],
    ids=lambda value: value if str(value).startswith("a.") else "",
)
def test_lists_are_sequences_and_equal_ones_are_kept(build_from_files, name, content):
    assert read_sentences(build_from_files({name: content})) == ["7 10 7"] * 2


def test_group_by_joins_messages_into_conversations(build_from_files):
    table = "chat,time,text\n1,2,<p>It is fixed</p>\n2,1,Other topic\n1,1,My kettle leaks\n"
    corpus = build_from_files({"a.csv": table}, "words", group_by="chat", order_by="time", split=None)
    assert sorted(read_sentences(corpus)) == ["it is fixed", "my kettle leaks", "other topic"]
    assert corpus.summary["documents"] == 2


def test_the_kept_copy_of_a_duplicate_does_not_depend_on_the_files(tmp_path):
    lines = ["new york, city hall", "new, york city hall", "new york city hall"]
    layouts = ([join_lines(lines)], [join_lines(lines[::-1])], [f"{line}\n" for line in lines])
    samples = [
        TextSample.load(build_test_corpus(tmp_path, {"files": files}, shard_per_file=True).directory)
        for files in layouts
    ]
    assert len({tuple(sample.is_clause_end) for sample in samples}) == 1
    assert samples[0].is_clause_end.sum() == 2


@pytest.mark.parametrize("template", ["thank you for contacting us about your order number {}", "thank you"])
def test_a_corpus_of_mostly_repeats_has_held_out_text(tmp_path, template):
    original_lines = make_topic_sentences(30)
    corpus = build_test_corpus(tmp_path, join_lines([*map(template.format, range(2000)), *original_lines]))
    sizes = corpus.summary["splits"]
    assert sizes["valid"]["documents"] == sizes["test"]["documents"] == 1
    assert set(read_sentences(corpus)).isdisjoint(read_sentences(corpus, "valid") + read_sentences(corpus, "test"))
