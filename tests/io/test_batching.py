from hypothesis import given
from hypothesis import strategies as st

from lexmill.io.batching import batch_by_length


@given(st.lists(st.text(max_size=5)), st.integers(1, 12))
def test_each_batch_ends_at_the_first_item_that_reaches_min_length(texts, min_length):
    batches = list(batch_by_length(texts, min_length, padding=1))
    assert [text for batch in batches for text in batch] == texts
    assert all(len("".join(batch)) + len(batch) >= min_length for batch in batches[:-1])
    assert all(len("".join(batch[:-1])) + len(batch) - 1 < min_length for batch in batches)


def test_a_final_batch_of_zero_length_is_dropped():
    assert list(batch_by_length([b"a", b"bc", b""], 2)) == [[b"a", b"bc"]]
