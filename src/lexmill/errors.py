"""The exception that users see, with its location, problem and hint kept apart."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from string.templatelib import Template, convert
from typing import Any, NamedTuple

type Message = str | Template  # A t-string where it interpolates a Setting.


class Setting(NamedTuple):
    """A config key in a message. A command that has a flag for the key shows the flag instead."""

    key: str
    value: object = None

    def __str__(self) -> str:
        return f"`{self.key}`" if self.value is None else f"`{self.key}: {self.value}`"


type SettingFormatter = Callable[[Setting], str]


class LexmillError(Exception):
    """An error that the user can fix, shown as one line: `file, line 3: key: problem; hint`."""

    def __init__(
        self, problem: Message, hint: Message = "", *, file: str | Path = "", line: int = 0, key: str = ""
    ) -> None:
        """`key` is the path of the invalid setting in the config, such as `corpora[0].min_count`."""
        super().__init__(problem, hint)
        self.problem, self.hint, self.file, self.line, self.key = problem, hint, file, line, key

    def __str__(self) -> str:
        return self.format()

    def format(self, format_setting: SettingFormatter | None = None) -> str:
        location = ", ".join(filter(None, (str(self.file), f"line {self.line}" if self.line else "")))
        key = format_setting(Setting(self.key)) if self.key and format_setting else self.key
        problem, hint = (format_message(part, format_setting) for part in (self.problem, self.hint))
        return ": ".join(filter(None, (location, key, problem))) + (f"; {hint}" if hint else "")


class InvalidSettingError(LexmillError, ValueError):
    """Raised by a settings validator: pydantic attaches the key's path only to a ValueError."""


def format_message(message: Message, format_setting: SettingFormatter | None = None) -> str:
    """Format a t-string like an f-string, except for its Settings and nested messages."""
    if isinstance(message, str):
        return message

    def format_value(value: object, conversion: Any, format_spec: str) -> str:
        if isinstance(value, Template):
            return format_message(value, format_setting)
        if isinstance(value, Setting) and format_setting:
            return format_setting(value)
        return format(convert(value, conversion), format_spec)

    return "".join(
        part if isinstance(part, str) else format_value(part.value, part.conversion, part.format_spec)
        for part in message
    )


class MultipleErrors(InvalidSettingError):
    """Independent errors in the settings, shown one per line."""

    def __init__(self, errors: Sequence[LexmillError]) -> None:
        super().__init__(f"{len(errors)} errors")
        self.errors = errors

    def format(self, format_setting: SettingFormatter | None = None) -> str:
        return "\n".join(error.format(format_setting) for error in self.errors)


def list_errors(error: LexmillError) -> Sequence[LexmillError]:
    return error.errors if isinstance(error, MultipleErrors) else [error]


def raise_errors(errors: Iterable[LexmillError]) -> None:
    """Raise a single error as it is, and several as MultipleErrors. Return if there are none."""
    if error_list := list(errors):
        raise MultipleErrors(error_list) if len(error_list) > 1 else error_list[0]
