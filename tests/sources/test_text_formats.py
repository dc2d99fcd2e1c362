import random
import re
import textwrap
from collections import Counter

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from lexmill.errors import LexmillError
from lexmill.sources import member
from lexmill.sources.file_types import get_reader_key
from lexmill.sources.formats import plain
from lexmill.sources.reading import read_gold_words, read_lines
from tests.sources.helpers import make_zip, write_source

NEWS = ["２０２５年新款ＧＰＵ降价３．５％", "面积10²米"]
ENGLISH = [
    "The otter left the river before dawn and crossed the wet meadow, where a red kite had already begun to circle "
    "above the well-known willows. Nobody in the village saw either of them go.",
    "By noon the miller had found the tracks along the bank, and he followed them as far as the old stone bridge "
    "before the rain washed them out.",
]
CHINESE = [
    "清晨的时候水獭离开了河岸，穿过一片潮湿的草地，一只红色的老鹰已经在柳树上空盘旋，村子里没有一个人看见它们离开。",
    "到了中午，磨坊主人在河边发现了脚印，他一直跟到那座古老的石桥，大雨才把所有的痕迹冲得干干净净。",
]
TAGGED = "19980101-01-001-001/m  [中央/n  电视台/n]nt  用/v  New/nx  York/nx  播出/v  １/２/m  。/w\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("file_encoding", "declared"),
    [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("gb18030", "GB18030"), ("utf-16", "utf-16")],
)
@pytest.mark.parametrize("chunk_bytes", [5, 1 << 20])
def test_encodings_and_newlines_give_the_same_lines(
    tmp_path, monkeypatch, file_encoding, declared, newline, chunk_bytes
):
    monkeypatch.setattr(member, "CHUNK_BYTES", chunk_bytes)
    file, source = write_source(tmp_path, "a.txt", newline.join(NEWS).encode(file_encoding), encoding=declared)
    assert list(read_lines(file, source)) == [("a.txt", 1, NEWS[0]), ("a.txt", 2, NEWS[1])]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"ok\r\nok\r\n" + NEWS[0].encode("gb18030"), 3),
        (b"ok\n" * 400_000 + b"caf\xe9\n", 400_001),
        ("ok\n茶".encode()[:-1], 2),
        ("otter".encode("utf-16"), 1),
        ("otter".encode("utf-16-le"), 1),
    ],
    ids=["gb18030", "far into the file", "truncated character", "utf-16", "utf-16 without a BOM"],
)
def test_undecodable_text_names_the_file_the_line_and_the_setting(read, content, line):
    with pytest.raises(LexmillError, match=rf"^a\.txt, line {line}: .*`encoding`"):
        read("a.txt", content)


@pytest.mark.parametrize(("name", "content"), [("a.png", "PNG"), ("a.npz", make_zip({"a.npy": "a"}))])
def test_a_binary_file_is_rejected(read, name, content):
    with pytest.raises(LexmillError, match=f"{name} is not a text file"):
        read(name, content)


def test_an_html_page_is_rejected(read):
    with pytest.raises(LexmillError, match="is a web page"):
        read("a.txt", "<!DOCTYPE html>\n<html>Sign in</html>")


def test_a_long_line_is_split_between_words(read):
    words = [f"w{number}" for number in range(300_000)]
    segments = read("text8", " ".join(words))
    assert max(map(len, segments)) <= 65_537
    assert [segment.endswith("\x1d") for segment in segments] == [True] * (len(segments) - 1) + [False]
    assert [word for segment in segments for word in segment.split()] == words


def test_a_long_chinese_line_is_split_between_sentences(read):
    segments = [segment.removesuffix("\x1d") for segment in read("a.txt", CHINESE[0] * 9000)]
    assert len(segments) > 5
    assert "".join(segments) == CHINESE[0] * 9000
    assert all(segment.endswith("。") for segment in segments)


@pytest.mark.parametrize(
    ("filler", "value"),
    [("今天去商店。", "138 1234 5678"), ("今天去商店，", "Tess Varga"), ("ab ", "phone 202 555 0143 ")],
)
def test_a_long_line_is_not_split_inside_personal_data(monkeypatch, filler, value):
    monkeypatch.setattr(plain, "MAX_LINE_CHARACTERS", 80)
    for filler_count in range(40):
        line = filler * filler_count + value + filler * 40
        assert value.strip() in "".join(plain.split_long_lines([line]))


@given(st.lists(st.text("ab 。\n", max_size=30)))
def test_splitting_is_lossless_and_independent_of_chunk_boundaries(chunks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "MAX_LINE_CHARACTERS", 8)
        result = "".join(plain.split_long_lines(chunks))
        assert result == "".join(plain.split_long_lines(["".join(chunks)]))
    assert result.replace("\x1d\n", "").splitlines() == "".join(chunks).splitlines()
    assert max(map(len, result.replace("\x1d", "").split("\n"))) <= 8


@pytest.mark.parametrize("declared", ["paragraphs", None])
@pytest.mark.parametrize(
    ("paragraph_separator", "indent"), [("\n\n", ""), ("\n \n\n", ""), ("\n", "\u3000\u3000"), ("\n", "")]
)
@pytest.mark.parametrize(("paragraphs", "width"), [(ENGLISH, 60), (CHINESE, 21)], ids=["en", "zh"])
def test_wrapped_paragraphs_are_joined(read, paragraphs, width, paragraph_separator, indent, declared):
    text = paragraph_separator.join(textwrap.fill(paragraph, width, initial_indent=indent) for paragraph in paragraphs)
    assert read("a.txt", text + "\n", format=declared) == paragraphs


def test_a_word_wrapped_at_its_hyphen_stays_one_word(read):
    assert read("a.txt", "a well-\nknown otter -\nso\n\nb", format="paragraphs") == ["a well-known otter - so", "b"]


