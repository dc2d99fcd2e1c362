"""Convert a column of dates or numbers. Arrow converts the usual forms, and DateParser the others."""

import math
import re
from contextlib import suppress
from datetime import timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lexmill.sources.arrow_arrays import map_distinct_values
from lexmill.sources.dates import EPOCH, SECONDS_PER_DAY, DateParser, convert_to_day, find_number_scale, parse_time

# A number, or seconds since EPOCH. A float alone would round nanoseconds and 64-bit ids.
ORDER_DTYPE = np.dtype([("integer", np.int64), ("fraction", np.float64)])
NULL_VALUE = np.iinfo(np.int64).min
MAX_NUMBER = 2**63 - 1
UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
CAST_TYPES = (pa.int64(), pa.float64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC"))
TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.]*(?: ?[AP]M)?", re.IGNORECASE)


def convert_to_order(column: pa.Array, parser: DateParser) -> np.ndarray:
    """Return an array of ORDER_DTYPE. The `integer` of an empty value is NULL_VALUE."""
    if not pa.types.is_string((column := _cast_strings(column, parser)).type):
        return _split_numbers(column)
    values, indices = map_distinct_values(column, partial(_parse_order, parser))
    return np.array(values, ORDER_DTYPE)[indices]


def convert_to_days(column: pa.Array, parser: DateParser) -> np.ndarray:
    """Return each UTC date's ordinal, or NULL_VALUE."""
    cast_column = _cast_strings(column, parser)
    if pa.types.is_temporal(cast_column.type):
        seconds = _split_numbers(cast_column)["integer"]
        return np.where(seconds == NULL_VALUE, NULL_VALUE, seconds // SECONDS_PER_DAY + EPOCH.toordinal())
    if not pa.types.is_string(cast_column.type):
        numbers = cast_column.to_numpy(zero_copy_only=False)  # A null is NaN, which has no scale.
        if (scale := find_number_scale(numbers.min())) and scale == find_number_scale(numbers.max()):
            return ((numbers - scale[0]) * scale[1] // SECONDS_PER_DAY).astype(np.int64) + EPOCH.toordinal()
    moments, indices = map_distinct_values(column, lambda value: parser.parse_date(str(value or "")))
    return np.array([convert_to_day(moment) if moment else NULL_VALUE for moment in moments], np.int64)[indices]


def _cast_strings(column: pa.Array, parser: DateParser) -> pa.Array:
    """Return `column` itself unless all of its strings are numbers, or ISO timestamps."""
    if not pa.types.is_string(column.type) or parser.date_format:
        return column
    strings = column if pc.min(pc.binary_length(column)).as_py() else pc.if_else(pc.equal(column, ""), None, column)
    for cast_type in CAST_TYPES:
        with suppress(pa.ArrowInvalid):
            strings[:8].cast(cast_type)  # A cast that fails is slow.
            return strings.cast(cast_type)
    return column


def _split_numbers(column: pa.Array) -> np.ndarray:
    values = np.zeros(len(column), ORDER_DTYPE)
    column = column.cast(pa.timestamp("ms")) if pa.types.is_date(column.type) else column
    if pa.types.is_floating(column.type):
        numbers = column.cast(pa.float64()).to_numpy(zero_copy_only=False)
        integers = np.floor(np.nan_to_num(numbers).clip(-MAX_NUMBER // 2, MAX_NUMBER // 2))
        values["integer"] = np.where(np.isnan(numbers), NULL_VALUE, integers.astype(np.int64))
        values["fraction"] = numbers - integers
        return values
    scale = UNITS_PER_SECOND[column.type.unit] if pa.types.is_timestamp(column.type) else 1
    integers = column.cast(pa.int64()).fill_null(NULL_VALUE).to_numpy()
    values["integer"] = np.where(integers == NULL_VALUE, NULL_VALUE, integers // scale)
    values["fraction"] = (integers - integers // scale * scale) / scale
    return values


def _parse_order(parser: DateParser, text: str) -> tuple[int, float]:
    if not (moment := parser.apply_date_format(text := text.strip())):
        with suppress(ValueError, OverflowError):
            number = int(text) if text.lstrip("+-").isdecimal() else float(text)
            integer = max(min(math.floor(number), MAX_NUMBER), -MAX_NUMBER)
            return integer, float(number - integer)
        with suppress(ValueError):
            moment = EPOCH.combine(EPOCH.date(), parse_time(text)) if TIME_OF_DAY.fullmatch(text) else None
    if not (moment := moment or parser.parse_date(text)):
        return NULL_VALUE, 0
    seconds, remainder = divmod(moment - EPOCH, timedelta(seconds=1))
    return seconds, remainder.microseconds / 10**6
