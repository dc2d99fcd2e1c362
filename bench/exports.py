"""The size of a small release, and model2vec exports' agreement with `embed`, as model2vec itself computes it.

python -m bench.exports WORK_DIRECTORY \\
    --subset releases/zh/latest skipgram \\
    --model2vec releases/help/latest/distilled held-out.txt

Each text file has one text per line. The first MAX_TEXTS are used, as they are and with a personal detail in each.
"""

import json
import random
from itertools import cycle
from pathlib import Path

import numpy as np

import lexmill
from bench.common import Cost, create_parser, get_size_mb, print_row, print_table_header, run_lexmill, time_call
from bench.masking_formats import generate_held_out_details
from lexmill.io.files import remove_path
from lexmill.vectors.search import normalize_rows

WORD_COUNT, MAX_TEXTS = 10_000, 2000


def run_export(source: str, output: Path, *options: str) -> Cost:
    remove_path(output)
    return run_lexmill("export", source, output, "--json", *options)


def compute_mean_cosine(actual: np.ndarray, expected: np.ndarray) -> str:
    """A text for which only one side has a vector counts as 0."""
    cosines = (normalize_rows(actual) * normalize_rows(expected)).sum(axis=1)
    return f"{cosines[actual.any(axis=1) | expected.any(axis=1)].mean():.4f}"


def measure_subset(release: str, model_names: str, output: Path) -> None:
    cost = run_export(release, output, "--models", model_names, "--top", str(WORD_COUNT))
    run_lexmill("verify", output)
    print_row(release, model_names, get_size_mb(Path(release)), get_size_mb(output), cost.seconds)


def measure_model2vec(model: str, text_path: str, output: Path) -> None:
    from model2vec import StaticModel

    cost = run_export(model, output, "--format", "model2vec")
    reader, vectors = StaticModel.from_pretrained(output), lexmill.load_vectors(model)
    texts = list(filter(str.strip, Path(text_path).read_text("utf-8").splitlines()))[:MAX_TEXTS]
    details = cycle(value for _, value in generate_held_out_details(random.Random(0)))
    text_lists = texts, [f"{text} {detail}" for text, detail in zip(texts, details, strict=False)]
    cosines = [compute_mean_cosine(reader.encode(items), vectors.embed(items)) for items in text_lists]
    estimate = json.loads(cost.output)["agreement"]["mean_cosine"]
    text_rate = round(len(texts) / time_call(lambda: reader.encode(texts))[0])
    print_row(model, Path(text_path).name, *cosines, f"{estimate:.4f}", get_size_mb(output), cost.seconds, text_rate)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--subset", nargs=2, action="append", default=[], metavar=("RELEASE", "MODELS"))
    parser.add_argument("--model2vec", nargs=2, action="append", default=[], metavar=("MODEL", "TEXT_FILE"))
    arguments = parser.parse_args()
    if arguments.subset:
        print_table_header("Release", "Models", "Full MB", f"MB with --top {WORD_COUNT}", "Wall seconds")
    for release, model_names in arguments.subset:
        measure_subset(release, model_names, arguments.work_directory / "subset")
    if arguments.model2vec:
        cosine_columns = ("Mean cosine", "With personal details", "The command's estimate")
        print_table_header("Model", "Texts", *cosine_columns, "MB", "Export's wall seconds", "Texts per second")
    for model, text_path in arguments.model2vec:
        measure_model2vec(model, text_path, arguments.work_directory / "model2vec")


if __name__ == "__main__":
    main()
