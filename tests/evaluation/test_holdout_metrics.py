"""The two metrics that need no labels: bits per character, and retrieval on held-out text."""

import math

import numpy as np
import pytest

import lexmill
from lexmill.evaluation.text_scoring import compute_expected_ndcg
from lexmill.models.spelling import SpellingModel
from tests.project import SKIPGRAM, Project
from tests.release.helpers import KN3, make_markov_sentences, start_project

GOOD_TEXT = make_markov_sentences(1, seed=7)[0]
JUNK = ["", "!!! ???", "<unk> <unk>", "Мама мыла раму и пела песню о дальних странах весь день", "w1 " + "★" * 40]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    small = {"name": "small", "kind": "nnlm", "max_vocabulary": 5, "epochs": 1}
    start_project(
        project, [KN3, small, SKIPGRAM | {"epochs": 30}, SKIPGRAM | {"name": "weak", "vector_size": 1}], holdout=0.1
    )
    return lexmill.load(project.latest)


def get_score(release, model, dataset, metric):
    return next(
        row for row in release.metrics if (row["model"], row["dataset"], row["metric"]) == (model, dataset, metric)
    )


def test_spelling_probabilities_follow_witten_bell_smoothing():
    # The characters a, a, b and two word ends, of three types.
    model = SpellingModel(["aa", "b"])
    assert model.compute_log_probability("ab") == pytest.approx(math.log(2 / 8 * 1 / 8 * 2 / 8))
    assert model.compute_log_probability("z") == pytest.approx(math.log(3 / 8 / 2**16 * 2 / 8))


def test_small_vocabulary_wins_on_perplexity_but_not_on_bits_per_character(release):
    perplexities, bits = (
        [get_score(release, model, "valid", metric)["value"] for model in ("small", "kn")]
        for metric in ("perplexity", "bits_per_character")
    )
    assert perplexities[0] < perplexities[1] and bits[0] > bits[1]


def test_bits_per_character_of_known_words_is_their_score_over_their_characters(release):
    model = release.language_model("kn")
    expected = -model.score([GOOD_TEXT])[0] / math.log10(2) / len(GOOD_TEXT.replace(" ", ""))
    assert model.compute_bits_per_character([GOOD_TEXT, f"{GOOD_TEXT}!"]) == pytest.approx([expected] * 2)


@pytest.mark.parametrize("model", ["kn", "small"])
def test_stored_bits_per_character_agree_with_the_public_method_on_other_text(release, model):
    bits = release.language_model(model).compute_bits_per_character(make_markov_sentences(300, seed=8))
    assert get_score(release, model, "test", "bits_per_character")["value"] == pytest.approx(np.mean(bits), rel=0.03)


@pytest.mark.parametrize("junk", JUNK)
def test_junk_has_more_bits_per_character_than_good_text(release, junk):
    good_bits, junk_bits = release.language_model("kn").compute_bits_per_character([GOOD_TEXT, junk])
    assert 2 * good_bits < junk_bits < math.inf


@pytest.mark.parametrize("junk", JUNK[:4])
def test_junk_scores_below_good_text(release, junk):
    good_score, junk_score = release.language_model("kn").score([GOOD_TEXT, junk])
    assert -math.inf < junk_score < good_score


@pytest.mark.parametrize("literal", [False, True])
def test_unknown_text_has_a_high_perplexity_and_a_corpus_with_unk_keeps_its_meaning(project, literal):
    lines = [line.replace("w1", "<unk> w1") if literal else line for line in make_markov_sentences(500)]
    project.configure([KN3], min_count=20)
    project.write("a.txt", lines)
    project.run()
    model = lexmill.load(project.latest).language_model("kn")
    good, foreign, unknown = (model.perplexity([text]).value for text in (GOOD_TEXT, JUNK[3], "<unk> " * 12))
    assert foreign > 100 * good
    assert (unknown > 100 * good) != literal


def test_holdout_retrieval_needs_no_dataset_and_ranks_weak_vectors_lower(release):
    strong, weak = (get_score(release, model, "holdout-retrieval", "ndcg_at_10") for model in ("skipgram", "weak"))
    assert strong["n"] > 200 and weak["high"] < strong["low"]


def test_expected_ndcg_equals_that_of_sampled_distractors():
    rng = np.random.default_rng(0)
    queries = rng.normal(size=(300, 6))
    answers = queries + rng.normal(size=queries.shape)
    cosines = queries @ (answers / np.linalg.norm(answers, axis=1, keepdims=True)).T
    distractors = (np.arange(300)[:, None] + rng.integers(1, 300, (50, 300, 100))) % 300
    ranks = (cosines[np.arange(300)[:, None], distractors] > cosines.diagonal()[:, None]).sum(axis=2)
    expected = np.where(ranks < 10, 1 / np.log2(ranks + 2), 0).mean()
    assert compute_expected_ndcg(queries, answers).mean() == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("value", [0.0, 1.0])
def test_constant_vectors_have_no_ndcg(value):
    assert not compute_expected_ndcg(*np.full((2, 50, 4), value)).any()


def test_text_that_is_all_masked_is_not_the_most_ordinary(project):
    project.configure([KN3])
    project.write(
        "a.txt", [f"{line}. user{index}@example.org" for index, line in enumerate(make_markov_sentences(500))]
    )
    project.run()
    model = lexmill.load(project.latest).language_model("kn")
    good, signed, masked = model.compute_bits_per_character(
        [GOOD_TEXT, f"{GOOD_TEXT}. a@example.org", "xkqzjw@zzqx.ru"]
    )
    assert masked > good == pytest.approx(signed, rel=0.1)
