"""Write one trained model into a release: in every format, and verified."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexmill.errors import LexmillError
from lexmill.release_format.file_names import BINARY_VECTORS_FILE, TEXT_VECTORS_FILE, VECTORS_FILE, VOCABULARY_FILE
from lexmill.vectors.formats import read_vectors, write_word2vec_binary, write_word2vec_text
from lexmill.vectors.table import WordTable


def copy_model(source: Path, directory: Path) -> None:
    """Copy every file in `source` except the word vectors and the training job's metadata."""
    shutil.copytree(
        source,
        directory,
        ignore=lambda parent, _: ["job.json", VECTORS_FILE, VOCABULARY_FILE] if Path(parent) == source else [],
        copy_function=shutil.copyfile,
    )


def write_vectors(table: WordTable, ids: dict[str, int], directory: Path) -> None:
    vectors = table.vectors
    if not np.isfinite(vectors).all():
        raise LexmillError(f"the vectors of `{directory.name}` are not all finite", "lower its learning rate")
    table = replace(table, ids=np.fromiter(map(ids.__getitem__, table.words), np.int64, len(table)))
    table.save(directory)
    write_word2vec_text(table, directory / TEXT_VECTORS_FILE)
    write_word2vec_binary(table, directory / BINARY_VECTORS_FILE)
    for path in (directory, directory / TEXT_VECTORS_FILE, directory / BINARY_VECTORS_FILE):
        stored_table = read_vectors(path)
        if stored_table.words != table.words or not np.array_equal(stored_table.vectors, vectors):
            raise LexmillError("the vectors read differ from those written", "check the disk, and run again", file=path)
