import pytest

from lexmill.errors import LexmillError
from lexmill.io.decoding import decode_chunks, decode_line, read_utf8_lines


@pytest.mark.parametrize("chunk_size", [1, 2, 100])
def test_the_text_is_independent_of_chunk_boundaries(chunk_size):
    data = "\ufeff茶\r\nb\r\ufeffc\r".encode()
    chunks = [data[start : start + chunk_size] for start in range(0, len(data), chunk_size)]
    assert "".join(text for _, text in decode_chunks(chunks, "a.txt")) == "茶\nb\n\ufeffc\n"


def test_a_chunk_is_yielded_before_the_next_is_read():
    chunks = iter([b"one\n", b"two\n"])
    assert next(decode_chunks(chunks, "a.txt")) == (1, "one\n")
    assert list(chunks) == [b"two\n"]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_an_invalid_byte_is_reported_with_its_file_and_line(tmp_path, newline):
    (tmp_path / "a.txt").write_bytes(newline.join([b"one", b"two", b"caf\xe9 noir"]))
    with pytest.raises(LexmillError, match=r"a\.txt, line 3: not UTF-8 text \(invalid byte 0xe9\)"):
        read_utf8_lines(tmp_path / "a.txt")


def test_an_invalid_line_is_reported_with_its_number():
    with pytest.raises(LexmillError, match=r"^a\.txt, line 7: not UTF-8"):
        decode_line(b"\xff", "a.txt", 7)
