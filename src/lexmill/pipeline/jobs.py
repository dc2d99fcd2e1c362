"""A job: a step with the directory that it writes, and the files that hold its input and its metadata."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TypedDict

from pydantic import TypeAdapter
from xxhash import xxh3_64

from lexmill.io.files import read_json, write_json
from lexmill.io.paths import is_existing_path, is_symlink, walk_files
from lexmill.pipeline.cache_keys import compute_step_key, serialize_step
from lexmill.pipeline.paths import INPUT_SUFFIX, JOB_METADATA_FILE, RESULTS_DIRECTORY
from lexmill.pipeline.step import JobOutput, Step


class JobMetadata(TypedDict):
    seconds: float
    peak_memory_mb: int
    id: str  # Differs for each execution, since training on several threads does not repeat exactly.
    dependency_ids: list[str | None]
    checksum: str


@dataclass(frozen=True)
class Job[StepType: Step = Step]:
    corpus: str
    name: str
    step: StepType

    @cached_property
    def key(self) -> str:
        return compute_step_key(self.step)

    @cached_property
    def output(self) -> JobOutput:
        return JobOutput(RESULTS_DIRECTORY / self.corpus / self.step.stage / f"{self.name}-{self.key}")

    def write_input(self) -> None:
        write_json(
            get_job_file(self.output, INPUT_SUFFIX),
            {"command": self.step.command, "fields": json.loads(serialize_step(self.step))},
        )


def read_input(output: JobOutput, command: str = "") -> Step:
    """Import only that step: `build-corpus` is the class BuildCorpus in steps/build_corpus.py."""
    stored = read_json(get_job_file(output, INPUT_SUFFIX))
    command = command or stored["command"]
    step_type = resolve_name(f"lexmill.pipeline.steps.{command.replace('-', '_')}:{command.title().replace('-', '')}")
    return TypeAdapter(step_type).validate_python(stored["fields"])


def find_input(corpus: str, name: str, key: str) -> Step:
    """Read the input that the submitting host wrote for a cluster job."""
    (path,) = (RESULTS_DIRECTORY / corpus).glob(f"*/{name}-{key}{INPUT_SUFFIX}")
    return read_input(JobOutput(path.with_name(f"{name}-{key}")))


def get_job_file(output: JobOutput, suffix: str) -> Path:
    return Path(f"{output.directory}{suffix}")


def format_label(output: JobOutput) -> str:
    """Return a label such as `corpus` or `train skipgram`."""
    stage, name = output.directory.parent.name, output.directory.name.rpartition("-")[0]
    return f"{stage} {name}" if stage in ("train", "align", "evaluate") else stage


def is_complete(output: JobOutput) -> bool:
    return is_existing_path(output.directory / JOB_METADATA_FILE)


def read_job_metadata(output: JobOutput) -> JobMetadata | None:
    """Return None if the job is incomplete, or if the directory is not a job's."""
    try:
        metadata = read_json(output.directory / JOB_METADATA_FILE)
        return metadata if "peak_memory_mb" in metadata else None
    except OSError, ValueError, TypeError:
        return None


def compute_output_checksum(directory: Path) -> str:
    """Hash a job's files, at several GB a second."""
    digest = xxh3_64()
    for path in walk_files(directory):
        if path != directory / JOB_METADATA_FILE and not is_symlink(path):
            with path.open("rb") as stream:
                digest.update(bytes(path.relative_to(directory)) + hashlib.file_digest(stream, xxh3_64).digest())
    return digest.hexdigest()


def is_intact(output: JobOutput) -> bool:
    metadata = read_job_metadata(output)
    return metadata is not None and metadata.get("checksum") == compute_output_checksum(output.directory)


def read_dependency_ids(step: Step) -> list[str | None]:
    """Downloads are left out: their checksums fix their content, and they leave the plan once they are cached."""
    outputs = (output for output in list_dependencies(step) if output.directory.parent.name != "download")
    return [metadata.get("id") if (metadata := read_job_metadata(output)) else None for output in outputs]


def list_dependencies(value: object) -> list[JobOutput]:
    return list(dict.fromkeys(iter_instances(value, JobOutput)))


def iter_instances[Instance](value: object, instance_type: type[Instance]) -> Iterator[Instance]:
    """Yield the instances of `instance_type` in nested dataclasses, lists and dictionaries."""
    if isinstance(value, instance_type):
        yield value
    elif isinstance(value, list | dict) or is_dataclass(value):
        items = value if isinstance(value, list) else (value if isinstance(value, dict) else vars(value)).values()
        for item in items:
            yield from iter_instances(item, instance_type)
