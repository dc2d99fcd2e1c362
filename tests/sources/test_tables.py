import csv
import gzip
import io
import json
from collections import Counter

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexmill.errors import LexmillError
from lexmill.sources import member
from lexmill.sources.reading import read_records
from tests.sources.helpers import read_source_documents, write_source


def make_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def make_parquet(**columns):
    buffer = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), buffer, row_group_size=2)
    return buffer.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "preamble", ["", "\ufeff", "Reviews, May\n\n", "sep=;\n", "Text\n", "Export: id, text, 1, 2\n,,\n"]
)
@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_any_separator_and_preamble_give_the_same_documents(read, name, separator, preamble):
    rows = [["id", " TEXT ", "stars"], [1, "one, two; three", 5], [], ["", "", ""], [2, 'say "hi"\r\nthen go', 4]]
    assert read(name, preamble + make_csv(rows, separator)) == ["one, two; three", 'say "hi"\x1ethen go']


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("quoted", [True, False])
def test_null_like_words_and_quotes_are_read_literally(read, separator, quoted):
    words = ["null", "nan", "NA", '"', "None", 'a " b', "007"]
    rows = [("id", "text"), *((str(number), word) for number, word in enumerate(words))]
    table = make_csv(rows, separator) if quoted else "\n".join(map(separator.join, rows))
    assert read("a.csv", table) == words


def test_quotes_in_an_unquoted_tsv_do_not_merge_rows(read):
    texts = ['"Wait', "middle", 'he said"', '"Yes," she said']
    assert read("a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts)) == texts


def test_unclosed_quotes_are_rejected_before_rereading_becomes_quadratic(read):
    with pytest.raises(LexmillError, match="never closed"):
        read("a.tsv", "id\ttext\n" + 'a"\t"b\n' * 5000)


def test_a_single_column_table_keeps_its_commas(read):
    assert read("a.csv", 'Text\none, two\n"three, four"\ntext\n') == ["one, two", "three, four", "text"]


def test_a_column_is_selected_by_number_without_a_header(read):
    assert read("a.txt", "sport\tone, two\nnews\tthree\n", text_field=2) == ["one, two", "three"]


def test_a_source_with_text_field_may_mix_prose_and_tables(read):
    assert read("notes.txt", "one, two\n", text_field="body") == ["one, two"]
    assert read("table.txt", "id;Body\n1;two\n", text_field="body") == ["two"]


@pytest.mark.parametrize(
    "content", ["id,text\n1,otter\n", '{"text": "otter"}\n', make_parquet(text=["otter"])], ids=len
)
def test_a_table_is_detected_without_an_extension(read, content):
    assert read("download", content) == ["otter"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Title\nid,body\n1,a\n"),
        ("a.jsonl", '{"id": 1, "body": "a"}'),
        ("a.parquet", make_parquet(id=[1], body=["a"])),
    ],
    ids=["csv", "jsonl", "parquet"],
)
@pytest.mark.parametrize("skip", [False, True])
def test_a_missing_field_error_lists_the_available_fields(read, name, content, skip):
    with pytest.raises(LexmillError, match=f"{name}(, line 1)?: no field 'text', only 'id', 'body'; set `text_field`"):
        read(name, content, skip_malformed=skip)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.csv", "id,text\n1,good\n2,un,quoted\n3,fine\n", 3),
        ("a.csv", 'id,text\n1,good\n\n2,"never closed\n3,fine\n', 4),
        ("a.csv", "id,text\n1,good\nTotal\n3,fine\n", 3),
        ("a.jsonl", '{"text": "good"}\n{"text": "cut\n{"text": "fine"}', 2),
        ("a.jsonl", '{"text": "good"}\n\n{"id": 2}\n{"text": "fine"}', 3),
        ("a.jsonl", '{"text": "good"}\n{"text": {"a": 1}}\n{"text": "fine"}', 2),
        ("a.jsonl", '{"text": "good"}\n' + "[" * 5000 + '\n{"text": "fine"}', 2),
        ("a.json", '[\n{"text": "good"},\n7,\n{"text": "fine"}]', 3),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_record_names_its_line_and_can_be_skipped(read, caplog, name, content, line):
    with pytest.raises(LexmillError, match=f"^{name}, line {line}: .*skip_malformed"):
        read(name, content)
    skipped = Counter()
    assert read(name, content, skipped, skip_malformed=True) == ["good", "fine"]
    assert skipped == {"malformed record": 1}
    assert f"{name}, line {line}" in caplog.text


