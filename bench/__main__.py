"""Run the benchmarks that give the figures in the docs, and write each one's output to bench/results/NAME.md.

python -m bench ENGLISH_TEXT [--data DIRECTORY] [--only NAME...]

ENGLISH_TEXT is segmented, one sentence a line, plain or .xz. The demo corpora and the teachers are downloaded. lmplz
and weed must be on PATH; `make bench` installs them. Keep the machine idle.

A benchmark is left out if it needs a file that the --data directory lacks:

  banking77-{train,test}.csv       Banking77: a header, then a text and a label in each row
  stsb-{en,zh}-{train,test}.csv    STS-B from stsb-multi-mt: two texts and a score in each row
  xquad.en.json, cmrc2018_dev.json XQuAD and CMRC 2018, in SQuAD's format
  commands-{train,test}.csv        Like Banking77; docs/distilled.md describes this task and the next two
  titles-{train,test}.csv          Like STS-B
  abstracts.csv                    A query and its paragraph in each row
  debian-handbook/, libreoffice-help-zh-cn/, python3.11-doc/
                                   These Debian packages, each unpacked by `dpkg-deb --extract`
"""

import os
import platform
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from llvmlite.binding import get_host_cpu_name

from bench.common import REPOSITORY, THREADS, create_parser, run_command
from bench.inputs import Inputs, MissingDataError
from bench.suite import Benchmark, Command, list_benchmarks
from lexmill.models.word2vec.simd import LANES

RESULTS_DIRECTORY = REPOSITORY / "bench/results"
INSTRUCTION_SETS = {16: "AVX-512", 8: "AVX2", 4: "four SIMD lanes"}
SINGLE_CORE_ENVIRONMENT = {"PYTHON_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}


def describe_environment() -> str:
    commit = run_command("git", "describe", "--always", "--dirty", cwd=REPOSITORY).output.strip()
    cpuinfo = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    cpu_name = cpuinfo.partition("model name\t: ")[2].partition("\n")[0] or platform.machine()
    cpu = f"{THREADS} cores of {cpu_name} ({get_host_cpu_name()}), {INSTRUCTION_SETS[LANES]}"
    return f"{cpu}; Python {platform.python_version()}; commit {commit}"


def run_benchmark(benchmark: Benchmark, commands: list[Command], environment_description: str) -> bool:
    """Write the commands' stdout to NAME.md and their stderr to NAME.log. Return whether all succeeded."""
    path, start_time = RESULTS_DIRECTORY / f"{benchmark.name}.md", time.perf_counter()
    environment = os.environ | (SINGLE_CORE_ENVIRONMENT if benchmark.is_single_core else {})
    with path.open("w", encoding="utf-8") as output, path.with_suffix(".log").open("w") as log:
        print(f"# {benchmark.name}\n\n{environment_description}", file=output)
        if not benchmark.is_timed:
            print("Other benchmarks ran at the same time, so the times below are not measurements.", file=output)
        for module, *arguments in commands:
            command = [sys.executable, "-u", "-m", f"bench.{module}", *map(str, arguments)]
            print("\n    python", *command[2:], end="\n\n", file=output, flush=True)
            if exit_code := subprocess.run(command, stdout=output, stderr=log, env=environment).returncode:
                break
        state = f"FAILED (see {path.with_suffix('.log')})" if exit_code else "finished"
        summary = f"{benchmark.name}: {state} after {time.perf_counter() - start_time:.0f} s"
        print(f"\n{summary}", file=output)
    print(summary, flush=True)
    return not exit_code


def run_suite(benchmarks: list[Benchmark], inputs: Inputs) -> list[str]:
    """Return the names of the benchmarks that failed."""
    commands, description = {}, describe_environment()
    for benchmark in benchmarks:  # Before any timing, since this writes the inputs.
        try:
            commands[benchmark] = benchmark.prepare_commands(inputs)
        except MissingDataError as error:
            print(f"{benchmark.name}: left out, since --data has no {error.name}", flush=True)
    failed_names = []
    for is_timed, worker_count in ((False, THREADS), (True, 1)):
        group = [benchmark for benchmark in commands if benchmark.is_timed == is_timed]
        with ThreadPoolExecutor(worker_count) as pool:
            successes = pool.map(lambda benchmark: run_benchmark(benchmark, commands[benchmark], description), group)
            failed_names += [benchmark.name for benchmark, success in zip(group, successes, strict=True) if not success]
    return failed_names


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("english", type=Path)
    parser.add_argument("--data", type=Path, metavar="DIRECTORY")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="names in bench/suite.py, or globs")
    arguments, benchmarks = parser.parse_args(), list_benchmarks()
    if not arguments.english.is_file():
        parser.error(f"english={arguments.english} is not a file")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"--data={arguments.data} is not a directory")
    names = [benchmark.name for benchmark in benchmarks]
    for pattern in arguments.only:
        if not any(fnmatch(name, pattern) for name in names):
            parser.error(f"--only={pattern} matches none of: {', '.join(names)}")
    if arguments.only:
        selected = [item for item in benchmarks if any(fnmatch(item.name, pattern) for pattern in arguments.only)]
    else:
        selected = [benchmark for benchmark in benchmarks if benchmark.is_default]
        for name in (benchmark.name for benchmark in benchmarks if not benchmark.is_default):
            print(f"{name}: left out for its run time; run it with --only {name}", flush=True)
    RESULTS_DIRECTORY.mkdir(exist_ok=True)
    with TemporaryDirectory() as directory:
        failed_names = run_suite(selected, Inputs(Path(directory), arguments.english, arguments.data))
    print(f"The results are in {RESULTS_DIRECTORY}")
    if failed_names:
        sys.exit(f"failed: {', '.join(failed_names)}")


if __name__ == "__main__":
    main()
