"""Every consumer of the metric registry agrees on which of two results is worse."""

from typing import get_args

import numpy as np
import pytest

from lexmill.config.gates import GateSettings
from lexmill.evaluation.metrics import METRICS
from lexmill.evaluation.results import EvaluationResult
from lexmill.model_resolution.grid import SelectionSettings
from lexmill.release.comparison_result import CorpusChange
from lexmill.release.diff import compute_score_changes
from lexmill.release.gates import check_gates
from lexmill.release.model_selection import select_best_variant
from lexmill.release.rankings import build_rankings
from lexmill.release_format.schemas import MetricName

ITEM_COUNT = 100
INDICES = np.arange(ITEM_COUNT)
# A better and a worse result's per-item values, independent of the registry. A new metric needs a row.
ITEM_VALUES = {
    "spearman": (INDICES, INDICES % 7),
    "accuracy": (INDICES < 90, INDICES < 40),
    "perplexity": (np.log(100 + INDICES), np.log(300 + INDICES)),
    "error": (INDICES < 10, INDICES < 60),
    "ndcg_at_10": (0.5 + INDICES / 200, INDICES / 200),
    "bits_per_character": (2 + INDICES / 100, 3 + INDICES / 90),
}
UNCHANGED_CORPUS = CorpusChange(10_000, 10_000, 100, 0, 0, 0)


@pytest.fixture(params=METRICS)
def metric(request):
    return request.param


@pytest.fixture
def results(metric):
    """The models `better` and `worse`, with one result each."""
    task, gold_scores = METRICS[metric].tasks[0], INDICES if METRICS[metric].scale == "correlation" else None
    return {
        model: [EvaluationResult(task, "valid", metric, ITEM_COUNT, INDICES, values.astype(float), gold_scores)]
        for model, values in zip(("better", "worse"), ITEM_VALUES[metric], strict=True)
    }


def test_registry_names_equal_the_stored_metric_names():
    assert set(METRICS) == set(get_args(MetricName))


@pytest.mark.parametrize(("new", "old", "expected"), [("worse", "better", "failed"), ("better", "worse", "passed")])
def test_only_a_worse_result_fails_the_score_gate(results, new, old, expected):
    changes = compute_score_changes({"model": results[new]}, {"model": results[old]})
    gates = check_gates(GateSettings(), UNCHANGED_CORPUS, changes, {})
    assert [change["verdict"] for change in changes] == [new]
    assert [gate["status"] for gate in gates if gate["name"] == "score_drop"] == [expected]


def test_worse_result_loses_the_selection_in_either_order(metric, results):
    for variants in (results, dict(reversed(results.items()))):
        assert select_best_variant("grid", variants, SelectionSettings(metric=metric)) == "better"


def test_variant_with_constant_vectors_loses_the_selection():
    variants = {
        name: [EvaluationResult("similarity", "pairs", "spearman", ITEM_COUNT, INDICES, values, INDICES)]
        for name, values in {"constant": np.ones(ITEM_COUNT), "poor": -INDICES.astype(float)}.items()
    }
    assert select_best_variant("grid", variants, SelectionSettings(metric="spearman"), "constant") == "poor"


def test_worse_result_ranks_behind(results):
    (ranking,) = build_rankings(results)
    assert [(entry.best_model, entry.is_worse) for entry in ranking.entries.values()] == [
        ("better", False),
        ("better", True),
    ]