def test_wrapped_chinese_that_is_already_segmented_keeps_its_boundaries(read):
    assert read("a.txt", "水獭\n离开 河岸\n\n好", format="paragraphs", segmented=True) == ["水獭 离开 河岸", "好"]


@pytest.mark.parametrize(
    "terminators", [[""], ["."], ["；", "；", "。"], ["", "."], ["", "", "", "?"], [""] * 30 + ["!"]]
)
@pytest.mark.parametrize("lengths", [(8, 8), (7, 9), (3, 16)])
@pytest.mark.parametrize(("words", "space"), [(ENGLISH[1][:-1].split(), " "), (["水獭", "离开", "河岸"], "")])
def test_one_document_per_line_is_not_detected_as_wrapped_text(read, terminators, lengths, words, space):
    rng = random.Random(0)
    lines = [space.join(rng.choices(words, k=rng.randint(*lengths))) + rng.choice(terminators) for _ in range(300)]
    assert read("a.txt", "\n".join(lines)) == lines


@pytest.mark.parametrize("declared", ["tagged", None])
def test_tagged_text_becomes_raw_text(read, declared):
    assert read("a.txt", TAGGED * 3, format=declared) == ["中央电视台用New York播出１/２。"] * 3
    assert read("a.txt", "The/at otter/nn-tl swam/vbd ./.\n", format=declared) == ["The otter swam ."]


def test_tagged_text_keeps_its_word_boundaries_when_segmented(read, tmp_path):
    words = ["中央", "电视台", "用", "New", "York", "播出", "１/２", "。"]
    assert read("a.txt", TAGGED, format="tagged", segmented=True) == [" ".join(words)]
    assert list(read_gold_words(*write_source(tmp_path, "a.txt", TAGGED + "\n", format="tagged"))) == [words]


def test_a_word_without_a_tag_names_its_line(read):
    with pytest.raises(LexmillError, match=r"a\.txt, line 2: '很香' is not of the form word/tag"):
        read("a.txt", "茶/n\n茶/n 很香\n", format="tagged")


def test_a_python_string_is_read_without_running_the_file(read):
    code = 'raise SystemExit\npenn = {}\npenn["train"] = """ a\\/b \n c \n"""\npenn["test"] = "d"\n'
    assert read("a.py", code, format="python", text_field="penn['train']") == [" a\\/b ", " c "]
    with pytest.raises(LexmillError, match=re.escape("one of: penn['train'], penn['test']")):
        read("a.py", code, format="python", text_field="valid")


def test_only_a_rename_that_changes_the_format_changes_the_key():
    assert get_reader_key("a/monday.txt") == get_reader_key("b.csv/Tuesday.TXT.gz") == get_reader_key("text8")
    assert get_reader_key("a.jsonl") == get_reader_key("b.NDJSON.zst") != get_reader_key("a.txt")
    assert get_reader_key("wiki-articles1.xml-p1p41242.bz2") == get_reader_key("a.xml") != get_reader_key("a.txt")


def test_the_encoding_hint_applies_to_one_file_and_works(read):
    archive = make_zip({"new.txt": "café", "old/a.txt": "don’t".encode("cp1252")})
    with pytest.raises(LexmillError) as exc_info:
        read("a.zip", archive)
    settings = yaml.safe_load(re.search("`(file_encodings: .*?)`", str(exc_info.value))[1])
    assert read("a.zip", archive, **settings) == ["café", "don’t"]


def test_a_files_own_encoding_is_part_of_its_key(tmp_path):
    _, source = write_source(tmp_path, "a.txt", "", file_encodings={"old/*": "cp1252"})
    assert get_reader_key("in/old/a.txt", source) != get_reader_key("in/a.txt", source) == get_reader_key("a.txt")


def test_terminal_color_codes_are_removed(read):
    assert read("a.log", "\x1b[1;32mThe otter\x1b[0m left") == ["The otter left"]


def test_the_hint_for_big5_names_its_extensions(read):
    with pytest.raises(LexmillError, match=r"not BIG5 text.*cp950.*big5hkscs"):
        read("a.txt", "碁".encode("cp950"), encoding="big5")


@pytest.mark.parametrize("chunk_bytes", [5, 1 << 20])
def test_skip_malformed_skips_a_line_with_an_invalid_byte_but_not_a_wrong_encoding(read, monkeypatch, chunk_bytes):
    monkeypatch.setattr(member, "CHUNK_BYTES", chunk_bytes)
    skip_counts = Counter()
    assert read("a.txt", b"one\ncaf\xe9 au lait\ntwo\n\0\0", skip_counts, skip_malformed=True) == ["one", "two"]
    assert skip_counts == {"malformed record": 2}
    with pytest.raises(LexmillError, match=r"not UTF-8 text.*`encoding`"):
        read("a.txt", "\n".join(CHINESE * 20).encode("gbk"), skip_malformed=True)


@pytest.mark.parametrize("name", ["a.txt", "a.parquet", "a.docx", "a.csv.gz"])
def test_a_git_lfs_pointer_is_rejected(read, name):
    with pytest.raises(LexmillError, match=f"{name}: .*`git lfs pull`"):
        read(name, f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 48211907\n")


@pytest.mark.parametrize("terminator", ["", "."])
def test_one_line_documents_after_a_wrapped_preface_are_kept(read, terminator):
    rng, preface = random.Random(0), ENGLISH * 70
    lines = [" ".join(rng.choices(ENGLISH[1][:-1].split(), k=rng.randint(4, 14))) + terminator for _ in range(5000)]
    text = "".join(f"{textwrap.fill(paragraph, 60)}\n\n" for paragraph in preface) + "\n".join(lines)
    assert read("a.txt", text) == preface + lines
