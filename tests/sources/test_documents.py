import gzip
import io
import zipfile
import zlib
from collections import Counter

import docx
import pytest
from docx.oxml import parse_xml

from lexmill.config.tokenizer import TokenizerSettings
from lexmill.corpus.shard import tokenize_shard
from lexmill.corpus.shard_files import METADATA_FILE
from lexmill.errors import LexmillError
from lexmill.io import compression
from lexmill.io.files import read_json
from lexmill.sources import sandbox
from lexmill.sources.file_types import is_unread_document
from lexmill.sources.reading import read_blocks
from lexmill.text.tokenizer import Tokenizer
from tests.project import Project
from tests.sources import documents
from tests.sources.documents import WRITERS, make_docx, make_pdf, make_pdf_from_lines, make_xlsx, save_to_bytes
from tests.sources.helpers import make_zip, write_source
from tests.sources.test_text_formats import CHINESE, ENGLISH

SCANNED_PAGE = zlib.compress(b"q 500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q")
ENCRYPTION = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%b)/U(%b)>>/ID[(a)(a)]" % (b"o" * 32, b"u" * 32)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("paragraphs", [[*ENGLISH, "If x<y and y>z, call AT&T."], CHINESE], ids=["en", "zh"])
def test_the_same_prose_gives_the_same_documents_in_every_format(read, name, paragraphs):
    write, settings = WRITERS[name]
    content = write(paragraphs)
    expected = paragraphs
    if name == "a.srt":  # Players treat any `<...>` as a tag.
        expected, content = paragraphs[:2], write(paragraphs[:2])
    assert read(name, content, **settings) == expected
    assert read("a.zip", make_zip({f"d/{name}": content}), **settings) == expected


def test_a_directory_of_mixed_documents_is_published(tmp_path):
    project = Project(tmp_path)
    words = {"b.html": "heron", "b.docx": "stoat", "b.pdf": "curlew", "b.md": "vole"}
    for name, word in words.items():
        content = WRITERS[name.replace("b", "a", 1)][0]([f"The {word} number {index} left." for index in range(9)])
        write_source(tmp_path / "text", name, content)
    write_source(tmp_path / "text", "b.xlsx", make_xlsx([[f"A marten was seen {index} times."] for index in range(9)]))
    assert project.run().succeeded
    vocabulary = set(project.load_table().words)
    assert vocabulary >= {*words.values(), "marten"}
    assert not vocabulary & {"p", "home", "imprint", "var", "confidential"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>un<b>believ</b>able&nbsp;now</p>after<div>next</div>", ["unbelievable now", "after", "next"]),
        ("<p>one<br>two<br> <br>three</p>", ["one\x1etwo", "three"]),
        ("<p>水獭\n  离开 Word\n文档</p>", ["水獭离开 Word文档"]),
        ("<p>Sign in</p><main><h1>Title</h1><nav>Next</nav><p>Text</p></main>", ["Title", "Text"]),
        ("<header>Site</header><article><header>Title</header>Text</article><aside>Ads</aside>", ["Title", "Text"]),
        ('<div class="site-footer">Terms</div><ul class="docnav top"><li>Prev</ul><div id=menu>x</div>Text', ["Text"]),
        ('<div class="has-footer"><p>Open the <span class="menu">File</span> menu</div>', ["Open the File menu"]),
        ("<ul><li><a href=a>A</a><li><a href=b>B</a><li><a href=c>C</a></ul><p>See <a href=d>D</a>", ["See D"]),
        ('<p hidden>x</p><div role=tabpanel hidden>Answer</div><pre class="code">f(x)</pre>', ["Answer"]),
        ("<form><table><tr><td>one<td>two</table><button>Send</button></form>", ["one", "two"]),
        ("<pre>A wrapped\nletter.\n\nRegards</pre>", ["A wrapped letter.", "Regards"]),
    ],
)
def test_a_page_gives_the_paragraphs_of_its_main_content(read, body, expected):
    assert read("a.html", f"<html><head><title>Site</title><style>p {{}}</style></head><body>{body}") == expected


