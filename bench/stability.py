"""How far the default vectors move when a corpus grows by a tenth, and their scores after that.

python -m bench.stability TEXT WORK_DIRECTORY [--language zh] [--tokens 200000 1400000] [--kinds cbow skipgram]

TEXT has one document per line. Each size takes that many tokens of its shuffled lines, and then a tenth more.
"""

import random
from pathlib import Path

from bench.common import create_parser, print_row, print_table_header
from bench.vector_runs import build_configured_corpus, train_lexmill
from lexmill.corpus.store import Corpus
from lexmill.evaluation.drift import compute_model_drift
from lexmill.vectors.table import WordTable

BYTES_PER_TOKEN = 5.8  # In both languages, roughly.


def build_corpus(lines: list[bytes], language: str, work_directory: Path) -> Corpus:
    directory = work_directory / f"{language}-{len(lines)}"
    (path := directory.with_suffix(".txt")).write_bytes(b"".join(lines))
    settings = {"name": "bench", "language": language, "sources": [{"path": str(path)}], "holdout": 0}
    return build_configured_corpus(settings, directory)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--language", default="en")
    parser.add_argument("--tokens", type=int, nargs="+", default=[200_000, 1_400_000, 13_000_000])
    parser.add_argument("--kinds", nargs="+", default=["cbow", "skipgram"])
    arguments = parser.parse_args()
    arguments.work_directory.mkdir(parents=True, exist_ok=True)
    lines = arguments.text.read_bytes().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    tokens_per_line = sum(map(len, lines)) / len(lines) / BYTES_PER_TOKEN
    print_table_header("Model", "Tokens before", "Centered cosine", "Neighbors kept", "Mean score", "Seconds")
    for token_count in arguments.tokens:
        line_count = min(round(token_count / tokens_per_line), len(lines) * 10 // 11)
        corpora = [
            build_corpus(lines[:count], arguments.language, arguments.work_directory)
            for count in (line_count, line_count * 11 // 10)
        ]
        for kind in arguments.kinds:
            old, new = (train_lexmill(corpus, kind) for corpus in corpora)
            drift = compute_model_drift(WordTable.load(new.directory), WordTable.load(old.directory))
            assert drift
            figures = drift["centred_cosine"], drift["neighbour_overlap"], new.compute_mean_score(), new.cost.seconds
            print_row(kind, f"{corpora[0].summary['tokens']:,}", *figures)


if __name__ == "__main__":
    main()
