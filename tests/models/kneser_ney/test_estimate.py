import tracemalloc
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from lexmill.corpus.store import Sentences
from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.models import kneser_ney
from lexmill.models.kneser_ney import estimate, sorting
from tests.models.language_models import make_zipf_sentences, to_lists, train_language_model
from tests.support import make_corpus


class ReferenceKneserNey:
    """Chen and Goodman's formulas on dictionaries, with KenLM's pruning rule."""

    def __init__(self, sentences, order, id_count, prune=()):
        self.order, self.id_count = order, id_count
        padded = [("<s>", *sentence, "</s>") for sentence in sentences]
        orders = range(1, order + 1)
        self.raw_counts = Counter(ids[i : i + n] for ids in padded for n in orders for i in range(len(ids) - n + 1))
        del self.raw_counts[("<s>",)]
        extensions = Counter(ngram[1:] for ngram in self.raw_counts)
        self.adjusted_counts, counts_of_counts = defaultdict(dict), defaultdict(Counter)
        for ngram, raw_count in self.raw_counts.items():
            count = raw_count if len(ngram) == order or ngram[0] == "<s>" else extensions[ngram]
            self.adjusted_counts[ngram[:-1]][ngram[-1]] = count
            counts_of_counts[len(ngram)][count] += 1
        self.discounts = {n: self.estimate_discounts(counts_of_counts[n]) for n in orders}
        self.thresholds = [*prune, *[max(prune, default=0)] * order]

    @staticmethod
    def estimate_discounts(n):
        if n[1] and n[2] and n[3]:
            y = n[1] / (n[1] + 2 * n[2])
            discounts = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            if min(discounts) > 0:
                return discounts
        return [0.5, 1, 1.5]

    def compute_probability(self, context, word):
        lower_order_probability = self.compute_probability(context[1:], word) if context else 1 / self.id_count
        counts = self.adjusted_counts[context]
        discounted = {
            next_word: count - self.discounts[len(context) + 1][min(count, 3) - 1]
            for next_word, count in counts.items()
            if self.raw_counts[(*context, next_word)] > self.thresholds[len(context)]
        }
        total = sum(counts.values()) or 1
        return discounted.get(word, 0) / total + (1 - sum(discounted.values()) / total) * lower_order_probability

    def compute_probabilities(self, sentences):
        padded = [("<s>", *sentence, "</s>") for sentence in sentences]
        return [
            self.compute_probability(ids[max(0, i - self.order + 1) : i], ids[i])
            for ids in padded
            for i in range(1, len(ids))
        ]


def assert_matches_reference(directory, train, test, order, prune=(), min_count=1):
    corpus = make_corpus(directory / "corpus", train, test=test, min_count=min_count)
    model = train_language_model(corpus, directory, "kn", "kneser_ney", order=order, prune=prune)
    reference = ReferenceKneserNey(to_lists(corpus.split("train")), order, len(corpus.words) + 2, prune)
    expected = reference.compute_probabilities(to_lists(corpus.split("test")))
    np.testing.assert_allclose(np.exp(model.compute_log_probabilities(corpus.split("test"))), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("order", "prune"), [*((order, ()) for order in range(1, 7)), (3, (0, 1)), (5, (0, 0, 1)), (4, (0, 1, 2, 5))]
)
def test_probabilities_match_the_reference_implementation(tmp_path, order, prune):
    assert_matches_reference(
        tmp_path, make_zipf_sentences(700, word_count=300), make_zipf_sentences(60, 1, 300), order, prune, 2
    )


tiny_texts = st.lists(st.lists(st.sampled_from(["a", "b", "c", "<unk>"]), max_size=8).map(" ".join), min_size=1)


@settings(max_examples=40)
@given(train=tiny_texts, test=tiny_texts, order=st.integers(1, 6), threshold=st.integers(0, 2))
def test_any_tiny_corpus_matches_the_reference_implementation(tmp_path_factory, train, test, order, threshold):
    assert_matches_reference(tmp_path_factory.mktemp("tiny"), train, train + test, order, (0, threshold)[:order])


