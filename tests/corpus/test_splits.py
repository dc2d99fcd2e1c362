import pytest

from lexmill.corpus.store import SPLITS
from tests.corpus.helpers import build_test_corpus, join_lines, make_numbered_lines, read_sentences


def read_splits(corpus):
    return {split: read_sentences(corpus, split) for split in SPLITS}


def make_digit_lines(count, start=0):
    """Return distinct lines over a ten-word vocabulary, so that held-out lines contain no unknown word."""
    return [" ".join(f"{number:04}") for number in range(start, start + count)]


def test_duplicates_are_counted_and_a_tiny_corpus_is_all_training_text(tmp_path):
    first_file = "茶很香\n路很长\n灯很亮\n"
    summary = build_test_corpus(
        tmp_path, {"files": [first_file, first_file + "风很大\n"]}, language="zh", holdout=0.4
    ).summary
    assert (summary["documents"], summary["duplicates"], summary["splits"]["train"]["documents"]) == (4, 3, 4)


def test_documents_keep_their_split_as_the_corpus_grows(tmp_path):
    before = read_splits(build_test_corpus(tmp_path, join_lines(make_digit_lines(1000)), holdout=0.1))
    after = read_splits(
        build_test_corpus(
            tmp_path, join_lines(make_digit_lines(2000, 500)), join_lines(make_digit_lines(1000)), holdout=0.1, seed=9
        )
    )
    assert 70 < len(before["valid"]) < 130 and 70 < len(before["test"]) < 130
    assert all(set(before[split]) < set(after[split]) for split in SPLITS)
    assert sorted(line for lines in after.values() for line in lines) == make_digit_lines(2500)


def test_max_holdout_tokens_only_moves_documents_into_train(tmp_path):
    before, after = (
        read_splits(
            build_test_corpus(tmp_path, join_lines(make_digit_lines(count)), holdout=0.2, max_holdout_tokens=100)
        )
        for count in (500, 2000)
    )
    assert [len(after[split]) for split in SPLITS] == [1950, 25, 25]
    assert set(before["train"]) < set(after["train"])


def test_retained_duplicates_are_in_one_split_and_shuffled_apart(tmp_path):
    lines = read_splits(
        build_test_corpus(
            tmp_path, join_lines(make_digit_lines(300) * 3), holdout=0.2, max_holdout_tokens=100, deduplicate=False
        )
    )
    assert sum(map(len, lines.values())) == 900 and lines["valid"]
    assert sum(len(set(split_lines)) for split_lines in lines.values()) == 300
    assert len(set(lines["train"][:90])) > 60


@pytest.mark.parametrize(
    ("deduplicate", "train"), [(True, ["a b c", "c c"]), (False, ["a b", "a b c", "a b c", "c c"])]
)
def test_an_explicit_test_split_is_complete_ordered_and_removed_from_other_sources(tmp_path, deduplicate, train):
    sources = (
        "b a\na b c\nc c\n",
        {"files": ["a b c\na b\n"], "split": "train"},
        {"files": ["c\nb a\na b\n"], "split": "test"},
    )
    lines = read_splits(build_test_corpus(tmp_path, *sources, deduplicate=deduplicate))
    assert (sorted(lines["train"]), lines["test"]) == (train, ["c", "b a", "a b"])


def test_an_explicit_split_receives_no_holdout_documents(tmp_path):
    corpus = build_test_corpus(
        tmp_path, join_lines(make_numbered_lines(200)), {"files": ["line of\n"], "split": "test"}, holdout=0.2
    )
    assert read_sentences(corpus, "test") == ["line of"] and len(corpus.split("valid")) > 20


def test_held_out_words_are_not_in_the_vocabulary(tmp_path):
    corpus = build_test_corpus(tmp_path, join_lines(make_numbered_lines(200)), holdout=0.2)
    assert {line.split()[1] for line in read_sentences(corpus, "valid")} == {"<unk>"}


def test_holdout_zero_trains_on_everything(tmp_path):
    corpus = build_test_corpus(tmp_path, join_lines(make_numbered_lines(500)), holdout=0)
    assert [len(corpus.split(split)) for split in SPLITS] == [500, 0, 0]
