import bz2
import gzip
import json
import lzma
import os
import threading

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from lexmill.errors import LexmillError
from lexmill.io import compression
from lexmill.vectors import formats, text_reader
from lexmill.vectors.formats import read_vectors, write_glove, write_word2vec_binary, write_word2vec_text
from lexmill.vectors.table import WordTable
from lexmill.vectors.word_lists import parse_word_list

EDGE_CASE_WORDS = ["null", "nan", "NA", '"', ",", ";", "母亲", "7", "-1.5", "a,1", "#", "😀", "no\u00a0break"]
CANONICAL_TEXT = "3 2\ncat 1 0.5\n母亲 -2 3e-2\n7 0 4\n"
WORDS, VALUES = ["cat", "母亲", "7"], np.float32([[1, 0.5], [-2, 0.03], [0, 4]])


def make_table(words, vectors):
    return WordTable(words, np.ones(len(words), np.int64), vectors)


def write_file(tmp_path, content, name="vectors.txt"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


def assert_canonical_table(table):
    assert table.words == WORDS
    assert table.vectors.dtype == np.float32
    assert np.array_equal(table.vectors, VALUES)


@pytest.mark.parametrize("write", [write_word2vec_text, write_word2vec_binary, write_glove])
@given(
    words=st.permutations(EDGE_CASE_WORDS),
    vectors=arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=9),
        elements=st.floats(width=32, allow_nan=False, allow_infinity=False),
    ),
)
def test_written_vectors_round_trip_bit_for_bit_in_gensim_and_lexmill(tmp_path_factory, write, words, vectors):
    binary = write is write_word2vec_binary
    path = tmp_path_factory.getbasetemp() / ("written.bin" if binary else "written.txt")
    table = make_table(words[: len(vectors)], vectors)
    write(table, path)
    gensim_vectors = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=write is write_glove)
    loaded_table = read_vectors(path)
    assert gensim_vectors.index_to_key == loaded_table.words == table.words
    assert gensim_vectors.vectors.tobytes() == loaded_table.vectors.tobytes() == vectors.tobytes()


@pytest.mark.parametrize("binary", [False, True])
def test_a_gensim_file_is_read_across_blocks_with_any_extension(tmp_path, monkeypatch, binary):
    monkeypatch.setattr(formats, "BYTES_PER_BLOCK", 300)
    monkeypatch.setattr(text_reader, "VALUES_PER_BATCH", 50)
    keyed_vectors = KeyedVectors(7)
    keyed_vectors.add_vectors([f"词{row}" for row in range(200)], np.random.default_rng(0).normal(size=(200, 7)))
    path = tmp_path / ("misnamed.txt" if binary else "misnamed.bin")
    keyed_vectors.save_word2vec_format(str(path), binary=binary)
    table = read_vectors(path)
    assert table.words == keyed_vectors.index_to_key
    assert np.array_equal(table.vectors, keyed_vectors.vectors)


@pytest.mark.parametrize(
    "content",
    [
        CANONICAL_TEXT,
        "\ufeff" + CANONICAL_TEXT,
        CANONICAL_TEXT.replace("\n", "\r\n"),
        CANONICAL_TEXT.replace("\n", "\r"),
        CANONICAL_TEXT.replace("\n", " \n\n"),
        CANONICAL_TEXT.replace(" ", "\t"),
        CANONICAL_TEXT.replace(" ", "   "),
        CANONICAL_TEXT.replace(" ", ","),
        CANONICAL_TEXT.replace(" ", ";") + ";;\n",
        CANONICAL_TEXT.replace("3 2", "9000 2"),
        CANONICAL_TEXT.replace("3 2", "1 2"),
        CANONICAL_TEXT.rstrip(),
        CANONICAL_TEXT.replace(" ", ";").replace(".", ","),
        CANONICAL_TEXT.removeprefix("3 2\n"),
        CANONICAL_TEXT.replace("3 2", "word,x,y").replace(" ", ",").replace("cat", '"cat"'),
        "My vectors, edited\n\n" + CANONICAL_TEXT,
        "Vectors of March 2025\n" + CANONICAL_TEXT,
        "Vectors of March 2025\n" + CANONICAL_TEXT.removeprefix("3 2\n"),
        CANONICAL_TEXT.replace("0.5", "+.5").replace("3e-2", "3E-02"),
    ],
)
def test_an_edited_file_parses_like_the_canonical_one(tmp_path, content):
    assert_canonical_table(read_vectors(write_file(tmp_path, content)))


