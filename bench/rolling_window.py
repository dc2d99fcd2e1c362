"""Run a rolling window over simulated nights of real text, and count the held nights and the tokenized shards.

python -m bench.rolling_window TEXT_FILE [--windows 30 7 2] [--layouts daily export] [--models skipgram kn]

Each line of TEXT_FILE is a record, and they arrive in file order. A weekend's day has a third of a weekday's records.
`daily` adds one file a night, and `export` rewrites one file.
Two more runs have a fault, and must not be published.
"""

import contextlib
import csv
import functools
import itertools
import logging
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

from bench.common import create_parser, print_row, print_table_header
from lexmill.errors import LexmillError
from lexmill.pipeline import scan, sharding
from tests.project import Project

FIRST_NIGHT = date(2026, 3, 2)
WEEKEND_RATIO, DAILY_SPREAD = 1 / 3, 0.2
MODELS = {
    "skipgram": {"name": "skipgram", "kind": "skipgram"},
    "cbow": {"name": "cbow", "kind": "cbow"},
    "kn": {"name": "kn", "kind": "kneser_ney", "order": 3},
}


def split_into_days(lines: Iterator[str], days: list[date], words_per_day: int) -> dict[date, list[str]]:
    rng, records = np.random.default_rng(0), {day: [] for day in days}
    for day in days:
        word_count = words_per_day * rng.lognormal(0, DAILY_SPREAD) * (WEEKEND_RATIO if day.weekday() >= 5 else 1)
        while word_count > 0:
            records[day].append(line := next(lines).strip())
            word_count -= len(line.split())
    return records


def write_records(directory: Path, layout: str, records: dict[date, list[str]]) -> None:
    for path in directory.iterdir():
        path.unlink()
    for name, days in ({str(day): [day] for day in records} if layout == "daily" else {"export": records}).items():
        with (directory / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            rows = ((f"{day} 12:00:00", text) for day in days for text in records[day])
            csv.writer(file).writerows([("created", "text"), *rows])


def run_night(project: Project, night: date) -> list[str]:
    with (
        mock.patch.object(scan, "CorpusFiles", functools.partial(scan.CorpusFiles, run_date=night)),
        contextlib.redirect_stdout(None),
        contextlib.redirect_stderr(None),
    ):
        return project.run().jobs


def simulate_nights(project: Project, layout: str, window: int, records: dict[date, list[str]]) -> list[object]:
    nights = [day + timedelta(1) for day in records if day + timedelta(1) >= FIRST_NIGHT]
    held_count = tokenized_count = changed_count = shard_count = 0
    old_shards, token_counts = set(), []
    for night in nights:
        write_records(project.directory / "text", layout, {day: records[day] for day in records if day < night})
        jobs, manifest = run_night(project, night), project.newest_manifest
        files = [
            scan.SourceFile(file["sha256"], "", Path(), "", file["bytes"]) for file in manifest["sources"][0]["files"]
        ]
        shards = set(map(frozenset, sharding.split_into_shards(files)))
        if old_shards:
            tokenized_count += sum(job.startswith("tokenize") for job in jobs)
            changed_count, shard_count = changed_count + len(shards - old_shards), shard_count + len(shards)
        if manifest["verdict"] == "held":
            held_count += 1
            print(night, *(gate["message"] for gate in manifest["gates"] if gate["status"] == "failed"), flush=True)
            project.invoke("promote", "releases/news")
        old_shards = shards
        token_counts.append(manifest["summary"]["tokens"])
    # A smaller loss is within the limit of `max_corpus_shrinkage`.
    recent_days = sorted(
        (day for day in records if (nights[-1] - day).days <= window), key=lambda day: -len(records[day])
    )
    lost_days = recent_days[: -(-window // 3)]
    write_records(project.directory / "text", layout, {day: records[day] for day in records if day not in lost_days})
    run_night(project, nights[-1])
    loss_state = project.corpus_status["state"]
    write_records(project.directory / "text", layout, records)
    try:
        run_night(project, nights[-1] + timedelta(max(window * 3 // 4, 2)))
        stop_state = project.corpus_status["state"]
    except LexmillError:
        stop_state = "failed: the window is empty"
    sizes = f"{min(token_counts):,} to {max(token_counts):,}"
    shards_text = f"{tokenized_count} / {changed_count} / {shard_count}"
    return [sizes, f"{held_count} of {len(nights)}", shards_text, loss_state, stop_state]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("text_file", type=Path)
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--windows", type=int, nargs="+", default=(30, 7, 2))
    parser.add_argument("--layouts", nargs="+", choices=("daily", "export"), default=("daily", "export"))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=("skipgram", "kn"))
    parser.add_argument("--window-words", type=int, default=200_000, help="The words in a window of weekdays.")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    print_table_header(
        *("max_age_days", "Files", "Tokens", "Nights held", "Shards tokenized / changed / all"),
        *("A third of the days lost", "The export stops", "Seconds", "CPU seconds"),
    )
    for window, layout in itertools.product(arguments.windows, arguments.layouts):
        days = [FIRST_NIGHT + timedelta(offset) for offset in range(-window, arguments.nights - 1)]
        with arguments.text_file.open(encoding="utf-8") as lines:
            records = split_into_days(lines, days, arguments.window_words // window)
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        # Smaller shards than the default 16 MiB, so that a corpus of this size has several.
        with TemporaryDirectory() as name, mock.patch.object(sharding, "MAX_SHARD_BYTES", 2**20):
            source = {"path": "text", "date_field": "created", "max_age_days": window}
            project = Project(Path(name), [MODELS[model] for model in arguments.models], sources=[source], min_count=5)
            results = simulate_nights(project, layout, window, records)
        print_row(
            window,
            layout,
            *results,
            round(time.perf_counter() - start_time),
            round(time.process_time() - start_cpu_time),
        )


if __name__ == "__main__":
    main()
