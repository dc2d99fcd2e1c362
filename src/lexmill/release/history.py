"""Scores across releases, on the items that all of them answer."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from lexmill.evaluation.comparison import group_by_key, group_primary_results
from lexmill.evaluation.metrics import METRICS, MIN_SAMPLE_SIZE
from lexmill.evaluation.results import EvaluationResult, ModelResults, ResultGroup, load_results
from lexmill.release_format.file_names import RESULTS_FILE

MAX_RELEASES = 12
HISTORY_COLUMNS = ["task", "dataset", "metric", "version", "model", "n", "value", "low", "high"]


def compute_score_history(version: str, results: ModelResults, earlier_releases: Sequence[Path]) -> pd.DataFrame:
    """Return rows, oldest first, for each primary score that is comparable with an earlier release's."""
    earlier_groups = {
        release.name: group_by_key({model: _load_results_or_empty(release / model) for model in results})
        for release in earlier_releases[1 - MAX_RELEASES :]
    }
    rows = []
    for key, group in group_primary_results(results).items():
        history = {name: groups.get(key, {}) for name, groups in earlier_groups.items()} | {version: group}
        if METRICS[key[-1]].is_summarized and len(history := _restrict_to_comparable(history)) > 1:
            rows += [
                (*key, name, model, result.sample_size, *(astuple(result.score) if result.score else [np.nan] * 3))
                for name, version_group in history.items()
                for model, result in version_group.items()
            ]
    return pd.DataFrame(rows, columns=HISTORY_COLUMNS)


def _load_results_or_empty(model_directory: Path) -> list[EvaluationResult]:
    """Return no results if an old release lacks the model or is corrupted: a chart must not fail a valid release."""
    try:
        return load_results(model_directory / RESULTS_FILE)
    except OSError, EOFError, ValueError, BadZipFile:
        return []


def _restrict_to_comparable(history: dict[str, ResultGroup]) -> dict[str, ResultGroup]:
    """Keep the newest version and each older one that shares enough items, restricted to those. Oldest first."""
    reference = next((result for result in next(reversed(history.values())).values() if result.score), None)
    if reference is None:
        return {}
    comparable: dict[str, ResultGroup] = {}
    shared_keys = reference.item_keys
    for version, group in reversed(history.items()):
        for model, result in group.items():
            intersection = np.intersect1d(shared_keys, result.item_keys)
            if result.fingerprint == reference.fingerprint and len(intersection) >= MIN_SAMPLE_SIZE:
                comparable.setdefault(version, {})[model], shared_keys = result, intersection
    return {
        version: {model: result.select_items(np.isin(result.item_keys, shared_keys)) for model, result in group.items()}
        for version, group in reversed(comparable.items())
    }
