import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexmill.config.evaluation import EvaluationSettings
from lexmill.errors import LexmillError, format_message
from lexmill.evaluation.benchmark_reader import read_benchmark_table
from tests.evaluation.helpers import get_dataset_items, load_dataset, make_dataset

PAIRS = [(("cat", "dog"), 7.5), (("null", "nan"), 2.0), (("sun", "moon"), 5.25)]
QUESTIONS = [("king", "queen", "man", "woman"), ("walk", "walked", "go", "went")]


def parse_table(text, task, **settings):
    settings = EvaluationSettings(name="mine", task=task, source={"path": "mine.txt"}, **settings)
    return read_benchmark_table("mine.txt", text.split("\n"), settings)


@pytest.mark.parametrize(
    "text",
    [
        "cat\tdog\t7.5\nnull\tnan\t2\nsun\tmoon\t5.25",
        "cat dog 7.5\r\nnull   nan 2\r\n  sun moon 5.25 \r\n",
        "cat, dog, 7.5\nnull, nan, 2\nsun, moon, 5.25",
        "sep=;\ncat;dog;7,5\nnull;nan;2\n;;\nsun;moon;5,25;",
        "cat\tdog\t7,5\nnull\tnan\t2\nsun\tmoon\t5,25",
        "cat dog 7,5\nnull nan 2\nsun moon 5,25",
        "cat，dog，7.5\nnull，nan，2\nsun，moon，5.25",
        '"Word 1","Word 2","Human (mean)"\n"cat","dog","7,5"\n"null","nan","2"\n"sun","moon","5,25"',
        "Our pairs, 2025,,\n,,\nword1,word2,score\ncat,dog,7.5\nnull,nan,2\nsun,moon,5.25\n,,",
        "Pairs rated in 2025\nword1 word2 score\ncat dog 7.5\nnull nan 2\nsun moon 5.25",
        "# ours\ncat dog 7.5 # agreed\n\n# sun cat 1\nnull nan 2\nsun moon 5.25",
        "cat\tdog\t7.5\nnull nan 2\nsun\t\tmoon\t5.25",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\ncat\tdog\tN\t7.5\t4\nnull\tnan\tA\t2\t1\nsun\tmoon\tN\t5.25\t5",
        "Word 1,Word 2,Human (mean),1,2\ncat,dog,7.5,7,8\nnull,nan,2,1,3\nsun,moon,5.25,5,5.5",
        "word1,word2,rater 1,rater 2,mean\ncat,dog,7,8,7.5\nnull,nan,1,3,2\nsun,moon,5,5.5,5.25",
        "cat dog N 7.5 SYNONYMS\nnull nan A 2 NONE\nsun moon N 5.25 NONE",
        ",first,second,value\n0,cat,dog,7.5\n1,null,nan,2\n2,sun,moon,5.25",
        "p1,cat,dog,7.5\np2,null,nan,2\np3,sun,moon,5.25",
        "score,word1,word2\n7.5,cat,dog\n2,null,nan\n5.25,sun,moon",
        "cat,dog,1,7.5\nnull,nan,2,2\nsun,moon,3,5.25",
        "word1,word2,score,note\ncat,dog,7.5,both are pets\nnull,nan,2,\nsun,moon,5.25,",
        "词1,词2,相似度\ncat,dog,7.5\nnull,nan,2\nsun,moon,5.25",
        'word1,word2,score,note\ncat,dog,7.5,"pets,\nboth, 9\nof them"\nnull,nan,２,\nsun,moon,5.25,',
        ",cat,dog,7.5\n,null,nan,2\n,sun,moon,5.25",
    ],
)
def test_pairs_parse_identically_in_every_dialect(text):
    result = parse_table(text, "similarity")
    assert [(entry.words, entry.score) for entry in result.entries] == PAIRS
    assert result.skipped_lines == []


@pytest.mark.parametrize(
    ("text", "sections"),
    [
        ("king queen man woman\nwalk walked go went", [None, None]),
        (": family\r\nking queen man woman\r\n: past tense\r\nwalk walked go went\r\n", ["family", "past tense"]),
        (": family,,,\nking,queen,man,woman\n:gram 7,,,\nwalk,walked,go,went", ["family", "gram 7"]),
        ("a;b;c;d\nking;queen;man;woman\nwalk;walked;go;went", [None, None]),
        ("Analogies for our team\nword1 word2 word3 word4\nking queen man woman\nwalk walked go went", [None, None]),
        ("category,a,b,c,expected\nkin,king,queen,man,woman\npast,walk,walked,go,went", ["kin", "past"]),
        ("1\tking\tqueen\tman\twoman\n2\twalk\twalked\tgo\twent", [None, None]),
        ("answer,c,b,a\nwoman,man,queen,king\nwent,go,walked,walk", [None, None]),
        ("a,b,a*,b*\nking,man,queen,woman\nwalk,go,walked,went", [None, None]),
        ("king,queen,man,woman,easy\nwalk,walked,go,went,", [None, None]),
    ],
)
def test_analogies_parse_identically_in_every_dialect(text, sections):
    result = parse_table(text, "analogy")
    assert [entry.words for entry in result.entries] == QUESTIONS
    assert [entry.section for entry in result.entries] == sections
    assert result.skipped_lines == []


def test_a_leading_column_of_categories_gives_the_sections():
    text = "\n".join(f"{'xy'[row % 2]} a{row}x b{row}x c{row}x d{row}x" for row in range(10))
    entries = parse_table(text, "analogy").entries
    assert (entries[1].words, entries[1].section) == (("a1x", "b1x", "c1x", "d1x"), "y")


