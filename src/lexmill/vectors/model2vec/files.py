"""Write the directory that model2vec and sentence-transformers load."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
from safetensors.numpy import save

from lexmill.io.files import write_atomically

MODULES = [
    {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"},
    {"idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize"},
]


def write_model2vec(
    tokenizer: tokenizers.Tokenizer, vectors: np.ndarray, metadata: dict[str, Any], directory: Path
) -> None:
    """Replace no file until all are written, so that a failure leaves an earlier export usable."""
    config = {
        "model_type": "model2vec",
        "architectures": ["StaticModel"],
        "hidden_dim": vectors.shape[1],
        "embedding_dtype": vectors.dtype.name,
        "normalize": True,  # Readers differ in whether a token without a vector counts in the mean.
        "max_length": None,
        "lexmill": metadata,
    }
    files = {
        "model.safetensors": save({"embeddings": vectors}),
        "tokenizer.json": tokenizer.to_str().encode(),
        "config.json": json.dumps(config, indent=1).encode(),
        "modules.json": json.dumps(MODULES, indent=1).encode(),
    }
    with ExitStack() as stack:
        for name, content in files.items():
            stack.enter_context(write_atomically(directory / name)).write_bytes(content)
