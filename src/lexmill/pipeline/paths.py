"""Paths relative to the project directory."""

from pathlib import Path

CONFIG_FILE = Path("config.yaml")
RELEASES_DIRECTORY = Path("releases")
RESULTS_DIRECTORY = Path("results")
STATUS_FILE = RESULTS_DIRECTORY / "status.json"
RUN_FILE = RESULTS_DIRECTORY / ".run.json"
HASH_CACHE_FILE = RESULTS_DIRECTORY / ".hashes.json"
FILE_LISTS_DIRECTORY = RESULTS_DIRECTORY / ".files"
CACHE_DIRECTORY_NAME = "model-cache"  # In results/<corpus>/.
OBJECTS_DIRECTORY_NAME = "source-objects"  # In results/<corpus>/: the copies of its remote sources.
# Outside results/ and .snakemake/, since either may be deleted while a run is active.
LOCK_FILE = Path(".lexmill.lock")

JOB_METADATA_FILE = "job.json"  # In a job's directory. Its other files stand beside it, under these suffixes.
INPUT_SUFFIX, LOG_SUFFIX, ERROR_SUFFIX, CHECKPOINTS_SUFFIX = ".input.json", ".log", ".error", ".checkpoints"
