import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lexmill.models.shuffling import get_shuffled_indices


@given(st.integers(1, 300), st.integers(0, 99), st.data())
def test_every_pass_is_a_permutation_for_any_split_point(total, seed, data):
    split_index = data.draw(st.integers(1, 2 * total - 1))
    indices = np.concatenate(
        [
            get_shuffled_indices(total, 0, split_index, seed),
            get_shuffled_indices(total, split_index, 2 * total - split_index, seed),
        ]
    )
    assert sorted(indices[:total]) == sorted(indices[total:]) == list(range(total))


def test_batch_covers_a_large_index_range_and_differs_between_passes():
    total = 10**12
    first, second = (
        get_shuffled_indices(total, total - 512, 512, 1),
        get_shuffled_indices(total, 2 * total - 512, 512, 1),
    )
    assert set(first * 10 // total) == set(range(10))
    assert not set(first) & set(second)
