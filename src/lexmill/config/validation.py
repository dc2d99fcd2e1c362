"""Convert pydantic's validation errors to LexmillErrors with the key's path, the problem and a hint."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from types import NoneType
from typing import Any, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from lexmill.config.annotations import flatten_annotation, format_range, iter_settings_classes
from lexmill.config.base import NAME_PATTERN
from lexmill.errors import LexmillError, Message, list_errors, raise_errors

# gensim's parameters, for which the closest key would be a misleading suggestion.
GENSIM_KEY_HINTS = {
    "size": "did you mean `vector_size`?",
    "iter": "did you mean `epochs`?",
    "min_count": "set it on the corpus, next to its `name`",
    "workers": "set the thread count with --cores",
    "sg": "set `kind: skipgram` or `kind: cbow`",
    "hs": "set `objective: hierarchical`",
}


class Location(NamedTuple):
    """The position of an invalid value in the settings."""

    segments: tuple[int | str, ...]  # Keys and list indices, without pydantic's labels for union members.
    parent_type: Any
    value_type: Any
    field: FieldInfo | None  # The innermost field that contains the value.


def validate_settings[Model: BaseModel](
    model: type[Model], value: Any, parent_key: str = "", extra_keys: Iterable[str] = ()
) -> Model:
    """Validate `value`. `extra_keys` are top-level keys that were removed from it, but may be suggested."""
    try:
        return model.model_validate(value)
    except ValidationError as validation_error:
        details = validation_error.errors()
    errors = []
    for location, detail in _iter_distinct_errors(model, details):
        path = "".join(f"[{segment}]" if isinstance(segment, int) else f".{segment}" for segment in location.segments)
        parent_type, key = location.parent_type, (parent_key + path).lstrip(".")
        valid_keys = [*getattr(parent_type, "model_fields", ()), *(extra_keys if parent_type is model else ())]
        if isinstance(cause := detail.get("ctx", {}).get("error"), LexmillError):
            errors += [LexmillError(error.problem, error.hint, key=key) for error in list_errors(cause)]
        else:
            errors.append(LexmillError(*_describe_error(detail, valid_keys, location), key=key))
    raise_errors(errors)
    raise AssertionError("a ValidationError has at least one error")


def find_closest_name(name: Any, valid_names: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(str(name).lower(), list(valid_names), n=1)), None)


def format_suggestion(name: Any, valid_names: Iterable[str]) -> str:
    choices = list(valid_names)
    match = find_closest_name(name, choices)
    return f"did you mean `{match}`?" if match else f"choose from {', '.join(choices)}"


def describe_non_mapping(value: Any) -> tuple[str, str]:
    return "expected a mapping", "replace the full-width `：` with `: `" if "：" in str(value) else "write {key: value}"


def get_problem_and_hint(error: ValueError) -> tuple[Message, Message]:
    return (error.problem, error.hint) if isinstance(error, LexmillError) else (str(error), "")


def _iter_distinct_errors(
    model: type[BaseModel], details: list[ErrorDetails]
) -> Iterator[tuple[Location, ErrorDetails]]:
    """Yield one error per mistake.

    pydantic also reports a misspelled key as missing, a union once per member, and a list of invalid items as empty.
    """
    errors = [(_resolve_location(model, detail["loc"]), detail) for detail in details]
    skipped = {location.segments[:end] for location, _ in errors for end in range(len(location.segments))}
    intended_keys = {
        (*location.segments[:-1], find_closest_name(location.segments[-1], location.parent_type.model_fields))
        for location, detail in errors
        if detail["type"] == "extra_forbidden"
    }
    for location, detail in errors:
        if location.segments not in skipped and not (
            detail["type"] == "missing" and location.segments in intended_keys
        ):
            skipped.add(location.segments)
            yield location, detail


def _resolve_location(model: type[BaseModel], pydantic_location: tuple[int | str, ...]) -> Location:
    segments, field = [], None
    parent_type: Any = model
    value_type: Any = model
    for segment in pydantic_location:
        if get_origin(value_type) is Union:
            members = [member for member in get_args(value_type) if member is not NoneType]
            if len(members) > 1:  # `segment` is pydantic's label for a member.
                value_type = next(iter_settings_classes(value_type), None)
                continue
            value_type = members[0]
        if segment != "[key]":  # pydantic's marker for an invalid dict key.
            segments.append(segment)
        parent_type = value_type
        if segment in getattr(parent_type, "model_fields", {}):
            field = parent_type.model_fields[segment]
            value_type = field.annotation
        else:  # An item of a tuple or dict, or an unknown key.
            value_type = next((item for item in reversed(get_args(parent_type)) if item is not ...), None)
    return Location(tuple(segments), parent_type, value_type, field)


def _describe_error(error: ErrorDetails, valid_keys: list[str], location: Location) -> tuple[Message, Message]:
    """Return the problem and the hint. Only a Literal's input is quoted: any other may be a URL with a password."""
    leaves = flatten_annotation(location.value_type)
    range_text = format_range(location.field) if location.field else ""
    range_hint = f"the range is {range_text}" if range_text and error["input"] is not None else ""
    match error["type"]:
        case "value_error":
            return get_problem_and_hint(error["ctx"]["error"])
        case "int_parsing" | "int_parsing_size":
            return "expected an integer", range_hint
        case "float_parsing":
            return "expected a number", range_hint
        case "literal_error" if isinstance(error["input"], list | dict):
            return error["msg"], ""
        case "extra_forbidden":
            key = str(error["loc"][-1])
            hint = GENSIM_KEY_HINTS.get(key) if "vector_size" in valid_keys or key == "min_count" else None
            return "unknown key", hint or format_suggestion(key, valid_keys)
        case "literal_error" if choices := [leaf for leaf in leaves if isinstance(leaf, str)]:
            return f"`{error['input']}` is not allowed", format_suggestion(error["input"], choices)
        case "missing":
            return "this key is required", ""
        case "tuple_type" | "list_type":
            return "expected a list", "write [a, b], or lines that start with `- `"
        case "model_type" | "dict_type":
            return describe_non_mapping(error["input"])
        case "too_short":
            return "the list is empty", "add an item"
        case "string_pattern_mismatch" if error["ctx"]["pattern"] == NAME_PATTERN:
            return "a name may contain only letters, digits, `_`, `.` and `-`", ""
    return error["msg"], range_hint
