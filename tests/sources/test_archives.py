import bz2
import gzip
import lzma
from collections import Counter
from compression import zstd

import pyarrow
import pytest

from lexmill.config.source import SourceSettings
from lexmill.errors import LexmillError
from lexmill.io import compression
from lexmill.sources.file_types import get_reader_key
from tests.sources.helpers import make_tar, make_zip

COMPRESSORS = {
    "a.csv.gz": gzip.compress,
    "a.CSV.BZ2": bz2.compress,
    "a.csv.xz": lzma.compress,
    "a.csv.zst": lambda data: pyarrow.compress(data, "zstd", asbytes=True),
    "a.zip": lambda data: make_zip({"d/a.csv": data}),
    "a.tar": lambda data: make_tar({"./d/a.csv": data}),
    "a.tgz": lambda data: gzip.compress(make_tar({"a.csv": data})),
    "nested": lambda data: lzma.compress(make_tar({"b.zip": make_zip({"a.csv.gz": gzip.compress(data)})})),
}
ROWS = [f"otter {number * 7919}" for number in range(3000)]
TABLE = "".join(f"{row},1\n" for row in ["body", *ROWS]).encode()


@pytest.mark.parametrize("name", COMPRESSORS)
def test_compression_does_not_change_the_documents(read, name):
    assert read(name, COMPRESSORS[name](TABLE), text_field="body") == ROWS


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_truncated_file_is_an_error(read, name):
    compressed = COMPRESSORS[name](TABLE)
    with pytest.raises(LexmillError, match=f"^{name}.*: cannot unpack"):
        read(name, compressed[: len(compressed) // 2], text_field="body")


@pytest.mark.parametrize("length", [1024, 1100])
def test_a_tar_truncated_between_two_members_is_an_error(read, length):
    with pytest.raises(LexmillError, match="cannot unpack"):
        read("a.tar", make_tar({"a.txt": "one", "b.txt": "two"})[:length])


def test_the_gzip_checksum_after_a_tar_is_verified(read):
    compressed = gzip.compress(make_tar({"a.txt": "otter"}) + bytes(100_000), compresslevel=0)
    with pytest.raises(LexmillError, match="CRC"):
        read("a.tgz", compressed.replace(b"otter", b"utter"))


@pytest.mark.parametrize("name", list(COMPRESSORS)[:4])
def test_concatenated_streams_are_read_to_the_end(read, name):
    assert read(name, COMPRESSORS[name](b"text\none\n") + COMPRESSORS[name](b"two\n")) == ["one", "two"]


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ("./top/data/a.txt", ["a"]),
        ("a.txt", ["a"]),
        ("*/data/*.txt", ["a", "b"]),
        ("data/", ["a", "b"]),
        ("top/**/*.txt", ["a", "b", "c"]),
        ("b[1].txt", ["b"]),
    ],
)
def test_member_selects_files(read, member, expected):
    files = {"./top/data/a.txt": "a", "./top/data/b[1].txt": "b", "./top/extra.txt": "c"}
    assert read("a.tar", make_tar(files), member=member) == expected


def test_an_unmatched_member_pattern_lists_the_entries(read):
    with pytest.raises(LexmillError, match=r"a\.zip: no file matches `member: b\.txt`.*d/a\.txt"):
        read("a.zip", make_zip({"d/a.txt": "a"}), member="b.txt")
    with pytest.raises(LexmillError, match="not a zip or tar archive"):
        read("a.txt", "a", member="b.txt")


def test_gbk_names_in_a_zip_can_be_selected(read):
    compressed = make_zip({"XXXX.txt": "茶".encode("gbk"), "b.txt": "b"}).replace(b"XXXX", "语料".encode("gbk"))
    assert read("a.zip", compressed, member="语料.txt", encoding="gb18030") == ["茶"]


def test_archive_names_and_symlinks_cannot_escape_the_archive(read, tmp_path):
    files = {"../up.txt": "a", f"{tmp_path}/absolute.txt": "b", "link.txt": None, "__MACOSX/x": "\0", "i.png": "\0"}
    skipped = Counter()
    assert read("a.tar", make_tar(files), skipped) == ["a", "b"]
    assert skipped.total() == 3
    assert [path.name for path in tmp_path.iterdir()] == ["a.tar"]
    assert not (tmp_path.parent / "up.txt").exists()


def test_an_error_inside_an_archive_names_the_member(read):
    with pytest.raises(LexmillError, match=r"a\.zip:d/b\.jsonl, line 2"):
        read("a.zip", make_zip({"d/b.jsonl": '{"text": "a"}\n{'}))


@pytest.mark.parametrize(
    "compress", [gzip.compress, lambda data: make_zip({f"{n}.txt": data[:500_000] for n in range(8)})]
)
def test_expansion_over_the_limit_is_rejected(read, monkeypatch, compress):
    monkeypatch.setattr(compression, "MIN_EXPANSION_LIMIT_BYTES", 1_000_000)
    with pytest.raises(LexmillError, match="expands to over 200 times"):
        read("bomb", compress(b"a\n" * 2_000_000))


def test_nesting_over_the_limit_is_rejected(read):
    compressed = b"otter"
    for _ in range(7):
        compressed = gzip.compress(compressed)
    with pytest.raises(LexmillError, match="over 6 layers"):
        read("a.gz", compressed)


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress, gzip.compress, zstd.compress])
@pytest.mark.parametrize("position", [1, 20])
def test_a_corrupt_later_stream_is_an_error(read, compress, position):
    streams = [bytearray(compress(TABLE)) for _ in range(5)]
    streams[3][1 if compress is zstd.compress else position] ^= 0xFF  # Its frames have no checksum by default.
    with pytest.raises(LexmillError, match=r"^a\.csv: cannot unpack"):
        read("a.csv", b"".join(streams), text_field="body")


def test_xz_stream_padding_and_a_long_zstd_window_are_read(read):
    assert read("a.xz", lzma.compress(b"one\n") + bytes(8) + lzma.compress(b"two\n") + bytes(4)) == ["one", "two"]
    frame_header = b"\x28\xb5\x2f\xfd\x00" + bytes([(31 - 10) << 3])  # A window of 2**31 bytes.
    assert read("a.zst", frame_header + (3 << 3 | 1).to_bytes(3, "little") + b"one") == ["one"]


def test_gbk_names_over_utf8_text_can_be_selected(read):
    compressed = make_zip({"XXXX.txt": "茶", "b.txt": "b"}).replace(b"XXXX", "语料".encode("gbk"))
    assert read("a.zip", compressed, member="语料.txt") == ["茶"]


@pytest.mark.parametrize(
    "pattern", ["a.zip:hr/pay.txt", "a.zip/hr", "in/a.zip:hr/pay.txt", "in/a.zip/hr/**", "*.zip/hr/*", "**/a.zip:hr"]
)
def test_exclude_pattern_may_include_the_archive_name(read, tmp_path, pattern):
    (tmp_path / "in").mkdir()
    content = make_zip({"hr/pay.txt": "salaries", "help.txt": "help"})
    assert read("in/a.zip", content, exclude=[pattern, "in"]) == ["help"]
    assert read("in/b.tar", make_tar({"hr/pay.txt": "salaries"}), exclude=[pattern, "in"]) == ["salaries"]


def test_renamed_archive_is_read_again_if_the_source_has_exclude():
    source = SourceSettings(path="in", exclude=["a.zip/hr"])
    assert get_reader_key("in/a.zip", source) != get_reader_key("in/b.zip", source)
    assert get_reader_key("in/a.txt", source) == get_reader_key("in/b.txt", source)
