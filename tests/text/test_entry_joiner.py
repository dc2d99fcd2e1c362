"""User dictionaries under `kind: words` and `kind: whitespace`."""

import random

import pytest

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.text.tokenizer import Tokenizer
from tests.corpus.helpers import build_test_corpus, join_lines, read_sentences

ENTRIES = ["Mail Merge", "mail merge wizard", "merge field", "c++ builder", "x-ray", "İzmir port", "office suite"]


@pytest.fixture
def user_dicts(tmp_path):
    (tmp_path / "terms.txt").write_text(join_lines(ENTRIES), encoding="utf-8")
    return [str(tmp_path / "terms.txt")]


@pytest.mark.parametrize(
    ("settings", "text", "expected"),
    [
        ({}, "(MAIL\xa0 merge), ｍａｉｌ merge field", "mail_merge mail_merge field"),
        ({}, "mail merge wizard, mail merge wizard's", "mail_merge_wizard mail_merge wizard's"),
        ({}, "email merge; mail merges; mail, merge; mail\nmerge", "email merge mail merges mail merge mail merge"),
        ({}, "C++ Builder's X-ray or C++ Builder ofﬁce suite", "c++ builder's x-ray or c++_builder office_suite"),
        ({}, "İzmir Port \x1ca,b", "i\u0307zmir_port a b"),
        ({"mask_pii": False}, "www.example.org/mail merge", "www.example.org/mail merge"),
        ({"lowercase": False}, "MAIL merge", "MAIL_merge"),
        ({"kind": "whitespace"}, "Mail Merge , mail merge, e-mail merge", "mail_merge , mail merge, e-mail merge"),
    ],
)
def test_entries_match_complete_tokens(user_dicts, settings, text, expected):
    tokenizer = Tokenizer.create(TokenizerSettings(user_dicts=user_dicts, **settings), "en")
    assert tokenizer.tokenize(text) == expected.split()


@pytest.mark.parametrize("kind", ["words", "whitespace"])
def test_corpus_and_stored_tokenizer_agree(tmp_path, user_dicts, kind):
    rng, fragments = random.Random(0), [*ENTRIES, "mail", "merge", "field", *"   \t,.(e\x1c"]
    lines = ["start " + "".join(rng.choices(fragments, k=12)) for _ in range(300)]
    settings = {"tokenizer": {"kind": kind, "user_dicts": user_dicts}, "holdout": 0, "deduplicate": False}
    corpus = build_test_corpus(tmp_path, join_lines(line.replace("\x1c", " ") for line in lines), **settings)
    tokenizer = Tokenizer.load(corpus.tokenizer_directory)
    expected = [" ".join(sentence) for line in lines for sentence in tokenizer.tokenize_sentences(line)]
    assert sorted(read_sentences(corpus)) == sorted(expected) and "mail_merge" in corpus.words
