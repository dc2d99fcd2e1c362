"""`kind: ids` takes tokens verbatim."""

import json
import random

import pytest

import lexmill
from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.tokenizer import Tokenizer
from tests.project import Project

IDS = ["aB3x", "Ab3X", "low", "a@b.com", "13812345678", "ＡＢ", "這", "---", "end.", "it´s", "u/" + "x" * 200]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_document_is_one_sequence_of_verbatim_tokens(language):
    tokenizer = Tokenizer.create(TokenizerSettings(kind="ids"), language)
    assert tokenizer.tokenize_sentences(" ".join(IDS[:4]) + " \n " + "\t".join(IDS[4:])) == [IDS]


def test_release_distinguishes_ids_that_differ_in_case(tmp_path):
    project, generator = Project(tmp_path, tokenizer="ids"), random.Random(0)
    project.write("a.txt", [" ".join(generator.choices(IDS, k=8)) for _ in range(300)])
    assert project.run().succeeded
    vectors = lexmill.load(project.latest).vectors("skipgram")
    assert sorted(vectors.words) == sorted(IDS)
    assert [vectors.find(word) for word in ("aB3x", "Ab3X", "ab3x", "LOW")] == ["aB3x", "Ab3X", None, None]
    assert vectors.coverage(["low LOW"]).misses == [("LOW", 1)]


def test_blocklist_matches_whole_ids_in_their_case(tmp_path):
    (tmp_path / "blocked.txt").write_text("aB3x\n123\n")
    tokenizer = Tokenizer.create(TokenizerSettings(kind="ids", blocklist_files=[str(tmp_path / "blocked.txt")]), "en")
    assert tokenizer.tokenize("aB3x Ab3X sku-123 123") == ["<unk>", "Ab3X", "sku-123", "<unk>"]


@pytest.mark.parametrize("lowercase", [False, True])
def test_listed_ids_match_as_the_corpus_spells_them(tmp_path, lowercase):
    contents = {
        "blocklist_files": "Tess Varga\nSKU-A\n",
        "replacement_files": "Red Shoe\t7 8\n",
        "stop_word_files": "Gift Card\nTEST\n",
        "user_dicts": "SKU-A\nSKU-B\n",
    }
    for key, content in contents.items():
        (tmp_path / key).write_text(content)
    paths = {key: [str(tmp_path / key)] for key in contents}
    tokenizer = Tokenizer.create(TokenizerSettings(kind="ids", lowercase=lowercase, **paths), "en")
    expected = ["<unk>", "<unk>", "7␣8", "1␣2"]
    assert tokenizer.tokenize("Tess␣Varga SKU-A Red␣Shoe Gift␣Card 1␣2") == expected
    assert tokenizer.tokenize(["Tess Varga", "SKU-A", "Red Shoe", "Gift Card", "1 2"]) == expected
    assert tokenizer.dictionary_entries == ["sku-b" if lowercase else "SKU-B"]


def test_blocked_id_with_a_space_is_not_published(tmp_path):
    (tmp_path / "blocked.txt").write_text("Tess Varga\n")
    project = Project(tmp_path, tokenizer={"kind": "ids", "blocklist_files": [str(tmp_path / "blocked.txt")]})
    generator, names = random.Random(0), ["Tess Varga", *(f"item {index}" for index in range(10))]
    project.write("a.jsonl", [json.dumps({"text": generator.choices(names, k=8)}) for _ in range(300)])
    assert project.run().succeeded
    words = lexmill.load(project.latest).vectors("skipgram").words
    assert sorted(word for word in words if "␣" in word) == [f"item␣{index}" for index in range(10)]
