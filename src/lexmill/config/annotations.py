"""Inspect a setting's type annotation: its member types and its numeric range."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.fields import FieldInfo


def flatten_annotation(annotation: Any) -> list[Any]:
    """Return the types, Literal values and Annotated metadata nested in `annotation`."""
    arguments = get_args(getattr(annotation, "__value__", annotation))  # A `type` alias has a __value__.
    return [leaf for argument in arguments for leaf in flatten_annotation(argument)] or [annotation]


def iter_settings_classes(annotation: Any) -> Iterator[type[BaseModel]]:
    return (leaf for leaf in flatten_annotation(annotation) if isinstance(leaf, type) and issubclass(leaf, BaseModel))


def format_range(field: FieldInfo) -> str:
    """Return the range of the field's number, or of those in its list, such as `1 to 4,096`; empty if it has none."""
    nested_fields = [leaf for leaf in flatten_annotation(field.annotation) if isinstance(leaf, FieldInfo)]
    constraints = [constraint for item in (field, *nested_fields) for constraint in item.metadata]
    return " to ".join(
        f"{prefix}{getattr(constraint, bound):,}"
        for bound, prefix in (("ge", ""), ("gt", "above "), ("le", ""), ("lt", "below "))
        for constraint in constraints
        if hasattr(constraint, bound)
    )