def test_duplicate_column_names_are_rejected(read):
    with pytest.raises(LexmillError, match="two columns are named 'text'"):
        read("a.csv", "text,text\na,b\n")


@pytest.mark.parametrize("indent", [None, 2, "lines"])
def test_json_values_become_documents(read, indent):
    bodies = ["one\ntwo", None, float("nan"), " ", ["three", "four"], "cut \ud83d", "a\u2028b"]
    records = [{"Post": {"body": body}} for body in bodies]
    text = "\n".join(map(json.dumps, records)) if indent == "lines" else json.dumps(records, indent=indent)
    skipped = Counter()
    assert read("a.json", text, skipped, text_field="post.BODY") == ["one\x1etwo", "three\x1efour", "cut ", "a\u2028b"]
    assert skipped == {"no text": 3}


def test_a_json_array_truncated_between_records_is_an_error(read):
    with pytest.raises(LexmillError, match="never closed"):
        read("a.json", '[{"text": "a"},\n')


@pytest.mark.parametrize(("name", "compress"), [("a.parquet", bytes), ("a.parquet.gz", gzip.compress)])
def test_parquet_is_read_across_row_groups(read, name, compress):
    table = make_parquet(id=[1, 2, 3], Text=["null", None, "茶\n香"], raw=[b"a", b"b", "茶".encode()])
    assert read(name, compress(table)) == ["null", "茶\x1e香"]
    assert read(name, compress(table), text_field="raw") == ["a", "b", "茶"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_record_over_the_length_limit_is_rejected(read, name):
    with pytest.raises(LexmillError, match="line 2: a record is over the limit of 16,777,216"):
        read(name, '"text"\n' + "a" * (member.MAX_RECORD_CHARACTERS + 1) + "\n")


def test_labeled_records_are_the_same_in_every_format(tmp_path):
    tables = {
        "a.txt": "Label\ttext\n1\tgood\n0\t\n",
        "a.jsonl": '{"text": "good", "label": 1}\n{"text": null, "label": 0}\n',
        "a.parquet": make_parquet(label=[1, 0], text=["good", None]),
    }
    for name, content in tables.items():
        assert list(read_records(*write_source(tmp_path, name, content), ["text", "label"])) == [
            ("good", "1"),
            ("", "0"),
        ]


def test_skipped_labeled_records_are_counted(tmp_path):
    file, source = write_source(tmp_path, "a.csv", "text,label\ngood,1\ncut\n", skip_malformed=True)
    skipped = Counter()
    assert list(read_records(file, source, ["text", "label"], skipped)) == [("good", "1")]
    assert skipped == {"malformed record": 1}


@given(st.lists(st.text('ab茶 ,;|"\n\\', min_size=1).map(str.strip).filter(bool)), st.sampled_from(",;|\t"))
def test_csv_and_json_writer_output_round_trips(tmp_path_factory, texts, separator):
    directory = tmp_path_factory.getbasetemp()
    table = make_csv([("id", "text"), *enumerate(texts)], separator)
    lines = "\n".join(json.dumps({"text": text}) for text in texts)
    expected = [text.replace("\n", "\x1e") for text in texts]
    assert read_source_documents(*write_source(directory, "a.csv", table)) == expected
    assert read_source_documents(*write_source(directory, "a.jsonl", lines)) == expected
