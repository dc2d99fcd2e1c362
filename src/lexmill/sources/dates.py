"""Read dates as databases and spreadsheets write them. The order of day and month is never guessed."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import get_args

from lexmill.config.selection import DateOrder
from lexmill.errors import Setting
from lexmill.sources.member import Member

NO_DATE_REASON, EXPIRED_REASON = "no valid date", "older than the date window"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECONDS_PER_DAY = 86_400
NULL_DATE = re.compile(r"|null|none|nan|nat|n/?a|\\n|-|0(?:\.0)?|0000-00-00[ 0:.]*", re.IGNORECASE)
NUMBER = re.compile(r"\d+(?:\.\d*)?(?:[eE]\+?\d\d?)?", re.ASCII)
# A range of numbers, the number at EPOCH, and the seconds per unit.
NUMBER_SCALES = (
    (1e4, 1e5, 25_569, SECONDS_PER_DAY),  # Excel's serial numbers, from 1927 to 2173.
    (2.4e6, 2.5e6, 2_440_587.5, SECONDS_PER_DAY),  # SQLite's Julian days.
    *((1e8 * 10**digits, 1e10 * 10**digits, 0, 10**-digits) for digits in (0, 3, 6, 9)),  # Unix time, from 1973.
)
COMPACT_DATE = re.compile(r"((?:19|20)\d{6})(\d{6}|\d{4})?(?:\.0)?", re.ASCII)
NUMERIC_DATE = re.compile(r"(\d{1,4}) ?[-/.] ?(\d\d?) ?[-/.] ?(\d{1,4})\.?(?:[T\s,]+(.*))?")
CHINESE_DATE = re.compile(r"(\d{4}|\d\d)\s*年\s*(\d\d?)\s*月\s*(\d\d?)\s*[日号]?\s*(?:星期.|周.)?(.*)")
CHINESE_MERIDIEM = re.compile(r"(?:(上午|凌晨|早上)|下午|晚上|中午)\s*([\d:.]+)")
CHINESE_TIME_UNITS = str.maketrans("时点分", ":::", "秒")
# dateutil inverts the sign of GMT+8, and rejects a zone's name after its offset.
ZONE_NAME = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|(?<=[+-]\d{4}) [A-Z(].*")
MAX_CACHED_VALUES = 1 << 17  # Above the number of seconds in a day.

type Candidates = dict[DateOrder | None, datetime]  # The key is None if the order is evident.


class DateParser:
    """Parses one field of one file. `reread_values` reads that field again, to look ahead for the order."""

    def __init__(self, member: Member, field: str, reread_values: Callable[[], Iterable[str]]) -> None:
        self._member, self._field, self._reread_values = member, field, reread_values
        self.date_format, order = member.source.date_format, member.source.date_order
        self._orders = [order] if order else list(get_args(DateOrder))  # Those that fit every date so far.

    def apply_date_format(self, text: str) -> datetime | None:
        with suppress(ValueError, re.PatternError):
            return _set_default_zone(datetime.strptime(text.strip(), self.date_format)) if self.date_format else None
        return None

    def parse_date(self, text: str) -> datetime | None:
        """Return None for an empty value and for a malformed one that is skipped. Without a zone, it is UTC."""
        if self.date_format and (moment := self.apply_date_format(text)):
            return moment
        if NULL_DATE.fullmatch(text := text.strip()):
            return None
        if not (candidates := _list_candidates(text)):
            hint = t"correct it, describe it with {Setting('date_format')}, or set {Setting('skip_malformed', 'true')}"
            if self._member.source.skip_malformed:
                return None
            raise self._member.create_error(f"{text[:40]!r} in the field {self._field!r} is not a date", hint)
        return candidates.get(None) or self._select_candidate(text, candidates)

    def _select_candidate(self, text: str, candidates: Candidates) -> datetime:
        def is_ambiguous() -> bool:
            return len({candidates[order] for order in self._orders}) > 1

        self._narrow_orders(text, candidates)
        for other_text in self._reread_values() if is_ambiguous() else ():
            if (others := _list_candidates(other_text.strip())) and None not in others:
                self._narrow_orders(other_text, others)
                if not is_ambiguous():
                    break
        if is_ambiguous():
            dates = " or ".join(f"{candidates[order]:%Y-%m-%d}" for order in self._orders)
            problem = f"{text[:40]!r} in the field {self._field!r} is ambiguous: it can be {dates}"
            settings = " or ".join(
                f"{Setting('date_order', order)} for {candidates[order]:%Y-%m-%d}" for order in self._orders
            )
            raise self._member.create_error(f"{problem}, and no other date in the file shows which", f"set {settings}")
        return candidates[self._orders[0]]

    def _narrow_orders(self, text: str, candidates: Candidates) -> None:
        if not (orders := [order for order in self._orders if order in candidates]):
            order = self._member.source.date_order
            cause = Setting("date_order", order) if order else f"other dates in the file ({' or '.join(self._orders)})"
            problem = f"{text[:40]!r} in the field {self._field!r} has another order of day and month than {cause}"
            raise self._member.create_error(problem, "write every date in the order that `date_order` states")
        self._orders = orders


def convert_to_day(moment: datetime) -> int:
    """Return the UTC date's ordinal."""
    return EPOCH.toordinal() + (moment - EPOCH).days


