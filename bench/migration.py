"""Ten nights after an import: the accuracy of a consumer's classifier that was fitted on gensim's vectors.

python -m bench.migration TRAIN_CSV TEST_CSV [--language zh] [--seeds 3]

The files and the nights are those of bench.ten_days. The old job is gensim's skip-gram on lower-case words, or on
jieba's tokens. The consumer does not use lexmill: it tokenizes as the old job did, and reads vectors.bin with gensim.
"""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import jieba
import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from sklearn.linear_model import LogisticRegression

from bench.common import create_parser, print_row, print_table_header
from bench.sixty_nights import run_quietly
from bench.ten_days import MODEL, NIGHT_COUNT, read_labeled_texts
from tests.project import Project

WORD = re.compile(r"\w+(?:'\w+)?")


def tokenize_texts(texts: list[str], language: str) -> list[list[str]]:
    if language == "zh":
        return [list(filter(WORD.search, jieba.lcut(text.lower()))) for text in texts]
    return [WORD.findall(text.lower()) for text in texts]


def embed_texts(vectors: KeyedVectors, texts: list[list[str]]) -> np.ndarray:
    return np.array([vectors.get_mean_vector(tokens or [""], pre_normalize=False) for tokens in texts])


def measure_nights(
    train_path: Path, test_path: Path, language: str, seed: int, epochs: int, directory: Path
) -> list[float]:
    """Return the accuracy with gensim's vectors, then after each run."""
    (texts, labels), (test_texts, test_labels) = map(read_labeled_texts, (train_path, test_path))
    count = len(texts) * 4 // 5
    sentences, test_sentences = tokenize_texts(texts[:count], language), tokenize_texts(test_texts, language)
    old = Word2Vec(sentences, vector_size=MODEL["vector_size"], sg=1, epochs=epochs, seed=seed, workers=1).wv
    classifier = LogisticRegression(alpha=0.1, max_iter=1000).fit(embed_texts(old, sentences), labels[:count])
    accuracies = [classifier.score(embed_texts(old, test_sentences), test_labels)]
    project = Project(directory)
    project.configure([MODEL | {"seed": seed}], language=language, min_count=5)
    old.save_word2vec_format(str(directory / "old.bin"), binary=True)
    assert project.invoke("import-vectors", "old.bin", "--model", "skipgram").exit_code == 0
    for night in range(NIGHT_COUNT + 1):
        project.write("a.txt", texts[: len(texts) * (40 + night) // 50])
        assert run_quietly(project) == "ok", project.status
        vectors = KeyedVectors.load_word2vec_format(str(project.latest / "skipgram/vectors.bin"), binary=True)
        accuracies.append(classifier.score(embed_texts(vectors, test_sentences), test_labels))
    return accuracies


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--language", default="en")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=20, help="of the old job")
    arguments = parser.parse_args()
    print_table_header("Seed", "gensim", *map(str, range(NIGHT_COUNT + 1)), "Largest loss")
    for seed in range(1, arguments.seeds + 1):
        with TemporaryDirectory() as directory:
            accuracies = measure_nights(
                arguments.train, arguments.test, arguments.language, seed, arguments.epochs, Path(directory)
            )
        print_row(seed, *accuracies, accuracies[0] - min(accuracies[1:]))


if __name__ == "__main__":
    main()
