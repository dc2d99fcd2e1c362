"""Read the vectors of a whole gensim or fastText model. A pickle can run any code, so only `import-vectors` does."""

from pathlib import Path
from typing import Any

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.paths import is_regular_file
from lexmill.libraries import require_library
from lexmill.vectors.formats import ModelFormat, create_validated_table, detect_model_format, read_all_rows
from lexmill.vectors.table import WordTable


def read_trusted_vectors(path: Path) -> WordTable:
    """Return every row of a model or of a vector file, as `read_all_rows` does."""
    if not (model_format := is_regular_file(path) and detect_model_format(path)):
        return read_all_rows(path)
    keyed_vectors = _load_keyed_vectors(path, model_format)
    words = list(map(str, keyed_vectors.index_to_key))  # Product ids may be integers.
    counts = np.array(keyed_vectors.expandos.get("count", np.zeros(len(words)))[: len(words)], np.int64)
    if np.array_equal(counts, np.arange(len(words), 0, -1)):  # gensim invents these for a word2vec file.
        counts[:] = 0
    return create_validated_table(path, words, counts, np.asarray(keyed_vectors.vectors[: len(words)], np.float32))


def _load_keyed_vectors(path: Path, model_format: ModelFormat) -> Any:
    require_library("gensim")
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors

    try:
        model = (load_facebook_vectors if model_format == "fasttext" else KeyedVectors.load)(str(path.absolute()))
    except FileNotFoundError as error:
        problem = f"its array file {Path(error.filename).name} is missing"
        raise LexmillError(problem, "keep the .npy files that gensim saved beside it", file=path) from error
    except Exception as error:  # Unpickling can raise anything.
        problem = f"gensim cannot load it ({type(error).__name__}: {error})"
        raise LexmillError(
            problem, "where it does load, save its vectors with save_word2vec_format", file=path
        ) from error
    if not isinstance(keyed_vectors := getattr(model, "wv", model), KeyedVectors):
        raise LexmillError(
            f"is a {type(model).__name__}, which has no word vectors", "specify a .model or .kv file", file=path
        )
    return keyed_vectors
