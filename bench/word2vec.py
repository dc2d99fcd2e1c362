"""Five epochs of training against gensim's corpus_file mode and fastText, at equal settings and threads.

python -m bench.word2vec TEXT WORK_DIRECTORY [--seeds 1]

TEXT is segmented English, plain or .xz. WORK_DIRECTORY caches gensim's runs, also for bench.word_vectors. On a CPU with
AVX-512, everything is measured twice: with it, and with Numba and OpenBLAS restricted to AVX2.
"""

import os
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

from bench.common import HEADER, Cost, create_parser, print_comparison
from bench.vector_runs import (
    EQUAL_SETTINGS,
    TrainingRun,
    build_text_corpus,
    train_fasttext,
    train_gensim,
    train_lexmill,
    truncate_corpus,
)
from lexmill.corpus.store import Corpus
from lexmill.models.word2vec.simd import LANES

KINDS = ("skipgram", "cbow")
VARIANTS: dict[str, dict[str, Any]] = {
    "173 dimensions, 9 negatives, window 7": {"vector_size": 173, "negative": 9, "window": 7},
    "hierarchical softmax": {"objective": "hierarchical", "negative": None},
    "subwords": {"subwords": True, "bucket": 2_000_000},
}
VARIANT_FRACTION = 0.1  # Of the text. On all of it, the peers would take most of an hour for the variants.
AVX2_ENVIRONMENT = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
}


def compute_mean_cost(runs: list[TrainingRun]) -> Cost:
    return Cost(mean(run.cost.seconds for run in runs), max(run.cost.peak_mb for run in runs))


def format_notes(runs: list[TrainingRun], peer_runs: list[TrainingRun]) -> str:
    score, peer_score = (mean(run.compute_mean_score() for run in group) for group in (runs, peer_runs))
    token_count = len(runs[0].corpus.split("train").tokens)
    return f"{token_count / 1e6:.1f}M tokens; mean score {score:.3f} / {peer_score:.3f}"


def compare_with_gensim(label: str, corpus: Corpus, kind: str, seed_count: int, overrides: dict[str, Any]) -> None:
    runs, peer_runs = [], []
    for seed in range(1, seed_count + 1):  # Interleaved, since a machine's speed drifts.
        settings = overrides | {"seed": seed}
        runs.append(train_lexmill(corpus, kind, **EQUAL_SETTINGS | settings))
        peer_runs.append(train_gensim(corpus, kind, **settings))
    notes = format_notes(runs, peer_runs)
    print_comparison(f"{kind}, {label}", compute_mean_cost(runs), "gensim", compute_mean_cost(peer_runs), notes)


def compare_with_fasttext(corpus: Corpus, kind: str) -> None:
    """fastText draws negative samples with an exponent of 0.5."""
    settings: dict[str, Any] = EQUAL_SETTINGS | VARIANTS["subwords"] | {"ns_exponent": 0.5}
    run, peer_run = train_lexmill(corpus, kind, **settings), train_fasttext(corpus, kind)
    notes = format_notes([run], [peer_run])
    print_comparison(f"{kind}, subwords, epochs alone", run.epochs_cost, "fastText", peer_run.cost, notes)


def compare_with_peers(corpus: Corpus, seed_count: int) -> None:
    print(HEADER)
    for kind in KINDS:
        compare_with_gensim("gensim's defaults", corpus, kind, seed_count, {})
    compare_with_gensim("`ns_exponent: 0.5`", corpus, "cbow", seed_count, {"ns_exponent": 0.5})
    subset = truncate_corpus(corpus, VARIANT_FRACTION, min_count=5)
    for (label, overrides), kind in product(VARIANTS.items(), KINDS):
        compare_with_gensim(label, subset, kind, seed_count, overrides)
    for kind in KINDS:
        compare_with_fasttext(subset, kind)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="the number of runs that each gensim row averages")
    arguments = parser.parse_args()
    corpus = build_text_corpus(arguments.text, arguments.work_directory)
    compare_with_peers(corpus, arguments.seeds)
    if LANES == 16:
        print("\nRestricted to AVX2:\n")
        with patch.dict(os.environ, AVX2_ENVIRONMENT):  # Every training runs in a subprocess.
            compare_with_peers(corpus, arguments.seeds)


if __name__ == "__main__":
    main()
