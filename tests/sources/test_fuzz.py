"""For any input, a reader yields well-formed blocks or a one-line error."""

import bz2
import gzip
import lzma
import os
import random

import pytest

from lexmill.errors import LexmillError
from tests.sources.documents import WRITERS, make_arrow
from tests.sources.helpers import convert_to_bytes, make_tar, make_wiki_dump, make_wiki_page, make_zip
from tests.sources.test_tables import make_parquet

ROUNDS = int(os.environ.get("LEXMILL_FUZZ_ROUNDS", "300"))
PROSE = "The otter left the river before dawn and\ncrossed the meadow under a kite\nat last.\n\n\u3000茶很\n香。\n"
MARKUP = (
    "'''a''' [[b|-{zh-cn:软;zh-tw:軟}-]] {{lang|c|d}}<ref>e</ref>\n{|\n|f\n|}\n&#65; [http://g h]<nowiki>i</nowiki>"
)
SEEDS = {
    "a.txt": (PROSE.encode(), {}),
    "wrapped.txt": (PROSE.encode("gb18030"), {"format": "paragraphs", "encoding": "gb18030"}),
    "wide.txt": (PROSE.encode("utf-16"), {"encoding": "utf-16"}),
    "a.csv": (b'Title\nid,text,n\n1,"a, ""b""\nc",2\n2,d,3\n', {}),
    "a.tsv": (b'1\t"a\n2\tb"\n', {"text_field": "2", "skip_malformed": True}),
    "a.jsonl": (b'{"a": {"b": "c\\u8336"}}\n{"a": {"b": ["d", "e"]}}\n', {"text_field": "a.b"}),
    "a.json": (b'[\n{"text": "a"},\n{"text": 1}\n]', {}),
    "a.pos": ("[茶/n 叶/n]nz 很/d 香/a 。/w\n".encode(), {"format": "tagged"}),
    "a.py": (b'a = {}\na["b"] = """c\\/d\n"""\n', {"format": "python", "text_field": "a['b']"}),
    "a.xml": (make_wiki_dump(make_wiki_page(MARKUP * 3)).encode(), {}),
    "a.parquet": (make_parquet(text=["a", None, "茶"]), {}),
    "a.zip": (make_zip({"a.txt": PROSE, "d/茶.txt.bz2": bz2.compress(b"b")}), {}),
    "a.tar": (make_tar({"a.txt.gz": gzip.compress(b"a", mtime=0), "茶.txt": "b"})[:3584], {}),
    "a.arrow": (make_arrow(text=["a", None, "茶"]), {}),
    "records.xml": (b'<?xml version="1.0"?><d><a>b &amp; c</a><e f="g"/></d>', {"text_field": ["a", "e.f"]}),
    **{
        name: (convert_to_bytes(WRITERS[name][0](["An <b>otter</b>.", "茶"])), WRITERS[name][1])
        for name in ("a.html", "a.md", "a.pdf", "a.srt", "a.conllu", "a.db", "wiki_00")
    },
    "a.xz": (lzma.compress(PROSE.encode()), {}),
}
SPECIAL_BYTES = [
    *(bytes([byte]) for byte in b'\0\xff\n\r\t",;/\\[]{}|:'),
    b"{{",
    b"]]",
    b"-{",
    b"}-",
    b"\xef\xbb\xbf",
    b"\\ud800",
]


def mutate_bytes(data, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(data))
        length = rng.choice([0, 1, 1, 1, 4, 30, len(data)])
        copy_start = rng.randint(0, len(data))
        patch = rng.choice(
            [b"", rng.choice(SPECIAL_BYTES), rng.randbytes(min(length, 4)), data[copy_start : copy_start + 20]]
        )
        data = data[:start] + patch + data[start + length :]
    return data


@pytest.mark.parametrize("name", SEEDS)
def test_a_corrupt_file_is_read_or_raises_a_one_line_error(read, name):
    seed, settings = SEEDS[name]
    assert read(name, seed, **settings)
    rng = random.Random(name)
    for _ in range(ROUNDS):
        try:
            lines = read(name, mutate_bytes(seed, rng), **settings)
        except LexmillError as error:
            assert name in str(error)
            assert "\n" not in str(error)
        else:
            assert not any("\r" in line for line in lines)
