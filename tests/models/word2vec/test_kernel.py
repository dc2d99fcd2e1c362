import os
import subprocess
import sys

import numpy as np
import pytest

from lexmill.models.word2vec import kernel
from lexmill.models.word2vec.fast_engine import allocate_aligned, choose_shape, create_workspace
from lexmill.models.word2vec.hot_rows import WINDOWS_PER_BLOCK, HotRows
from lexmill.models.word2vec.huffman import NO_LISTS, RowLists, build_huffman_paths
from lexmill.models.word2vec.layout import Model
from lexmill.models.word2vec.simd import LANES
from lexmill.models.word2vec.targets import plan_negatives
from lexmill.models.word2vec.windows import Windows

WORD_COUNT, NGRAM_COUNT, BATCH_SIZE = 60, 30, 8
SHARED_ROWS = 2 * WORD_COUNT + NGRAM_COUNT
KINDS = pytest.mark.parametrize("is_cbow", [True, False])


def get_list(lists, word):
    return lists.values[lists.offsets[word] : lists.offsets[word + 1]].tolist()


def compute_reference_update(matrix, windows, model, alpha):
    """Evaluate each pair's gradient at the initial weights. Each pair takes all the negative samples of its draw."""
    update, words = np.zeros_like(matrix), windows.words.tolist()
    for center, (start, end) in enumerate(zip(windows.starts, windows.ends, strict=True)):
        others = [words[index] for index in range(start, end) if index != center]
        draw = abs(center // BATCH_SIZE - center % BATCH_SIZE * model.negative_lag)
        negatives = windows.negatives[min(draw, len(windows.negatives) - 1)]
        for inputs, predicted in (
            [(others, words[center])] if model.is_cbow else [([words[center]], word) for word in others]
        ):
            input_rows = [
                get_list(model.subwords, word) if len(model.subwords.offsets) else [2 * word] for word in inputs
            ]
            hidden = np.mean([matrix[rows].mean(axis=0) for rows in input_rows], axis=0)
            terms = [
                (2 * predicted + 1, 1, 1),
                *((2 * word + 1, 0, 1) for word in negatives),
            ]
            if len(model.paths.offsets):
                terms = [(branch // 2 * 2 + 1, 1 - branch % 2, 1) for branch in get_list(model.paths, predicted)]
            for row, label, weight in terms:
                error = alpha * weight * (label - 1 / (1 + np.exp(-hidden @ matrix[row])))
                update[row] += error * hidden
                np.add.at(update, np.concatenate(input_rows), error * matrix[row])
    update[model.is_frozen] = 0
    return update


def make_random_windows(rng, count, max_radius, negative_count):
    """Include a repeated word, a repeated negative sample, and one that is also a positive target."""
    words, positions = rng.integers(WORD_COUNT, size=count), np.arange(count)
    starts = np.maximum(positions - rng.integers(1, max_radius + 1, count), 0)
    ends = np.minimum(positions + rng.integers(1, max_radius + 1, count) + 1, count)
    batch_offsets = np.append(np.arange(0, count, BATCH_SIZE), count)
    negatives = rng.integers(WORD_COUNT, size=(len(batch_offsets) - 1, negative_count))
    words[2], negatives[0, :2], negatives[1, :1] = words[4], 7, words[5]
    return Windows(
        *(array.astype(np.uint32) for array in (words, starts, ends, np.ones(count), batch_offsets, negatives))
    )


def make_hot_rows(count, merge_weight):
    """Use periods of 1, 2, 4 and 8 blocks."""
    return HotRows(2 ** (np.arange(count, dtype=np.uint32) % 4), np.full(count, merge_weight, np.float32))


def make_model(is_cbow, negative, is_hierarchical=False, has_subwords=False):
    paths = build_huffman_paths(1000 // np.arange(1, WORD_COUNT + 1)) if is_hierarchical else NO_LISTS
    rng = np.random.default_rng(0)
    lists = [[2 * word, *rng.integers(2 * WORD_COUNT, SHARED_ROWS, word % 5)] for word in range(WORD_COUNT)]
    subwords = RowLists(np.cumsum([0, *map(len, lists)]), np.concatenate(lists).astype(np.uint32))
    return Model(
        is_cbow,
        WINDOWS_PER_BLOCK // BATCH_SIZE,
        2 * is_cbow,
        *plan_negatives(negative, negative, negative, 50, 6),
        6,
        paths,
        subwords if has_subwords else NO_LISTS,
        np.zeros(SHARED_ROWS, bool),
    )


def train_threads(start, model, make_windows, hot_rows, alpha, thread_count=1, target_count=6):
    """Return the update of the shared rows, padding included, after each thread has trained on the same windows."""
    shape, workspaces, row_count = choose_shape(start.shape[1], target_count), [], SHARED_ROWS
    for _ in range(thread_count):
        workspaces.append(create_workspace(row_count, model, hot_rows, 25, len(make_windows().words)))
        row_count = workspaces[-1].composed_row + 2 * len(workspaces[-1].block_words)
    matrix = allocate_aligned(row_count, len(shape.strip) * len(shape.strips) * LANES)
    matrix[:SHARED_ROWS, : start.shape[1]] = start
    before, hot_count = matrix[:SHARED_ROWS].astype(np.float64), len(hot_rows.periods)
    for workspace in workspaces:
        matrix[workspace.copy_row : workspace.composed_row] = np.tile(before[:hot_count], (2, 1))
        kernel.train_windows(matrix, shape, model, make_windows(), workspace, (alpha, alpha))
    return matrix[:SHARED_ROWS] - before


def assert_update_matches_reference(model, size=16, max_radius=3, hot_count=0, count=42, target_count=6):
    def make_windows():
        return make_random_windows(np.random.default_rng(size), count, max_radius, model.negative_counts.max())

    start = (np.random.default_rng(0).standard_normal((SHARED_ROWS, size)) * 1.2 / size**0.25).astype(np.float32)
    expected = compute_reference_update(start.astype(np.float64), make_windows(), model, 5e-5)
    update = train_threads(start, model, make_windows, make_hot_rows(hot_count, 1), 5e-5, 1, target_count)
    for rows in (slice(0, 2 * WORD_COUNT, 2), slice(1, 2 * WORD_COUNT, 2), slice(2 * WORD_COUNT, None)):
        np.testing.assert_allclose(update[rows, :size], expected[rows], atol=0.02 * abs(expected[rows]).max())
    assert not update[model.is_frozen].any()
    assert not update[:, size:].any()


@KINDS
@pytest.mark.parametrize(("size", "max_radius", "negative"), [(16, 1, 1), (100, 5, 5), (100, 25, 6), (100, 3, 15)])
def test_update_matches_the_reference_gradient(size, max_radius, negative, is_cbow):
    assert_update_matches_reference(make_model(is_cbow, negative), size, max_radius)


@KINDS
def test_update_matches_the_reference_with_padded_strips_and_another_group_size(is_cbow):
    assert_update_matches_reference(make_model(is_cbow, 9), size=363, target_count=10)


@KINDS
@pytest.mark.parametrize("has_subwords", [False, True])
@pytest.mark.parametrize("is_hierarchical", [False, True])
@pytest.mark.parametrize("has_frozen_rows", [False, True])
def test_every_variant_matches_the_reference_across_blocks_and_private_copies(
    is_cbow, has_subwords, is_hierarchical, has_frozen_rows
):
    model = make_model(is_cbow, 0 if is_hierarchical else 5, is_hierarchical, has_subwords)
    for word in range(0, WORD_COUNT * has_frozen_rows, 9):
        model.is_frozen[get_list(model.subwords, word) if has_subwords else 2 * word] = True
    assert_update_matches_reference(model, hot_count=20, count=2 * WINDOWS_PER_BLOCK + 7)


def test_shared_negative_samples_keep_their_total_weight():
    """If all the samples are one word, computing a third of them changes nothing."""

    def make_windows(negative_count=15):
        windows = make_random_windows(np.random.default_rng(0), 40, 5, negative_count)
        return windows._replace(negatives=np.full_like(windows.negatives, 7))

    start, model = np.random.default_rng(0).standard_normal((SHARED_ROWS, 16), np.float32) / 2, make_model(False, 5)
    expected = compute_reference_update(start.astype(np.float64), make_windows(5), model, 1e-5)
    counts, weights = plan_negatives(5, 5 / 3, 15, 50, 6)
    assert counts[4] < 4 * 5 / 2
    update = train_threads(
        start, model._replace(negative_counts=counts, negative_weights=weights), make_windows, make_hot_rows(0, 1), 1e-5
    )
    np.testing.assert_allclose(update[::2], expected[::2], atol=0.02 * abs(expected[::2]).max())


def test_update_matches_the_reference_with_four_lanes():
    """A generic CPU has four lanes, as Arm's NEON does. Its compiled code is cached separately."""
    script = f"""
import runpy
from lexmill.models.word2vec.simd import LANES
assert LANES == 4
module = runpy.run_path({__file__!r})
for is_cbow in (True, False):
    module["assert_update_matches_reference"](module["make_model"](is_cbow, 8, has_subwords=True), 20)
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)


def test_identical_updates_of_a_hot_row_are_averaged_across_threads():
    """Summing their updates would overshoot by a factor of 8."""
    start = np.random.default_rng(0).standard_normal((SHARED_ROWS, 16)).astype(np.float32) / 4

    def compute_update(thread_count):
        hot_rows = make_hot_rows(2 * WORD_COUNT, 1 / thread_count)
        return train_threads(
            start,
            make_model(False, 5),
            lambda: make_random_windows(np.random.default_rng(1), 40, 3, 5),
            hot_rows,
            0.05,
            thread_count,
        )

    assert abs(compute_update(1)).max() > 0.01
    np.testing.assert_allclose(compute_update(8), compute_update(1), atol=1e-6)
