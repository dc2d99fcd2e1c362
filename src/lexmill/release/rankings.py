"""Rank models on each metric, and recommend one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from statistics import fmean

from lexmill.evaluation import comparison
from lexmill.evaluation.metrics import BASELINES_BY_TASK, LANGUAGE_MODEL_TASK, METRICS
from lexmill.evaluation.results import EvaluationResult, ModelResults, ResultGroup
from lexmill.release.comparison_result import BaselineComparison, Ranking, RankingEntry, Recommendation
from lexmill.release_format.manifest import ChangeVerdict


def build_rankings(results: ModelResults) -> list[Ranking]:
    """Rank the models on each dataset's primary score."""
    groups, rankings = comparison.group_by_key(results), []
    for (task, dataset, metric), group in comparison.group_primary_results(results).items():
        entries = {model: RankingEntry(result) for model, result in group.items()}
        for fingerprint in {result.fingerprint for result in group.values()}:
            entries |= _rank_models(group, fingerprint)
        baselines = {
            variant: _restrict_baseline(copies)
            for variant in ("majority", *BASELINES_BY_TASK.get(task, ()))
            if (copies := groups.get((task, f"{dataset}:{variant}", metric)))
        }
        rankings.append(Ranking(next(iter(group.values())), entries, baselines.pop("majority", None), baselines))
    return rankings


def _restrict_baseline(copies: ResultGroup) -> EvaluationResult:
    """Each model has a copy of a baseline, on its own items. Keep the items of all the measurable ones."""
    copies = {model: result for model, result in copies.items() if result.score} or copies
    return next(iter(comparison.restrict_to_shared_items(copies).values()))


def compare_with_baselines(rankings: list[Ranking], recommended: Recommendation | None) -> list[BaselineComparison]:
    """Compare each dataset's best keyword baseline with the recommended model, or else with the best one."""
    comparisons = []
    for ranking in rankings:
        scores = {result: result.score.value for result in ranking.keyword_baselines.values() if result.score}
        if not scores:
            continue
        baseline = max(scores, key=scores.__getitem__)
        differences = {
            model: difference
            for model, entry in ranking.entries.items()
            if (difference := comparison.compare_results(entry.result, replace(baseline, variant=None)))
        }
        if differences:
            model = max(differences, key=lambda name: differences[name].value)
            model = recommended.model if recommended and recommended.model in differences else model
            beats_every_model = all(difference.verdict == "worse" for difference in differences.values())
            comparisons.append(BaselineComparison(model, baseline, differences[model], beats_every_model))
    return comparisons


def _rank_models(group: ResultGroup, fingerprint: str) -> dict[str, RankingEntry]:
    group = {model: result for model, result in group.items() if result.fingerprint == fingerprint and result.score}
    group = comparison.restrict_to_shared_items(group) if len(group) > 1 else {}
    scores = {name: METRICS[result.metric].sign * result.score.value for name, result in group.items() if result.score}
    if len(scores) < 2:
        return {}
    best_model = max(scores, key=scores.__getitem__)
    return {
        model: RankingEntry(
            group[model],
            tuple(other for other in scores if other != model),
            best_model,
            None if model == best_model else comparison.compare_results(group[model], group[best_model]),
        )
        for model in scores
    }


def recommend_vector_model(models: list[str], rankings: list[Ranking]) -> Recommendation | None:
    """Recommend the model that is within noise of the best on the most datasets, then by its mean gap to the best.

    A dominated model is skipped: one that another beats on some dataset, and matches on all the others.
    """
    if len(models) == 1:
        return Recommendation(models[0], "The only word vectors in this release.")
    # For each dataset, the entries of the models that were ranked on it.
    columns = {
        ranking.first_result.dataset: entries
        for ranking in rankings
        if not ranking.is_language_model_task
        and (entries := {model: entry for model, entry in ranking.entries.items() if entry.best_model})
    }
    if not columns:
        return None

    def count_wins(model: str) -> int:
        return sum(model in column and not column[model].is_worse for column in columns.values())

    def compute_mean_gap(model: str) -> float:
        differences = (column[model].difference if model in column else None for column in columns.values())
        return fmean(abs(difference.value) if difference else 0 for difference in differences)

    @cache
    def list_verdicts(model: str, other_model: str) -> dict[str, ChangeVerdict | None]:
        """Return the verdict on `model` against `other_model`, on each dataset where `model` is ranked."""
        return {
            name: _compare_models(column, model, other_model) for name, column in columns.items() if model in column
        }

    def is_dominated(model: str) -> bool:
        verdict_sets = (set(list_verdicts(model, other).values()) for other in models if other != model)
        return any(verdicts - {"within noise"} == {"worse"} for verdicts in verdict_sets)

    ranked_models = sorted(models, key=lambda model: (-count_wins(model), compute_mean_gap(model)))
    best_model = next(filterfalse(is_dominated, ranked_models), ranked_models[0])
    verdicts = {other: list_verdicts(best_model, other) for other in ranked_models if other != best_model}
    scope = "the one dataset" if len(columns) == 1 else f"{count_wins(best_model)} of {len(columns)} datasets"
    sentences = [f"Best, or within noise of the best, on {scope}."]
    if ties := [other for other in verdicts if set(verdicts[other].values()) == {"within noise"}]:
        sentences.append(f"It ties with {_join_names(ties)} on every dataset.")
    # The table alone does not show why a model with as many wins was not recommended.
    for other in verdicts:
        datasets = [name for name, verdict in verdicts[other].items() if verdict == "better"]
        if datasets and count_wins(other) >= count_wins(best_model):
            sentences.append(f"It beats {other} on {_join_names(datasets)}.")
    for name, column in columns.items():
        if best_model in column and column[best_model].is_worse:
            sentences.append(f"On {name}, {column[best_model].best_model} is better.")
    return Recommendation(best_model, " ".join(sentences))


def _compare_models(entries: dict[str, RankingEntry], model: str, other_model: str) -> ChangeVerdict | None:
    """Return the verdict on `model`, or None if it is not comparable with `other_model`."""
    if other_model not in entries[model].compared_models:
        return None
    difference = comparison.compare_results(entries[model].result, entries[other_model].result)
    return difference.verdict if difference else "within noise"


def recommend_language_model(models: list[str], rankings: list[Ranking]) -> Recommendation | None:
    """Recommend the model with the fewest bits per character on valid. The test split is never used."""
    if len(models) == 1:
        return Recommendation(models[0], "The only language model in this release.")
    for ranking in rankings:
        if ranking.first_result.key == (LANGUAGE_MODEL_TASK, "valid", "bits_per_character"):
            for model, entry in ranking.entries.items():
                if entry.best_model == model:
                    ties = [other for other in entry.compared_models if not ranking.entries[other].is_worse]
                    note = f", though within noise of {_join_names(ties)}" if ties else ""
                    return Recommendation(model, f"Fewest bits per character on valid{note}.")
    return None


def _join_names(names: Iterable[str]) -> str:
    *other_names, last_name = names
    return f"{', '.join(other_names)} and {last_name}" if other_names else last_name
