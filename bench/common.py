"""Time subprocesses and function calls, and print the results as Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lexmill.io.paths import walk_files
from lexmill.system import get_cpu_count

REPOSITORY = Path(__file__).resolve().parents[1]
LEXMILL = (sys.executable, "-m", "lexmill")
THREADS = get_cpu_count()
HEADER = "| Benchmark | lexmill | Peer | Peer's time | Ratio | Peak MB, ours / peer's | Notes |\n" + "|---" * 7 + "|"

type TimedResult = tuple[float, Any]  # Seconds, and a JSON value to compare or report.


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float = 0  # 0 if not measured.
    output: Any = ""  # A command's stdout, or a function's result.
    cpu_seconds: float = 0  # With those of subprocesses; 0 if not measured.


def create_parser(description: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)


def run_command(*command: str | Path, cwd: Path | None = None) -> Cost:
    """Run `command` to completion. `peak_mb` is that of its largest process."""
    start_time = time.perf_counter()
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}\n{output}")
    return Cost(time.perf_counter() - start_time, usage.ru_maxrss / 1024, output, usage.ru_utime + usage.ru_stime)


def run_lexmill(*arguments: str | Path, cwd: Path | None = None) -> Cost:
    return run_command(*LEXMILL, *arguments, cwd=cwd)


def run_project(directory: Path, config: dict[str, Any], cores: int = THREADS) -> Cost:
    """Write `config` to `directory`, and run the workflow there."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.yaml").write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
    return run_lexmill("run", "--cores", str(cores), cwd=directory)


def get_size_mb(directory: Path) -> float:
    return sum(path.stat().st_size for path in walk_files(directory)) / 1e6


def call_in_subprocess(function: Callable[..., Any], *arguments: Any) -> Cost:
    """Call a top-level function of bench/ in a new interpreter. `arguments` may contain literals and paths."""
    module = f"bench.{Path(function.__code__.co_filename).stem}"  # `function.__module__` may be __main__.
    imports = f"import json, {module}; from pathlib import PosixPath"
    return run_command(sys.executable, "-c", f"{imports}; print(json.dumps({module}.{function.__name__}{arguments!r}))")


def measure_in_subprocess(function: Callable[..., TimedResult], *arguments: Any) -> Cost:
    """Return the seconds and result that `function` reports, with the peak memory of its process."""
    process_cost = call_in_subprocess(function, *arguments)
    seconds, result = json.loads(process_cost.output)
    return Cost(seconds, process_cost.peak_mb, result)


def time_call(function: Callable[[], Any]) -> TimedResult:
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


def measure_call(function: Callable[[], Any]) -> Cost:
    start_cpu_seconds = time.process_time()
    seconds, result = time_call(function)
    return Cost(seconds, output=result, cpu_seconds=time.process_time() - start_cpu_seconds)


def get_median_cost(costs: Iterable[Cost]) -> Cost:
    sorted_costs = sorted(costs, key=lambda cost: cost.seconds)
    return sorted_costs[len(sorted_costs) // 2]


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_table_header(*column_names: str) -> None:
    print(f"\n| {' | '.join(column_names)} |\n{'|---' * len(column_names)}|")


def print_comparison(label: str, cost: Cost, peer: str, peer_cost: Cost, notes: str = "") -> None:
    """Print one row under HEADER. A ratio above 1 means that lexmill is faster."""
    costs = (cost, peer_cost)
    duration, peer_duration = (f"{cost.seconds:.{2 if cost.seconds >= 0.03 else 4}f} s" for cost in costs)
    memory = " / ".join(f"{cost.peak_mb:.0f}" if cost.peak_mb else "-" for cost in costs)
    print_row(label, duration, peer, peer_duration, f"{peer_cost.seconds / cost.seconds:.1f}", memory, notes)
