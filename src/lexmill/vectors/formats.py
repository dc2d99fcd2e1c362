"""Vector files: write those of word2vec and GloVe, and read any, whose format is detected here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.compression import CODECS, Decompressor, detect_container
from lexmill.io.files import write_atomically
from lexmill.io.lfs import reject_lfs_pointer
from lexmill.io.paths import is_directory, is_existing_path, is_regular_file
from lexmill.progress import log
from lexmill.vectors.binary_reader import is_binary, read_binary_vectors
from lexmill.vectors.corrupt_rows import NO_WORD
from lexmill.vectors.table import WordTable, has_vectors
from lexmill.vectors.text_reader import ROW_FORMAT_HINT, WordVectors, read_text_vectors
from lexmill.vectors.word_lists import read_json_words, read_word_list

type ModelFormat = Literal["fasttext", "pickle"]

VALUES_PER_BLOCK = 2**20
BYTES_PER_BLOCK = 2**22
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
PICKLE_MAGIC = b"\x80"
FIELD_SEPARATOR = re.compile(r"[ \t\n\r\v\f]")
WORD_FILE_NAMES = (
    *("{stem}.vocab.json", "{stem}.vocab.txt", "{stem}.words.txt", "{stem}.vocab"),
    *("vocab.json", "vocab.txt", "words.txt", "{stem}.txt"),
)
MODEL_FORMAT_ERRORS = {
    "fasttext": ("is a fastText model", "specify its .vec file instead, or use `lexmill import-vectors`"),
    "pickle": (
        "is a pickle, which is unsafe to load",
        "use gensim's save_word2vec_format on it or, if you trust it, `lexmill import-vectors`",
    ),
}


def write_word2vec_text(table: WordTable, path: Path) -> None:
    _write_file(table, path, _format_header(table), format_vector_lines(table.vectors, " ", table.words))


def write_glove(table: WordTable, path: Path) -> None:
    _write_file(table, path, b"", format_vector_lines(table.vectors, " ", table.words))


def write_word2vec_binary(table: WordTable, path: Path) -> None:
    rows = np.asarray(table.vectors, "<f4")
    records = (b"%b %b\n" % (word.encode(), row.tobytes()) for word, row in zip(table.words, rows, strict=True))
    _write_file(table, path, _format_header(table), records)


def format_vector_lines(vectors: np.ndarray, separator: str, words: list[str] | None = None) -> Iterator[bytes]:
    """Yield blocks of lines. Each value has the shortest representation that round-trips as float32."""
    import pyarrow as pa
    import pyarrow.compute as pc

    dimensions = vectors.shape[1]
    block_rows = max(VALUES_PER_BLOCK // dimensions, 1)
    for start in range(0, len(vectors), block_rows):
        values = pa.array(np.asarray(vectors[start : start + block_rows], np.float32).ravel())
        offsets = np.arange(0, len(values) + 1, dimensions, dtype=np.int32)
        lines = pc.binary_join(pa.ListArray.from_arrays(offsets, values.cast(pa.string())), separator)
        if words is not None:
            lines = pc.binary_join_element_wise(pa.array(words[start : start + block_rows]), lines, separator)
        yield b"\n".join(lines.cast(pa.binary()).to_pylist()) + b"\n"


def _format_header(table: WordTable) -> bytes:
    return b"%d %d\n" % table.vectors.shape


def _write_file(table: WordTable, path: Path, header: bytes, body: Iterator[bytes]) -> None:
    if FIELD_SEPARATOR.search("".join(table.words)):
        word = next(filter(FIELD_SEPARATOR.search, table.words))
        raise LexmillError(f"this format cannot store {word!r}, which contains whitespace", "use npy or parquet")
    open_file = CODECS.get(path.suffix.lower().removeprefix("."), open)
    with write_atomically(path) as temporary_path, open_file(temporary_path, "wb") as stream:
        stream.write(header)
        stream.writelines(body)


def read_vectors(path: Path) -> WordTable:
    """Read a model directory, or a word2vec, GloVe or .npy file. Rows keep their order; unknown counts are 0."""
    table = read_all_rows(path)
    return table if is_directory(path) else remove_skipped_rows(table)


def read_all_rows(path: Path) -> WordTable:
    """Like `read_vectors`, but a corrupt or repeated row stays in the table, with NO_WORD."""
    if is_directory(path):
        if not has_vectors(path):
            raise LexmillError("contains no vectors", "use a model such as releases/news/latest/skipgram", file=path)
        return WordTable.load(path)
    if not is_existing_path(path):
        raise LexmillError("does not exist", "specify a model directory, or a word2vec, GloVe or .npy file", file=path)
    words, vectors = _read_npy(path) if path.suffix.lower() == ".npy" else _read_stream(path)
    return create_validated_table(path, words, np.zeros(len(words), np.int64), vectors)


def create_validated_table(path: Path, words: list[str], counts: np.ndarray, vectors: np.ndarray) -> WordTable:
    """Keep the first row of each word, as gensim does: published files contain duplicates."""
    if not words:
        raise LexmillError("contains no vectors", ROW_FORMAT_HINT, file=path)
    if len(invalid_rows := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
        raise LexmillError(f"the vector of {words[invalid_rows[0]]!r} is not finite", "fix or remove it", file=path)
    if len(set(words)) < len(words):
        first_rows: dict[str, int] = {}
        if rows := [row for row, word in enumerate(words) if first_rows.setdefault(word, row) != row and word]:
            log.warning("%s: skipped %d rows that repeat an earlier word, such as %r", path, len(rows), words[rows[0]])
        words = [word if first_rows[word] == row else NO_WORD for row, word in enumerate(words)]
    return WordTable(words, counts, vectors)


def remove_skipped_rows(table: WordTable) -> WordTable:
    if NO_WORD not in table.words:
        return table
    return table.select_rows([row for row, word in enumerate(table.words) if word != NO_WORD])


def detect_model_format(path: Path) -> ModelFormat | None:
    """Return the format of a whole model, which `read_vectors` refuses. Users give any name to any format."""
    with _open_stream(path) as stream:
        return _match_model_format(stream.read(len(FASTTEXT_MAGIC)))


def _match_model_format(head: bytes) -> ModelFormat | None:
    return "fasttext" if head.startswith(FASTTEXT_MAGIC) else "pickle" if head.startswith(PICKLE_MAGIC) else None


@contextmanager
def _open_stream(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            if (container := detect_container(file)) in CODECS:
                yield Decompressor(path, str(path)).decompress(file, container, str(path))
            elif container:
                raise LexmillError(f"is a {container} archive", "unpack it and specify the vector file", file=path)
            else:
                yield file
    except OSError as error:
        raise LexmillError(f"cannot read {path}: {error.strerror}") from error


def _read_stream(path: Path) -> WordVectors:
    with _open_stream(path) as stream:
        head = stream.read(BYTES_PER_BLOCK)
        reject_lfs_pointer(head, path)
        if model_format := _match_model_format(head):
            raise LexmillError(*MODEL_FORMAT_ERRORS[model_format], file=path)
        if is_binary(head, path):
            return read_binary_vectors(path, head, iter(partial(stream.read, BYTES_PER_BLOCK), b""))
        return read_text_vectors(path, _read_line_blocks(head, stream))


def _read_line_blocks(block: bytes, stream: BinaryIO) -> Iterator[bytes]:
    while block:
        yield block + stream.readline()
        block = stream.read(BYTES_PER_BLOCK)


def find_word_file(array_path: Path) -> Path | None:
    """Return the file beside a .npy file that lists its words."""
    candidates = (array_path.with_name(name.format(stem=array_path.stem)) for name in WORD_FILE_NAMES)
    return next(filter(is_regular_file, candidates), None)


def _read_npy(path: Path) -> WordVectors:
    try:
        vectors = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise LexmillError("not a valid numeric NumPy array", "save it again with numpy.save", file=path) from error
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu" or not vectors.shape[1]:
        raise LexmillError(f"{vectors.dtype} of shape {vectors.shape}", "save a words x dimensions matrix", file=path)
    if (word_file := find_word_file(path)) is None:
        raise LexmillError("has no word file", f"list one word per line in {path.stem}.words.txt", file=path)
    words = read_json_words(word_file) if word_file.suffix == ".json" else read_word_list(word_file)
    if len(words) != len(vectors):
        problem = f"has {len(vectors):,} rows, but {word_file} has {len(words):,} words"
        raise LexmillError(problem, "list one word per row", file=path)
    return words, np.ascontiguousarray(vectors, np.float32)
