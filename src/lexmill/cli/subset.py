"""`lexmill export RELEASE OUTPUT_DIRECTORY`."""

from pathlib import Path

import lexmill
from lexmill.cli.output import print_result, print_warning
from lexmill.errors import LexmillError
from lexmill.io.paths import is_directory, is_existing_path, list_directory, walk_files
from lexmill.release.subset import add_components, write_subset
from lexmill.release_format.file_names import ID_REGISTRY_FILE
from lexmill.release_format.integrity import list_release_files
from lexmill.release_format.manifest import is_inside_release, is_release, read_manifest


def export_subset(
    release: lexmill.Release, output: Path, model_list: str | None, top: int | None, force: bool, as_json: bool
) -> None:
    _check_output_directory(output, force)
    requested = release.models if model_list is None else model_list.replace(",", " ").split()
    if not requested:
        raise LexmillError("--models names no model", f"choose from {', '.join(release.models)}")
    names, entries = add_components(release, requested), release.manifest["models"]
    if top and not any(entries[name]["dimensions"] for name in names):
        raise LexmillError(f"--top limits word vectors, and there are none in {', '.join(names)}", "omit --top")
    write_subset(release, names, top, output.resolve())
    if components := [name for name in names if name not in requested]:
        print_warning(f"added the mixture's components: {', '.join(components)}")
    if top and (language_models := [name for name in names if entries[name]["language_model"]]):
        print_warning(f"--top limits word vectors only; these language models are whole: {', '.join(language_models)}")
    byte_count = sum(path.stat().st_size for path in walk_files(output.absolute()))
    result = {"path": str(output), "format": "release", "version": release.version, "models": names, "top": top}
    summary = f"{release.manifest['corpus']} {release.version} ({', '.join(names)}; {byte_count / 1e6:,.1f} MB)"
    print_result(result | {"bytes": byte_count}, f"Wrote {summary} to {output}.", as_json)


def _check_output_directory(output: Path, force: bool) -> None:
    """Since the directory is replaced whole, `force` accepts only one that an export wrote."""
    target = output.resolve()
    if is_inside_release(target.parent) or is_existing_path(target.parent / ID_REGISTRY_FILE):
        raise LexmillError(f"{output} is among a corpus's releases, which are immutable", "choose a path outside them")
    if Path.cwd().is_relative_to(target):
        raise LexmillError(f"{output} contains the working directory", "name a new directory")
    if is_existing_path(target) and not is_directory(target):
        raise LexmillError(f"{output} is not a directory", "choose another name")
    if not list_directory(target):
        return
    if not is_release(target) or "subset" not in (manifest := read_manifest(target)):
        raise LexmillError(f"{output} is neither empty nor an earlier export", "choose another name")
    if extra_names := list_release_files(target).keys() - manifest["files"].keys():
        raise LexmillError(f"{output} contains {min(extra_names)}, which no export wrote", "move that file elsewhere")
    if not force:
        raise LexmillError(f"{output} exists", "choose another name, or add --force to replace it")
