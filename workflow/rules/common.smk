# Input and resource functions. Each looks up its job's step in the plan, by the key in the output's path.

import os
import re
import sys

from lexmill.pipeline.jobs import iter_instances, list_dependencies
from lexmill.pipeline.resources import estimate_resources
from lexmill.pipeline.snakemake_adapter import SnakemakeAdapter
from lexmill.pipeline.step import SourceFile

adapter = SnakemakeAdapter(workflow)

# By its full path, since cron's PATH has no python. -P keeps files in the project directory from shadowing modules.
STEP = [sys.executable, "-P", "-m", "lexmill.pipeline"]


wildcard_constraints:
    corpus="[^/]+",
    name="[^/]+",
    key="[0-9a-f]+",


def ignore_timestamps(paths, wildcards):
    """The key in a path says whether a finished job is current, and timestamps do not.

    Snakemake stops a forced rerun, such as of a job that it saw killed, at ancient inputs, even if outputs are missing.
    """
    return ancient(paths) if adapter.is_complete(wildcards.corpus, wildcards.key) and not adapter.is_forced else paths


def get_outputs(field, file_name):
    """Return an input function for `file_name` of each job that the step's `field` refers to."""

    def get_input(wildcards):
        if not workflow.is_main_process:
            return []  # A cluster node runs one job, whose inputs the submitting host has waited for.
        outputs = list_dependencies(getattr(adapter.get_step(**wildcards), field))
        paths = [str(output.directory / file_name) for output in outputs]
        return ignore_timestamps(paths, wildcards)

    return get_input


def get_downloads(wildcards):
    """The user's own files are not inputs, since Snakemake aborts all corpora if one vanishes or has { in its name.

    They are listed with their checksums in the step's input file, and the job verifies them.
    """
    files = iter_instances(adapter.get_step(**wildcards), SourceFile)
    return ignore_timestamps([str(file.download.directory / "file") for file in files if file.download], wildcards)


def get_model_pattern(*kinds):
    """Return a wildcard constraint for the models of these kinds. A cluster node is told which rule to run."""
    models = [model for group in adapter.config.model_groups for model in group.variants if model.kind in kinds]
    pattern = "|".join(re.escape(model.name) for model in models) or "(?!)"
    return pattern if workflow.is_main_process else "[^/]+"


def get_threads(wildcards):
    return estimate_resources(adapter.get_step(**wildcards)).threads


def get_memory_mb(wildcards, threads):
    """Estimate for the threads that the job is given, which may be fewer than it asked for."""
    return estimate_resources(adapter.get_step(**wildcards), threads).memory_mb


def get_runtime(wildcards):
    return estimate_resources(adapter.get_step(**wildcards)).minutes
