import numpy as np
import pytest
from gensim.models import Word2Vec
from hypothesis import given
from hypothesis import strategies as st

from lexmill.models.subsampling import compute_keep_probabilities
from lexmill.models.word2vec import Settings
from lexmill.models.word2vec.defaults import resolve_settings
from lexmill.models.word2vec.huffman import build_huffman_paths
from lexmill.models.word2vec.negatives import build_negative_table, compute_negative_distribution
from lexmill.models.word2vec.windows import WindowSampler, split_into_spans
from tests.support import make_corpus


def make_sampler(directory, lines, min_count=1, **options):
    corpus = make_corpus(directory, lines, min_count=min_count)
    return WindowSampler(resolve_settings(Settings(name="m", kind="cbow", **options), corpus), corpus)


def test_subsampling_and_negative_distribution_match_gensim():
    counts = 100_000 // np.arange(1, 200)
    model = Word2Vec(vector_size=2, sample=1e-3, ns_exponent=0.6)
    model.build_vocab_from_freq({f"w{row}": count for row, count in enumerate(counts)})
    np.testing.assert_allclose(
        compute_keep_probabilities(counts, 1e-3)[:-1], model.wv.expandos["sample_int"] / 2**32, 1e-6
    )
    np.testing.assert_allclose(compute_negative_distribution(counts, 0.6).cumsum(), model.cum_table / 2**31, 1e-6)


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=50))
def test_the_negative_table_gives_each_word_its_probability_within_the_stated_error(counts):
    expected = np.array(counts) / sum(counts)
    table, point_count = build_negative_table([f"w{row}" for row in range(len(counts))], expected, 1), 512 * len(counts)
    actual = np.bincount(table, minlength=len(counts)) / len(table)
    assert (abs(actual - expected) <= 4 * np.sqrt(expected / point_count) + 10 / point_count).all()


def test_negative_table_keeps_most_slots_when_words_are_added_and_change_rank():
    rng, words = np.random.default_rng(0), np.array([f"w{row}" for row in range(5300)])
    counts = 1e5 / np.arange(1, len(words) + 1)
    grown_counts = counts + rng.poisson(counts / 10)
    order = np.argsort(-grown_counts)
    old, new = (
        table_words[build_negative_table(table_words.tolist(), compute_negative_distribution(table_counts, 0.5), 1)]
        for table_words, table_counts in ((words[:5000], counts[:5000]), (words[order], grown_counts[order]))
    )
    assert np.mean(old == new) > 0.9


@given(st.lists(st.integers(1, 10**6), min_size=2, max_size=40))
def test_huffman_codes_are_distinct_and_as_short_as_gensims(counts):
    counts = np.sort(counts)[::-1]
    offsets, values = build_huffman_paths(counts)
    model = Word2Vec(vector_size=2, hs=1, negative=0, min_count=1, sorted_vocab=False)
    model.build_vocab_from_freq({f"w{row}": count for row, count in enumerate(counts)})
    assert counts @ np.diff(offsets) == counts @ list(map(len, model.wv.expandos["code"]))
    assert len(set(values[offsets[:-1]])) == len(counts)  # No two words share the branch to their leaf.
    assert (values[offsets[1:] - 1] // 2 == 0).all()


def test_a_sentence_gets_the_same_draws_whatever_precedes_it(tmp_path):
    line = " ".join(f"w{index % 7}" for index in range(70))
    reversed_line = " ".join(line.split()[::-1])
    first, second = (
        make_sampler(tmp_path / str(index), lines, sample=0.02).draw_windows(0, 140, epoch=3)
        for index, lines in enumerate(([line, reversed_line], [reversed_line, line]))
    )
    count = 1  # Of the first sentence's windows.
    while count < len(first.words) and first.starts[count] < count:
        count += 1
    batch_count = -(-count // 4)
    assert 10 < count < 70
    assert first.words[:count].tolist() == second.words[-count:].tolist()
    assert (first.ends - first.starts)[:count].tolist() == (second.ends - second.starts)[-count:].tolist()
    assert first.negatives[:batch_count].tolist() == second.negatives[-batch_count:].tolist()


@given(st.lists(st.integers(0, 90), min_size=1, max_size=30).filter(any))
def test_spans_cover_the_text_and_never_isolate_one_word_of_a_sentence(lengths):
    offsets = np.cumsum([0, *lengths])
    spans = split_into_spans(offsets, 20)
    assert [position for start, end in spans for position in range(start, end)] == list(range(offsets[-1]))
    assert all(end - start <= 40 and (start in offsets or abs(offsets - start).min() > 1) for start, end in spans)


def test_windows_skip_unknown_tokens_and_stop_at_sentence_boundaries(tmp_path):
    lines = ["a rare b a", "", "b <unk> a"]
    sampler = make_sampler(tmp_path, lines, min_count=2, window=1, sample=0)
    words, starts, ends, _, batch_offsets, _ = sampler.draw_windows(0, 7, epoch=0)
    assert (words.tolist(), batch_offsets.tolist()) == ([0, 1, 0, 1, 0], [0, 3, 5])
    assert (starts.tolist(), ends.tolist()) == ([0, 0, 1, 3, 3], [2, 3, 3, 5, 5])


def test_subsampling_window_sizes_and_negatives_follow_their_distributions(tmp_path):
    line = "a " * 16_000 + "b " * 3_000 + "c " * 1_000
    sampler = make_sampler(tmp_path, [line], window=4, sample=0.05, negative=7, ns_exponent=0.75)
    words, _, ends, _, _, negatives = sampler.draw_windows(0, 20_000, epoch=0)
    assert np.bincount(words) == pytest.approx([5_000, 2_732, 1_000], rel=0.04)
    assert np.bincount(ends - np.arange(len(words)) - 1)[1:] / len(words) == pytest.approx([0.25] * 4, abs=0.02)
    fractions = [np.mean(negatives == word) for word in range(3)]
    assert fractions == pytest.approx(np.array([8, 3**0.75, 1]) / (9 + 3**0.75), abs=0.03)
    assert not np.array_equal(words, sampler.draw_windows(0, 20_000, epoch=1).words)
