"""Run a config, and print the run's time, each job's cost, and each language model's scores and size.

python -m bench.workflow CONFIG DIRECTORY [--compile]

The project is created in DIRECTORY, so CONFIG's sources must be downloads or absolute paths.
"""

import os
import shutil
from pathlib import Path

from bench.common import create_parser, get_size_mb, print_row, print_table_header, run_lexmill
from lexmill.io.files import read_json
from lexmill.release_format.file_names import METRICS_FILE
from lexmill.release_format.manifest import read_manifest


def print_release(release: Path) -> None:
    manifest = read_manifest(release)
    summary = manifest["summary"]
    sizes = f"{summary['tokens']:,} tokens, {summary['vocabulary']:,} words, {get_size_mb(release):.0f} MB"
    print(f"\n{release.parent.name}: {sizes}")
    print_table_header("Job", "Seconds", "Peak MB")
    for stage in manifest["stages"]:
        print_row(f"{stage['step']} {stage['name']}", str(stage["seconds"]), stage["peak_memory_mb"])
    print_table_header("Model", "MB", "Split", "Metric", "Value")
    for row in read_json(release / METRICS_FILE):
        if row["metric"] in ("perplexity", "error") and not row["variant"]:
            size_mb = get_size_mb(release / row["model"])
            print_row(row["model"], f"{size_mb:.1f}", row["dataset"], row["metric"], f"{row['value']:.4f}")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--compile", action="store_true", help="start with an empty Numba cache, as after installation")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True)
    shutil.copy(arguments.config, arguments.directory / "config.yaml")
    if arguments.compile:
        os.environ["NUMBA_CACHE_DIR"] = str(arguments.directory.resolve() / "compiled")
    cost = run_lexmill("run", cwd=arguments.directory)
    print(f"{cost.seconds:.0f} s, {cost.cpu_seconds:.0f} CPU s")
    for release in sorted(arguments.directory.glob("releases/*/latest")):
        print_release(release)


if __name__ == "__main__":
    main()