def test_a_tiny_corpus_uses_the_fallback_discounts(tmp_path):
    model = train_language_model(make_corpus(tmp_path / "corpus", ["a b"]), tmp_path, "kn", "kneser_ney", order=2)
    # a, b and </s> each have discounted probability 0.5 / 3; the remaining 0.5 is uniform over them and <unk>.
    unigram = 0.5 / 3 + 0.5 / 4
    assert np.exp(model.compute_log_probabilities(Sentences.from_lists([[0, 1]]))) == pytest.approx(
        [0.5 + 0.5 * unigram] * 3
    )
    assert read_json(tmp_path / "kn/model.json")["details"]["fallback_orders"] == [1, 2]


def test_word_ids_above_uint16_stay_distinct(tmp_path):
    corpus = make_corpus(tmp_path / "corpus", [" ".join(f"w{word:05}" for word in range(66_000))])
    model = train_language_model(corpus, tmp_path, "kn", "kneser_ney", order=2)
    assert model.score_and_predict(Sentences.from_lists([[65_990, 65_991]]))[1][1:].tolist() == [65_991, 65_992]


@pytest.mark.parametrize(
    "train", [make_zipf_sentences(300), ["a " * 900], ["a"] * 500], ids=["mixed", "long", "repeated"]
)
@pytest.mark.parametrize("threads", [1, 3])
def test_counting_in_many_runs_writes_identical_files(tmp_path, monkeypatch, train, threads):
    corpus = make_corpus(tmp_path / "corpus", train)
    train_language_model(corpus, tmp_path, "one_run", "kneser_ney", prune=(0, 0, 1))
    monkeypatch.setattr(estimate, "_compute_working_bytes", lambda *_: 4000)
    monkeypatch.setattr(estimate, "MIN_BYTES_PER_THREAD", 1000)
    monkeypatch.setattr(estimate, "BLOCK_NODES", 7)
    monkeypatch.setattr(sorting, "BLOCK_ROWS", 11)
    train_language_model(corpus, tmp_path, "many_runs", "kneser_ney", threads, prune=(0, 0, 1))
    one_run, many_runs = (
        {path.name: path.read_bytes() for path in (tmp_path / name).glob("*.npy")} for name in ("one_run", "many_runs")
    )
    assert len(one_run) == 13
    assert many_runs == one_run
    assert not list((tmp_path / "many_runs-checkpoints").iterdir())


@pytest.mark.parametrize("word_count", [1, 500], ids=["one n-gram", "all different"])
@pytest.mark.parametrize("threads", [1, 8])
def test_peak_allocation_stays_within_a_budget_smaller_than_the_corpus(tmp_path, monkeypatch, word_count, threads):
    corpus = make_corpus(tmp_path / "corpus", [" ".join(f"w{word}" for word in range(500))])
    train_language_model(corpus, tmp_path, "compiled", "kneser_ney")
    tokens = np.random.default_rng(0).integers(word_count, size=10**6, dtype=np.int32)
    np.save(corpus.directory / "train.tokens.npy", tokens)
    np.save(corpus.directory / "train.offsets.npy", np.array([0, 10**6]))
    monkeypatch.setattr(estimate, "OVERHEAD_MB", 297)
    monkeypatch.setattr(estimate, "MIN_WORKING_MB", 1)
    monkeypatch.setattr(estimate, "MIN_BYTES_PER_THREAD", 1 << 20)
    monkeypatch.setattr(estimate, "BLOCK_NODES", 4096)
    monkeypatch.setattr(sorting, "BLOCK_ROWS", 4096)
    tracemalloc.start()
    train_language_model(corpus, tmp_path, "kn", "kneser_ney", threads, memory_mb=300, prune=(0,))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 3 << 20


def test_a_budget_too_small_for_the_vocabulary_is_rejected(tmp_path):
    corpus = make_corpus(tmp_path / "corpus", [" ".join(map(str, range(120_000)))])
    with pytest.raises(
        LexmillError, match=r"memory_mb=300 is too small for 120,000 words; increase it to at least \d+"
    ):
        train_language_model(corpus, tmp_path, "kn", "kneser_ney", memory_mb=300)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"prune": [1]}, "start with 0"),
        ({"prune": [0, 2, 1]}, "must be non-decreasing"),
        ({"order": 1, "prune": [0, 1]}, "order is 1"),
    ],
)
def test_invalid_prune_thresholds_are_rejected(overrides, message):
    with pytest.raises(ValidationError, match=message):
        kneser_ney.Settings(name="kn", **overrides)
