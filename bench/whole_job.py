"""Raw text to exported, evaluated vectors, as whole processes at gensim's default settings, against a baseline script.

python -m bench.whole_job ENGLISH_TEXT [--megabytes 40]

lexmill runs twice, in new directories: with an empty Numba cache, as after installation, then with a full one.
It also deduplicates, hashes, reads its exports back and writes the report with t-SNE; the script does none of those.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from bench.common import HEADER, THREADS, create_parser, print_comparison, run_command, run_project
from bench.large_texts import write_chinese_text, write_english_text
from bench.vector_runs import EQUAL_SETTINGS, list_source_files
from lexmill.config.evaluation import resolve_datasets
from lexmill.io.files import read_json
from lexmill.release_format.file_names import METRICS_FILE
from lexmill.release_format.manifest import read_manifest
from lexmill.sources.reading import read_lines

MODELS = [{"name": kind, "kind": kind, **EQUAL_SETTINGS} for kind in ("cbow", "skipgram")]
BASELINE_SCRIPT = Path(__file__).with_name("baseline_script.py")


def make_config(path: Path, language: str) -> dict:
    return {"corpora": [{"name": "text", "language": language, "sources": [{"path": str(path)}]}], "models": MODELS}


def write_standard_datasets(language: str, directory: Path) -> list[Path]:
    """Write lexmill's standard datasets in gensim's formats. The analogy dataset is last."""
    paths = []
    for dataset in resolve_datasets(language, None):
        source, (first, last) = dataset.sources[0], dataset.lines or (1, sys.maxsize)
        file = list_source_files(source)[0]
        lines = [line for _, number, line in read_lines(file, source) if first <= number <= last]
        if dataset.task == "similarity":
            lines = ["\t".join(line.split()) for line in lines]
        paths.append(directory / f"{dataset.name}.txt")
        paths[-1].write_text("\n".join(lines) + "\n", encoding="utf-8")
    return paths


def compare_with_baseline(text_path: Path, language: str, label: str) -> None:
    directory, config = text_path.with_suffix(""), make_config(text_path, language)
    directory.mkdir()
    datasets = write_standard_datasets(language, directory)
    os.environ["NUMBA_CACHE_DIR"] = str(directory / "compiled")
    costs = {state: run_project(directory / state, config) for state in ("first run", "later runs")}
    peer_cost = run_command(sys.executable, BASELINE_SCRIPT, text_path, language, directory, str(THREADS), *datasets)
    peer_score = mean(score for scores in json.loads(peer_cost.output).values() for score in scores)
    for state, cost in costs.items():
        release = directory / state / "releases/text/latest"
        rows = [row for row in read_json(release / METRICS_FILE) if row["task"] in ("similarity", "analogy")]
        score = mean(row["value"] or 0 for row in rows if not row["section"] and not row["variant"])
        step_seconds: dict[str, float] = defaultdict(float)
        for stage in read_manifest(release)["stages"]:
            step_seconds[stage["step"]] += stage["seconds"]
        timings = ", ".join(f"{step} {seconds:.1f} s" for step, seconds in step_seconds.items())
        notes = f"mean score {score:.3f} against {peer_score:.3f}; {timings}"
        print_comparison(f"End to end, {label}, {state}", cost, "the baseline script", peer_cost, notes)
    if language == "en":
        cores = 4 * THREADS
        cost, label = run_project(directory / "more cores", config, cores), f"End to end, {label}, `--cores {cores}`"
        print_comparison(label, cost, f"`--cores {THREADS}`", costs["later runs"])


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("english", type=Path, help="text, plain or .xz")
    parser.add_argument("--megabytes", type=float, default=40, help="the size of the Chinese text; 0 to skip it")
    arguments = parser.parse_args()
    print(HEADER)
    with TemporaryDirectory() as directory:
        text_path = write_english_text(Path(directory, "english.txt"), arguments.english, 1)
        compare_with_baseline(text_path, "en", "English")
        if arguments.megabytes:
            text_path = write_chinese_text(Path(directory, "chinese.txt"), arguments.megabytes)
            compare_with_baseline(text_path, "zh", f"{arguments.megabytes:g} MB of Chinese")


if __name__ == "__main__":
    main()
