import numpy as np
import pytest

from lexmill.errors import LexmillError
from lexmill.evaluation.comparison import compare_results
from lexmill.evaluation.perplexity import evaluate_language_model
from lexmill.evaluation.results import build_metric_rows
from lexmill.models.language_model import LanguageModel
from tests.support import make_corpus

TRAIN = ["tea is hot"] * 5 + ["road is long"]
TEST = ["tea is long", "road is hot"] * 20


class UnigramModel(LanguageModel):
    """Assigns `end_probability` to the sentence end, and distributes the rest uniformly."""

    order = 1

    def __init__(self, corpus, end_probability=0.4):
        self.words = corpus.words
        self.probabilities = np.append(np.full(self.end, (1 - end_probability) / self.end), end_probability)

    def compute_log_probabilities(self, text):
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities[self.get_targets(text)])

    def compute_distributions(self, text):
        return np.tile(self.probabilities, (len(self.get_targets(text)), 1))

    def score_and_predict(self, text):
        return self.compute_log_probabilities(text), self.compute_distributions(text).argmax(axis=1)


def evaluate_test_split(corpus, **model_options):
    return evaluate_language_model(UnigramModel(corpus, **model_options), corpus)[3:5]


def test_perplexity_and_error_count_every_word_and_sentence_end(tmp_path):
    perplexity, error = evaluate_test_split(make_corpus(tmp_path, TRAIN, test=TEST))
    assert (perplexity.sample_size, perplexity.unknown_rate) == (160, 0)
    assert perplexity.score.value == pytest.approx((0.1**3 * 0.4) ** -0.25)
    assert error.score.low < error.score.value == 0.75 < error.score.high


def test_error_is_sampled_above_max_candidates_but_perplexity_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr("lexmill.evaluation.perplexity.MAX_CANDIDATES", 1)
    perplexity, error = evaluate_test_split(make_corpus(tmp_path, TRAIN, test=["tea is hot"] * 1000 + ["tea"] * 2000))
    assert (perplexity.sample_size, error.sample_size, error.total_count) == (8000, 2000, 8000)
    assert perplexity.score.value == pytest.approx(0.1 ** (-5 / 8) * 0.4 ** (-3 / 8))
    assert error.score.value == 5 / 8


def test_smaller_vocabulary_reports_unknown_rate_and_is_not_comparable(tmp_path):
    full, small = (
        evaluate_test_split(make_corpus(tmp_path / str(min_count), TRAIN, test=TEST, min_count=min_count))
        for min_count in (1, 5)
    )
    assert small[0].score.value < full[0].score.value
    assert [build_metric_rows("kn", results)[0]["unknown_rate"] for results in (full, small)] == [0, 0.25]
    assert [compare_results(*pair) for pair in zip(small, full, strict=True)] == [None, None]


def test_different_test_text_is_not_comparable(tmp_path):
    first, second = make_corpus(tmp_path / "a", TRAIN, test=TEST), make_corpus(tmp_path / "b", TRAIN, test=TEST[::-1])
    assert compare_results(evaluate_test_split(first)[0], evaluate_test_split(second)[0]) is None


def test_same_vocabulary_in_another_frequency_order_is_comparable(tmp_path):
    old = make_corpus(tmp_path / "a", TRAIN, test=TEST)
    new = make_corpus(tmp_path / "b", TRAIN + ["road long"] * 9, test=TEST)
    difference = compare_results(
        evaluate_test_split(new, end_probability=0.25)[0], evaluate_test_split(old, end_probability=0.7)[0]
    )
    assert old.words != new.words
    assert difference.value == pytest.approx((0.125**3 * 0.25) ** -0.25 - (0.05**3 * 0.7) ** -0.25)
    assert difference.verdict == "better"


def test_empty_or_tiny_split_is_not_measurable(tmp_path):
    corpus = make_corpus(tmp_path, TRAIN, test=["tea is hot"])
    rows = build_metric_rows("kn", evaluate_language_model(UnigramModel(corpus), corpus))
    assert [(row["dataset"], row["value"], row["n"]) for row in rows] == [
        *[("valid", None, 0)] * 3,
        *[("test", None, 4)] * 2,
        ("test", None, len("teaishot")),
    ]


def test_zero_probability_raises_an_error(tmp_path):
    with pytest.raises(LexmillError, match="test split a non-finite log probability"):
        evaluate_test_split(make_corpus(tmp_path, TRAIN, test=TEST), end_probability=0)
