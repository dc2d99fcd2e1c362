"""The Google analogies, against gensim's evaluator, and the report's t-SNE, against scikit-learn's.

    python -m bench.evaluation TEXT WORK_DIRECTORY

The vectors are gensim's CBOW, which WORK_DIRECTORY caches as for bench.word2vec. Each implementation runs in a separate
process, and is timed from vectors in memory to scores, including reading the dataset. lexmill's time covers 3CosAdd,
3CosMul, every section and the confidence intervals; gensim's covers 3CosAdd. Both t-SNEs run the same number of steps.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.common import HEADER, THREADS, TimedResult, create_parser, measure_in_subprocess, print_comparison, time_call
from lexmill.config.evaluation import get_built_in_dataset
from lexmill.report.explorer import MAP_WORDS
from lexmill.report.tsne import EARLY_STEPS, LATE_STEPS, PERPLEXITY, compute_tsne
from lexmill.vectors.formats import read_vectors
from lexmill.vectors.search import normalize_rows

ANALOGIES = get_built_in_dataset("google-analogies")


def score_with_lexmill(vectors_path: Path) -> TimedResult:
    from lexmill.config.tokenizer import TokenizerSettings
    from lexmill.evaluation.dataset_loader import read_dataset
    from lexmill.evaluation.results import build_metric_rows
    from lexmill.evaluation.scoring import evaluate_vectors
    from lexmill.sources.listing import list_files
    from lexmill.text.tokenizer import Tokenizer

    table, tokenizer = read_vectors(vectors_path), Tokenizer.create(TokenizerSettings(), "en")
    start_time = time.perf_counter()
    dataset = read_dataset(ANALOGIES, [list_files(source).files for source in ANALOGIES.sources], tokenizer)
    row = build_metric_rows("", evaluate_vectors(table, [dataset]))[0]
    return time.perf_counter() - start_time, f"{round((row['value'] or 0) * row['n']):,} of {row['n']:,} correct"


def score_with_gensim(vectors_path: Path) -> TimedResult:
    from gensim.models import KeyedVectors

    table = read_vectors(vectors_path)
    vectors = KeyedVectors(table.vectors.shape[1])
    vectors.add_vectors(table.words, table.vectors)
    seconds, (_, sections) = time_call(lambda: vectors.evaluate_word_analogies(ANALOGIES.sources[0].path))
    correct_count = len(sections[-1]["correct"])  # The last section is the total.
    return seconds, f"{correct_count:,} of {correct_count + len(sections[-1]['incorrect']):,} correct"


def measure_projection(vectors_path: Path, project: Callable[[np.ndarray], np.ndarray] = compute_tsne) -> TimedResult:
    from sklearn.manifold import trustworthiness

    table = read_vectors(vectors_path)
    unit_vectors = normalize_rows(table.vectors[:MAP_WORDS])
    seconds, coordinates = time_call(lambda: project(unit_vectors))
    return seconds, f"trustworthiness {trustworthiness(unit_vectors, coordinates):.3f}"


def measure_sklearn_projection(vectors_path: Path) -> TimedResult:
    from sklearn.manifold import TSNE

    tsne = TSNE(perplexity=PERPLEXITY, max_iter=EARLY_STEPS + LATE_STEPS, n_jobs=THREADS)
    return measure_projection(vectors_path, tsne.fit_transform)


def main() -> None:
    from bench.vector_runs import build_text_corpus, train_gensim  # Not in the measured subprocesses.

    parser = create_parser(__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("work_directory", type=Path)
    arguments = parser.parse_args()
    vectors_path = train_gensim(build_text_corpus(arguments.text, arguments.work_directory), "cbow").directory
    table = read_vectors(vectors_path)
    print(HEADER)
    for label, peer, *tasks in (
        (f"Google analogies, {len(table):,} words", "gensim", score_with_lexmill, score_with_gensim),
        (f"The report's t-SNE, {MAP_WORDS} words", "scikit-learn", measure_projection, measure_sklearn_projection),
    ):
        cost, peer_cost = (measure_in_subprocess(task, vectors_path) for task in tasks)
        print_comparison(label, cost, peer, peer_cost, f"{cost.output}; {peer}: {peer_cost.output}")


if __name__ == "__main__":
    main()