def test_header_like_words_are_data_when_other_rows_use_them():
    assert len(parse_table("a b c d\nc d e f", "analogy").entries) == 2


def test_a_quote_may_be_a_word():
    entries = parse_table('"\tquote\t8\ncat\tdog\t7\nmark\t"\t6', "similarity").entries
    assert [entry.words for entry in entries] == [('"', "quote"), ("cat", "dog"), ("mark", '"')]


def test_a_tab_separated_word_may_contain_spaces_or_be_a_number():
    entries = parse_table("new york\tcity\t8\n1990\tyear\t6\ncat\tdog\t7", "similarity").entries
    assert [entry.words for entry in entries] == [("new york", "city"), ("1990", "year"), ("cat", "dog")]


@pytest.mark.parametrize(
    ("task", "valid_line", "invalid_line", "cause"),
    [
        ("similarity", "cat\tdog\t7", "sun\tmoon\tn/a", "not a number"),
        ("similarity", "cat\tdog\t7", "sun\tmoon\tnan", "not a number"),
        ("similarity", "cat\tdog\t7", "sun\tmoon\t1e999", "not a number"),
        ("similarity", "cat\tdog\t7", "sun\t\t4", "missing"),
        ("similarity", "cat dog 7", "new york city 4", "not a number"),
        ("similarity", "cat,dog,7", "sun,moon,4,5", "decimal point"),
        ("analogy", "king queen man woman", "walk walked go", "missing"),
        ("analogy", "king queen man woman", "new york albany texas austin", "more than four"),
    ],
)
@pytest.mark.parametrize("index", [0, 1, 3])
def test_an_invalid_line_is_reported_at_any_index(task, valid_line, invalid_line, cause, index):
    lines = [valid_line] * 3
    lines.insert(index, invalid_line)
    result = parse_table("\n".join(lines), task)
    assert len(result.entries) == 3
    (report,) = result.skipped_lines
    assert f"mine.txt, line {index + 1}" in report and cause in report and repr(invalid_line) in report


def test_skipped_lines_are_logged_and_stored_in_the_metadata(tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        dataset = make_dataset(tmp_path / "pairs.tsv", "\ufeffCat\tdog\t7\nsun\tmoon\n", "similarity")
    assert get_dataset_items(dataset) == [["cat", "dog"]]
    assert dataset.metadata["unread_count"] == 1
    assert "pairs.tsv, line 2" in caplog.text


@pytest.mark.parametrize(
    ("text", "task"), [("king queen man woman", "similarity"), ("cat dog 7", "analogy"), ("# empty", "similarity")]
)
def test_a_file_for_another_task_is_rejected(text, task):
    with pytest.raises(LexmillError, match=r"no line of mine\.txt contains .* check `task`"):
        parse_table(text, task)


@pytest.mark.parametrize("columns", [("Y", "x", "second"), (2, 1, 4)])
def test_columns_can_be_selected_by_name_or_number(columns):
    entries = parse_table("x,y,first,second\ncat,dog,1.5,9", "similarity", columns=columns).entries
    assert [(entry.words, entry.score) for entry in entries] == [(("dog", "cat"), 9)]


def test_a_missing_column_is_named():
    with pytest.raises(LexmillError, match=r"no column 'mean' .*word1, word2, score"):
        parse_table("word1,word2,score\ncat,dog,1", "similarity", columns=("word1", "word2", "mean"))


def test_a_line_range_selects_one_dataset_in_a_file():
    assert [entry.score for entry in parse_table("a b 1\nc d 2\ne f 3\ng h 4", "similarity", lines=(2, 3)).entries] == [
        2,
        3,
    ]


def test_each_file_of_a_directory_is_a_section(tmp_path):
    (tmp_path / "kin.txt").write_text("king queen man woman\n")
    (tmp_path / "past.csv").write_text("walk,walked,go,went\n")
    dataset = load_dataset(EvaluationSettings(name="mine", task="analogy", source={"path": str(tmp_path)}))
    assert dataset.classes == ["kin", "past"]


@given(st.lists(st.text('ab1.,;\t "#:-', max_size=14), max_size=8), st.sampled_from(["similarity", "analogy"]))
def test_no_text_crashes_the_reader(lines, task):
    valid_line = "cat\tdog\t7" if task == "similarity" else "king\tqueen\tman\twoman"
    result = parse_table("\n".join([valid_line] * 20 + lines), task)
    assert 20 <= len(result.entries) <= len(result.entries) + len(result.skipped_lines) <= 20 + len(lines)


def test_ditto_marks_do_not_open_a_multiline_cell():
    result = parse_table('cat,dog,7.5,"\nnull,nan,2,"\nsun,moon,5.25,x', "similarity")
    assert [(entry.words, entry.score) for entry in result.entries] == PAIRS


def test_the_note_on_unused_columns_formats_its_setting():
    (note,) = parse_table("word1,word2,score,note\ncat,dog,1,pets", "similarity").notes
    assert format_message(note, lambda setting: f"--{setting.key}").endswith("--columns chooses others")


def test_paired_quotes_around_another_separator_do_not_open_a_multiline_cell():
    result = parse_table('cat|dog|7.5|"Yes," she said\nnull|nan|2|"\nsun|moon|5.25|x', "similarity")
    assert [(entry.words, entry.score) for entry in result.entries] == PAIRS
