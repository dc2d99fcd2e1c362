import pytest

from lexmill.io.tables import WHITESPACE, detect_separator, read_rows, scan_preamble, split_cells


@pytest.mark.parametrize(
    ("line", "separator", "expected"),
    [
        ("a,,b", ",", ["a", "", "b"]),
        ('"a, b", "say ""hi"""', ",", ["a, b", 'say "hi"']),
        ('"a",5"', ",", ["a", '5"']),
        ('"\tquote\t8', "\t", ['"', "quote", "8"]),
        ('"" \t no\u00a0break', WHITESPACE, ['""', "no\u00a0break"]),
    ],
)
def test_cells_are_unquoted_unless_the_quote_is_literal(line, separator, expected):
    assert split_cells(line, separator) == expected


@pytest.mark.parametrize(("min_score_ratio", "expected"), [(1, ","), (0.5, ";")])
def test_the_first_separator_within_the_score_ratio_is_selected(min_score_ratio, expected):
    scores = {"\t": 1, ";": 2, ",": 4, "|": 4}
    assert detect_separator(scores.get, scores, min_score_ratio) == expected


def test_the_header_search_stops_at_the_first_data_row():
    assert scan_preamble(["Title", "HEADER", "1", "HEADER"], str.isupper, str.isdigit) == ([1], 2)
    assert scan_preamble(["Title"], str.isupper, str.isdigit) == ([], 1)


@pytest.mark.parametrize(
    ("has_literal_quotes", "max_row_lines", "expected"),
    [
        (False, None, [(1, ["1", "a\nb\nc"]), (4, ["2", "d"])]),
        (False, 2, [(1, None), (2, ["b"]), (3, ['c"']), (4, ["2", "d"])]),
        (True, None, [(1, ["1", '"a']), (2, ["b"]), (3, ['c"']), (4, ["2", "d"])]),
    ],
)
def test_the_lines_of_a_quoted_cell_are_joined_or_reread(has_literal_quotes, max_row_lines, expected):
    lines = enumerate(['1,"a', "b", 'c"', "2,d"], 1)
    rows = read_rows(lines, ",", lambda *_: has_literal_quotes, "a.csv", max_row_lines)
    assert [(line_number, cells) for line_number, _, cells in rows] == expected
