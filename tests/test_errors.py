import pickle
from pathlib import Path

import pytest
from pydantic import BaseModel, ValidationError, field_validator

from lexmill.errors import InvalidSettingError, LexmillError, Setting, format_message


def format_as_flag(setting):
    flag = "--" + setting.key.replace("_", "-")
    return flag if setting.value is None else f"{flag} {setting.value}"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "invalid value"),
        ({"file": "a.csv"}, "a.csv: invalid value"),
        ({"file": Path("text/a.csv"), "line": 3}, "text/a.csv, line 3: invalid value"),
        ({"key": "corpora[0].min_count"}, "corpora[0].min_count: invalid value"),
        ({"hint": "use 1"}, "invalid value; use 1"),
        ({"file": "a.yaml", "line": 3, "key": "seed", "hint": "use 1"}, "a.yaml, line 3: seed: invalid value; use 1"),
    ],
)
def test_message_joins_location_key_problem_and_hint(fields, expected):
    assert str(LexmillError("invalid value", **fields)) == expected


@pytest.mark.parametrize(
    ("setting", "expected_key", "expected_flag"),
    [
        (Setting("text_field"), "`text_field`", "--text-field"),
        (Setting("encoding", "gbk"), "`encoding: gbk`", "--encoding gbk"),
        (Setting("holdout", 0), "`holdout: 0`", "--holdout 0"),
    ],
)
def test_setting_is_formatted_as_a_config_key_or_as_a_flag(setting, expected_key, expected_flag):
    error = LexmillError(t"{setting} is missing", t"set {setting}")
    assert error.format(format_as_flag) == f"{expected_flag} is missing; set {expected_flag}"
    assert str(error) == f"{expected_key} is missing; set {expected_key}"


def test_key_is_formatted_as_a_flag():
    error = LexmillError("unknown field", file="a.csv", key="text_field")
    assert error.format(format_as_flag) == "a.csv: --text-field: unknown field"


def test_settings_in_nested_templates_are_formatted():
    inner = t"set {Setting('encoding')}"
    middle = t"either {inner}"
    message = t"{middle} or {Setting('format')}"
    assert format_message(message) == "either set `encoding` or `format`"
    assert format_message(message, format_as_flag) == "either set --encoding or --format"


@pytest.mark.parametrize("format_setting", [None, format_as_flag])
def test_conversions_and_format_specs_are_applied(format_setting):
    word, count, precision = "é", 12345, 2
    message = t"{word!r} {word!a} {word!r:>5} {count:,} {1 / 3:.{precision}f} {count=} {{literal}}"
    assert format_message(message, format_setting) == "'é' '\\xe9'   'é' 12,345 0.33 count=12345 {literal}"


@pytest.mark.parametrize("value", ["`encoding`", "`format: csv`", "a; b", "encoding: x", "{braces} %s"])
def test_values_with_message_syntax_are_unchanged(value):
    error = LexmillError(t"no column {value}", t"set {Setting('text_field', value)}", file=value)
    assert str(error) == f"{value}: no column {value}; set `text_field: {value}`"
    assert error.format(format_as_flag) == f"{value}: no column {value}; set --text-field {value}"
    plain_error = LexmillError(value)
    assert (plain_error.problem, plain_error.hint, plain_error.format(format_as_flag)) == (value, "", value)


@pytest.mark.parametrize("error_class", [LexmillError, InvalidSettingError])
def test_pickling_preserves_the_class_fields_and_settings(error_class):
    hint = t"set {Setting('encoding', 'gbk')}"
    error = error_class(t"byte {255:#x}", t"first {hint}", file=Path("a.csv"), line=3, key="source")
    restored = pickle.loads(pickle.dumps(error))
    assert (type(restored), restored.file, restored.line, restored.key) == (error_class, Path("a.csv"), 3, "source")
    assert str(restored) == "a.csv, line 3: source: byte 0xff; first set `encoding: gbk`"
    assert restored.format(format_as_flag) == "a.csv, line 3: --source: byte 0xff; first set --encoding gbk"


def test_pydantic_attaches_the_key_to_an_invalid_setting_error():
    error = InvalidSettingError(t"requires {Setting('format')}")

    class Source(BaseModel):
        member: str

        @field_validator("member")
        @classmethod
        def reject_member(cls, value):
            raise error

    with pytest.raises(ValidationError) as exception_info:
        Source(member="a.txt")
    (details,) = exception_info.value.errors()
    assert details["loc"] == ("member",)
    assert details["ctx"]["error"] is error
