"""The command that runs the workflow."""

import os
import sys
from pathlib import Path
from typing import NoReturn

import click

from lexmill.cli.project import WORKFLOW_DIRECTORY, select_corpus
from lexmill.errors import LexmillError
from lexmill.io.paths import is_directory, is_existing_path

PROFILE = WORKFLOW_DIRECTORY / "profiles/default/config.yaml"
USER_PROFILE = Path("profiles/default")


@click.command("run", context_settings={"ignore_unknown_options": True})
@click.option("--corpus", "corpora", metavar="NAME", multiple=True, help="Update only this corpus. Repeatable.")
@click.option("--model", metavar="NAME", help="Train and evaluate only this model, print its metrics, publish nothing.")
@click.argument("arguments", metavar="[TARGETS AND SNAKEMAKE OPTIONS]...", nargs=-1, type=click.UNPROCESSED)
def run_workflow(corpora: tuple[str, ...], model: str | None, arguments: tuple[str, ...]) -> None:
    """Update the releases of this directory's config.yaml.

    Other arguments go to Snakemake: --cores 8 (default: all), -n for a dry run, --configfile other.yaml, or the
    output of one of your own rules.
    """
    _ensure_writable_cache()
    from snakemake.cli import args_to_api, get_argument_parser, parse_args
    from snakemake.exceptions import ApiError, CliException, WorkflowError

    from lexmill.config.yaml_file import read_yaml
    from lexmill.pipeline.paths import CONFIG_FILE
    from lexmill.system import get_cpu_count

    # By its path: Snakemake would otherwise take a directory named `default`, or the user's profile instead of ours.
    argv = [f"--snakefile={WORKFLOW_DIRECTORY / 'Snakefile'}", f"--workflow-profile={PROFILE}", *arguments]
    if is_directory(USER_PROFILE) and USER_PROFILE.resolve() != PROFILE.parent:
        argv.insert(0, f"--profile={USER_PROFILE}")
    try:
        parser = get_argument_parser()
        parser.error = _raise_usage_error  # Its own prints 100 lines of usage.
        config_paths = [Path(path) for path in parser.parse_args(argv).configfile or ()]
        # Snakemake reads a --configfile before the Snakefile, and creates .snakemake/ even where there is no config.
        for path in config_paths or ([] if is_existing_path(CONFIG_FILE) else [CONFIG_FILE]):
            read_yaml(path)
        targets = _resolve_targets(config_paths or [CONFIG_FILE], corpora, model) if corpora or model else []
        parser, options = parse_args(argv)
        options.targets = [*options.targets, *targets]
        if options.cores is None and options.jobs is None:
            options.cores = get_cpu_count()
        sys.exit(not args_to_api(options, parser))
    except (ApiError, CliException, WorkflowError) as error:
        raise LexmillError(str(error)) from None


def _resolve_targets(config_paths: list[Path], corpus_names: tuple[str, ...], model: str | None) -> list[str]:
    from lexmill.config.validation import format_suggestion
    from lexmill.model_resolution.config_loader import load_config

    config, targets = load_config(*config_paths), []
    for name in corpus_names or [None]:
        corpus = select_corpus(config, name)
        models = [group.name for group in config.get_corpus_groups(corpus)]
        if model and model not in models:
            raise LexmillError(f"corpus {corpus.name} has no model named `{model}`", format_suggestion(model, models))
        targets.append(f"model/{corpus.name}/{model}" if model else f"releases/{corpus.name}/latest")
    return targets


def _raise_usage_error(message: str) -> NoReturn:
    raise LexmillError(message, "`lexmill run --help` and `snakemake --help` list the options")


def _ensure_writable_cache() -> None:
    """Snakemake, Numba and downloads write to the user's cache directory, which a service account may not have."""
    from platformdirs import user_cache_path

    cache_directory = user_cache_path("snakemake")
    existing = next(path for path in (cache_directory, *cache_directory.parents) if os.access(path, os.F_OK))
    if not os.access(existing, os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/cache").absolute())
