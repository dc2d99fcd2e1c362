"""The commands that the workflow's rules call: `python -m lexmill.pipeline COMMAND OUTPUT_FILE THREADS`.

A command reads its typed input from beside the directory of OUTPUT_FILE, and writes that directory atomically.
"""

import logging
import os
import secrets
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.files import remove_path, write_directory_atomically, write_json
from lexmill.pipeline.jobs import (
    JobMetadata,
    compute_output_checksum,
    format_label,
    get_job_file,
    is_complete,
    is_intact,
    list_dependencies,
    read_dependency_ids,
    read_input,
)
from lexmill.pipeline.paths import CHECKPOINTS_SUFFIX, ERROR_SUFFIX, JOB_METADATA_FILE, LOG_SUFFIX
from lexmill.pipeline.run_lock import join_run
from lexmill.pipeline.step import JobOutput, Step, StepContext
from lexmill.progress import format_duration, log
from lexmill.system import configure_garbage_collector, get_cpu_count, get_peak_memory_mb


def main(command: str, output: JobOutput, threads: int) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The run reports an interrupt once, for all its jobs.
    configure_garbage_collector()
    threads = min(threads, get_cpu_count())
    # Set before NumPy loads, so that BLAS keeps to the job's threads.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)))
    try:
        join_run()
        _configure_logging(output)
        run_step(read_input(output, command), output, threads)
        return 0
    except (LexmillError, OSError) as error:
        message = str(error)
    except MemoryError:
        message = "out of memory; use a larger machine, a higher min_count or a smaller model"
    except Exception as error:
        log.exception("unexpected error")
        message = f"{error!r}; this is a bug in lexmill, and {get_job_file(output, LOG_SUFFIX)} has the details"
    log.error("error: %s", message)
    with suppress(OSError):
        write_json(get_job_file(output, ERROR_SUFFIX), message)
    return 1


def run_step(step: Step, output: JobOutput, threads: int) -> None:
    start_time, dependency_ids = time.perf_counter(), read_dependency_ids(step)
    if step.stage == "publish":
        for dependency in list_dependencies(step):
            if is_complete(dependency) and not is_intact(dependency):
                raise LexmillError(f"{dependency.directory} was corrupted during the run", "run again")
    checkpoint_directory = get_job_file(output, CHECKPOINTS_SUFFIX)
    with write_directory_atomically(output.directory) as directory:
        descriptor = os.open(directory, os.O_RDONLY)  # Keeps a recreated directory from reusing the inode.
        step.run(StepContext(output.directory.name.rpartition("-")[2], directory, checkpoint_directory, threads))
        if not os.path.samestat(os.fstat(descriptor), directory.stat()):
            raise LexmillError("results/ was deleted during the run", "run again")
        os.close(descriptor)
        seconds = time.perf_counter() - start_time
        metadata = JobMetadata(
            seconds=round(seconds, 2),
            peak_memory_mb=round(get_peak_memory_mb()),
            id=secrets.token_hex(8),
            dependency_ids=dependency_ids,
            checksum=compute_output_checksum(directory),
        )
        write_json(directory / JOB_METADATA_FILE, metadata)
        remove_path(output.directory)
    remove_path(checkpoint_directory)
    log.info("done in %s", format_duration(seconds))


def _configure_logging(output: JobOutput) -> None:
    stream_handler = logging.StreamHandler()
    stream_handler.setFormatter(logging.Formatter(f"[{output.directory.parts[1]} {format_label(output)}] %(message)s"))
    file_handler = logging.FileHandler(get_job_file(output, LOG_SUFFIX), "w", "utf-8", errors="backslashreplace")
    file_handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.handlers, log.propagate = [stream_handler, file_handler], False
    log.setLevel(logging.INFO)
    # A full disk is reported once, as the job's error, and not by a traceback for each log line.
    logging.raiseExceptions = False


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], JobOutput(Path(sys.argv[2]).parent), int(sys.argv[3])))
