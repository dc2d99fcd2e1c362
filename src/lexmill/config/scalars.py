"""Unquoted YAML scalars, whose meaning depends on the type of their setting: `1.10` is a number or a name."""

from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Any

from lexmill.config.annotations import flatten_annotation


@dataclass(frozen=True)
class PlainScalar:
    """A scalar that reads as a number, a boolean or null, with its source text."""

    text: str
    value: bool | int | float | None


BLANK = PlainScalar("", None)


def get_scalar_value(value: Any) -> Any:
    return value.value if isinstance(value, PlainScalar) else value


def resolve_scalars(value: Any, annotation: Any) -> Any:
    """Convert a scalar, or a list's scalars, to what `annotation` expects. A nested mapping resolves its own."""
    return _resolve_for_types(value, flatten_annotation(annotation))


def _resolve_for_types(value: Any, types: list[Any]) -> Any:
    if Any in types:  # Resolved later, against the settings class of the model's `kind`.
        return value
    if isinstance(value, list | tuple):
        return [_resolve_for_types(item, [leaf for leaf in types if leaf is not NoneType]) for item in value]
    if isinstance(value, PlainScalar):
        # A choice such as `email` is never a boolean, which a validator may take as a shorthand.
        is_choice = any(isinstance(leaf, str) for leaf in types) and not isinstance(value.value, bool)
        accepts_text = is_choice or str in types or Path in types
        if accepts_text and value.text and type(value.value) not in types:
            return value.text
        value = value.value
    if isinstance(value, bool) and (int in types or float in types):
        return str(value).lower()  # pydantic would convert the boolean to 0 or 1, but rejects this text.
    return value
