"""Delete intermediate files. Users keep their own files in results/ too, so only what jobs wrote is touched."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lexmill.io.files import TEMPORARY_PREFIX, remove_path
from lexmill.pipeline import paths
from lexmill.pipeline.jobs import get_job_file, is_intact, read_dependency_ids, read_job_metadata
from lexmill.pipeline.planner import Plan
from lexmill.pipeline.step import JobOutput
from lexmill.pipeline.steps.download import Download
from lexmill.pipeline.steps.train import Train
from lexmill.release.store import ReleaseStore

STAGES = ("download", "tokenize", "corpus", "sets", "train", "align", "evaluate", "publish")
CACHED_RELEASE_COUNT = 3  # Reverting a recent change of settings then costs no training.
SUFFIXES = (paths.INPUT_SUFFIX, paths.LOG_SUFFIX, paths.ERROR_SUFFIX, paths.CHECKPOINTS_SUFFIX)
JOB_FILE_NAME = re.compile(
    rf"(?P<temporary>{re.escape(TEMPORARY_PREFIX)}[0-9a-f]{{8}}-)?"
    rf"(?P<job>\w[\w.-]*-[0-9a-f]{{16}})(?P<suffix>{'|'.join(map(re.escape, SUFFIXES))})?"
)


def remove_invalid_outputs(plan: Plan, is_published: bool) -> None:
    """Delete each output that is incomplete, corrupted, or built from an earlier execution of a dependency."""
    for output, job in plan.jobs.items():
        metadata = read_job_metadata(output)
        # A planned download is missing from the cache. A release with this key may have been replaced or deleted.
        is_outdated = isinstance(job.step, Download) or (job is plan.release and not is_published)
        if (
            is_outdated
            or not metadata
            or metadata.get("dependency_ids") != read_dependency_ids(job.step)
            or not is_intact(output)
        ):
            remove_path(output.directory)
        remove_path(get_job_file(output, paths.ERROR_SUFFIX))


def remove_temporary_outputs() -> None:
    """Delete what killed jobs left. One of them may still be exiting, so an error here is left to the next run."""
    for path, _ in _find_job_files("*"):
        if path.name.startswith(TEMPORARY_PREFIX):
            shutil.rmtree(path, ignore_errors=True)


def remove_unused_outputs(plan: Plan, store: ReleaseStore) -> None:
    """Delete the outputs that neither `plan` nor the newest releases use, all checkpoints, and unused caches."""
    manifests = (manifest for _, manifest in store.iter_manifests(store.list_versions()[-CACHED_RELEASE_COUNT:]))
    used = {*plan.jobs, *(JobOutput(Path(stage["folder"])) for manifest in manifests for stage in manifest["stages"])}
    for path, output in _find_job_files(plan.release.corpus):
        if output not in used or path not in (output.directory, get_job_file(output, paths.LOG_SUFFIX)):
            remove_path(path)
    _remove_unused_caches(plan)


def remove_unused_objects(corpus: str, used_paths: set[Path]) -> None:
    """Delete the copies of objects that were deleted, replaced or excluded."""
    for path in set(_find_source_objects(corpus)) - used_paths:
        remove_path(path)


def remove_all_outputs() -> list[Path]:
    """Return the directories of the corpora that had any."""
    job_paths = [*(path for path, _ in _find_job_files("*")), *_find_caches("*"), *_find_source_objects("*")]
    for path in (paths.RUN_FILE, paths.HASH_CACHE_FILE, paths.FILE_LISTS_DIRECTORY, *job_paths):
        remove_path(path)
    corpus_directories = sorted({path.parents[1] for path in job_paths})
    for directory in (*{path.parent for path in job_paths}, *corpus_directories):
        with suppress(OSError):  # Not empty.
            directory.rmdir()
    return corpus_directories


def _remove_unused_caches(plan: Plan) -> None:
    used = {job.step.cache_directory for job in plan.jobs.values() if isinstance(job.step, Train)}
    for cache in _find_caches(plan.release.corpus):
        is_used = any(directory.parent == cache for directory in used)
        for path in [*cache.glob("*/"), *cache.glob(f"*/{TEMPORARY_PREFIX}*")] if is_used else [cache]:
            if path not in used:
                remove_path(path)


def _find_caches(corpus_pattern: str) -> list[Path]:
    """Each has a directory for each model that uses it."""
    return list(paths.RESULTS_DIRECTORY.glob(f"{corpus_pattern}/{paths.CACHE_DIRECTORY_NAME}/{'[0-9a-f]' * 16}"))


def _find_source_objects(corpus_pattern: str) -> list[Path]:
    return list(paths.RESULTS_DIRECTORY.glob(f"{corpus_pattern}/{paths.OBJECTS_DIRECTORY_NAME}/*{'[0-9a-f]' * 64}"))


def _find_job_files(corpus_pattern: str) -> Iterator[tuple[Path, JobOutput]]:
    for path in (path for stage in STAGES for path in paths.RESULTS_DIRECTORY.glob(f"{corpus_pattern}/{stage}/*")):
        match = JOB_FILE_NAME.fullmatch(path.name)
        if match and (match["temporary"] or match["suffix"] or read_job_metadata(JobOutput(path))):
            yield path, JobOutput(path.with_name(match["job"]))
