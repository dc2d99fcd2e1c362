"""Vectors of character n-grams (Bojanowski et al. 2017): their alignment, and their export as a fastText model."""

import struct
from pathlib import Path

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.files import write_atomically
from lexmill.io.paths import is_existing_path
from lexmill.release_format.file_names import SUBWORD_VECTORS_FILE
from lexmill.vectors.alignment import Transform
from lexmill.vectors.subwords import Subwords
from lexmill.vectors.table import WordTable

FASTTEXT_MAGIC, FASTTEXT_VERSION = 793712314, 12


def transform_subwords(directory: Path, transform: Transform) -> None:
    """Move the n-gram vectors with the word vectors, since their means are the vectors of OOV words."""
    if is_existing_path(path := directory / SUBWORD_VECTORS_FILE):
        ngrams = np.load(path)
        is_trained = ngrams.any(axis=1)  # The others stay zero.
        ngrams[is_trained] = transform.apply(ngrams[is_trained])
        np.save(path, ngrams)


def write_fasttext(directory: Path, path: Path) -> None:
    """Write a .bin from which fastText computes the vectors of the model in `directory`. Its output matrix is zero."""
    from lexmill.models.word2vec.ngram_counts import NgramCounts  # Imports SciPy.

    if not is_existing_path(directory / SUBWORD_VECTORS_FILE):
        raise LexmillError(f"{directory} has no subwords", "fastText's format needs a model with `subwords: true`")
    table, subwords = WordTable.load(directory), Subwords.load(directory)
    word_rows = NgramCounts.create(subwords, table.words).solve_word_rows(table.vectors, subwords.ngrams.astype("f4"))
    size = table.vectors.shape[1]
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        stream.write(_pack_fasttext_header(subwords))
        stream.write(struct.pack("<3i2q", len(table), len(table), 0, table.counts.sum(), -1))  # No labels, no pruning.
        for word, count in zip(table.words, table.counts.tolist(), strict=True):
            stream.write(word.encode() + struct.pack("<xqx", count))
        for matrices in ((word_rows, subwords.ngrams), (np.zeros_like(word_rows),)):
            stream.write(struct.pack("<?2q", False, sum(map(len, matrices)), size))  # Not quantized.
            for matrix in matrices:
                stream.write(matrix.astype("<f4").data)


def _pack_fasttext_header(subwords: Subwords) -> bytes:
    settings = subwords.settings
    arguments = {
        "dim": subwords.ngrams.shape[1],
        "ws": settings["window"],
        "epoch": settings["epochs"],
        "minCount": 1,
        "neg": settings["negative"] or 0,
        "wordNgrams": 1,
        "loss": {"hierarchical": 1, "negative": 2}[settings["objective"]],
        "model": {"cbow": 1, "skipgram": 2}[settings["kind"]],
        "bucket": len(subwords.ngrams),
        "minn": settings["min_n"],
        "maxn": settings["max_n"],
        "lrUpdateRate": 100,
    }
    return struct.pack("<14id", FASTTEXT_MAGIC, FASTTEXT_VERSION, *arguments.values(), settings["sample"])
