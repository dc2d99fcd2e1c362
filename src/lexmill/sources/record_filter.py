"""`where`: compare a record's values with a config's, however each of them spells a number or a boolean."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from operator import call

from lexmill.errors import LexmillError

FILTERED_REASON = "no match for where"
# With a leading zero, digits are a code: 007 is not 7.
NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d{1,3})?", re.ASCII)
GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")  # Any other comma is a decimal comma.
NULL_SPELLINGS = ("", "null", "\\n")  # In lowercase. MySQL and Postgres write \N.
TRUE_SPELLINGS, FALSE_SPELLINGS = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
SPELLINGS_BY_VALUE = {
    "": NULL_SPELLINGS,
    "true": TRUE_SPELLINGS,
    "false": FALSE_SPELLINGS,
    "yes": ("yes", "true"),
    "no": ("no", "false"),
}
MAX_CACHED_VALUES = 4096
MAX_LISTED_VALUES = 12  # A field with more is not a category, and its values may be personal data.


class RecordFilter:
    def __init__(self, where: Mapping[str, Sequence[str]]) -> None:
        # One for each field. It takes a value as text, with one line for each item of a list.
        self.predicates = {
            field: lru_cache(MAX_CACHED_VALUES)(partial(_is_accepted, _expand_spellings(values)))
            for field, values in where.items()
        }
        self.rejected_values: dict[str, set[str]] = defaultdict(set)  # A few for each field, for an error message.

    def is_match(self, values: Sequence[str]) -> bool:
        """`values` has one for each field of `where`, in its order."""
        if all(map(call, self.predicates.values(), values, strict=True)):
            return True
        for field, value in zip(self.predicates, values, strict=True):
            self.add_rejected_value(field, value)
        return False

    def add_rejected_value(self, field: str, value: str) -> None:
        if len(examples := self.rejected_values[field]) <= MAX_LISTED_VALUES:
            examples.add(value)


def create_no_match_error(
    location: str,
    where: Mapping[str, Sequence[str]],
    values_by_field: Mapping[str, set[str]],
    skip_counts: Counter[str],
) -> LexmillError:
    """`values_by_field` is the union of the filters' `rejected_values`."""
    causes = []
    for field, predicate in RecordFilter(where).predicates.items():
        if any(map(predicate, values := sorted(values_by_field.get(field, ())))):
            continue
        if not "".join(values).strip():
            causes.append(f"{field!r} is missing or empty in all of them")
        elif len(values) <= MAX_LISTED_VALUES and "@" not in "".join(values):
            causes.append(f"{field!r} has only {', '.join(repr(value[:40]) for value in values)}")
        else:
            causes.append(f"{field!r} has other values")
    cause = ", and ".join(causes) or f"no record matches in all of {', '.join(map(repr, where))}"
    problem = f"{location}: `where` matches none of its {skip_counts[FILTERED_REASON]:,} records: {cause}"
    return LexmillError(problem, "correct the fields or values in `where`")


def _expand_spellings(values: Sequence[str]) -> frozenset[str | Decimal]:
    spellings = (spelling for value in values for spelling in SPELLINGS_BY_VALUE.get(value.strip().lower(), [value]))
    return frozenset(map(_normalize_value, spellings))


def _is_accepted(accepted_values: frozenset[str | Decimal], text: str) -> bool:
    return not accepted_values.isdisjoint(map(_normalize_value, [text, *filter(str.strip, text.split("\n"))]))


def _normalize_value(text: str) -> str | Decimal:
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    text = text.removesuffix(".") or text
    number = text.replace(",", "" if GROUPED_NUMBER.fullmatch(text) else ".")
    return Decimal(number) if NUMBER.fullmatch(number) else text
