"""The workflow by corpus size: no-op runs, a tiny corpus, and the default models on a text at two scales.

python -m bench.scale ENGLISH_TEXT [--times 1 10]
python -m bench.scale --overheads
"""

import contextlib
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.common import THREADS, create_parser, get_size_mb, print_row, print_table_header, run_project
from bench.large_texts import write_english_text
from lexmill.pipeline.jobs import format_label, read_job_metadata
from lexmill.pipeline.resources import estimate_resources
from lexmill.pipeline.run import Run
from lexmill.pipeline.scan import MIN_CACHED_AGE_NS
from lexmill.release_format.manifest import read_manifest


def measure_overheads(directory: Path) -> None:
    rng = random.Random(0)
    topics = [[f"t{topic}w{word}" for word in range(50)] for topic in range(20)]

    def generate_text(line_count: int) -> str:
        return "".join(" ".join(rng.choices(rng.choice(topics), k=15)) + "\n" for _ in range(line_count))

    config = {
        "corpora": [{"name": "text", "sources": [{"path": "text"}], "tokenizer": "whitespace", "min_count": 1}],
        "models": [{"name": "cbow", "kind": "cbow"}],
    }
    file_contents = {
        "20 lines": [generate_text(20)],
        "20 lines, compiled code cached": [generate_text(20)],
        "10,000 files": (generate_text(3) for _ in range(10_000)),
    }
    print_table_header("Text, with one CBOW model", "Full run", "No-op run")
    for project_index, (label, contents) in enumerate(file_contents.items()):
        project_directory = directory / str(project_index)
        (project_directory / "text").mkdir(parents=True)
        for file_index, content in enumerate(contents):
            (project_directory / f"text/{file_index}.txt").write_text(content)
        time.sleep(MIN_CACHED_AGE_NS / 1e9)
        full_run, noop_run = run_project(project_directory, config), run_project(project_directory, config)
        assert "unchanged" in noop_run.output
        print_row(label, f"{full_run.seconds:.1f} s", f"{noop_run.seconds:.1f} s")


def measure_default_models(text_path: Path) -> None:
    directory = text_path.with_suffix("")
    cost = run_project(directory, {"corpora": [{"name": "text", "sources": [{"path": str(text_path)}]}]})
    release = directory / "releases/text/latest"
    summary = read_manifest(release)["summary"]
    size_mb = get_size_mb(release)
    print(f"\n{summary['tokens']:,} tokens, {summary['vocabulary']:,} words: {cost.seconds:.0f} s, {size_mb:.0f} MB")
    print(cost.output, end="")
    print_table_header("Job", "Seconds", "Peak MB", "Declared MB")
    with contextlib.chdir(directory):
        Path("releases").rename("published")  # So that the plan is again the one that made the release.
        for job in Run([Path("config.yaml")], {}).get_corpus("text").jobs:
            metadata, declared_mb = read_job_metadata(job.output), estimate_resources(job.step, THREADS).memory_mb
            assert metadata
            print_row(format_label(job.output), str(metadata["seconds"]), metadata["peak_memory_mb"], declared_mb)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("english", type=Path, nargs="?", help="text, plain or .xz")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--overheads", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        if arguments.overheads:
            measure_overheads(Path(directory))
        for factor in arguments.times if arguments.english else ():
            measure_default_models(write_english_text(Path(directory, f"x{factor}.txt"), arguments.english, factor))


if __name__ == "__main__":
    main()
