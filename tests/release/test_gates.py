from dataclasses import replace
from types import SimpleNamespace

import pytest

from lexmill.config.gates import GateSettings
from lexmill.release.comparison_result import CorpusChange, ReleaseChange
from lexmill.release.gates import apply_gates, check_gates

NORMAL_GROWTH = CorpusChange(
    old_token_count=100_000,
    new_token_count=120_000,
    old_word_count=5000,
    removed_word_count=10,
    oov_token_count=8000,
    expected_oov_rate=0.06,
)
LOW_DRIFT = {"n": 2000, "centred_cosine": 0.9, "neighbour_overlap": 0.7}


def make_change(metric, old, low, high):
    new = old + (low + high) / 2
    return {
        "model": "m",
        "dataset": "d",
        "metric": metric,
        "old": old,
        "new": new,
        "low": low,
        "high": high,
        "n": 100,
        "task": "t",
    }


def list_failed_gates(corpus=NORMAL_GROWTH, changes=(), drift=LOW_DRIFT, **limits):
    gates = check_gates(GateSettings(**limits), corpus, list(changes), {"m": drift})
    return [gate["name"] for gate in gates if gate["status"] == "failed"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, []),
        ({"corpus": replace(NORMAL_GROWTH, new_token_count=50_000)}, ["corpus_shrinkage"]),
        ({"corpus": replace(NORMAL_GROWTH, new_token_count=50_000), "max_corpus_shrinkage": None}, []),
        ({"corpus": replace(NORMAL_GROWTH, new_token_count=50_000), "max_corpus_shrinkage": 0.6}, []),
        ({"corpus": replace(NORMAL_GROWTH, removed_word_count=2000)}, ["vocabulary_shrinkage"]),
        ({"corpus": replace(NORMAL_GROWTH, oov_token_count=60_000)}, ["new_word_share"]),
        ({"corpus": replace(NORMAL_GROWTH, oov_token_count=60_000, expected_oov_rate=0.45)}, []),
        ({"corpus": CorpusChange(6, 3, 3, 3, 3, 0)}, []),
        ({"changes": [make_change("spearman", 0.6, -0.2, -0.1)]}, ["score_drop"]),
        ({"changes": [make_change("spearman", 0.6, -0.3, 0.01)]}, []),
        ({"changes": [make_change("accuracy", 0.6, 0.1, 0.2)]}, []),
        ({"changes": [make_change("perplexity", 100, 10, 20)]}, ["score_drop"]),
        ({"changes": [make_change("perplexity", 100, 1, 2)]}, []),
        ({"changes": [make_change("error", 0.7, -0.2, -0.1)]}, []),
        ({"drift": LOW_DRIFT | {"centred_cosine": 0.2}}, ["centred_cosine"]),
        ({"drift": LOW_DRIFT | {"centred_cosine": None, "neighbour_overlap": 0.02}}, ["neighbour_overlap"]),
        ({"drift": {"n": 40, "centred_cosine": 0.2, "neighbour_overlap": 0.02}}, []),
    ],
)
def test_only_the_gate_whose_limit_is_exceeded_fails(arguments, expected):
    assert list_failed_gates(**arguments) == expected


@pytest.mark.parametrize("is_reconfigured", [False, True])
def test_large_drop_with_a_wide_interval_is_held_after_new_settings(is_reconfigured):
    changes = [make_change("spearman", 0.47, -0.88, -0.04) | {"value": -0.46, "verdict": "worse"}]
    comparison = SimpleNamespace(
        previous=ReleaseChange("v0001", NORMAL_GROWTH, changes),
        diff={"models": {}},
        baseline=None,
        is_format_upgrade=False,
        stable_models=[],
        models=["m"],
        reconfigured_models=["m"] * is_reconfigured,
        unexpected_breaks=[],
    )
    assert apply_gates(GateSettings(), comparison, []).is_held == is_reconfigured
