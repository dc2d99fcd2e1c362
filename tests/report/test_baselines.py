"""The text tasks and their baselines in a release: metrics.json, the gates, the commands and the report."""

import json

import numpy as np
import pytest

import lexmill
from lexmill.config.gates import GateSettings
from lexmill.evaluation.dataset import load_datasets
from lexmill.evaluation.results import load_results
from lexmill.io.files import read_json
from lexmill.release.comparison_result import CorpusChange
from lexmill.release.gates import check_gates
from lexmill.release.metrics_summary import format_metrics_summary
from lexmill.report.page import _should_recommend_distilled
from tests.project import SKIPGRAM, Project
from tests.support import make_topic_sentences

MODELS = (SKIPGRAM, {**SKIPGRAM, "name": "subword", "subwords": True, "bucket": 2000})
# In `faq` only an OOV word tells a topic's texts apart; in `rated` no pair shares a word.
FAQ = [(f"t{row % 6}w0 zq{row}", f"t{row % 6}w1 t{row % 6}w2 zq{row}") for row in range(90)]
RATED = [
    (
        f"t{row % 6}w{row % 5} t0w1x",
        f"t{(row + row // 30) % 6}w{row % 7 + 5}" + " t0w1x" * (row % 30 == 0),
        1 - row // 30,
    )
    for row in range(60)
]
TOPICS = [(text, text[:2]) for text in make_topic_sentences(120, seed=3)]


@pytest.fixture(scope="module")
def text_project(tmp_path_factory):
    """v0002 is aligned to v0001. v0003 has untrained vectors, and is held."""
    directory, datasets = tmp_path_factory.mktemp("project"), []
    for name, task, rows in (
        ("faq", "retrieval", [("query", "text"), *FAQ]),
        ("rated", "text_similarity", RATED),
        ("topics", "classification", [("text", "label"), *TOPICS]),
    ):
        (directory / f"{name}.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        datasets.append({"name": name, "task": task, "source": {"path": f"{name}.csv"}})
    project = Project(directory, MODELS, evaluation=datasets, holdout=0.1)
    assert project.run().succeeded
    project.write("b.txt", make_topic_sentences(60, seed=1))
    assert project.run().succeeded
    grid = {**SKIPGRAM, "grid": {"vector_size": [1, 2]}, "select": {"metric": "spearman", "dataset": "rated"}}
    del grid["vector_size"]
    project.configure([grid | {"epochs": 1, "alpha": 0.0002, "output": "sum"}], evaluation=datasets, holdout=0.1)
    project.run()
    return project


def test_every_text_task_has_baseline_rows_that_are_not_models(text_project):
    release = lexmill.load(text_project.latest)
    metrics = release.get_metrics_dataframe()
    expected = {"faq:tfidf", "faq:bm25", "rated:tfidf", "topics:tfidf"}
    expected |= {"holdout-retrieval:tfidf", "holdout-retrieval:bm25"}
    assert set(metrics[metrics["variant"].isin(["tfidf", "bm25"])]["dataset"]) == expected
    assert set(metrics["model"]) == {"skipgram", "subword"}
    changed = {change["dataset"] for change in release.manifest["changes"]}
    assert changed == {"faq", "rated", "topics", "holdout-retrieval"}
    assert format_metrics_summary(release.metrics)[-1].startswith("(BM25)    faq 1.000, holdout-retrieval")


@pytest.mark.parametrize("model", ["skipgram", "subword"])
def test_scores_are_those_of_the_published_embed(text_project, model):
    assert text_project.manifest["models"][model]["aligned_to"] == "v0001"
    vectors = lexmill.load(text_project.latest).vectors(model)
    expected = [vectors.similarity(*vectors.embed([first, second])) for first, second, _ in RATED]
    results = {result.label: result for result in load_results(text_project.latest / model / "outcomes.npz")}
    assert sorted(results["rated"].values) == pytest.approx(sorted(expected), abs=1e-6)
    command = text_project.invoke("evaluate", text_project.latest / model, "faq.csv", "--task", "retrieval", "--json")
    scores = [results[label].score.value for label in ("faq", "faq:tfidf", "faq:bm25")]
    assert [row["value"] for row in json.loads(command.stdout)] == pytest.approx(scores)


def test_release_has_no_text_and_no_unkeyed_hash_of_a_dataset(text_project):
    datasets = load_datasets(next(text_project.directory.glob("results/news/sets/*/")))
    results = load_results(text_project.latest / "skipgram/outcomes.npz")
    stored_keys = np.concatenate([result.item_keys for result in results])
    assert len(stored_keys) and not any(np.isin(dataset.keys, stored_keys).any() for dataset in datasets)
    for name in ("report.html", "metrics.json", "manifest.json"):
        assert "t0w1x" not in (text_project.latest / name).read_text()
    assert "zq" not in str([result.metadata for result in results])


def test_grid_is_selected_and_gated_on_text_similarity(text_project):
    manifest = text_project.newest_manifest
    rows = read_json(text_project.releases.list_versions()[-1] / "metrics.json")
    scores = {row["model"]: row["value"] for row in rows if row["dataset"] == "rated" and row["model"] != "skipgram"}
    assert manifest["grids"]["skipgram"]["chosen"] == max(scores, key=scores.get)
    assert {change["dataset"]: change["verdict"] for change in manifest["changes"]}["rated"] == "worse"
    assert ("score_drop", "failed") in {(gate["name"], gate["status"]) for gate in manifest["gates"]}


def test_advice_names_each_winner_and_recommends_a_distilled_model(text_project, open_page):
    page = open_page(text_project.latest / "report.html")
    advice = page.get_text("#advice")
    assert "TF-IDF beats every model on faq: 1.000 against" in advice
    assert "beats TF-IDF on rated" in advice
    assert "on topics: 1.000 against 1.000, which is within noise" in advice
    assert "{name: distilled, kind: distilled}" in advice and "teacher" in advice
    names = page.get_texts('[aria-label="Word vectors"] tbody th')
    assert [text.split()[0] for text in names] == ["skipgram", "subword", "TF-IDF", "BM25"]
    table = page.get_texts('[aria-label="Scores on faq"] tbody th')
    assert [text.split()[0] for text in table] == ["skipgram", "subword", "TF-IDF", "BM25"]


@pytest.mark.parametrize(
    ("tokens", "tokenizer", "kind", "expected"),
    [
        (200_000, "jieba", "cbow", True),
        (20_000_000, "jieba", "cbow", False),
        (200_000, "ids", "cbow", False),
        (200_000, "jieba", "distilled", False),
    ],
)
def test_distilled_model_is_recommended_only_for_small_natural_text(tokens, tokenizer, kind, expected):
    manifest = {"summary": {"tokens": tokens}, "settings": {"tokenizer": {"kind": tokenizer}}}
    assert _should_recommend_distilled(manifest | {"models": {"model": {"kind": kind}}}) == expected


@pytest.mark.parametrize(("dataset", "expected"), [("faq", "passed"), ("holdout-retrieval", "failed")])
def test_only_held_out_retrieval_has_half_the_score_limit(dataset, expected):
    change = {"model": "cbow", "task": "retrieval", "dataset": dataset, "metric": "ndcg_at_10", "n": 500}
    change |= {"old": 0.9, "new": 0.8, "value": -0.1, "low": -0.12, "high": -0.08}
    gates = check_gates(GateSettings(max_score_drop=0.1), CorpusChange(10, 10, 5, 0, 0, 0), [change], {})
    assert [gate["status"] for gate in gates if gate["name"] == "score_drop"] == [expected]
