"""The export formats and their properties. `lexmill --help` imports this module, so it must not import NumPy."""

import json
from typing import NamedTuple

from lexmill.release_format.schemas import ExportOrigin


class ExportFormat(NamedTuple):
    extensions: tuple[str, ...] = ()  # Those of the output path that select this format.
    is_compressible: bool = False
    supports_float16: bool = False
    is_directory: bool = False
    is_whole_model: bool = False  # Written by the model type's exporter, not from a WordTable.


EXPORT_FORMATS = {
    "word2vec": ExportFormat((".txt", ".vec"), is_compressible=True),
    "word2vec-binary": ExportFormat((".bin",), is_compressible=True),
    "glove": ExportFormat((".glove",), is_compressible=True),
    "npy": ExportFormat((".npy",), supports_float16=True),
    "gensim": ExportFormat((".kv",), supports_float16=True),
    "parquet": ExportFormat((".parquet",), supports_float16=True),
    "projector": ExportFormat(is_directory=True),
    "model2vec": ExportFormat(is_directory=True),  # From float16, sentence-transformers normalizes zeros to NaN.
    "synonyms": ExportFormat(),
    "fasttext": ExportFormat(is_whole_model=True),
    "arpa": ExportFormat((".arpa",), is_whole_model=True),
}
FORMATS_BY_EXTENSION = {extension: name for name, entry in EXPORT_FORMATS.items() for extension in entry.extensions}
FLOAT16_FORMATS = [name for name, entry in EXPORT_FORMATS.items() if entry.supports_float16]


def format_origin_comment(origin: ExportOrigin | None) -> str:
    return f"# lexmill release: {json.dumps(origin)}\n" if origin else ""
