import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from lexmill.evaluation.aligned_vectors import AlignedVectors
from lexmill.evaluation.drift import compute_model_drift
from lexmill.vectors.alignment import compute_residual, fit_transform
from lexmill.vectors.table import WordTable


def make_table(vectors, words=None, counts=100):
    words = words or [f"w{row}" for row in range(len(vectors))]
    return WordTable(words, np.broadcast_to(counts, len(words)), np.array(vectors, np.float32))


def test_transform_aligns_shared_words_and_also_applies_to_a_new_word():
    old = make_table([[1, 0], [0, 1], [0.6, 0.8]], ["cat", "dog", "eel"], counts=1)
    rotated = np.array([[0.6, 0.8], [0, 1], [-1, 0], [-0.8, 0.6]])
    new = make_table(3 * rotated + [5, -2], ["fox", "cat", "dog", "eel"], counts=1)
    aligned = fit_transform(new, old).apply(new.vectors)
    np.testing.assert_allclose(aligned, [[0.8, -0.6], [1, 0], [0, 1], [0.6, 0.8]], atol=1e-5)


@given(st.integers(2, 40), st.integers(1, 12), st.integers(0, 99))
def test_transform_scales_all_distances_equally(word_count, dimensions, seed):
    new, old = map(make_table, np.random.default_rng(seed).normal(size=(2, word_count, dimensions)))
    distances, old_distances = pdist(fit_transform(new, old).apply(new.vectors)), pdist(new.vectors)
    np.testing.assert_allclose(distances / distances.max(), old_distances / old_distances.max(), atol=1e-4)


def test_rare_words_do_not_affect_the_transform():
    old = np.random.default_rng(0).normal(size=(1000, 4))
    new = np.concatenate([old[:50], -old[50:]])
    counts = [100] * 50 + [5] * 950
    transform = fit_transform(make_table(new, counts=counts), make_table(old, counts=counts))
    np.testing.assert_allclose(transform.matrix, np.eye(4), atol=1e-5)


def test_tables_without_a_shared_word_have_no_transform():
    assert fit_transform(make_table([[1, 0]], ["cat"]), make_table([[1, 0]], ["dog"])) is None


def test_residual_is_zero_for_equal_tables_and_the_root_of_two_for_unrelated_ones():
    first, second = map(make_table, np.random.default_rng(0).normal(size=(2, 1000, 8)) + 10)
    assert compute_residual(first, first) == 0
    assert compute_residual(first, second) == pytest.approx(2**0.5, abs=0.05)


def test_alignment_errors_do_not_accumulate_over_releases(tmp_path):
    rng = np.random.default_rng(0)
    truth, previous_directory, residuals = rng.normal(size=(60, 16)), None, []
    for night in range(40):
        rotation = np.linalg.qr(rng.normal(size=(16, 16)))[0]
        trained = make_table((truth + 0.4 * rng.normal(size=truth.shape)) @ rotation)
        aligned = AlignedVectors.create(trained, previous_directory)
        aligned.save(previous_directory := tmp_path / str(night))
        residuals.append(compute_residual(aligned.table, WordTable.load(tmp_path / "0")))
    assert np.mean(residuals[-5:]) < 1.03 * np.mean(residuals[1:6])


def test_drift_is_rotation_invariant_and_ranks_the_changed_word_first():
    rng = np.random.default_rng(0)
    old = rng.normal(size=(400, 8))
    new = old @ np.linalg.qr(rng.normal(size=(8, 8)))[0]
    new[7] *= -1
    drift = compute_model_drift(make_table(new), make_table(old))
    assert drift["centred_cosine"] > 0.99 and drift["neighbour_overlap"] > 0.95
    assert drift["moved_most"][0]["word"] == "w7"


def test_common_mean_vector_does_not_mask_drift():
    new, old = map(make_table, np.random.default_rng(0).normal(size=(2, 1000, 8)) + 10)
    assert compute_model_drift(new, old)["centred_cosine"] < 0.2
