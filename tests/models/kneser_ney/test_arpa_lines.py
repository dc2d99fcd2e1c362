import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lexmill.models.kneser_ney.arpa_lines import LineFormatter

words = st.text(st.characters(codec="utf-8", exclude_characters=" "), min_size=1, max_size=40)


def format_text(vocabulary, ngrams, log_values):
    lines = LineFormatter(vocabulary).format_lines(np.array(ngrams, np.uint32), np.array(log_values))
    return lines.tobytes().decode()


def test_numbers_round_trip_as_float32():
    values = np.float32([*10 ** np.random.default_rng(0).uniform(-17, 1.99, 20_000), 99])
    edges = np.float32([*2.0 ** np.arange(-54, 7), *10.0 ** np.arange(-16, 2), *2**24 / 10.0 ** np.arange(6, 24)])
    values = np.concatenate([values, edges, np.nextafter(edges, 0), np.nextafter(edges, 100), np.zeros(1, np.float32)])
    lines = format_text(["a"], [[0] * len(values)], [-values, values]).splitlines()
    parsed = np.float32([[float(number) for number in line.split("\t")[::2]] for line in lines])
    np.testing.assert_array_equal(parsed.T, [-values, values])


@given(st.lists(words, min_size=1), st.booleans())
def test_words_of_any_length_are_written_between_tabs(vocabulary, has_backoffs):
    ids = list(range(len(vocabulary)))
    log_values = [[-2.5] * len(ids), [0.0] * len(ids)][: 1 + has_backoffs]
    suffix = "\t0\n" if has_backoffs else "\n"
    expected = [f"-2.5000000\t{first} {last}{suffix}" for first, last in zip(vocabulary, vocabulary[::-1], strict=True)]
    assert format_text(vocabulary, [ids, ids[::-1]], log_values) == "".join(expected)
