"""The quality of word vectors: lexmill's defaults against gensim's, the model kinds, transfer, and warm starts.

python -m bench.word_vectors TEXT WORK_DIRECTORY [--parts defaults kinds transfer warm]

TEXT is segmented English, plain or .xz. Pass bench.word2vec's WORK_DIRECTORY to reuse its gensim runs.
"""

from functools import cache
from pathlib import Path
from typing import Any

from bench.common import HEADER, create_parser, print_comparison, print_row, print_table_header
from bench.vector_runs import build_demo_corpus, build_text_corpus, train_gensim, train_lexmill, truncate_corpus
from lexmill.corpus.store import Corpus
from lexmill.evaluation.drift import compute_model_drift
from lexmill.vectors.table import WordTable

MODEL_SETTINGS: dict[str, dict[str, Any]] = {
    "`kind: skipgram`": {"kind": "skipgram"},
    "`kind: cbow`": {"kind": "cbow"},
    "`kind: svd`": {"kind": "svd"},
    "cbow, `objective: hierarchical`": {"kind": "cbow", "objective": "hierarchical"},
    "cbow, `objective: softmax`": {"kind": "cbow", "objective": "softmax"},
    "skipgram, `subwords: true`": {"kind": "skipgram", "subwords": True},
}
GROWTH_FRACTIONS = (0.7, 0.8, 0.9, 1.0)
TASKS = ("similarity", "analogy")

train_cached = cache(train_lexmill)


def compare_defaults(corpora: dict[str, Corpus]) -> None:
    print(HEADER)
    for kind in ("skipgram", "cbow"):
        run, peer_run = train_cached(corpora["text"], kind=kind), train_gensim(corpora["text"], kind)
        notes = f"mean score {run.compute_mean_score():.3f} / {peer_run.compute_mean_score():.3f}"
        print_comparison(f"default {kind}", run.cost, "gensim's defaults", peer_run.cost, notes)


def compare_kinds(corpora: dict[str, Corpus]) -> None:
    train_lexmill(corpora["ptb"], "svd")  # Fills Numba's cache. The other kinds warm up before each run.
    print_table_header("On ptb", "Similarity", "Analogies", "Training", "Arrays")
    for label, settings in MODEL_SETTINGS.items():
        run = train_cached(corpora["ptb"], **settings)
        size_mb = sum(path.stat().st_size for path in run.directory.glob("*.npy")) / 1e6
        print_row(label, *map(run.compute_mean_score, TASKS), f"{run.cost.seconds:.1f} s", f"{size_mb:.0f} MB")


def compare_transfer(corpora: dict[str, Corpus]) -> None:
    print_table_header("Mean similarity on ptb", "From scratch", "From the large text, fine-tuned", "Frozen")
    for kind in ("skipgram", "cbow"):
        pretrained = str(train_cached(corpora["text"], kind=kind).directory)
        variants: list[dict[str, Any]] = [{}, {"init_from": pretrained}, {"init_from": pretrained, "freeze": True}]
        runs = (train_cached(corpora["ptb"], kind=kind, **settings) for settings in variants)
        print_row(kind, *(run.compute_mean_score("similarity") for run in runs))


def compare_starts(corpora: dict[str, Corpus]) -> None:
    """Grow a corpus three times. Report the last run, and its drift from the previous one."""
    print_table_header("zh, grown by 10%", "Training", "Similarity", "Analogies", "Centred cosine", "Neighbour overlap")
    snapshots = [truncate_corpus(corpora["zh"], fraction, min_count=5) for fraction in GROWTH_FRACTIONS]
    for kind in ("skipgram", "cbow"):
        warm_runs = [train_lexmill(snapshots[0], kind, warm_start=True)]
        for corpus in snapshots[1:]:
            warm_runs.append(train_lexmill(corpus, kind, previous=warm_runs[-1], warm_start=True))
        cold_runs = [train_lexmill(corpus, kind, warm_start=False) for corpus in snapshots[-2:]]
        for label, (*_, previous, run) in (("from scratch", cold_runs), ("warm start", warm_runs)):
            drift = compute_model_drift(WordTable.load(run.directory), WordTable.load(previous.directory))
            assert drift
            metrics = (*map(run.compute_mean_score, TASKS), drift["centred_cosine"], drift["neighbour_overlap"])
            print_row(f"{kind}, {label}", f"{run.cost.seconds:.1f} s", *metrics)


def main() -> None:
    parts = {"defaults": compare_defaults, "kinds": compare_kinds, "transfer": compare_transfer, "warm": compare_starts}
    parser = create_parser(__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    corpora = {"text": build_text_corpus(arguments.text, arguments.work_directory)}
    corpora |= {name: build_demo_corpus(name, arguments.work_directory) for name in ("ptb", "zh")}
    for name in arguments.parts:
        parts[name](corpora)


if __name__ == "__main__":
    main()
