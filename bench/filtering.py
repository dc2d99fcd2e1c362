"""How much good text and junk `lexmill filter` keeps by default.

python -m bench.filtering TEXT_FILE FOREIGN_FILE --language zh
python -m bench.filtering GOOD_FILE FOREIGN_FILE --model releases/ptb/latest/kn5

Each file has one text per line, and FOREIGN_FILE is in another language. Without --model, `kn5` is trained with the
default settings on all of TEXT_FILE but a random sample, which is the good text. Junk is made from the good texts of
at least 8 tokens, since a shorter one's shuffle is often valid.
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common import create_parser, print_row, print_table_header, run_project
from bench.junk import create_generators
from lexmill.cli.loaders import open_model
from lexmill.models.filtering.fit import MIN_SHUFFLED_TOKENS

SAMPLE_SIZE = 1000


def read_texts(path: Path) -> list[str]:
    """Return the distinct lines in random order."""
    texts = list(dict.fromkeys(filter(None, map(str.strip, path.read_text(encoding="utf-8").split("\n")))))
    return random.Random(1).sample(texts, len(texts))


def train_model(texts: list[str], language: str, directory: Path) -> Path:
    (directory / "train.txt").write_text("\n".join(texts), encoding="utf-8")
    corpus = {"name": "bench", "language": language, "sources": [{"path": "train.txt"}], "evaluation": []}
    run_project(directory, {"corpora": [corpus], "models": [{"name": "kn5", "kind": "kneser_ney"}]})
    return directory / "releases/bench/latest/kn5"


def print_kept_fractions(model_directory: Path, texts: list[str], foreign_texts: list[str]) -> None:
    release, name = open_model(model_directory)
    model = release.language_model(name)

    def select_long(texts: list[str]) -> list[str]:
        return [text for text in texts if len(release.tokenize(text)) >= MIN_SHUFFLED_TOKENS]

    long_texts, generators = select_long(texts), create_generators(release.language, select_long(foreign_texts), seed=1)
    samples = {"Good": texts, f"Good, {MIN_SHUFFLED_TOKENS}+ tokens": long_texts}
    samples |= {kind: list(map(generate, long_texts)) for kind, generate in generators.items()}
    fractions = (f"{len(list(model.filter_texts(sample))) / len(sample):.1%}" for sample in samples.values())
    token_count = release.manifest["summary"]["splits"]["train"]["tokens"]
    print_table_header("Training tokens", "Threshold", *samples)
    print_row(f"{token_count:,}", f"{model.resolve_threshold():g}", *fractions)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("text_file", type=Path)
    parser.add_argument("foreign_file", type=Path)
    parser.add_argument("--language", choices=["en", "zh"], default="en")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    texts = read_texts(arguments.text_file)
    with TemporaryDirectory() as directory:
        model = arguments.model or train_model(texts[SAMPLE_SIZE:], arguments.language, Path(directory))
        print_kept_fractions(model, texts[:SAMPLE_SIZE], read_texts(arguments.foreign_file)[: 3 * SAMPLE_SIZE])


if __name__ == "__main__":
    main()
