import json
import sqlite3
import tracemalloc
from contextlib import closing

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexmill.errors import LexmillError
from lexmill.io import compression
from lexmill.sources.formats.markup import strip_markup
from lexmill.sources.reading import read_blocks, read_records
from tests.sources.documents import make_arrow, make_sqlite, make_xlsx, save_to_bytes
from tests.sources.helpers import write_source
from tests.sources.test_tables import make_csv, make_parquet

NEWS_RECORD = (
    "<doc>\n<url>http://example.org/?a=1&b=2</url>\n<docno>a1-b2</docno>\n"
    "<contenttitle>今天下雨</contenttitle>\n<content>市民出门带伞。</content>\n</doc>\n"
)
TICKETS = [("id", "Subject", "body"), (1, "Login", "<p>It fails</p>"), (2, "", "No subject")]
TICKET_COLUMNS = {name: list(values) for name, *values in zip(*TICKETS, strict=True)}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<p>Cannot&nbsp;log\nin</p><p>if x<y and y>z</p>", "Cannot log in\x1eif x<y and y>z"),
        ("one<br />two <b>bold</b><style>p {}</style>", "one\x1etwo bold"),
        ("one\ntwo <a href='/a'>link</a>", "one\x1etwo link"),
        ("&lt;p&gt;Escaped&amp;nbsp;twice&lt;/p&gt;", "Escaped twice"),
        ("Q&amp;A at /?a=1&copy=2", "Q&A at /?a=1&copy=2"),
        ("See [the guide](https://example.org/a).\n```\nimport os\n```\nThanks", "See the guide.\x1eThanks"),
        *((text, text) for text in ("x<y and y>z", "a<b and c>d", "<s> an <unk> </s>", "Ann <ann@example.org>")),
        *((text, text) for text in ("the <script> tag breaks it", "2 * 3 * 4 [sic](really)")),
    ],
)
def test_markup_in_a_field_is_removed_and_prose_is_not(read, cell, expected):
    assert read("a.csv", make_csv([("id", "text"), (1, cell)])) == [expected]


def test_long_lists_in_parquet_are_read(read):
    words = [f"otter {index}" for index in range(100)]
    content = make_parquet(messages=[[{"content": word, "id": 1} for word in words]] * 3)
    assert read("a.parquet", content, text_field="messages.content", allow_metadata=True) == ["\x1e".join(words)] * 3


def test_markup_can_be_kept(read):
    assert read("a.jsonl", '{"text": "<p>a</p>"}', strip_markup=False) == ["<p>a</p>"]


@given(st.text("xyz <>=&;\n茶"))
def test_text_without_a_tag_or_an_entity_is_unchanged(text):
    assert strip_markup(text) == text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", make_csv(TICKETS)),
        ("a.xlsx", make_xlsx([("Tickets, May",), (), *TICKETS])),
        ("a.jsonl", '{"id": 1, "subject": "Login", "body": "<p>It fails</p>"}\n{"id": 2, "body": "No subject"}'),
        ("a.parquet", make_parquet(**TICKET_COLUMNS)),
        ("a.arrow", make_arrow(**TICKET_COLUMNS)),
        (
            "a.xml",
            '<?xml version="1.0"?><all xmlns="n"><t id="1"><subject>Login</subject>'
            '<body><![CDATA[<p>It fails</p>]]></body></t><t id="2" body="No subject"/></all>',
        ),
    ],
    ids=lambda value: value[:9] if isinstance(value, str) else "",
)
def test_several_text_fields_are_one_document(read, tmp_path, name, content):
    assert read(name, content, text_field=["subject", "body"]) == ["Login\x1eIt fails", "No subject"]
    file, source = write_source(tmp_path, name, content, text_field=["subject", "body"])
    assert list(read_records(file, source, [source.text_field, "id"])) == [
        ("Login\nIt fails", "1"),
        ("No subject", "2"),
    ]
    with pytest.raises(LexmillError, match=r"no field 'subjet', only .*'body'.*`text_field`"):
        read(name, content, text_field=["subjet", "body"])


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.arrow"])
def test_a_field_path_goes_through_structs_and_lists(read, name):
    chats = [
        [{"role": "a", "content": "hi"}, {"role": "b", "content": None}, {"role": "a", "content": "bye"}],
        [],
        None,
    ]
    columns = {"messages": chats, "post": [{"body": "x"}, None, {"body": "y"}], "tags": [["u", None, "v"], [], None]}
    rows = pyarrow.table(columns).to_pylist()
    writers = {
        "a.jsonl": lambda **_: "\n".join(map(json.dumps, rows)),
        "a.parquet": make_parquet,
        "a.arrow": make_arrow,
    }
    content = writers[name](**columns)
    assert read(name, content, text_field="messages.content") == ["hi\x1ebye"]
    assert read(name, content, text_field="post.body") == ["x", "y"]
    assert read(name, content, text_field="tags") == ["u\x1ev"]
    with pytest.raises(LexmillError, match=r"only .*'messages\.content'"):
        read(name, content, text_field="messages")


def test_the_list_in_a_json_files_only_object_has_its_records(read):
    export = json.dumps({"count": 2, "tickets": [{"body": "one"}, {"body": "two"}]})
    assert read("a.json", export, text_field="tickets.body") == ["one", "two"]


def test_rootless_xml_is_refused_with_its_keys_and_then_read(read):
    with pytest.raises(LexmillError, match=r"'contenttitle', 'content'; set `text_field`.*`format: xml`"):
        read("news.dat", NEWS_RECORD * 2)
    settings = {"format": "xml", "text_field": ["contenttitle", "content"], "encoding": "gb18030"}
    assert read("news.dat", (NEWS_RECORD * 2).encode("gb18030"), **settings) == ["今天下雨\x1e市民出门带伞。"] * 2


