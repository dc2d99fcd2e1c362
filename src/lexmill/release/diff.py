"""Compare two releases: their vocabularies, their vectors' drift, and their scores on the same items."""

from pathlib import Path

from lexmill.evaluation.comparison import Difference, compare_across_releases
from lexmill.evaluation.drift import compute_model_drift, subtract_vocabulary
from lexmill.evaluation.results import EvaluationResult, ModelResults, load_results
from lexmill.io.files import read_json
from lexmill.release.comparison_result import ComparedRelease, ReleaseDiff
from lexmill.release.continuity import find_continuity_breaks
from lexmill.release_format.file_names import RESULTS_FILE, WORDS_FILE
from lexmill.release_format.manifest import Manifest, ScoreChange
from lexmill.vectors.table import WordTable, has_vectors


def load_compared_release(directory: Path, manifest: Manifest) -> ComparedRelease:
    results = {name: load_results(directory / name / RESULTS_FILE) for name in manifest["models"]}
    return ComparedRelease(directory, manifest["version"], manifest, manifest["models"], results)


def compute_diff(new: ComparedRelease, old: ComparedRelease) -> ReleaseDiff:
    new_words, old_words = read_json(new.directory / WORDS_FILE), read_json(old.directory / WORDS_FILE)
    drifts = {
        name: compute_model_drift(WordTable.load(new.directory / name), WordTable.load(old.directory / name))
        for name in new.models
        if has_vectors(new.directory / name) and has_vectors(old.directory / name)
    }
    return {
        "old": old.version,
        "new": new.version,
        "new_words": subtract_vocabulary(new_words, set(old_words)),
        "lost_words": subtract_vocabulary(old_words, set(new_words)),
        "models": drifts,
        "changes": compute_score_changes(new.results, old.results),
        "problems": [problem.message for problem in find_continuity_breaks(new, old, drifts)],
    }


def compute_score_changes(new: ModelResults, old: ModelResults) -> list[ScoreChange]:
    """Compute the difference of every primary score that is comparable."""
    return [
        _describe_change(model, result, difference)
        for model, results in new.items()
        for result in results
        for old_result in old.get(model, ())
        if result.is_primary and (difference := compare_across_releases(result, old_result))
    ]


def _describe_change(model: str, result: EvaluationResult, difference: Difference) -> ScoreChange:
    change: ScoreChange = {
        "model": model,
        "task": result.task,
        "dataset": result.dataset,
        "metric": result.metric,
        "value": difference.value,
        "low": difference.low,
        "high": difference.high,
        "new": difference.new_value,
        "old": difference.old_value,
        "n": difference.sample_size,
        "verdict": difference.verdict,
    }
    if token_count := result.metadata.get("tokens"):
        change |= {"is_paired": difference.is_paired, "characters_per_token": result.total_count / token_count}
    return change
