"""Compare a staged release's models with each other and with earlier releases. Nothing is evaluated here."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lexmill.evaluation.results import ModelResults
from lexmill.release.candidate import Candidate, StagedRelease
from lexmill.release.comparison_result import ComparedRelease, Comparison, ReleaseChange
from lexmill.release.continuity import compare_phrases, find_continuity_breaks, list_stable_models
from lexmill.release.corpus_change import compute_corpus_change, is_text_rewritten
from lexmill.release.diff import compute_diff, compute_score_changes, load_compared_release
from lexmill.release.history import compute_score_history
from lexmill.release.import_change import (
    MAX_MISSING_FRACTION,
    compute_import_change,
    describe_missing_words,
    is_retokenized,
)
from lexmill.release.imported_vectors import ImportedVectors
from lexmill.release.rankings import (
    build_rankings,
    compare_with_baselines,
    recommend_language_model,
    recommend_vector_model,
)
from lexmill.release.settings_diff import describe_changed_defaults
from lexmill.release_format.manifest import Manifest, Provenance, read_manifest

MAX_SMALL_GROWTH = 1.25  # Up to this ratio of tokens, the drift gates are strict.
MAX_FEATURED_MODELS = 8  # Each of vector and language models: a large grid has too many for one page.


def compare_release(
    candidate: Candidate,
    staged: StagedRelease,
    earlier_releases: Sequence[Path],
    baseline: Path | None,
    imported: ImportedVectors | None,
) -> Comparison:
    """`earlier_releases` is oldest first."""
    comparison = _compare_models(staged, earlier_releases)
    if imported and imported.is_init_of(staged.models):
        comparison = replace(comparison, since_import=compute_import_change(imported, staged.directory))
    if staged.previous is None:
        return comparison
    old_manifest = read_manifest(staged.previous)
    comparison = _add_previous_changes(comparison, candidate, staged, staged.previous, old_manifest)
    if baseline is None or baseline == staged.previous or comparison.needs_new_baseline:
        return comparison
    peak_token_count = old_manifest.get("peak_token_count", 0)
    return replace(comparison, baseline=_compare_with_baseline(candidate, staged, baseline, peak_token_count))


def _compare_models(staged: StagedRelease, earlier_releases: Sequence[Path]) -> Comparison:
    """Rank the models. The fields for the previous release and the baseline are those of a first release."""
    published_results = staged.get_results(staged.models)
    vector_models = [name for name, model in staged.models.items() if model["dimensions"]]
    language_models = [name for name, model in staged.models.items() if model["language_model"]]
    rankings = build_rankings(published_results)
    vector_recommendation = recommend_vector_model(vector_models, rankings)
    language_recommendation = recommend_language_model(language_models, rankings)
    recommended = {item.model for item in (vector_recommendation, language_recommendation) if item}
    featured = _select_featured(vector_models, recommended) + _select_featured(language_models, recommended)
    return Comparison(
        diff=None,
        previous=None,
        baseline=None,
        needs_new_baseline=True,
        is_format_upgrade=False,
        models=list(staged.models),
        reconfigured_models=[],
        unexpected_breaks=[],
        warnings=[],
        rankings=rankings,
        grid_rankings={
            name: build_rankings(staged.get_results(grid["variants"])) for name, grid in staged.grids.items()
        },
        vector_recommendation=vector_recommendation,
        language_recommendation=language_recommendation,
        featured_models=list(dict.fromkeys(featured)),
        scores=_join_metadata(staged.metrics, published_results),
        history=compute_score_history(staged.version, staged.get_results(featured), earlier_releases),
        baseline_comparisons=compare_with_baselines(rankings, vector_recommendation),
    )


def _add_previous_changes(
    comparison: Comparison, candidate: Candidate, staged: StagedRelease, previous: Path, old_manifest: Manifest
) -> Comparison:
    """Return `comparison` with the changes since `previous`, the release in use."""
    corpus, provenance = candidate.corpus, candidate.provenance
    follows_import = old_manifest.get("is_imported", False)  # Such vectors were trained on the held-out text too.
    is_rewritten = follows_import or is_text_rewritten(corpus, provenance, old_manifest)
    results = staged.get_results(staged.evaluated_models)
    new = ComparedRelease(staged.directory, staged.version, provenance, staged.models, results)
    old = _apply_reference_results(load_compared_release(previous, old_manifest), staged, is_rewritten)
    diff, corpus_change = compute_diff(new, old), compute_corpus_change(corpus, provenance, previous, old_manifest)

    phrase_problems, warnings = compare_phrases(corpus, staged.directory, previous)
    diff["problems"] += phrase_problems
    warnings += describe_changed_defaults(provenance, staged.models, old.models)
    has_high_turnover = corpus_change.window and corpus_change.window.has_high_turnover
    unexpected_breaks = [
        problem.message
        for problem in find_continuity_breaks(new, old, diff["models"])
        if problem.is_unexpected and not (problem.is_drift and has_high_turnover)
    ]
    if follows_import and (since_import := comparison.since_import) and since_import["missing_count"]:
        message = describe_missing_words(since_import)
        is_other_text = since_import["missing_fraction"] > MAX_MISSING_FRACTION
        (diff["problems"] if is_other_text or is_retokenized(since_import) else warnings).append(message)
        if is_other_text:
            unexpected_breaks.append(message)

    old_settings, new_settings = old_manifest.get("configured_models", {}), provenance["configured_models"]
    reconfigured_models = [
        name for name in staged.models if name in old_settings and old_settings[name] != new_settings.get(name)
    ]
    is_small_change = corpus_change.new_token_count <= MAX_SMALL_GROWTH * corpus_change.old_token_count
    stable_models = list_stable_models(new, old) if is_small_change and not (is_rewritten or has_high_turnover) else []
    is_format_upgrade = old_manifest["format_version"] == 1
    has_same_baseline_key = _get_baseline_key(provenance) == _get_baseline_key(old_manifest)
    return replace(
        comparison,
        diff=diff,
        previous=ReleaseChange(old.version, corpus_change, diff["changes"]),
        needs_new_baseline=is_format_upgrade or follows_import or not has_same_baseline_key,
        is_format_upgrade=is_format_upgrade,
        reconfigured_models=reconfigured_models,
        unexpected_breaks=unexpected_breaks,
        warnings=warnings,
        stable_models=[name for name in stable_models if name not in reconfigured_models],
    )


def _compare_with_baseline(
    candidate: Candidate, staged: StagedRelease, baseline: Path, peak_token_count: int
) -> ReleaseChange:
    manifest = read_manifest(baseline)
    scores = compute_score_changes(staged.get_results(staged.models), load_compared_release(baseline, manifest).results)
    corpus_change = compute_corpus_change(candidate.corpus, candidate.provenance, baseline, manifest, is_previous=False)
    return ReleaseChange(baseline.name, replace(corpus_change, peak_token_count=peak_token_count), scores)


def _apply_reference_results(old: ComparedRelease, staged: StagedRelease, is_rewritten: bool) -> ComparedRelease:
    """Replace the stored results that were computed again, because the datasets or the scoring changed.

    If `is_rewritten`, the old models trained on much of the new held-out text, so their results on it are left out.
    """
    results = dict(old.results)
    for name in staged.models.keys() & results.keys():
        rescored = staged.evaluated_models[name].reference_results
        rescored = [result for result in rescored if not (is_rewritten and result.is_on_holdout)]
        results[name] = list({result.key: result for result in (*results[name], *rescored)}.values())
    return old._replace(results=results)


def _select_featured(models: list[str], recommended: set[str]) -> list[str]:
    selected = sorted(models, key=lambda model: model not in recommended)[:MAX_FEATURED_MODELS]
    return [model for model in models if model in selected]


def _join_metadata(metrics: pd.DataFrame, results: ModelResults) -> pd.DataFrame:
    """Keep the models in `results`, in that order. A section's row gets the metadata of its dataset."""
    keys = ["model", "task", "dataset_name"]
    rows = [(model, result.task, result.dataset, result.metadata) for model in results for result in results[model]]
    metadata = pd.DataFrame(rows, columns=[*keys, "metadata"]).drop_duplicates(keys)
    return metadata.merge(metrics.assign(dataset_name=metrics["dataset"].str.replace("[/:].*", "", regex=True)))


def _get_baseline_key(provenance: Provenance) -> tuple[object, ...]:
    """Return what must stay the same for a baseline to apply."""
    return provenance["tokenizer_key"], provenance["settings"]["gates"]
