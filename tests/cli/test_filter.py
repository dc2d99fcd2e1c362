"""`lexmill filter` on a release whose corpus is a random walk over a fixed graph of words."""

import base64
import gzip
import json
import random
import shutil
import string
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import lexmill
from lexmill.cli.main import run_lexmill
from lexmill.errors import LexmillError
from lexmill.models.filtering import scores
from lexmill.sources import member, record_batches
from tests.api.release_builder import add_trained_model, make_release
from tests.project import LEXMILL, Project

KN3 = {"name": "kn", "kind": "kneser_ney", "order": 3}
MODELS = [KN3, {"name": "mix", "kind": "mixture", "of": ["kn"], "cache": True}]


def make_sentences(count, seed, language="en"):
    """Each word has four successors. Another `language` has other words."""
    rng = random.Random(language)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 7))) for _ in range(200)]
    successors = {word: rng.sample(words, 4) for word in words}
    rng.seed(seed)
    sentences = [[rng.choice(words)] for _ in range(count)]
    for sentence in sentences:
        for _ in range(rng.randint(8, 20)):
            sentence.append(rng.choice(successors[sentence[-1]]))
    return list(map(" ".join, sentences))


def shuffle_items(items):
    return random.Random(str(items)).sample(items, len(items))


GOOD_TEXTS = make_sentences(300, seed=1)
FIRST, SECOND, THIRD = sorted(GOOD_TEXTS, key=len)[-3:]
JUNK = "zzz qqq xxx jjj"


def publish_release(directory, models, **settings):
    project = Project(directory, models, deduplicate=False, **settings)
    project.write("a.txt", make_sentences(2000, seed=0))
    assert project.run().succeeded
    return project.latest


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return publish_release(tmp_path_factory.mktemp("project"), MODELS)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_filter(model, *arguments, stdin=None):
    return CliRunner().invoke(run_lexmill, ["filter", str(model), *arguments], stdin, catch_exceptions=False)


@pytest.mark.parametrize("name", ["kn", "mix"])
def test_default_threshold_keeps_new_text_of_the_corpus(release, name):
    assert len(list(lexmill.load(release).language_model(name).filter_texts(GOOD_TEXTS))) >= 0.95 * len(GOOD_TEXTS)


@pytest.mark.parametrize("name", ["kn", "mix"])
@pytest.mark.parametrize(
    ("make_junk", "reason"),
    [
        (lambda text: " ".join(shuffle_items(text.split())), "word order"),
        (lambda text: "".join(shuffle_items(text)), "unknown words"),
        (lambda text: make_sentences(1, text, "other")[0], "unknown words"),
        (lambda text: text.replace(" ", "’s ", 1).encode().decode("cp1252"), "mojibake"),
        (lambda text: f"{text} {base64.b64encode(text.encode() * 2).decode()}", "symbols"),
        (lambda text: text.replace(" ", " #*=~|^%!? "), "symbols"),
        (lambda text: f"{text} " * 3, "repetition"),
        (lambda text: f"{text.split()[0]}@example.com", "no words"),
    ],
)
def test_default_threshold_drops_junk(release, name, make_junk, reason):
    model = lexmill.load(release).language_model(name)
    reasons = [result.reason for result in model.assess_texts(map(make_junk, GOOD_TEXTS[:100]))]
    assert reasons.count(None) <= 2
    assert reasons.count(reason) >= 90


def test_lenient_coverage_keeps_an_identifier_and_drops_another_script(release):
    model = lexmill.load(release).language_model("kn")
    model._model.calibration = model._model.calibration._replace(min_coverage_score=-2.5)
    assert list(model.filter_texts(["getsystemticks", "Лиро Гегома", "민닷"], threshold=-100)) == ["getsystemticks"]


def test_links_and_accents_are_not_junk(release):
    texts = [f"{FIRST} https://example.com/{'a/' * 100}a", f"{FIRST} café… “Âge” São"]
    assert list(lexmill.load(release).language_model("kn").filter_texts(texts)) == texts


@pytest.mark.parametrize("name", ["kn", "mix"])
def test_assessment_does_not_depend_on_the_other_texts(release, name):
    model, texts = lexmill.load(release).language_model(name), [FIRST, FIRST, JUNK, "", JUNK, SECOND.split()]
    expected = [model.assess_texts([text])[0] for text in texts]
    assert model.assess_texts(texts) == [(reason, pytest.approx(score, abs=1e-4)) for reason, score in expected]


@given(st.lists(st.lists(st.integers(0, 2), max_size=12), min_size=1, max_size=5))
def test_repeated_bigram_counts_match_a_set(texts):
    expected = [max(len(text) - 1, 0) - len({tuple(text[i : i + 2]) for i in range(len(text) - 1)}) for text in texts]
    tokens, counts = np.array([token for text in texts for token in text], np.int32), np.array(list(map(len, texts)))
    assert scores._count_repeated_bigrams(tokens, counts).tolist() == expected


def test_calibration_has_only_numbers(release):
    stored = json.loads((release / "kn/filter.json").read_text())
    assert {type(value) for value in stored.values()} == {int, float}
    assert np.load(release / "kn/filter-counts.npy")[:-2].tolist() == np.load(release / "word-counts.npy").tolist()


