"""Write a WordTable in the formats that other tools read."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lexmill.errors import LexmillError
from lexmill.io.files import write_atomically, write_json
from lexmill.libraries import require_library
from lexmill.release_format.schemas import ExportOrigin
from lexmill.vectors.export_formats import FLOAT16_FORMATS, format_origin_comment
from lexmill.vectors.formats import format_vector_lines, write_glove, write_word2vec_binary, write_word2vec_text
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.table import WordTable

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

PROJECTOR_CONFIG = (
    'embeddings {\n  tensor_name: "words"\n  tensor_path: "vectors.tsv"\n  metadata_path: "metadata.tsv"\n}\n'
)


def to_keyed_vectors(table: WordTable) -> KeyedVectors:
    require_library("gensim")
    from gensim.models import KeyedVectors

    keyed_vectors = KeyedVectors(table.vectors.shape[1], dtype=table.vectors.dtype)
    keyed_vectors.add_vectors(table.words, np.asarray(table.vectors))
    if table.counts.any():
        keyed_vectors.expandos["count"] = table.counts.copy()
    return keyed_vectors


def write_gensim(table: WordTable, path: Path, origin: ExportOrigin | None) -> None:
    keyed_vectors = to_keyed_vectors(table)
    if origin:
        keyed_vectors.release = origin
    with write_atomically(path) as temporary_path:
        keyed_vectors.save(str(temporary_path), separately=[])


def get_vocabulary_path(npy_path: Path) -> Path:
    return npy_path.with_suffix(".vocab.json")


def write_npy(table: WordTable, path: Path, origin: ExportOrigin | None) -> None:
    columns = {f"{name}s": column.tolist() for name, column in _get_optional_columns(table).items()}
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        np.save(stream, table.vectors)
    write_json(get_vocabulary_path(path), {"words": table.words, **columns, **({"release": origin} if origin else {})})


def write_parquet(table: WordTable, path: Path, origin: ExportOrigin | None) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    vectors = pa.FixedSizeListArray.from_arrays(np.asarray(table.vectors).ravel(), table.vectors.shape[1])
    columns = {"word": table.words, **_get_optional_columns(table), "vector": vectors}
    with write_atomically(path) as temporary_path:
        pq.write_table(pa.table(columns, metadata={"release": json.dumps(origin)} if origin else None), temporary_path)


def write_projector(table: WordTable, directory: Path, origin: ExportOrigin | None) -> None:
    """Write a directory for `tensorboard --logdir`. The standalone projector also loads its two TSV files."""
    files = {
        "vectors.tsv": format_vector_lines(table.vectors, "\t"),
        "metadata.tsv": (f"{word}\n".encode() for word in table.words),  # A single column has no header.
        "projector_config.pbtxt": [(format_origin_comment(origin) + PROJECTOR_CONFIG).encode()],
    }
    for name, content in files.items():
        with write_atomically(directory / name) as temporary_path, temporary_path.open("wb") as stream:
            stream.writelines(content)


def _get_optional_columns(table: WordTable) -> dict[str, np.ndarray]:
    ids = {} if table.ids is None else {"id": table.ids}
    return ids | ({"count": table.counts} if table.counts.any() else {})


TABLE_WRITERS: dict[str, Callable[[WordTable, Path, ExportOrigin | None], None]] = {
    # These three formats have no room for the origin.
    "word2vec": lambda table, path, _: write_word2vec_text(table, path),
    "word2vec-binary": lambda table, path, _: write_word2vec_binary(table, path),
    "glove": lambda table, path, _: write_glove(table, path),
    "npy": write_npy,
    "gensim": write_gensim,
    "parquet": write_parquet,
    "projector": write_projector,
}


def export_table(
    table: WordTable,
    path: Path,
    format_name: str,
    unit: bool = False,
    float16: bool = False,
    origin: ExportOrigin | None = None,
) -> None:
    vectors = normalize_rows(table.vectors) if unit else table.vectors
    if float16:
        if format_name not in FLOAT16_FORMATS:
            raise LexmillError(f"{format_name} cannot store float16", f"choose from {', '.join(FLOAT16_FORMATS)}")
        if (max_magnitude := max(vectors.max(), -vectors.min())) > np.finfo(np.float16).max:
            raise LexmillError(f"magnitude {max_magnitude:g} is too large for float16", "add --unit, or omit --float16")
        vectors = vectors.astype(np.float16)
    TABLE_WRITERS[format_name](replace(table, vectors=vectors), path, origin)