def find_number_scale(number: float) -> tuple[float, float] | None:
    """Return the number at EPOCH and the seconds per unit, if `number` is a plausible date."""
    if COMPACT_DATE.fullmatch(f"{number:.0f}"):
        return None
    return next(((origin, unit) for low, high, origin, unit in NUMBER_SCALES if low <= number < high), None)


def _list_candidates(text: str) -> Candidates:
    text = unicodedata.normalize("NFKC", text)
    try:
        if compact := COMPACT_DATE.fullmatch(text):
            return {None: _set_default_zone(datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}"))}
        if NUMBER.fullmatch(text):
            scale = find_number_scale(float(text))
            return {None: EPOCH + timedelta(seconds=(float(text) - scale[0]) * scale[1])} if scale else {}
        with suppress(ValueError):
            return {None: _set_default_zone(datetime.fromisoformat(text))}
        if match := CHINESE_DATE.fullmatch(text):
            return {None: datetime.combine(_create_date(*match.groups()[:3]), parse_time(match[4]))}
        if match := NUMERIC_DATE.fullmatch(text):
            time_of_day = parse_time(match[4] or "")
            dates = _list_numeric_dates(*match.groups()[:3])
            return {order: datetime.combine(day, time_of_day) for order, day in dates.items()}
        return _parse_named_month(text)
    except ValueError, OverflowError:
        return {}


@lru_cache(MAX_CACHED_VALUES)
def _list_numeric_dates(first: str, second: str, third: str) -> dict[DateOrder | None, date]:
    if len(first) == 4:
        return {None: _create_date(first, second, third)}
    arguments: dict[DateOrder, tuple[str, str, str]] = {
        "mdy": (third, first, second),
        "dmy": (third, second, first),
        "ymd": (first, second, third),
    }
    dates: dict[DateOrder | None, date] = {}
    for order, year_month_day in arguments.items():
        with suppress(ValueError):
            dates[order] = _create_date(*year_month_day)
    return dates


def _create_date(year: str, month: str, day: str) -> date:
    return date.strptime(f"{int(month)} {int(day)} {year}", "%m %d %y" if len(year) == 2 else "%m %d %Y")


@lru_cache(MAX_CACHED_VALUES)
def parse_time(text: str) -> time:
    """Parse a time of day, or raise a ValueError."""
    text = text.translate(CHINESE_TIME_UNITS).strip()
    text = CHINESE_MERIDIEM.sub(lambda match: f"{match[2].rstrip(':')} {'AM' if match[1] else 'PM'}", text).rstrip(":")
    return _parse_with_dateutil(f"2000-01-01 {text}", EPOCH).timetz()


@lru_cache(MAX_CACHED_VALUES)
def _parse_named_month(text: str) -> Candidates:
    """dateutil takes a missing part from its default, so only a complete date is the same under two defaults."""
    if not re.search(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text[:40], re.IGNORECASE):
        return {}
    moment, other_moment = (_parse_with_dateutil(text, datetime(*day)) for day in ((2000, 1, 1), (2004, 3, 3)))
    return {None: moment} if moment == other_moment else {}


def _parse_with_dateutil(text: str, default: datetime) -> datetime:
    from dateutil import parser

    # An abbreviation such as CST names several zones, so it is ignored.
    moment = parser.parse(ZONE_NAME.sub("", text[:100]), default=default, tzinfos=lambda name, offset: offset or 0)
    moment.utcoffset()  # Raises a ValueError for an offset of a day or more.
    return _set_default_zone(moment)


def _set_default_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
