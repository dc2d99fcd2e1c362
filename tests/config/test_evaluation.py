import pytest

from lexmill.config.evaluation import EvaluationSettings, resolve_datasets

SOURCE = {"path": "pairs.tsv"}


def resolve_names(language, requested):
    return [dataset.name for dataset in resolve_datasets(language, requested)]


def test_dataset_list_replaces_standard_datasets_unless_it_includes_them():
    custom = EvaluationSettings(name="custom", task="similarity", source=SOURCE)
    assert resolve_names("en", None) == ["wordsim-353", "simlex-999", "google-analogies"]
    assert resolve_names("en", ()) == []
    assert resolve_names("en", (custom,)) == ["custom"]
    assert resolve_names("zh", ("standard", "wordsim-240", custom)) == [
        "wordsim-240",
        "wordsim-297",
        "chinese-analogies",
        "custom",
    ]


def test_misspelled_dataset_name_suggests_closest_match():
    with pytest.raises(ValueError, match="simlex-999"):
        resolve_datasets("en", ("simlex999",))


def test_duplicate_dataset_names_are_rejected():
    with pytest.raises(ValueError, match="two evaluation datasets are named `simlex-999`"):
        resolve_datasets("en", ("standard", EvaluationSettings(name="simlex-999", task="similarity", source=SOURCE)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": "similarity"}, "requires `source`"),
        ({"task": "analogy", "source": SOURCE, "columns": [1, 2, 3]}, "4 different columns"),
        ({"task": "analogy", "source": SOURCE, "lines": [9, 2]}, "first <= last"),
        ({"task": "classification"}, "set either"),
        ({"task": "classification", "labels": {"good": SOURCE}}, "at least two"),
        ({"task": "classification", "source": SOURCE, "columns": [1, 2]}, "use `label_field`"),
    ],
)
def test_keys_invalid_for_the_task_are_rejected(settings, message):
    with pytest.raises(ValueError, match=message):
        EvaluationSettings(name="custom", **settings)
