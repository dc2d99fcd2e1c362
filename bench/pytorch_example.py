"""Run the PyTorch example of docs/consumers.md and check its result: python -m bench.pytorch_example DIRECTORY

DIRECTORY contains releases/zh, as a checkout does after the default run.
"""

import contextlib
import re
import sys
from typing import Any

import torch

from bench.common import REPOSITORY

DOCS_PATH = REPOSITORY / "docs/consumers.md"


def main(directory: str) -> None:
    (example,) = re.findall(r"```python\n(import torch\n.*?)```", DOCS_PATH.read_text("utf-8"), re.DOTALL)
    namespace: dict[str, Any] = {}
    with contextlib.chdir(directory):
        exec(example, namespace)
    vectors, features = namespace["vectors"], namespace["features"]
    expected = torch.zeros(2, 8, vectors.dimensions)
    for row, tokens in enumerate(vectors.tokenize_many(["母亲在家", "父亲"])):
        expected[row, : len(tokens)] = torch.from_numpy(vectors[tokens])
    if not torch.equal(features, expected):
        sys.exit("the example's features are not the words' vectors followed by zeros")
    print(f"PyTorch {torch.__version__}: the example gives each word's vector, then zeros for padding")


if __name__ == "__main__":
    main(*sys.argv[1:])