def test_a_data_frames_column_numbers_are_not_a_vector(tmp_path):
    assert read_vectors(write_file(tmp_path, ",0,1,2\ncat,0.5,1.5,2.5\n")).words == ["cat"]


@pytest.mark.parametrize(("name", "library"), [("v.txt.gz", gzip), ("V.BZ2", bz2), ("v.vec.xz", lzma)])
def test_compressed_files_are_read(tmp_path, name, library):
    assert_canonical_table(read_vectors(write_file(tmp_path, library.compress(CANONICAL_TEXT.encode()), name)))


def test_a_word_with_spaces_is_read_but_rejected_on_write(tmp_path):
    table = read_vectors(write_file(tmp_path, "cat 1 2\n. . . 3 4\n"))
    assert table.words == ["cat", ". . ."]
    with pytest.raises(LexmillError, match="contains whitespace"):
        write_word2vec_binary(table, tmp_path / "out.bin")
    assert not (tmp_path / "out.bin").exists()


def test_a_duplicate_word_is_logged_and_its_first_row_is_kept(tmp_path, caplog):
    assert_canonical_table(read_vectors(write_file(tmp_path, CANONICAL_TEXT + "cat 9 9\n")))
    assert "'cat'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CANONICAL_TEXT + "\ndog 1\n", "line 6: 1 values follow the word, not 2"),
        (CANONICAL_TEXT + "dog 1 2 3\n", "line 5: 3 values"),
        (CANONICAL_TEXT + "dog 1 two\n", "line 5: 'two'"),
        (CANONICAL_TEXT + "dog nan 1\n", "line 5: 'nan'"),
        (CANONICAL_TEXT + "dog 1e99 1\n", "line 5: '1e99'"),
        ("0.5 1.5\n2.5 3.5\n", "numbers but no words"),
        ("cat 1 2 3 x\ndog 1 2 3 4\n", "line 1: 'x'"),
        ("cat 1 x 3 4\ndog 1 2 3 4\n", "line 1: 'x'"),
        ("cat 1 2\ndog 1 2 3\neel 1 2 3\n", "line 1: 2 values"),
        (CANONICAL_TEXT.encode("gb18030"), "line 3: not UTF-8"),
        (CANONICAL_TEXT.encode("utf-16"), "not UTF-8"),
        ("", "contains no vectors"),
        ("Just some prose.\nAnd more of it.\n", "contains no vectors"),
        (b"\x80\x04\x95", "pickle"),
        (b"2 1\ncat \0\0\0\0\ndog \0\0", "truncated after 1 of 2 words"),
        (b"1 1\ncat \0\0\xc0\x7f\n", "'cat' is not finite"),
    ],
)
def test_a_corrupt_file_is_rejected_with_its_cause(tmp_path, content, message):
    with pytest.raises(LexmillError, match=message):
        read_vectors(write_file(tmp_path, content))


def test_a_pipe_is_read_from_its_first_byte(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_file, args=(tmp_path, CANONICAL_TEXT, "pipe"), daemon=True).start()
    assert_canonical_table(read_vectors(tmp_path / "pipe"))


def test_a_truncated_compressed_file_is_rejected(tmp_path):
    with pytest.raises(LexmillError, match=r"cannot unpack .* complete, valid copy"):
        read_vectors(write_file(tmp_path, gzip.compress(CANONICAL_TEXT.encode())[:-9], "v.txt.gz"))


