import numpy as np
import pytest
from scipy import stats

from lexmill.evaluation.comparison import compare_results
from lexmill.evaluation.statistics import compute_critical_value
from tests.evaluation.helpers import make_accuracy_result, make_similarity_result


def test_accuracy_interval_equals_scipy_wilson_interval():
    for correct_count in (0, 13, 40):
        expected = stats.binomtest(correct_count, 40).proportion_ci(method="wilson")
        score = make_accuracy_result([1] * correct_count + [0] * (40 - correct_count)).score
        assert (score.low, score.high) == pytest.approx((expected.low, expected.high), abs=1e-6)


@pytest.mark.parametrize("cluster_count", [2, 5, 20, 1000])
def test_critical_value_equals_student_t_quantile(cluster_count):
    assert compute_critical_value(cluster_count) == pytest.approx(stats.t.ppf(0.975, cluster_count - 1), rel=1e-9)


def test_score_requires_twenty_items():
    assert make_accuracy_result([1] * 19).score is None
    assert make_accuracy_result([1] * 20).score.value == 1


def test_correlation_interval_has_nominal_coverage():
    rng = np.random.default_rng(0)
    true_correlation = 6 / np.pi * np.arcsin(0.6 / 2)  # Of two normal variables with a Pearson correlation of 0.6.
    scores = [
        make_similarity_result(*rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 60).T).score for _ in range(600)
    ]
    assert 0.92 < np.mean([score.low <= true_correlation <= score.high for score in scores]) < 0.98


def test_analogy_interval_has_nominal_coverage_with_clustered_questions():
    """Some answer pairs are easy and some are hard. Taken as 870 independent trials, 95% would cover about 45%."""
    rng = np.random.default_rng(1)
    cluster_keys = np.array([(first, second) for first in range(30) for second in range(30) if first != second])
    scores = [
        make_accuracy_result(
            rng.random(870) < rng.beta(0.5, 0.5, 30)[cluster_keys[:, 1]], cluster_keys=cluster_keys
        ).score
        for _ in range(300)
    ]
    assert 0.90 < np.mean([score.low <= 0.5 <= score.high for score in scores]) < 0.99


@pytest.mark.parametrize("pair_count", [12, 30])
def test_analogy_interval_has_nominal_coverage_when_a_pair_is_difficult_in_both_roles(pair_count):
    rng = np.random.default_rng(1)
    cluster_keys = np.argwhere(~np.eye(pair_count, dtype=bool))
    scores = [
        make_accuracy_result(
            rng.random(len(cluster_keys)) < rng.beta(0.5, 0.5, pair_count)[cluster_keys].mean(axis=1),
            cluster_keys=cluster_keys,
        ).score
        for _ in range(500)
    ]
    assert 0.92 < np.mean([score.low <= 0.5 <= score.high for score in scores]) < 0.98


def test_paired_correlation_interval_matches_bootstrap():
    rng = np.random.default_rng(2)
    gold_scores = rng.normal(size=300).round()
    old = gold_scores + rng.normal(size=300)
    new = old + 0.4 * gold_scores + 0.4 * rng.normal(size=300)
    ranks = stats.rankdata(np.stack([gold_scores, new, old])[:, rng.integers(300, size=(1500, 300))], axis=2)
    resampled = stats.pearsonr(ranks[0], ranks[1], axis=1)[0] - stats.pearsonr(ranks[0], ranks[2], axis=1)[0]
    difference = compare_results(make_similarity_result(gold_scores, new), make_similarity_result(gold_scores, old))
    assert difference.value == pytest.approx(
        stats.spearmanr(gold_scores, new)[0] - stats.spearmanr(gold_scores, old)[0]
    )
    assert difference.high - difference.low == pytest.approx(np.ptp(np.percentile(resampled, [2.5, 97.5])), rel=0.1)
    assert difference.verdict == "better"


def test_false_positive_rate_of_comparison_is_about_five_percent():
    rng = np.random.default_rng(3)
    verdicts = []
    for _ in range(300):
        gold_scores = rng.normal(size=50)
        verdicts.append(
            compare_results(
                *(make_similarity_result(gold_scores, gold_scores + rng.normal(size=50)) for _ in range(2))
            ).verdict
        )
        verdicts.append(compare_results(*(make_accuracy_result(rng.random(50) < 0.7) for _ in range(2))).verdict)
    assert 0.92 < verdicts.count("within noise") / len(verdicts) < 0.99


def test_comparison_uses_only_shared_items():
    all_items, easy_items = (
        make_accuracy_result([0] * 50 + [1] * 50),
        make_accuracy_result([1] * 50, first_item=50, total_count=100),
    )
    difference = compare_results(easy_items, all_items)
    assert (difference.value, difference.sample_size, difference.verdict) == (0, 50, "within noise")


def test_paired_comparison_detects_a_drop_despite_overlapping_intervals():
    old, new = make_accuracy_result([1] * 500 + [0] * 500), make_accuracy_result([1] * 480 + [0] * 520)
    assert new.score.high > old.score.low
    assert compare_results(new, old).verdict == "worse"


def test_comparison_is_none_with_too_few_shared_items():
    assert compare_results(make_accuracy_result([1] * 30), make_accuracy_result([0] * 30, first_item=20)) is None
