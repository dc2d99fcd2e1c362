"""Select the best variant of a grid."""

import math

from lexmill.errors import LexmillError
from lexmill.evaluation.comparison import compare_results, group_primary_results, restrict_to_shared_items
from lexmill.evaluation.metrics import METRICS
from lexmill.evaluation.results import ModelResults, ResultGroup
from lexmill.model_resolution.grid import SelectionSettings


def select_best_variant(
    name: str, variants: ModelResults, selection: SelectionSettings, incumbent: str | None = None
) -> str:
    """Select by the metric's mean over its datasets, on the items that every variant answers. The first wins a tie.

    `incumbent`, the variant in use, stays unless it is beaten beyond noise.
    """
    selected_dataset = "valid" if selection.is_language_model_metric else selection.dataset
    sign, totals, groups = METRICS[selection.metric].sign, dict.fromkeys(variants, 0.0), []
    for (_, dataset, metric), group in group_primary_results(variants).items():
        if metric != selection.metric or selected_dataset not in (None, dataset):
            continue
        if len({result.fingerprint for result in group.values()}) > 1:
            problem = f"the variants of `{name}` have different vocabularies, so their {metric} cannot be compared"
            raise LexmillError(problem, "select by bits_per_character")
        group = restrict_to_shared_items(group)
        scores = {variant: result.score for variant, result in group.items() if result.score}
        if scores and group.keys() == variants.keys():
            groups.append(group)
            for variant in variants:  # Constant vectors have no correlation, and lose.
                totals[variant] += sign * scores[variant].value if variant in scores else -math.inf
    if not groups:
        problem = f"too few items to measure {selection.metric} for the variants of `{name}`"
        raise LexmillError(problem, "add text or an evaluation dataset with that metric, or remove `select`")
    best = max(totals, key=totals.__getitem__)
    if incumbent in totals and totals[best] - totals[incumbent] <= _compute_margin(groups, best, incumbent):
        return incumbent
    return best


def _compute_margin(groups: list[ResultGroup], first: str, second: str) -> float:
    """Return half the 95% interval of the two variants' difference, summed over independent datasets."""
    differences = filter(None, (compare_results(group[first], group[second]) for group in groups))
    return math.hypot(*((difference.high - difference.low) / 2 for difference in differences))
