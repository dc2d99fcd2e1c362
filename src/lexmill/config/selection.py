"""The settings that select, group and weight a source's records."""

import datetime
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from lexmill.config.base import Settings
from lexmill.config.scalars import PlainScalar
from lexmill.errors import InvalidSettingError, Setting

DateOrder = Literal["mdy", "dmy", "ymd"]
RECORD_KEYS = ("where", "date_field", "group_by")  # They require a format that has fields.
MAX_AGE_DAYS = 36_500
MAX_WEIGHT = 100


class RecordSelectionSettings(Settings):
    where: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Keep the records in which every listed field has one of its values: `{status: [closed, solved], public: true}`.
    Case and surrounding whitespace are ignored, and `null` matches an empty field. A release does not show it."""
    date_field: str | None = Field(default=None, min_length=1)
    """The field that has each record's date, for `max_age_days` or `min_date`."""
    max_age_days: int | None = Field(default=None, ge=0, le=MAX_AGE_DAYS)
    """Keep the records whose date is at most this many days before the run's UTC date."""
    min_date: datetime.date | None = None
    """Keep the records from this date on, such as `2026-01-31`."""
    date_order: DateOrder | None = None
    """The order of month, day and year in a date such as `03/04/2026`. Default: as each file's other dates show."""
    date_format: str | None = Field(default=None, pattern="%")
    """A `strptime` format, such as `'%d%m%Y'`, for dates that are not recognized without one."""
    group_by: str | None = Field(default=None, min_length=1)
    """The field, such as a session's id, whose equal values join records into one document, across all files."""
    order_by: str | None = Field(default=None, min_length=1)
    """The field of numbers or dates that orders a group's records. Ties, and the default, are in file order."""
    weight: float = Field(default=1, gt=0, le=MAX_WEIGHT)
    """How many times each document occurs in the train split, after deduplication: `3` repeats, and `0.3` subsamples.
    Repetitions do not count towards `min_count` or `prune`."""

    @property
    def selector_fields(self) -> dict[str, str]:
        """The fields that select and group records, each with the key that names it."""
        keys = {getattr(self, key): key for key in ("date_field", "group_by", "order_by") if getattr(self, key)}
        return keys | dict.fromkeys(self.where, "where")

    def compute_min_date(self, run_date: datetime.date) -> datetime.date | None:
        """Return the first date of the window on `run_date`, or None without a window."""
        if self.max_age_days is None:
            return self.min_date
        return max(run_date - datetime.timedelta(self.max_age_days), self.min_date or datetime.date.min)

    @model_validator(mode="before")
    @classmethod
    def _wrap_single_values(cls, content: Any) -> Any:
        if not (isinstance(content, Mapping) and isinstance(where := content.get("where"), Mapping)):
            return content
        lists = {field: value if isinstance(value, list | tuple) else [value] for field, value in where.items()}
        return {**content, "where": {str(field): list(map(_format_scalar, lists[field])) for field in lists}}

    @field_validator("where")
    @classmethod
    def _validate_where(cls, where: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for field, values in where.items():
            if not (field and values):
                raise InvalidSettingError(f"the field {field!r} has no name or no values", "write {status: [closed]}")
        return dict(sorted(where.items()))

    def iter_conflicts(self) -> Iterator[InvalidSettingError]:
        yield from super().iter_conflicts()
        has_window = self.max_age_days is not None or self.min_date is not None
        if has_window and not self.date_field:
            key = "min_date" if self.max_age_days is None else "max_age_days"
            yield InvalidSettingError(t"{Setting(key)} requires `date_field`", "set it to the field that has the date")
        if self.date_field and not has_window:
            yield InvalidSettingError("`date_field` requires `max_age_days` or `min_date`", "set one, or remove it")
        if self.order_by and not self.group_by:
            yield InvalidSettingError("`order_by` requires `group_by`", "set it to the field that identifies a group")
        for key in ("date_order", "date_format"):
            if getattr(self, key) and not (self.date_field or self.order_by):
                yield InvalidSettingError(t"{Setting(key)} requires `date_field` or `order_by`", "remove it")


def _format_scalar(value: Any) -> Any:
    """Keep a YAML scalar's own spelling, since `007` and `no` may be codes."""
    if isinstance(value, PlainScalar):
        return "" if value.value is None else value.text
    return "" if value is None else str(value) if isinstance(value, int | float | datetime.date) else value
