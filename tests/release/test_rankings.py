from dataclasses import replace

import numpy as np
import pytest

from lexmill.evaluation.results import EvaluationResult, save_results
from lexmill.release.history import compute_score_history
from lexmill.release.rankings import build_rankings, recommend_language_model, recommend_vector_model
from lexmill.release_format.file_names import RESULTS_FILE
from lexmill.report.changes import summarize_changes
from lexmill.report.page import build_history_chart
from tests.evaluation.helpers import make_accuracy_result


def get_recommendation(**results):
    return recommend_vector_model(list(results), build_rankings({model: [result] for model, result in results.items()}))


def make_bits_result(value, word_count):
    bits = value + np.random.default_rng(value).normal(0, 0.01, 50)
    items, character_counts = np.arange(50, dtype=np.uint64), np.ones(50, int)
    return EvaluationResult(
        "language_model",
        "valid",
        "bits_per_character",
        50,
        items,
        bits,
        token_counts=character_counts,
        metadata={"words": word_count},
    )


def test_recommendation_uses_only_shared_items():
    narrow, broad = (
        make_accuracy_result([0] * 20 + [1] * 80, first_item=100),
        make_accuracy_result([0] * 100 + [1] * 100),
    )
    assert narrow.score.value > broad.score.value
    assert get_recommendation(narrow=narrow, broad=broad).model == "broad"


def test_recommendation_reason_names_models_within_noise():
    recommendation = get_recommendation(
        cbow=make_accuracy_result([1] * 60 + [0] * 40),
        skipgram=make_accuracy_result([1] * 61 + [0] * 39),
        svd=make_accuracy_result([0] * 100),
    )
    assert recommendation.model == "skipgram"
    assert recommendation.reason.endswith("It ties with cbow on every dataset.")


def test_no_model_is_recommended_on_too_few_items():
    assert get_recommendation(cbow=make_accuracy_result([1] * 5), skipgram=make_accuracy_result([0] * 5)) is None


def test_language_model_is_recommended_across_vocabularies():
    results = {
        "small": [make_bits_result(5, 100)],
        "kn3": [make_bits_result(4, 900)],
        "kn5": [make_bits_result(3, 900)],
    }
    assert recommend_language_model(list(results), build_rankings(results)) == (
        "kn5",
        "Fewest bits per character on valid.",
    )


def test_language_model_recommendation_ignores_the_test_split():
    values = {"fitted": (2, 5), "sound": (3, 4)}
    results = {
        model: [make_bits_result(valid, 900), replace(make_bits_result(test, 900), dataset="test")]
        for model, (valid, test) in values.items()
    }
    assert recommend_language_model(list(results), build_rankings(results)).model == "fitted"
    test_only_results = {model: model_results[1:] for model, model_results in results.items()}
    assert recommend_language_model(list(results), build_rankings(test_only_results)) is None


def test_history_uses_only_items_shared_by_every_plotted_release(tmp_path):
    save_results([make_accuracy_result([0] * 50 + [1] * 50)], tmp_path / "v0001/cbow" / RESULTS_FILE)
    save_results([make_accuracy_result([1] * 5)], tmp_path / "v0002/cbow" / RESULTS_FILE)
    (tmp_path / "v0000/cbow").mkdir(parents=True)
    (tmp_path / "v0000/cbow" / RESULTS_FILE).write_bytes(b"PK\x03\x04 truncated")
    current = {"cbow": [make_accuracy_result([1] * 40 + [0] * 10, first_item=50)]}
    chart = build_history_chart(compute_score_history("v0003", current, sorted(tmp_path.iterdir())), {"cbow": 0})
    assert [point.y for point in chart.series[0].points] == [1, 0.8]
    assert list(chart.x_axis.ticks.values()) == ["v0003", "v0001"]


def test_history_omits_perplexity_on_a_different_text(tmp_path):
    old, new = (replace(make_bits_result(4, 900), metric="perplexity", fingerprint=text) for text in ("old", "new"))
    save_results([old], tmp_path / "v0001/kn5" / RESULTS_FILE)
    assert compute_score_history("v0002", {"kn5": [new]}, [tmp_path / "v0001"]).empty


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([], "Not comparable"),
        (["within noise"], "No clear change"),
        (["within noise", "better"], "Better"),
        (["worse"], "Worse"),
        (["worse", "better"], "Mixed"),
    ],
)
def test_summary_label_depends_only_on_significant_changes(verdicts, expected):
    change = {"model": "cbow", "dataset": "mine", "metric": "spearman", "value": 0.1, "low": 0, "high": 0.2}
    manifest = {
        "previous": "v0001",
        "models": ["cbow"],
        "changes": [change | {"verdict": verdict} for verdict in verdicts],
    }
    assert summarize_changes(manifest).label == expected
