"""Time the grouping of an event table into sessions, beside pandas' `sort_values` and `groupby`.

python -m bench.events [--events 10000000] [--formats csv parquet]
"""

import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xxhash

from bench.common import HEADER, TimedResult, call_in_subprocess, create_parser, measure_in_subprocess, print_comparison

EVENTS_PER_SESSION, ITEM_COUNT = 10, 100_000
SESSION_SECONDS, TOTAL_SECONDS = 1800, 30 * 86_400


def write_events(directory: Path, event_count: int) -> None:
    """Write a month's log in random order, with string ids, ISO timestamps and ties."""
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    rng, session_count = np.random.default_rng(0), event_count // EVENTS_PER_SESSION
    sessions = rng.integers(session_count, size=event_count)
    seconds = rng.integers(TOTAL_SECONDS, size=session_count)[sessions] + rng.integers(
        SESSION_SECONDS, size=event_count
    )
    table = pa.table(
        {
            "session": pa.array([f"s{index:09x}" for index in range(session_count)]).take(sessions),
            "time": pa.array(np.datetime64("2026-01-01", "s") + seconds),
            "item": pa.array([f"P{index:06}" for index in range(ITEM_COUNT)]).take(
                rng.zipf(1.1, event_count) % ITEM_COUNT
            ),
        }
    )
    pyarrow.csv.write_csv(table, directory / "events.csv", pyarrow.csv.WriteOptions(quoting_style="none"))
    pyarrow.parquet.write_table(table, directory / "events.parquet")


def sum_hashes(lines: Iterable[bytes]) -> int:
    return sum(map(xxhash.xxh3_64_intdigest, lines))


def group_with_lexmill(path: Path) -> TimedResult:
    """The time includes loading Arrow and Numba, which pandas' time does not for pandas."""
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    from lexmill.corpus.sessions import group_events
    from lexmill.sources.events import read_events
    from lexmill.sources.ids import IdSourceSettings
    from lexmill.sources.input_file import InputFile
    from lexmill.sources.metadata_guard import MetadataGuard
    from lexmill.sources.reading import Selection
    from lexmill.sources.record_filter import RecordFilter

    source = IdSourceSettings(path=path.name, text_field="item", group_by="session", order_by="time")
    events = read_events(
        InputFile(path, path.name), source, Counter(), [], MetadataGuard(), Selection(RecordFilter({}))
    )
    blocks = list(group_events(events, " ", path.parent))
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - start_cpu_time
    return seconds, (cpu_seconds, sum_hashes(line for block in blocks for line in block.splitlines()))


def group_with_pandas(path: Path) -> TimedResult:
    import pandas as pd

    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    table = pd.read_csv(path, engine="pyarrow") if path.suffix == ".csv" else pd.read_parquet(path)
    sessions = table.sort_values("time", kind="stable").groupby("session", sort=False)["item"].agg(list)
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - start_cpu_time
    return seconds, (cpu_seconds, sum_hashes(" ".join(items).encode() for items in sessions))


def tokenize_events(path: Path) -> TimedResult:
    from lexmill.config.source import SourceSettings
    from lexmill.config.tokenizer import TokenizerSettings
    from lexmill.corpus.shard import tokenize_shard
    from lexmill.sources.input_file import InputFile
    from lexmill.text.tokenizer import Tokenizer

    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    source = SourceSettings(path=path.name, text_field="item", group_by="session", order_by="time")
    tokenizer = Tokenizer.create(TokenizerSettings(kind="ids"), "en")
    tokenize_shard([InputFile(path, path.name)], source, tokenizer, path.parent / "shard", 1)
    return time.perf_counter() - start_time, (time.process_time() - start_cpu_time, None)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--formats", nargs="+", choices=("csv", "parquet"), default=("csv", "parquet"))
    arguments = parser.parse_args()
    print(HEADER)
    with TemporaryDirectory() as name:
        call_in_subprocess(write_events, Path(name), 100)
        call_in_subprocess(tokenize_events, Path(name, "events.csv"))  # Fills Numba's cache.
        call_in_subprocess(write_events, Path(name), arguments.events)
        for path in (Path(name, f"events.{extension}") for extension in arguments.formats):
            sessions, shard, peer = (
                measure_in_subprocess(function, path)
                for function in (group_with_lexmill, tokenize_events, group_with_pandas)
            )
            assert sessions.output[1] == peer.output[1], "the sessions differ from pandas'"
            for label, cost in (("sessions", sessions), ("token ids", shard)):
                notes = f"CPU seconds: {cost.output[0]:.1f} / {peer.output[0]:.1f}"
                print_comparison(f"{arguments.events:,} events in {path.name} to {label}", cost, "pandas", peer, notes)


if __name__ == "__main__":
    main()
