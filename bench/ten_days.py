"""Ten nights of growth: the accuracy of a consumer's classifier that was fitted on the first night's vectors.

python -m bench.ten_days TRAIN_CSV TEST_CSV [--language zh] [--kind cbow] [--seeds 3]

Both files have a header, then a text and a label in each row. The corpus starts with four fifths of the shuffled
training texts, and each night adds a fiftieth. The classifier is a logistic regression on mean skip-gram vectors.
"""

import csv
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.linear_model import LogisticRegression

import lexmill
from bench.common import create_parser, print_row, print_table_header
from bench.sixty_nights import run_quietly
from tests.project import Project

NIGHT_COUNT = 10
MODEL = {"name": "skipgram", "kind": "skipgram", "vector_size": 64}


def read_labeled_texts(path: Path) -> tuple[list[str], list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    random.Random(0).shuffle(rows)
    return [" ".join(row[0].split()) for row in rows], [row[1] for row in rows]


def measure_nights(train_path: Path, test_path: Path, language: str, model: dict, directory: Path) -> list[float]:
    (texts, labels), (test_texts, test_labels) = map(read_labeled_texts, (train_path, test_path))
    classifier, accuracies, project = LogisticRegression(alpha=0.1, max_iter=1000), [], Project(directory)
    project.configure([model], language=language, min_count=5)
    for night in range(NIGHT_COUNT + 1):
        count = len(texts) * (40 + night) // 50
        project.write("a.txt", texts[:count])
        assert run_quietly(project) == "ok", project.status
        vectors = lexmill.load(project.latest).vectors(model["name"])
        if night == 0:
            classifier.fit(vectors.embed(texts[:count]), labels[:count])
        accuracies.append(classifier.score(vectors.embed(test_texts), test_labels))
    return accuracies


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--language", default="en")
    parser.add_argument("--kind", default=MODEL["kind"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print_table_header("Seed", *map(str, range(NIGHT_COUNT + 1)), "Largest loss")
    for seed in range(1, arguments.seeds + 1):
        model = MODEL | {"kind": arguments.kind, "seed": seed}
        with TemporaryDirectory() as directory:
            accuracies = measure_nights(arguments.train, arguments.test, arguments.language, model, Path(directory))
        print_row(seed, *accuracies, accuracies[0] - min(accuracies[1:]))


if __name__ == "__main__":
    main()
