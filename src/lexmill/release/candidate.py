"""Select a candidate's models and write them: the first step of publishing."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from lexmill.config.gates import GateSettings
from lexmill.corpus.store import Corpus
from lexmill.evaluation.aligned_vectors import AlignedVectors
from lexmill.evaluation.results import EvaluationResult, build_metric_rows, save_results
from lexmill.io.files import write_json
from lexmill.libraries import RESULT_LIBRARIES
from lexmill.model_resolution.grid import Grid
from lexmill.model_resolution.model_registry import MODEL_TYPES, read_model_file
from lexmill.release.ids import Registry, assign_ids, load_registry
from lexmill.release.model_selection import select_best_variant
from lexmill.release.model_writer import copy_model, write_vectors
from lexmill.release.store import ReleaseStore
from lexmill.release_format.file_names import (
    METRICS_CSV_FILE,
    METRICS_FILE,
    RESULTS_FILE,
    TOKENIZER_DIRECTORY,
    WORD_COUNTS_FILE,
    WORDS_FILE,
)
from lexmill.release_format.manifest import GridEntry, ModelEntry, Provenance, read_manifest
from lexmill.release_format.schemas import ModelDescription
from lexmill.release_format.tables import build_metrics_dataframe, write_metrics_csv
from lexmill.vectors.alignment import save_anchors


@dataclass(frozen=True)
class EvaluatedModel:
    directory: Path  # As trained.
    input_sha256: list[str]  # Of the files that it was initialized from.
    vectors: AlignedVectors | None
    results: list[EvaluationResult]
    reference_results: list[EvaluationResult]  # Of the model in use, where its stored ones are not comparable.


@dataclass(frozen=True)
class Candidate:
    corpus: Corpus
    models: dict[str, EvaluatedModel]  # With every variant of each grid.
    grids: dict[str, Grid]
    gates: GateSettings
    provenance: Provenance
    warnings: list[str]


@dataclass(frozen=True)
class StagedRelease:
    """A candidate whose selected models are written, in a directory that is not yet a version."""

    directory: Path
    version: str
    previous: Path | None  # The release in use.
    registry: Registry  # With the new words, whose ids are provisional until the version goes into use.
    libraries: dict[str, str]
    grids: dict[str, GridEntry]
    models: dict[str, ModelEntry]
    evaluated_models: dict[str, EvaluatedModel]  # `models`, and every variant of each grid.
    metrics: pd.DataFrame

    def get_results(self, model_names: Iterable[str]) -> dict[str, list[EvaluationResult]]:
        return {name: self.evaluated_models[name].results for name in model_names}


def stage_release(candidate: Candidate, store: ReleaseStore, directory: Path) -> StagedRelease:
    """Select the models, and write every file except the report and the manifest."""
    previous = store.get_latest()
    models, grids = _select_models(candidate, read_manifest(previous)["grids"] if previous else {})
    evaluated_models = candidate.models | models
    vocabularies = (model.vectors.table.words for model in models.values() if model.vectors)
    ids = assign_ids(registry := load_registry(store), chain(candidate.corpus.words, *vocabularies))
    candidate.corpus.tokenizer_directory.copy(directory / TOKENIZER_DIRECTORY)
    write_json(directory / WORDS_FILE, candidate.corpus.words)
    np.save(directory / WORD_COUNTS_FILE, candidate.corpus.counts)
    rows = [row for name, model in evaluated_models.items() for row in build_metric_rows(name, model.results)]
    write_json(directory / METRICS_FILE, rows, indent=1)
    write_metrics_csv(metrics := build_metrics_dataframe(rows), directory / METRICS_CSV_FILE)
    entries = {name: _write_model(model, ids, previous, directory / name) for name, model in models.items()}
    libraries = list_library_versions()
    return StagedRelease(
        directory, store.get_next_version(), previous, registry, libraries, grids, entries, evaluated_models, metrics
    )


def list_library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("lexmill", "snakemake", *RESULT_LIBRARIES.values())}
    return {"python": platform.python_version(), **libraries}


def _select_models(
    candidate: Candidate, old_grids: dict[str, GridEntry]
) -> tuple[dict[str, EvaluatedModel], dict[str, GridEntry]]:
    """Return the models to publish: of a grid with `select`, only the best variant, under the grid's name."""
    models, grids = dict(candidate.models), {}
    for name, grid in candidate.grids.items():
        variants, selected_name = {variant: candidate.models[variant] for variant in grid.variant_names}, None
        if grid.select:
            results = {variant: model.results for variant, model in variants.items()}
            incumbent = old_grids[name]["chosen"] if name in old_grids else None
            selected_name = select_best_variant(name, results, grid.select, incumbent)
            models = {other: model for other, model in models.items() if other not in variants}
            models[name] = variants[selected_name]
        grids[name] = GridEntry(
            varied=grid.keys,
            select=grid.select.model_dump() if grid.select else None,
            variants={
                variant: _describe_model(read_model_file(model.directory)) for variant, model in variants.items()
            },
            chosen=selected_name,
        )
    return models, grids


def _describe_model(model: ModelDescription) -> ModelDescription:
    return {"kind": model["kind"], "settings": model["settings"], "train_seconds": model["train_seconds"]}


def _write_model(model: EvaluatedModel, ids: dict[str, int], previous: Path | None, directory: Path) -> ModelEntry:
    copy_model(model.directory, directory)
    save_results(model.results, directory / RESULTS_FILE)
    model_file, vectors = read_model_file(directory), model.vectors
    model_type = MODEL_TYPES[model_file["kind"]]
    if vectors:
        write_vectors(vectors.table, ids, directory)
    if vectors and vectors.transform:
        model_type.transform_weights(directory, vectors.transform)
        save_anchors(vectors.anchors, directory)
    return {
        **_describe_model(model_file),
        "details": model_file["details"],
        "input_sha256": model.input_sha256,
        "words": len(vectors.table) if vectors else None,
        "dimensions": vectors.table.vectors.shape[1] if vectors else None,
        "language_model": model_type.is_language_model,
        "aligned_to": previous.name if previous and vectors and vectors.transform else None,
    }
