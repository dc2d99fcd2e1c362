"""Render a report from invented results, without training."""

from lexmill.release.comparison_result import Comparison
from lexmill.release.history import compute_score_history
from lexmill.release.rankings import build_rankings, recommend_vector_model
from lexmill.release_format.tables import build_metrics_dataframe
from lexmill.report.page import write_report


def render_report(directory, manifest, results, featured_models):
    """`directory` has the tokenizer, and each of `featured_models`."""
    rankings = build_rankings(results)
    comparison = Comparison(
        *(None, None, None, True, False, [], [], [], []),
        rankings=rankings,
        grid_rankings={},
        vector_recommendation=recommend_vector_model(list(results), rankings),
        language_recommendation=None,
        featured_models=featured_models,
        scores=build_metrics_dataframe([]).assign(dataset_name=""),
        history=compute_score_history(manifest["version"], {}, []),
    )
    write_report(directory, manifest, comparison)
    return directory / "report.html"
