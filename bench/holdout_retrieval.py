"""Does holdout-retrieval rank healthy and degraded vectors as the labelled similarity datasets do?

python -m bench.holdout_retrieval {ptb,zh} WORK_DIRECTORY
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from bench.common import create_parser, print_row, print_table_header
from bench.vector_runs import build_demo_corpus, read_standard_datasets, train_lexmill, truncate_corpus
from lexmill.evaluation.retrieval import build_holdout_dataset
from lexmill.evaluation.scoring import evaluate_vectors
from lexmill.vectors.table import WordTable


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("corpus", choices=["ptb", "zh"])
    parser.add_argument("work_directory", type=Path)
    arguments = parser.parse_args()
    corpus = build_demo_corpus(arguments.corpus, arguments.work_directory)
    runs = {
        "default CBOW": train_lexmill(corpus, "cbow"),
        "6 epochs": train_lexmill(corpus, "cbow", epochs=6),
        "1 epoch": train_lexmill(corpus, "cbow", epochs=1),
        "8 dimensions": train_lexmill(corpus, "cbow", vector_size=8),
        "a tenth of the text": train_lexmill(truncate_corpus(corpus, 0.1), "cbow"),
    }
    tables = {name: WordTable.load(run.directory) for name, run in runs.items()}
    healthy = tables["default CBOW"]
    noise = np.random.default_rng(0).standard_normal(healthy.vectors.shape, np.float32) * healthy.vectors.std()
    for name, vectors in {
        "noise": healthy.vectors + noise,
        "triple noise": healthy.vectors + 3 * noise,
        "random": noise,
    }.items():
        tables[name] = replace(healthy, vectors=vectors)
    datasets = [dataset for dataset in read_standard_datasets(corpus) if dataset.task == "similarity"]
    datasets.append(build_holdout_dataset(corpus))
    print_table_header("Vectors", "Mean Spearman", "holdout-retrieval")
    rows = []
    for name, table in tables.items():
        *similarities, retrieval = (result.score.value for result in evaluate_vectors(table, datasets) if result.score)
        rows.append((float(np.mean(similarities)), retrieval))
        print_row(name, *rows[-1])
    print(f"\nRank correlation of the two columns: {spearmanr(rows).statistic:.2f}")


if __name__ == "__main__":
    main()