@pytest.mark.parametrize(
    ("name", "word_list"),
    [
        ("mine.words.txt", "\ufeffcat\r\n母亲\r\n7\r\n\r\n"),
        ("vocab.txt", "cat 30\n母亲 20\n7 10\n"),
        ("vocab.json", json.dumps({"words": WORDS})),
        ("vocab.json", json.dumps({"7": 2, "cat": 0, "母亲": 1})),
        ("mine.vocab.json", json.dumps(WORDS)),
    ],
)
def test_an_array_takes_its_words_from_the_adjacent_file(tmp_path, name, word_list):
    np.save(tmp_path / "mine.npy", VALUES.astype(np.float64))
    write_file(tmp_path, word_list, name)
    assert_canonical_table(read_vectors(tmp_path / "mine.npy"))


def test_an_array_needs_a_word_for_each_row(tmp_path):
    np.save(tmp_path / "mine.npy", VALUES)
    with pytest.raises(LexmillError, match=r"mine\.words\.txt"):
        read_vectors(tmp_path / "mine.npy")
    write_file(tmp_path, "cat\ndog\n", "words.txt")
    with pytest.raises(LexmillError, match=r"3 rows, but .* 2 words"):
        read_vectors(tmp_path / "mine.npy")


def test_non_contiguous_word_ids_are_rejected(tmp_path):
    np.save(tmp_path / "mine.npy", VALUES)
    write_file(tmp_path, json.dumps({"cat": 0, "dog": 1, "eel": 7}), "vocab.json")
    with pytest.raises(LexmillError, match="list of words"):
        read_vectors(tmp_path / "mine.npy")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("word,count\ncat,30\n,,20\n7,10", ["cat", ",", "7"]),
        ("cat 0\ndog 1\neel 2", ["cat", "dog", "eel"]),
        ("cat\tnoun\nnew york\tname", ["cat", "new york"]),
        ("iphone 15\nps 5\nwindows 11", ["iphone 15", "ps 5", "windows 11"]),
    ],
)
def test_a_word_list_drops_extra_columns_but_keeps_multiword_terms(text, words):
    assert parse_word_list(text.split("\n")) == words


def test_a_compressed_file_over_the_expansion_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MIN_EXPANSION_LIMIT_BYTES", 100_000)
    path = write_file(tmp_path, gzip.compress(b"cat 1 2\n" * 100_000), "v.txt.gz")
    with pytest.raises(LexmillError, match=r"v\.txt\.gz: expands to over 200 times"):
        read_vectors(path)


def test_the_expansion_limit_of_a_pipe_depends_on_the_bytes_read(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MIN_EXPANSION_LIMIT_BYTES", 1)
    os.mkfifo(tmp_path / "pipe")
    content = gzip.compress(CANONICAL_TEXT.encode())
    threading.Thread(target=write_file, args=(tmp_path, content, "pipe"), daemon=True).start()
    assert_canonical_table(read_vectors(tmp_path / "pipe"))


@pytest.mark.parametrize("row_index", [0, 50])
@pytest.mark.parametrize("corrupt_row", ["茶叶".encode()[:-1] + b" 1 2", b"a 1 2b 3 4", b"a 1 2 b 3 4"])
def test_a_few_corrupt_rows_are_skipped_with_a_warning(tmp_path, caplog, corrupt_row, row_index):
    words = [f"w{index}" for index in range(99)]
    rows = [f"{word} 0.5 {index}".encode() for index, word in enumerate(words)]
    rows.insert(row_index, corrupt_row)
    table = read_vectors(write_file(tmp_path, b"\n".join([b"100 2", *rows])))
    assert (table.words, table.vectors[:, 1].tolist()) == (words, list(range(99)))
    assert f"skipped 1 corrupt rows; line {row_index + 2}" in caplog.text
    with pytest.raises(LexmillError, match=f"line {row_index + 2}"):
        read_vectors(write_file(tmp_path, b"\n".join([b"100 2", *rows, *[corrupt_row] * 20])))


def test_a_truncated_word_in_a_binary_file_is_skipped(tmp_path, caplog):
    table = read_vectors(write_file(tmp_path, b"2 1\n\xe8\x8c \0\0\0\0\ncat \0\0\x80\x3f\n"))
    assert (table.words, table.vectors.tolist()) == (["cat"], [[1]])
    assert "skipped 1 corrupt rows" in caplog.text