@pytest.mark.parametrize(
    ("declaration", "encoding", "text"),
    [
        ('<meta charset="gb2312">', "gbk", "朱镕基"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=iso-8859-1">', "cp1252", "don’t café"),
        ('<?xml version="1.0" encoding="big5"?>', "big5", "軟體"),
        ('<meta charset="gbk">', "utf-8-sig", "茶"),
        ("", "utf-16", "茶"),
    ],
)
def test_a_page_is_decoded_as_it_declares(read, declaration, encoding, text):
    assert read("a.html", f"{declaration}<p>{text}</p>".encode(encoding)) == [text]


def test_markdown_gives_only_its_prose(read):
    text = (
        "---\ntitle: Login\nlayout: page\n---\n# Log *in* {#id}\n\nOpen [the portal](https://example.org/a) and\n"
        "type `a<b` for a List<String>.[^1]\n\n```python\nimport os\n```\n\n"
        "![screenshot](a.png)<https://example.org><!-- todo -->\n\n"
        "| Key | Use |\n|---|---|\n| F1 | Help&nbsp;page |\n\n"
        "<Note type='tip'>\n\n- [ ] Done\n\n</Note>\n\n[^1]: A note\n"
    )
    prose = "Open the portal and type a<b for a List<String>."
    assert read("a.md", text) == ["Log in", prose, "Key", "Use", "F1", "Help page", "Done", "A note"]


def test_a_markdown_file_of_one_line_documents_keeps_them(read):
    lines = [f"The otter swam {count} miles." for count in range(80)]
    assert read("a.md", "\n".join(lines)) == lines


def test_docx_includes_tables_text_boxes_and_insertions_but_not_deletions(read):
    document = docx.Document()
    table = document.add_table(1, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "merged"
    box = "<w:txbxContent><w:p><w:r><w:t>box</w:t></w:r></w:p></w:txbxContent>"
    paragraph = (
        f"<w:p {docx.oxml.ns.nsdecls('w')} xmlns:mc='m'><w:ins><w:r><w:t>new</w:t><w:tab/><w:t>text</w:t></w:r></w:ins>"
        "<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:r><w:instrText>PAGE</w:instrText>"
        f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></w:r></w:p>"
    )
    document.element.body.append(parse_xml(paragraph))
    assert read("a.docx", save_to_bytes(document.save)) == ["merged", "new text", "box"]


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx", "a.pdf"])
def test_a_binary_document_is_read_without_its_extension_or_compressed(read, name):
    content = WRITERS[name][0](ENGLISH)
    assert read("download", content) == read(f"{name}.gz", gzip.compress(content), format="text") == ENGLISH


def test_pdf_lines_are_rejoined_across_hyphens_and_pages(read):
    pages = [
        [
            "A well-known otter crossed the mea-",
            "dow, and then it met a second well-",
            "known otter near the old stone",
        ],
        ["bridge before dawn.", "", "Nobody saw them."],
    ]
    first = "A well-known otter crossed the meadow, and then it met a second well-known otter near the old stone bridge"
    assert read("a.pdf", make_pdf_from_lines(pages)) == [f"{first} before dawn.", "Nobody saw them."]


@pytest.mark.parametrize("paragraphs", [ENGLISH, CHINESE], ids=["en", "zh"])
def test_a_long_pdf_has_one_document_per_paragraph_and_no_running_header(read, paragraphs):
    assert read("a.pdf", make_pdf(paragraphs * 40)) == paragraphs * 40


def test_subtitles_lose_their_identifiers_notes_and_tags(read):
    cues = "WEBVTT\n\nNOTE by Ann\n\nintro\n00:01.000 --> 00:03.200 line:0\n<v Orla>The <i>ferry</i>\nleaves\n\n"
    cues += "NOTE check\n\nsecond\n00:04.000 --> 00:05.000\nat<00:04.500><c> dawn</c> &amp; dusk\n"
    assert read("a.vtt", cues) == read("captions.txt", cues) == ["The ferry leaves", "at dawn & dusk"]


def test_conllu_has_each_written_word_once(read):
    rows = [("1-2", "Don't", "_"), ("1", "Do", "_"), ("2", "n't", "_"), ("3", "go", "SpaceAfter=No"), ("3.1", "x", "_")]
    text = "".join(f"{number}\t{form}" + "\t_" * 7 + f"\t{misc}\n" for number, form, misc in [*rows, ("4", ".", "_")])
    assert read("a.conllu", f"# text = Don't go.\n{text}") == ["Don't go."]
    assert read("a.conllu", text, segmented=True) == ["Don't go ."]


def test_wikiextractor_output_has_no_attributes(read):
    text = '<doc id="7" url="https://example.org/7" title="潮汐">\n潮汐\n\n月球引起潮汐。\n</doc>\n'
    assert read("wiki_00", text) == ["潮汐\x1e月球引起潮汐。"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", documents.make_pdf_from_streams([SCANNED_PAGE]), "a scanned PDF, with no text layer"),
        ("a.pdf", make_pdf_from_lines([["secret"]], ENCRYPTION), "an encrypted document"),
        ("a.pdf", "%PDF", "a corrupt document"),
        ("a.docx", make_zip({"word/document.xml": "<w/>"}), "a corrupt document"),
        ("a.xlsx", make_zip({"a": "b"})[:40], "a corrupt document"),
        ("a.pptx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "an encrypted document"),
        ("a.xlsx", make_xlsx([("id",), (1,), (2,)]), "a document without text"),
        ("a.html", "<script>render()</script>", "a document without text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_document_is_skipped_with_its_reason(tmp_path, name, content, reason):
    skipped_members = []
    assert not list(read_blocks(*write_source(tmp_path, name, content), Counter(), skipped_members=skipped_members))
    assert skipped_members == [("", reason)]
    assert is_unread_document(reason)


def test_a_shard_has_an_entry_for_each_file_and_no_file_name(tmp_path):
    archive = make_zip({"d/old.doc": "x", "d/bad.pdf": "x", "d/logo.png": "x", "d/a.txt": "otter"})
    contents = {"private.pdf": "%PDF", "private.zip": archive, "private.txt": "stoat"}
    files, sources = zip(*(write_source(tmp_path, *item) for item in contents.items()), strict=True)
    tokenize_shard(list(files), sources[0], Tokenizer.create(TokenizerSettings(), "en"), tmp_path / "shard", 1)
    metadata = read_json(tmp_path / "shard" / METADATA_FILE)
    assert [entry["skipped_members"] for entry in metadata["files"]] == [
        [["", "a corrupt document"]],
        [["d/old.doc", "an unsupported document format"], ["d/bad.pdf", "a corrupt document"]],
        [],
    ]
    assert "private" not in str(metadata)


def test_an_office_file_over_the_expansion_limit_is_rejected_unparsed(read, monkeypatch):
    monkeypatch.setattr(compression, "MIN_EXPANSION_LIMIT_BYTES", 1_000_000)
    with pytest.raises(LexmillError, match=r"a\.docx: expands to over 200 times"):
        read("a.docx", make_zip({"word/document.xml": " " * 5_000_000}))


def replace_zip_member(data, name, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    return make_zip(members | {name: members[name].replace(old, new)})


@pytest.mark.parametrize("name", ["a.pdf", "a.docx", "a.xlsx"])
def test_a_document_over_the_memory_limit_is_rejected_and_the_next_is_read(read, monkeypatch, name):
    if name == "a.pdf":
        content = documents.make_pdf_from_streams([zlib.compress(b"0 0 m 1 1 l S\n" * 1_000_000)])
    elif name == "a.docx":
        content = replace_zip_member(make_docx([]), "word/document.xml", b"<w:body>", b"<w:body>" + b"<w:p/>" * 2**21)
    else:  # The library allocates every cell up to the last one.
        content = replace_zip_member(make_xlsx([["a"], ["b"]]), "xl/worksheets/sheet1.xml", b'"A2"', b'"XFD3000"')
    with monkeypatch.context() as patch:
        patch.setattr(sandbox, "BASE_MEMORY_BYTES", 100 << 20)
        with pytest.raises(LexmillError, match=rf"{name}: expands past the limit of 10\d MiB.*`exclude`"):
            read(name, content)
    assert read("b.pdf", make_pdf(ENGLISH)) == ENGLISH