def test_xml_entities_are_never_expanded_and_a_truncated_file_is_an_error(read):
    xml = '<!DOCTYPE a [<!ENTITY e "expanded">]>\n<a><text>one &e; <b>t</b>wo &#33590;</text>\n<text>three</text></a>'
    assert read("a.xml", xml) == ["one &e; two 茶", "three"]
    with pytest.raises(LexmillError, match=r"a\.xml, line 3: invalid XML"):
        read("a.xml", xml[:-8])


def test_a_workbook_without_a_text_column_gives_its_prose_cells(read):
    rows = [(f"T-{number}", "open", f"The kettle {number} leaks.", 2.5) for number in range(10)]
    sheets = ([("id", "status", "body", "hours"), *rows], [("A free note",), ("otter",)])
    assert read("a.xlsx", make_xlsx(*sheets)) == [*(row[2] for row in rows), "A free note", "otter"]


@pytest.mark.parametrize(
    "query", ["delete from tickets", "vacuum into '{0}/b.db'", "attach '{0}/b.db' as b", "select x"]
)
def test_a_query_cannot_write(read, tmp_path, query):
    content = make_sqlite(["one"])
    with pytest.raises(LexmillError, match=r"a\.db: the query failed.*`query`"):
        read("a.db", content, query=query.format(tmp_path))
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a.db", content)]


def test_a_database_without_a_query_lists_its_tables(read):
    with pytest.raises(LexmillError, match="tables: tickets; set `query`"):
        read("a.db", make_sqlite(["one"]))


def test_a_query_without_text_field_gives_its_strings_and_leaves_no_journal(read, tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript(
            "pragma journal_mode=wal; create table t (a, b, c); insert into t values (1, 'x', 'y')"
        )
    assert read("a.db", (tmp_path / "a.db").read_bytes(), query="select * from t") == ["x\x1ey"]
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]


@pytest.mark.parametrize("header", ["id,type,body\n", ""])
def test_a_cell_that_says_text_is_not_a_header(read, header):
    table = header + "".join(f"{number},text,hello {number}\n" for number in range(1, 300))
    with pytest.raises(LexmillError, match=f"no field 'text', only {"'id', 'type', 'body'" if header else "'1'"}"):
        read("a.csv", table)


def test_a_quoted_tsv_cell_keeps_its_newline_and_tab(read):
    assert read("a.tsv", 'id\ttext\n1\t"first line\nsecond\tline"\n') == ["first line\x1esecond\tline"]


@pytest.mark.parametrize("skip_malformed", [False, True])
def test_a_second_header_with_reordered_columns_is_an_error(read, skip_malformed):
    table = "id,text,email\n1,one,a@example.org\n\ufeffid,Text,email\n2,two,b@example.org\n"
    assert read("a.csv", table) == ["one", "two"]
    with pytest.raises(LexmillError, match="line 5: a second header"):
        read("a.csv", table + "id,email,text\n3,c@example.org,three\n", skip_malformed=skip_malformed)


def test_backslash_escapes_are_refused_with_the_key_that_reads_them(read):
    table = 'id,text\n1,"he said \\"hello\\", twice"\n'
    with pytest.raises(LexmillError, match=r"line 2: .*`escape_character: '\\'`"):
        read("a.csv", table)
    assert read("a.csv", table, escape_character="\\") == ['he said "hello", twice']


@pytest.mark.parametrize("separator", ["_!_", "\x01", " +++$+++ ", "^"])
def test_any_separator_can_be_set(read, separator):
    table = f'1{separator}a "b", c\n2{separator}d\n'
    assert read("a.txt", table, separator=separator, text_field=2) == ['a "b", c', "d"]


@pytest.mark.parametrize("is_list", [False, True])
def test_a_parquet_string_that_repeats_is_limited_in_size_and_memory(tmp_path, monkeypatch, is_list):
    monkeypatch.setattr(compression, "MIN_EXPANSION_LIMIT_BYTES", 20 << 20)
    strings = pyarrow.DictionaryArray.from_arrays([0] * (500 if is_list else 5000), ["a" * 2**20])
    table = pyarrow.table({"text": pyarrow.ListArray.from_arrays([0, len(strings)], strings) if is_list else strings})
    content = save_to_bytes(
        lambda file: pyarrow.parquet.write_table(table, file, compression="zstd", store_schema=False)
    )
    tracemalloc.start()
    with pytest.raises(LexmillError, match="expands to over 200 times"):
        sum(map(len, read_blocks(*write_source(tmp_path, "a.parquet", content), {})))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 100 << 20


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<![CDATA[<p>it&#8217;s R&D &mdash; caf&eacute; &amp; tea</p>]]>", "it’s R&D — café & tea"),
        ("<![CDATA[caf&eacute; & tea]]>", "café & tea"),
        ("caf&eacute; & t&#xe9;&#11; &#60; it&#146;s &#55357;", "café & té < it’s \ufffd"),
    ],
)
def test_xml_entities_are_decoded_inside_and_outside_cdata(read, content, expected):
    assert read("a.xml", f"<posts><post><text>{content}</text></post></posts>") == [expected]


def test_xml_character_references_are_decoded_in_every_field(read):
    content = """<rows><row status="&#20851;"><text>caf&#233; & tea</text></row>
        <row status="关"><text>second</text></row><row status="open"><text>third</text></row></rows>"""
    assert read("a.xml", content, where={"status": "关"}, strip_markup=False) == ["café & tea", "second"]
