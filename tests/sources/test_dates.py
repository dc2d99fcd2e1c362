from collections import Counter
from datetime import date, datetime

import pytest

from lexmill.errors import LexmillError
from lexmill.sources.reading import Selection, read_blocks
from lexmill.sources.record_filter import RecordFilter
from tests.sources.helpers import make_zip, write_source
from tests.sources.tables import EXTENSIONS, get_reader_settings, serialize_rows


@pytest.fixture
def read_dates(tmp_path):
    def read_file(values, extension="csv", content=None, **settings):
        content = content or serialize_rows(extension, [{"text": "some words", "day": value} for value in values])
        settings |= {"date_field": "day", "max_age_days": 1, **get_reader_settings(extension)}
        selection = Selection(RecordFilter({}))
        blocks = read_blocks(
            *write_source(tmp_path, f"a.{extension}", content, **settings), Counter(), selection=selection
        )
        assert b"".join(blocks).count(b"\n") == len(selection.days)
        return [str(date.fromordinal(day)) for day in selection.days]

    return read_file


@pytest.mark.parametrize(
    "value",
    [
        *("2026-01-13", " 2026-01-13T23:59:59Z ", "2026-01-14 07:00:00.123456+08", "2026-01-12T20:00:00-05:00"),
        *("2026-01-13 10:00:00 UTC", "2026-01-14 02:00:00 +0800 CST", "2026-01-14 02:00 GMT+8", "2026-1-13 9:05"),
        *("1768300000", "1768300000123", "1768300000.5", "1.7683E+12", "1768300000123456789", "20260113"),
        *("20260113235959", "46035", "46035.99", "2461053.5", "2026/1/13", "2026.1.13", "2026/1/13 下午3:04"),
        *("2026年1月13日", "2026年01月13日 15时04分", "２０２６年1月13日 星期二", "13 Jan 2026", "January 13th, 2026"),
        *("13-JAN-26", "Tue, 13 Jan 2026 10:00:00 +0000", "Tue Jan 13 10:00:00 +0000 2026", "13/01/2026"),
        *("13.01.2026 15:04", "1/13/26 3:04 PM", "1/13/2026, 11:59:59 PM"),
    ],
)
def test_dates_are_read_as_their_utc_day(read_dates, value):
    assert read_dates([value]) == ["2026-01-13"]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_native_timestamps_are_read_and_null_is_skipped(read_dates, extension):
    assert read_dates([datetime(2026, 3, 4, 23, 30), None, datetime(2026, 4, 3)], extension) == [
        "2026-03-04",
        "2026-04-03",
    ]


@pytest.mark.parametrize(("later_value", "expected"), [("13/04/2026", "2026-04-03"), ("4/13/2026", "2026-03-04")])
def test_a_later_date_settles_the_order(read_dates, later_value, expected):
    assert read_dates(["03/04/2026"] * 100 + [later_value]) == [expected] * 100 + ["2026-04-13"]


def test_each_file_in_an_archive_has_its_own_order(read_dates):
    files = {
        name: f"text,day\na,03/04/2026\nb,{value}\n" for name, value in (("a.csv", "13/4/2026"), ("b.csv", "4/13/2026"))
    }
    assert read_dates([], "zip", make_zip(files)) == ["2026-04-03", "2026-04-13", "2026-03-04", "2026-04-13"]


@pytest.mark.parametrize(
    ("value", "expected_dates"),
    [
        ("03/04/2026 9:00", {"mdy": "2026-03-04", "dmy": "2026-04-03"}),
        ("26/01/05", {"dmy": "2005-01-26", "ymd": "2026-01-05"}),
    ],
)
def test_an_ambiguous_date_is_an_error_whose_hint_works(read_dates, value, expected_dates):
    with pytest.raises(LexmillError, match="in the field 'day' is ambiguous") as error:
        read_dates([value], skip_malformed=True)
    for order, expected in expected_dates.items():
        assert f"`date_order: {order}` for {expected}" in str(error.value)
        assert read_dates([value], date_order=order) == [expected]


def test_two_orders_in_one_file_are_an_error(read_dates):
    with pytest.raises(LexmillError, match=r"'1/13/2026' .* has another order"):
        read_dates(["13/1/2026", "1/13/2026"])


@pytest.mark.parametrize("value", ["yesterday", "2026", "Jan 5", "March 2026", "2026-02-30", "42", "10:30", "13012026"])
def test_an_incomplete_or_invalid_date_is_an_error(read_dates, value):
    with pytest.raises(LexmillError, match=f"'{value}' in the field 'day' is not a date"):
        read_dates([value])
    assert read_dates([value, "2026-01-05"], skip_malformed=True) == ["2026-01-05"]


def test_date_format_reads_other_dates(read_dates):
    assert read_dates(["13012026", "0000-00-00 00:00:00"], date_format="%d%m%Y") == ["2026-01-13"]


def test_a_record_that_loses_its_text_loses_its_date(read_dates):
    table = 'text,day\n,2026-01-01\nnotice,2026-01-02\n"A: one\nA: two",2026-01-03\n'
    assert read_dates([], content=table, text_pattern="A: (?P<text>.*)") == ["2026-01-03"]
