"""Compare models, or releases, on the items that all of them answer."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lexmill.evaluation import statistics
from lexmill.evaluation.metrics import METRICS, Metric
from lexmill.evaluation.results import EvaluationResult, ModelResults, ResultGroup, ResultKey
from lexmill.release_format.manifest import ChangeVerdict

ROUNDING_TOLERANCE = 1e-6  # Rounding can shift every item equally, which would count as a significant difference.
MIN_SHARED_FRACTION = 0.1


@dataclass(frozen=True)
class Difference:
    """New minus old, in the metric's units, with its 95% interval."""

    value: float
    low: float
    high: float
    new_value: float  # Both values are computed on the shared items.
    old_value: float
    sample_size: int
    verdict: ChangeVerdict
    is_paired: bool = True


def group_by_key(model_results: ModelResults) -> dict[ResultKey, ResultGroup]:
    groups: dict[ResultKey, ResultGroup] = {}
    for model, results in model_results.items():
        for result in results:
            groups.setdefault(result.key, {})[model] = result
    return groups


def group_primary_results(model_results: ModelResults) -> dict[ResultKey, ResultGroup]:
    groups = group_by_key(model_results)
    return {key: group for key, group in groups.items() if all(result.is_primary for result in group.values())}


def restrict_to_shared_items(group: ResultGroup) -> ResultGroup:
    """Restrict each result to the items that all of them answer, in the same order."""
    shared_keys = reduce(np.intersect1d, (result.item_keys for result in group.values()))
    return {
        model: result.select_items(np.intersect1d(result.item_keys, shared_keys, return_indices=True)[1])
        for model, result in group.items()
    }


def compare_results(new: EvaluationResult, old: EvaluationResult) -> Difference | None:
    """Return the paired difference, or None if `key` or `fingerprint` differs or too few items are shared."""
    if (new.key, new.fingerprint) != (old.key, old.fingerprint):
        return None
    new, old = restrict_to_shared_items({"new": new, "old": old}).values()
    if new.estimate is None or old.estimate is None:
        return None
    metric = METRICS[new.metric]
    (new_value, new_influence), (old_value, old_influence) = new.estimate, old.estimate
    variance, cluster_count = statistics.compute_variance(new_influence - old_influence, new.cluster_keys)
    if metric.scale == "proportion":
        # Add half a discordant pair each way, so that a few are never significant (Agresti and Min 2005).
        variance += 1 / new.sample_size**2
    margin = statistics.compute_critical_value(cluster_count) * math.sqrt(variance) + ROUNDING_TOLERANCE
    low, high = new_value - old_value - margin, new_value - old_value + margin
    if metric.scale == "log":
        new_value, old_value = math.exp(new_value), math.exp(old_value)
        low, high = old_value * math.expm1(low), old_value * math.expm1(high)
    return Difference(
        new_value - old_value, low, high, new_value, old_value, new.sample_size, _classify_interval(metric, low, high)
    )


def compare_across_releases(new: EvaluationResult, old: EvaluationResult) -> Difference | None:
    """As `compare_results`, but if the text or the tokenizer was replaced, compare each release's own holdout."""
    shared_count = len(np.intersect1d(new.item_keys, old.item_keys)) if new.key == old.key else 0
    difference = compare_results(new, old)
    if new.key != old.key or METRICS[new.metric].scale != "linear" or not (new.score and old.score):
        return difference
    if difference and shared_count >= MIN_SHARED_FRACTION * min(len(new.item_keys), len(old.item_keys)):
        return difference
    value = new.score.value - old.score.value
    margin = math.hypot(new.score.high - new.score.value, old.score.high - old.score.value) + ROUNDING_TOLERANCE
    low, high = value - margin, value + margin
    verdict = _classify_interval(METRICS[new.metric], low, high)
    return Difference(value, low, high, new.score.value, old.score.value, new.sample_size, verdict, is_paired=False)


def _classify_interval(metric: Metric, low: float, high: float) -> ChangeVerdict:
    return "within noise" if low <= 0 <= high else "better" if metric.sign * low > 0 else "worse"
