import random

import pytest

from lexmill.errors import LexmillError
from lexmill.text.entry_finder import EntryFinder
from lexmill.text.user_dictionary import read_entries, split_entries

VALID_LINES = ["工作表 5 n", "工作表\t9", "筛选器 3", "", "饼图", "iPhone 15 7", "k8s 2", "\u200b", "a股 4"]


@pytest.mark.parametrize("seed", range(10))
def test_line_order_changes_no_entry_and_an_error_has_its_line_number(tmp_path, seed):
    def load_lines():
        (path := tmp_path / "terms.txt").write_text("\n".join(lines), encoding="utf-8")
        return split_entries(read_entries([path], lambda text: text.replace("\u200b", "")))

    rng = random.Random(seed)
    lines = rng.sample(VALID_LINES, len(VALID_LINES))
    frequencies, forced_words = load_lines()
    assert list(frequencies.items()) == [("a股", 4), ("工作表", 9), ("筛选器", 3)]
    assert sorted(forced_words) == ["iPhone 15", "饼图"]

    lines.insert(index := rng.randint(0, len(lines)), "字段 0")
    with pytest.raises(LexmillError, match="frequency 0") as error:
        load_lines()
    assert error.value.line == index + 1


@pytest.mark.parametrize("entries", [["𠮷野家"], ["𠮷野家", "工作表"]])
def test_an_entry_can_start_beyond_the_basic_multilingual_plane(entries):
    assert EntryFinder(entries, True).split("𠀀去𠮷野家😀", []) == ["𠀀去", "𠮷野家", "😀"]
