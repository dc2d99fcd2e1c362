import pytest

from lexmill.config.evaluation import EvaluationSettings
from lexmill.config.source import SourceSettings
from lexmill.config.validation import validate_settings
from lexmill.errors import LexmillError


def test_top_level_validator_error_has_no_key_and_keeps_its_settings():
    with pytest.raises(LexmillError) as exc_info:
        validate_settings(SourceSettings, {"path": "a", "format": "python"})
    assert exc_info.value.key == ""
    message = exc_info.value.format(lambda setting: f"--{setting.key}")
    assert message == "--format requires --text_field; set it to the name of the string to read"


@pytest.mark.parametrize(
    ("settings", "expected_key", "expected_hint"),
    [
        ({"task": "analogies"}, "task", "did you mean `analogy`?"),
        ({"source": {"path": "a", "split": "tests"}}, "source.split", "did you mean `test`?"),
        ({"labels": {"credit": {"path": "a", "format": "json"}}}, "labels.credit.format", "did you mean `jsonl`?"),
        ({"labels": {"good": {"pth": "a"}}}, "labels.good.pth", "did you mean `path`?"),
        ({"columns": [1, None]}, "columns[1]", ""),
    ],
)
def test_key_and_hint_are_resolved_through_unions_and_dicts(settings, expected_key, expected_hint):
    with pytest.raises(LexmillError) as exc_info:
        validate_settings(EvaluationSettings, {"name": "custom", "task": "classification"} | settings)
    assert (exc_info.value.key, exc_info.value.hint) == (expected_key, expected_hint)
