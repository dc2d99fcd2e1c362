from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexmill.models.subsampling import compute_keep_probabilities
from lexmill.models.word2vec.hot_rows import plan_hot_rows
from lexmill.models.word2vec.negatives import compute_negative_distribution


def make_plan(token_count, thread_count, word_count=50_000, kind="cbow", alpha=0.025):
    """Plan one epoch of a Zipf-distributed text, at gensim's default settings."""
    weights = 1 / np.arange(1, word_count + 1)
    counts = np.ceil(token_count * weights / weights.sum()).astype(np.int64)
    settings = SimpleNamespace(kind=kind, alpha=alpha, epochs=1, window=5, shrink_windows=True, negative=5)
    corpus = SimpleNamespace(counts=counts)
    return plan_hot_rows(
        SimpleNamespace(
            settings=settings,
            corpus=corpus,
            keep_probabilities=compute_keep_probabilities(counts, 1e-3),
            negative_probabilities=compute_negative_distribution(counts, 0.75),
        ),
        thread_count,
    )


def test_one_thread_has_no_hot_rows():
    assert not len(make_plan(10**9, thread_count=1).merge_weights)


def test_short_training_sums_updates_except_for_the_most_frequent_words():
    periods, merge_weights = make_plan(10**6, thread_count=2)
    assert len(merge_weights) == 1024 and (merge_weights[100:] == 1).all()
    assert periods[0] < periods[-2]


def test_short_training_on_many_threads_has_no_hot_rows():
    assert not len(make_plan(10**6, thread_count=32).merge_weights)


@pytest.mark.parametrize("kind", ["cbow", "skipgram"])
def test_long_training_averages_updates_of_the_most_frequent_words(kind):
    periods, merge_weights = make_plan(10**10, thread_count=32, kind=kind)
    assert len(merge_weights) == 1024 and (periods == 64).all()
    assert (merge_weights[:20] == 1 / 32).all()


@given(st.integers(3, 10), st.integers(2, 64), st.integers(2, 2000), st.floats(0.001, 1))
def test_plan_satisfies_the_kernel_preconditions(exponent, thread_count, word_count, alpha):
    periods, merge_weights = make_plan(10**exponent, thread_count, word_count, alpha=alpha)
    assert len(periods) == len(merge_weights) <= 2 * word_count
    assert periods.dtype == np.uint32 and np.isin(periods, [1, 2, 4, 8, 16, 32, 64]).all()
    assert ((merge_weights >= np.float32(1 / thread_count)) & (merge_weights <= 1)).all()
