"""Commands that prepare a new project: setup and init."""

import json
import os
import re
import shlex
from pathlib import Path

import click

from lexmill.cli.output import json_option, print_result
from lexmill.cli.project import WORKFLOW_DIRECTORY
from lexmill.errors import LexmillError
from lexmill.io.files import write_atomically
from lexmill.io.paths import expand_user, is_existing_path, list_directory
from lexmill.io.uris import is_uri
from lexmill.libraries import format_extra_hint, is_extra_installed, require_extra

CONFIG_TEMPLATE = """\
# `lexmill run --cores 8` trains on this text and publishes releases/{name}/latest.
corpora:
  - name: "{name}"
    language: {language}
    sources:
      # A file, directory or glob. Add `encoding:` if it is not UTF-8, and `text_field:` for tables and JSON Lines.
      - path: {path}
    min_count: {min_count}  # rarer words get no vector

{models}"""
MODELS_COMMENT = """\
# Without `models`, each corpus gets cbow, skipgram, nnlm, kn5 and mix. To choose:
# models:
#   - {name: skipgram, kind: skipgram, vector_size: 100}
"""
DISTILLED_ENTRY = """\
  # For search and classification. The first run downloads a pretrained teacher from the Hugging Face hub.
  - {name: distilled, kind: distilled}
"""
SMALL_CORPUS_BYTES = 50_000  # In a smaller corpus, few words reach a min_count of 5.


@click.command("setup")
def set_up_gensim() -> None:
    """Install gensim into this environment.

    If pip's index has no wheel for this Python, one is built from gensim's published files and cached.
    """
    from lexmill.cli.gensim_setup import install_gensim, is_gensim_installed

    if is_gensim_installed():
        click.echo("gensim is installed already.")
    else:
        install_gensim()


@click.command("init")
@click.argument("directory", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--corpus", metavar="PATH", help="Your text: a file, directory, glob or URI. Default: the demo corpora.")
@click.option("--language", type=click.Choice(["en", "zh"], case_sensitive=False), help="The language of --corpus.")
@click.option(
    "--distilled/--no-distilled",
    "adds_distilled",
    default=None,
    help="Add the model `distilled`. Default: if the extra `teacher` is installed.",
)
@json_option
def init_project(
    directory: Path, corpus: str | None, language: str | None, adds_distilled: bool | None, as_json: bool
) -> None:
    """Write an initial config.yaml, and install gensim if it is missing."""
    from lexmill.cli.gensim_setup import install_gensim

    config_path = directory / "config.yaml"
    if is_existing_path(config_path):
        raise LexmillError(f"{config_path} exists already", "edit it, or pass another directory")
    if (corpus is None) != (language is None):
        raise LexmillError("--corpus and --language require each other", "pass both: --corpus texts --language zh")
    if corpus is None and directory != Path() and any(path.name[0] != "." for path in list_directory(directory)):
        raise LexmillError(
            f"{directory} contains files, and DIR is where the project is created",
            f"to train on them, run `lexmill init --corpus {shlex.quote(str(directory))} --language en` (or zh)",
        )
    if adds_distilled:
        require_extra("teacher", "--distilled")
    has_distilled = is_extra_installed("teacher") and adds_distilled is not False
    if corpus is None or language is None:
        texts = {"config.yaml": _render_demo_config(has_distilled)}
    else:
        texts = {"config.yaml": _render_config(corpus, language, directory, has_distilled)}
    install_gensim()  # Before any file is written, so that the same command can be retried after a failure.
    for name in ("config.yaml", "profiles/slurm/config.yaml", *([] if corpus else ["corpora/README.md"])):
        if not is_existing_path(directory / name):
            with write_atomically(directory / name) as temporary_path:
                temporary_path.write_text(texts.get(name) or (WORKFLOW_DIRECTORY / name).read_text("utf-8"), "utf-8")
    cd_prefix = "" if directory.resolve() == Path.cwd() else f"cd {shlex.quote(str(directory))} && "
    message = f"Wrote {config_path}. Next: {cd_prefix}lexmill run --cores 8"
    if adds_distilled is None and not has_distilled:
        message += (
            f"\nFor better vectors on a small corpus, {format_extra_hint('teacher')}, "
            "and add `{name: distilled, kind: distilled}` to `models`."
        )
    print_result({"config": str(config_path)}, message, as_json)


def _render_demo_config(has_distilled: bool) -> str:
    text = (WORKFLOW_DIRECTORY / "config.yaml").read_text("utf-8")
    return text.replace("    models: [", "    models: [distilled, ") + DISTILLED_ENTRY if has_distilled else text


def _render_models() -> str:
    from lexmill.model_resolution.project_config import DEFAULT_MODELS

    entries = (json.dumps(model).replace('"', "") for model in DEFAULT_MODELS)
    return "models:\n" + "".join(f"  - {entry}\n" for entry in entries) + DISTILLED_ENTRY


def _render_config(corpus: str, language: str, directory: Path, has_distilled: bool) -> str:
    from lexmill.config.source import SourceSettings
    from lexmill.config.validation import validate_settings
    from lexmill.sources.listing import list_files

    source = validate_settings(SourceSettings, {"path": corpus})
    if is_uri(location := str(source.path)):
        from lexmill.remote.source_objects import RemoteSource

        remote, path = RemoteSource(source, directory), Path(location)
        byte_count = sum(map(remote.get_size, remote.listing.files))
    else:
        byte_count = sum(file.path.stat().st_size for file in list_files(source).files)
        # Not resolved, so that the config follows a symlink that is retargeted later.
        path, directory = (Path(os.path.normpath(expand_user(path).absolute())) for path in (Path(location), directory))
        location = str(path.relative_to(directory) if path.is_relative_to(directory) else path)
    stem = next(part for part in reversed(path.parts) if not re.search(r"[*?]", part)).partition(".")[0]
    return CONFIG_TEMPLATE.format(
        name=re.sub(r"[^\w-]+", "-", stem).strip("-")[:64] or "corpus",
        language=language,
        path=json.dumps(location, ensure_ascii=False),
        min_count=1 if byte_count < SMALL_CORPUS_BYTES else 5,
        models=_render_models() if has_distilled else MODELS_COMMENT,
    )
