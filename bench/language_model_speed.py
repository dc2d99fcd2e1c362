"""The speed and memory of `lexmill filter` and `score`, start-up included, and the latency of completing a word.

python -m bench.language_model_speed releases/zh/latest/kn5 CHINESE_TEXT_FILE

The peer is the usual script: jieba, then KenLM's module on the same model's ARPA export (bench/install_kenlm.py).
"""

import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.common import LEXMILL, create_parser, print_row, print_table_header, run_command, run_lexmill
from lexmill.cli.loaders import open_model

COPY_COUNT, QUERY_COUNT = 4, 1000
PEER_SCRIPT = """
import sys, jieba, kenlm
model = kenlm.Model(sys.argv[1])
for line in open(sys.argv[2], encoding="utf-8"):
    if model.perplexity(" ".join(jieba.cut(line.strip()))) < 2000:
        sys.stdout.write(line)
"""


def measure_command(label: str, path: Path, *command: str | Path) -> float:
    """Print one row, and return the CPU seconds."""
    cost = run_command("sh", "-c", 'exec "$@" > /dev/null', "sh", *command, path)
    print_row(label, round(path.stat().st_size / 1e6), cost.seconds, cost.cpu_seconds, round(cost.peak_mb))
    return cost.cpu_seconds


def measure_streaming(model: Path, path: Path, directory: Path) -> None:
    arpa_path, large_path = directory / "model.arpa", directory / "large.txt"
    run_lexmill("export", model, arpa_path)
    with large_path.open("wb") as file:
        file.writelines([path.read_bytes()] * COPY_COUNT)
    print_table_header("Command", "Input MB", "Wall seconds", "CPU seconds", "Peak MB")
    run_lexmill("filter", model, path)  # Fills Numba's cache.
    peer_command, ratios = (sys.executable, "-W", "ignore", "-c", PEER_SCRIPT, arpa_path), []
    for input_path in (path, large_path):
        measure_command("score", input_path, *LEXMILL, "score", model, "--file")
        seconds = measure_command("filter", input_path, *LEXMILL, "filter", model)
        ratios.append(measure_command("jieba and kenlm", input_path, *peer_command) / seconds)
    print(f"\nIn CPU seconds, filter is {ratios[0]:.1f} and {ratios[1]:.1f} times as fast as the peer.")


def measure_completion(model_directory: Path, path: Path) -> None:
    """Each query is the start of a line, and the first character of its next word."""
    release, name = open_model(model_directory)
    model, rng, milliseconds = release.language_model(name), random.Random(0), []
    lines = rng.choices(path.read_text(encoding="utf-8").split("\n"), k=QUERY_COUNT)
    for tokens in filter(None, release.tokenize_many(lines)):
        index = rng.randrange(min(len(tokens), 30))
        context = ("" if release.language == "zh" else " ").join(tokens[:index])
        start_time = time.perf_counter()
        model.predict(context, prefix=tokens[index][0])
        milliseconds.append(1000 * (time.perf_counter() - start_time))
    print_table_header("Words", "First completion, wall ms", "Median", "99th percentile")
    print_row(f"{len(model.words):,}", milliseconds[0], *np.quantile(milliseconds[1:], [0.5, 0.99]).tolist())


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("text_file", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        measure_streaming(arguments.model, arguments.text_file, Path(directory))
    measure_completion(arguments.model, arguments.text_file)


if __name__ == "__main__":
    main()
