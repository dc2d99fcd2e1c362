import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors

from lexmill.errors import LexmillError
from lexmill.vectors.export import TABLE_WRITERS, export_table
from lexmill.vectors.table import WordTable

TABLE = WordTable(
    ["母亲", "null", '"', "nan"],
    np.array([9, 7, 7, 2]),
    np.random.default_rng(0).standard_normal((4, 3), np.float32),
    np.array([5, 2, 9, 3]),
)


def unpack_keyed_vectors(keyed_vectors):
    return keyed_vectors.index_to_key, keyed_vectors.vectors


def read_parquet(path):
    columns = pq.read_table(path)
    assert (columns["id"].to_pylist(), columns["count"].to_pylist()) == ([5, 2, 9, 3], [9, 7, 7, 2])
    return columns["word"].to_pylist(), np.stack(columns["vector"].to_numpy())


def read_npy(path):
    vocabulary = json.loads(path.with_suffix(".vocab.json").read_bytes())
    assert (vocabulary["ids"], vocabulary["counts"]) == ([5, 2, 9, 3], [9, 7, 7, 2])
    return vocabulary["words"], np.load(path)


def read_projector(directory):
    """Query the projector's server code, as its web page does."""
    from tensorboard.plugins.base_plugin import TBContext
    from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
    from werkzeug.test import Client

    routes = ProjectorPlugin(TBContext(logdir=str(directory))).get_plugin_apps()
    labels, values = (Client(routes[route]).get("/?run=.&name=words").data for route in ("/metadata", "/tensor"))
    return labels.decode().splitlines(), np.frombuffer(values, np.float32).reshape(-1, 3)


READERS = {
    "word2vec": lambda path: unpack_keyed_vectors(KeyedVectors.load_word2vec_format(path)),
    "word2vec-binary": lambda path: unpack_keyed_vectors(KeyedVectors.load_word2vec_format(path, binary=True)),
    "glove": lambda path: unpack_keyed_vectors(KeyedVectors.load_word2vec_format(path, no_header=True)),
    "gensim": lambda path: unpack_keyed_vectors(KeyedVectors.load(str(path))),
    "npy": read_npy,
    "parquet": read_parquet,
    "projector": read_projector,
}


@pytest.mark.parametrize("name", TABLE_WRITERS)
def test_format_round_trips_exactly_through_its_reference_reader(tmp_path, name):
    export_table(TABLE, tmp_path / "out", name)
    words, vectors = READERS[name](tmp_path / "out")
    assert words == TABLE.words
    assert np.array_equal(vectors, TABLE.vectors)


@pytest.mark.parametrize(("name", "file"), [("word2vec", "out.txt.gz"), ("word2vec-binary", "out.bin.bz2")])
def test_compression_extension_compresses_the_output(tmp_path, name, file):
    export_table(TABLE, tmp_path / file, name)
    assert np.array_equal(READERS[name](tmp_path / file)[1], TABLE.vectors)


@pytest.mark.parametrize("name", ["npy", "gensim", "parquet"])
def test_unit_and_float16_options_normalize_and_cast(tmp_path, name):
    export_table(TABLE, tmp_path / "out", name, unit=True, float16=True)
    _, vectors = READERS[name](tmp_path / "out")
    assert vectors.dtype == np.float16
    assert np.allclose(vectors, TABLE.vectors / np.linalg.norm(TABLE.vectors, axis=1)[:, None], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "scale", "message"), [("glove", 1, "npy, gensim, parquet"), ("npy", 1e6, "too large")]
)
def test_float16_is_rejected_for_unsupported_formats_and_on_overflow(tmp_path, name, scale, message):
    with pytest.raises(LexmillError, match=message):
        export_table(WordTable(TABLE.words, TABLE.counts, TABLE.vectors * scale), tmp_path / "out", name, float16=True)
    assert not list(tmp_path.iterdir())