# Each file is a header, then records that are alternately kept and dropped.
FILES = {
    "a.txt": ["", f"  {FIRST}\t\n", "\n", f"\x1b[1m{SECOND.upper()}\x1b[0m\n", f"{JUNK}\n", THIRD],
    "a.jsonl": ["", f'{{ "text":"<p>{FIRST}</p>", "n": 1.50 }}\n', f'{{"text": "{JUNK}", "b": "{FIRST}"}}\n\n'],
    "a.json": ["", f'{{"text": "{FIRST}"}}\n', '{"text": null}\n', f'{{"text": "{SECOND}\\u00e9"}}\n'],
    "a.csv": [
        "Title\n\nid;text;note\n",
        f'1;"{FIRST}\n\n""{SECOND}""";=1+1\n',
        f'2;"{JUNK}\n{JUNK}";"{FIRST}\n"\n\nid;text;note\n',
        f'3;{THIRD};"a\nb"',
    ],
    "a.tsv": ["text\tid\n", f'"{FIRST}\t1\n', f"{JUNK}\t2\n", f'{SECOND}"\t3\n'],
    "empty.csv": ["id,text"],
}


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "gb18030")])
@pytest.mark.parametrize("chunk_bytes", [7, 1 << 20])
@pytest.mark.parametrize("name", FILES)
def test_kept_records_are_unchanged_and_in_order(release, tmp_path, monkeypatch, name, chunk_bytes, newline, encoding):
    monkeypatch.setattr(member, "CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(record_batches, "CHARACTERS_PER_BATCH", chunk_bytes)
    header, *records = (part.replace("\n", newline).replace("note", "备注") for part in FILES[name])
    (tmp_path / name).write_bytes("".join([header, *records]).encode(encoding))
    output = run_filter(release / "kn", name, "--encoding", encoding.removesuffix("-sig")).stdout_bytes
    assert output == "".join([header, *records[::2]]).encode(encoding)


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_standard_input_is_split_by_invert(release, compress):
    stdin = compress(f"\ufeffid,text\n1,{JUNK}\n2,{FIRST}\n3,\n".encode())
    result = run_filter(release / "kn", stdin=stdin)
    assert result.stdout == f"\ufeffid,text\n2,{FIRST}\n"
    assert "1 of 3 records read like the corpus" in result.stderr
    assert "unknown words 1, no words 1" in result.stderr
    assert run_filter(release / "kn", "-", "--invert", stdin=stdin).stdout == f"\ufeffid,text\n1,{JUNK}\n3,\n"


def test_malformed_records_are_dropped_on_request(release):
    record = f'{{"text": "{FIRST}"}}\n'.encode()
    stdin = record + b'{"te\n{"text": "\xff"}\n' + record
    assert run_filter(release / "kn", "--skip-malformed", stdin=stdin).stdout_bytes == record * 2
    with pytest.raises(LexmillError, match=r"standard input, line 2: .*--skip-malformed"):
        run_filter(release / "kn", stdin=record + b'{"te\n')


def test_files_are_joined_only_under_one_header(release, tmp_path):
    (tmp_path / "a.csv").write_text(f"id,text\n1,{FIRST}")
    (tmp_path / "b.csv").write_text(f"\ufeffid,text\n2,{SECOND}\n")
    assert run_filter(release / "kn", "*.csv").stdout == f"id,text\n1,{FIRST}\n2,{SECOND}\n"
    (tmp_path / "c.csv").write_text(f"text,id\n{THIRD},3\n")
    with pytest.raises(LexmillError, match=r"c\.csv: its format or header differs from that of a\.csv"):
        run_filter(release / "kn", "*.csv")


def test_output_is_never_read_as_input(release, tmp_path):
    (tmp_path / "a.txt").write_text(f"{FIRST}\n")
    with (tmp_path / "a.txt").open("ab") as output:
        command = ["timeout", "60", LEXMILL, "filter", release / "kn", "a.txt"]
        process = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    assert "which is an input" in process.stderr
    assert (process.returncode, (tmp_path / "a.txt").read_text()) == (1, f"{FIRST}\n")


@pytest.mark.parametrize(
    ("name", "content", "encoding", "message"),
    [
        ("a.html", "<p>a</p>", "utf-8", "is read as html"),
        ("a.json", '[\n{"text": "a"}\n]', "utf-8", "one JSON record per line"),
        ("a.txt", "a\n", "utf-16", "save it as UTF-8"),
    ],
)
def test_records_that_cannot_be_copied_are_rejected(release, tmp_path, name, content, encoding, message):
    (tmp_path / name).write_text(content, encoding)
    with pytest.raises(LexmillError, match=message):
        run_filter(release / "kn", name, "--encoding", encoding)


def test_only_a_text_file_gets_the_hint_to_read_it_as_text(release, tmp_path):
    (tmp_path / "a.html").write_text(FIRST)
    with pytest.raises(LexmillError, match=r"\.csv first, or set --format text"):
        run_filter(release / "kn", "a.html")
    assert run_filter(release / "kn", "a.html", "--format", "text").stdout == FIRST
    pd.DataFrame({"text": [FIRST]}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(LexmillError, match=r"save its text as \.txt, \.jsonl or \.csv first$"):
        run_filter(release / "kn", "a.parquet")


def test_corpus_without_a_holdout_needs_an_explicit_threshold(tmp_path):
    model = shutil.copytree(publish_release(tmp_path, [KN3], holdout=0), tmp_path / "copy") / "kn"
    with pytest.raises(LexmillError, match="held out too little text; pass --threshold 0"):
        run_filter(model, stdin=FIRST)
    assert run_filter(model, "--threshold", "0", stdin=f"{JUNK}\n{FIRST}").stdout == FIRST
    assert run_filter(model, "--threshold", "1000", stdin=FIRST).stdout == ""


def test_release_without_a_calibration_says_how_to_get_one(tmp_path):
    add_trained_model(release := make_release(tmp_path / "release"), tmp_path, **KN3)
    with pytest.raises(LexmillError, match=r"without a calibration.*lexmill run"):
        run_filter(release / "kn", stdin="bank")
