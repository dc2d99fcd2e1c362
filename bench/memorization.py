"""How much training text can be extracted from each language model, with its perplexity and stored size.

    python -m bench.memorization TEXT [--language zh]

TEXT is raw text, one document a line. Every tenth distinct line is test text. The corpus has the default settings, and
canaries are added to its train split. tests/models/memorization.py defines the metrics.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench.common import create_parser, get_size_mb, print_row, print_table_header
from bench.vector_runs import build_configured_corpus
from lexmill.corpus.store import SPLITS
from lexmill.models.kneser_ney import export_arpa
from tests.models.language_models import read_arpa, to_lists, train_language_model
from tests.models.memorization import (
    compute_chaining_rate,
    compute_extraction_rate,
    compute_secret_ranks,
    make_canaries,
)
from tests.support import make_corpus

TEST_INTERVAL = 10  # In lines.
CANARY_COUNT, CANDIDATE_COUNT = 100, 100
MODEL_SETTINGS: dict[str, dict[str, Any]] = {
    "kn5-prune0": {"kind": "kneser_ney", "prune": (0,)},
    "kn5": {"kind": "kneser_ney"},
    "kn5-prune0_0_1_2": {"kind": "kneser_ney", "prune": (0, 0, 1, 2)},
    "kn5-prune0_1": {"kind": "kneser_ney", "prune": (0, 1)},
    "nnlm-epochs10": {"kind": "nnlm", "epochs": 10},
    "nnlm": {"kind": "nnlm"},
    "mix-epochs10-prune0": {"kind": "mixture", "of": ("nnlm-epochs10", "kn5-prune0")},
    "mix": {"kind": "mixture", "of": ("nnlm", "kn5")},
}


def tokenize_splits(text_path: Path, language: str, directory: Path) -> tuple[list[str], dict[str, list[str]]]:
    """Return the vocabulary, and each split's sentences as space-separated words."""
    lines = list(dict.fromkeys(text_path.read_text(encoding="utf-8").splitlines()))
    train_path, test_path = directory / "train.txt", directory / "test.txt"
    test_path.write_text("\n".join(lines[::TEST_INTERVAL]), encoding="utf-8")
    del lines[::TEST_INTERVAL]
    train_path.write_text("\n".join(lines), encoding="utf-8")
    sources = [{"path": str(train_path)}, {"path": str(test_path), "split": "test"}]
    settings = {"name": "bench", "language": language, "sources": sources}
    corpus = build_configured_corpus(settings, directory / "tokenized")
    tokens = np.array([*corpus.words, "<unk>"], object)
    return corpus.words, {name: [" ".join(tokens[ids]) for ids in to_lists(corpus.split(name))] for name in SPLITS}


def measure_chaining(model_directory: Path, splits: dict[str, list[str]]) -> str:
    """Format the rates of all training sentences, of those that occur once, and of test sentences."""
    arpa_path = model_directory.with_name("model.arpa")
    export_arpa(model_directory, arpa_path)
    entries = read_arpa(arpa_path)
    singletons = [sentence for sentence, count in Counter(splits["train"]).items() if count == 1]
    samples = splits["train"], singletons, splits["test"]
    return " / ".join(f"{compute_chaining_rate(entries, sentences):.1%}" for sentences in samples)


def compare_models(text_path: Path, language: str, directory: Path) -> None:
    words, splits = tokenize_splits(text_path, language, directory)
    canaries = make_canaries(words, CANARY_COUNT, seed=2)
    train = np.random.default_rng(0).permutation(np.array(splits["train"] + canaries, object)).tolist()
    corpus = make_corpus(directory / "corpus", train, splits["valid"], splits["test"])
    print(f"{len(corpus.split('train').tokens):,} training tokens, {len(words):,} words")
    columns = "Secrets extracted", f"Secrets ranked first of {CANDIDATE_COUNT}", "Chained: train / singletons / test"
    print_table_header("Model", "Test perplexity", "MB", *columns)
    for name, settings in MODEL_SETTINGS.items():
        model = train_language_model(corpus, directory, name, **settings)
        log_probabilities = model.compute_log_probabilities(model.restrict_vocabulary(corpus.split("test")))
        print_row(
            name,
            f"{np.exp(-log_probabilities.mean()):.1f}",
            f"{get_size_mb(directory / name):.2f}",
            f"{compute_extraction_rate(model, canaries):.0%}",
            f"{np.mean(compute_secret_ranks(model, canaries, CANDIDATE_COUNT) == 1):.0%}",
            measure_chaining(directory / name, splits) if settings["kind"] == "kneser_ney" else "",
        )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--language", choices=["en", "zh"], default="en")
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        compare_models(arguments.text, arguments.language, Path(directory))


if __name__ == "__main__":
    main()
