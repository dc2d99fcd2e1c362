"""Write a smaller copy of a release: some of its models, and their most frequent words."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from lexmill.evaluation.metrics import LANGUAGE_MODEL_TASK
from lexmill.evaluation.results import save_results
from lexmill.io.files import read_json, remove_path, write_directory_atomically, write_json
from lexmill.io.paths import is_directory
from lexmill.release_format import file_names as names
from lexmill.release_format.integrity import compute_checksums, compute_signatures, list_release_files
from lexmill.release_format.manifest import Manifest, Subset
from lexmill.release_format.schemas import MetricRow, MixtureFile
from lexmill.vectors.table import WordTable

# The other formats of the vectors, and what only the next run reads.
OMITTED_FILES = (
    *(names.TEXT_VECTORS_FILE, names.BINARY_VECTORS_FILE),
    *(names.RESULTS_FILE, names.ANCHORS_FILE, names.WARM_START_WEIGHTS_FILE),
)
OMITTED_KEYS = ("suggested_terms", "since_import", "frequency_curve")  # They list words, as `drift` does.
KEYS_BY_MODEL = ("models", "configured_models", "grids")


class SourceRelease(Protocol):
    """The part of Release that is needed here. It verifies each file, so a corrupted one gets no new checksum."""

    manifest: Manifest

    @property
    def release_id(self) -> str: ...

    def read_path[Result](self, name: str, reader: Callable[[Path], Result]) -> Result: ...

    def get_verified_model_directory(self, name: str) -> Path: ...


def add_components(release: SourceRelease, model_names: Sequence[str]) -> list[str]:
    """Return the models with the components of each mixture, in the release's order."""
    selected = set(model_names)
    for name in model_names:
        directory = release.get_verified_model_directory(name)
        if f"{name}/{names.MIXTURE_FILE}" in release.manifest["files"]:
            stored: MixtureFile = read_json(directory / names.MIXTURE_FILE)
            selected.update(stored["parts"])
    return [name for name in release.manifest["models"] if name in selected]


def write_subset(release: SourceRelease, model_names: Sequence[str], top: int | None, output: Path) -> None:
    """`top` limits word vectors only: a language model's probabilities depend on all of its words."""
    manifest = _select_manifest(release, model_names, top)
    with _replace_directory(output) as directory:
        tokenizer_path = release.read_path(names.TOKENIZER_DIRECTORY, Path) / names.TOKENIZER_FILE
        shutil.copyfile(tokenizer_path, _create_parent(directory / names.TOKENIZER_DIRECTORY / names.TOKENIZER_FILE))
        truncated_names = []
        for name, entry in manifest["models"].items():
            word_count = _copy_model(release, name, top, directory)
            if word_count is not None:
                manifest["models"][name] = entry | {"words": word_count}
                truncated_names.append(name)
        has_language_model = any(entry["language_model"] for entry in manifest["models"].values())
        rows = slice(None if has_language_model else top)
        write_json(directory / names.WORDS_FILE, release.read_path(names.WORDS_FILE, read_json)[rows])
        if names.WORD_COUNTS_FILE in release.manifest["files"]:
            np.save(directory / names.WORD_COUNTS_FILE, release.read_path(names.WORD_COUNTS_FILE, np.load)[rows])
        metrics: list[MetricRow] = release.read_path(names.METRICS_FILE, read_json)
        metrics = [row for row in metrics if row["model"] in model_names]
        metrics = [row for row in metrics if row["model"] not in truncated_names or row["task"] == LANGUAGE_MODEL_TASK]
        write_json(directory / names.METRICS_FILE, metrics)
        manifest |= {"files": compute_checksums(directory), "file_signatures": compute_signatures(directory)}
        write_json(directory / names.MANIFEST_FILE, manifest, indent=1)


def _select_manifest(release: SourceRelease, model_names: Sequence[str], top: int | None) -> dict[str, Any]:
    manifest: dict[str, Any] = {key: value for key, value in release.manifest.items() if key not in OMITTED_KEYS}
    for key in manifest.keys() & KEYS_BY_MODEL:
        manifest[key] = {name: entry for name, entry in manifest[key].items() if name in model_names}
    if summary := manifest.get("summary"):
        manifest["summary"] = {key: value for key, value in summary.items() if key not in OMITTED_KEYS}
    limits = filter(None, (top, release.manifest["subset"]["top"] if "subset" in release.manifest else None))
    subset = Subset(release_id=release.release_id, top=min(limits, default=None))
    return manifest | {"subset": subset, "gates": [], "changes": [], "drift": None}


def _copy_model(release: SourceRelease, name: str, top: int | None, directory: Path) -> int | None:
    """Return the new number of word vectors, or None if `top` removes none."""
    source, word_count = release.get_verified_model_directory(name), None
    for file_name, path in list_release_files(source.parent).items():
        model_name, _, relative_name = file_name.partition("/")
        if model_name != name or file_name not in release.manifest["files"] or relative_name in OMITTED_FILES:
            continue
        target = _create_parent(directory / file_name)
        if relative_name == names.VECTORS_FILE:
            table = WordTable.load(source)
            table.select_rows(slice(top)).save(target.parent)
            word_count = top if top and top < len(table) else None
        elif relative_name == names.MODEL_FILE:
            shutil.copyfile(path, target)
            save_results([], target.with_name(names.RESULTS_FILE))  # `lexmill diff` reads it.
        elif relative_name != names.VOCABULARY_FILE:
            shutil.copyfile(path, target)
    return word_count


def _create_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def _replace_directory(output: Path) -> Iterator[Path]:
    """Yield an empty directory. An existing `output` is deleted only after that one is complete."""
    with write_directory_atomically(output) as directory:
        yield directory
        replaced = directory.with_name(f"{directory.name}-replaced")
        if is_directory(output):
            output.rename(replaced)
    remove_path(replaced)
