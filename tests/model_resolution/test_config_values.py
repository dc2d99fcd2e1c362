"""Each value in a config file is read as the type of its key, and each number has a range."""

from pathlib import Path

import pytest

from lexmill.config.annotations import flatten_annotation, format_range
from lexmill.config.base import Settings
from lexmill.config.gates import GateSettings
from lexmill.errors import LexmillError
from lexmill.model_resolution.config_loader import load_config
from lexmill.model_resolution.config_reference import render_reference
from lexmill.models.word2vec.settings import ResolvedSettings


@pytest.mark.parametrize("labels", [("1.1", "1.10"), ("yes", "no"), ("1", "01"), ("null", "true")])
def test_labels_stay_as_typed(load_text, labels):
    sources = ", ".join(f"{label}: {{path: {index}.txt}}" for index, label in enumerate(labels))
    config = load_text(corpus=f"evaluation: [{{name: e, task: classification, labels: {{{sources}}}}}]")
    paths = {label: source.path for label, source in config.corpora[0].evaluation[0].labels.items()}
    assert paths == {labels[0]: "0.txt", labels[1]: "1.txt"}


@pytest.mark.parametrize("text", ["1.10", "010", "2e6", "no", "True", "0x1F"])
def test_every_text_value_stays_as_typed(load_text, text):
    Path(text).touch()
    config = load_text(
        """
        corpora:
          - name: @
            sources: [{path: @, credit: @, member: @, text_field: @}]
            tokenizer: {user_dicts: [@]}
            models: [@]
            evaluation: [{name: @, task: classification, source: {path: a}, label_field: @, credit: @}]
        models:
          - {name: @, kind: nnlm, init_from: @}
          - {name: mix, kind: mixture, of: [@], cache: yes}
          - {name: best, kind: cbow, grid: {init_from: [@]}, select: {metric: accuracy, dataset: @}}
        rule_files: [@]
        """.replace("@", text)
    )
    corpus, (nnlm, mix, best) = config.corpora[0], config.model_groups
    source, dataset = corpus.sources[0], corpus.evaluation[0]
    strings = [corpus.name, source.path, source.credit, source.member, source.text_field, *corpus.tokenizer.user_dicts]
    strings += [*corpus.models, dataset.name, dataset.label_field, dataset.credit, nnlm.name, *mix.variants[0].of]
    assert {(type(value), value) for value in [*strings, best.select.dataset]} == {(str, text)}
    assert {nnlm.variants[0].init_from, best.variants[0].init_from, *config.rule_files} == {Path(text)}


def test_column_is_an_index_only_if_it_is_an_integer(load_text):
    config = load_text(corpus="evaluation: [{name: e, task: similarity, source: {path: a}, columns: [2, yes, 1.10]}]")
    assert config.corpora[0].evaluation[0].columns == (2, "yes", "1.10")


def test_numbers_follow_yaml_1_2(load_text):
    model = load_text(model="kind: cbow, subwords: on, bucket: 2e6, epochs: 010").model_groups[0].variants[0]
    assert (model.bucket, type(model.bucket), model.epochs, model.subwords) == (2_000_000, int, 10, True)


@pytest.mark.parametrize(("word", "expected"), [("yes", True), ("On", True), ("no", False), ("OFF", False)])
def test_boolean_words_apply_to_keys_shorthands_and_grids(load_text, word, expected):
    corpus = f"tokenizer: {{lowercase: {word}, phrases: {word}}}, gates: {word}"
    config = load_text(corpus=corpus, model=f"kind: cbow, grid: {{center: [{word}]}}")
    tokenizer, model = config.corpora[0].tokenizer, config.model_groups[0].variants[0]
    assert [tokenizer.lowercase, tokenizer.phrases is not None, model.center] == [expected] * 3
    assert config.corpora[0].gates.max_score_drop == (0.05 if expected else None)
    assert model.name == f"m-center_{str(expected).lower()}"


def test_variant_names_match_those_in_published_releases(load_text):
    config = load_text(model="kind: cbow, grid: {sample: [1e-4, 1.0e-5, 0.10, 0, null]}")
    expected = ["m-sample1e-4", "m-sample1e-05", "m-sample0.1", "m-sample0", "m-sample_none"]
    assert [model.name for model in config.model_groups[0].variants] == expected


@pytest.mark.parametrize("gate", GateSettings.model_fields)
def test_gate_keeps_its_default_unless_disabled(load_text, gate):
    default = getattr(GateSettings(), gate)
    expected = {"on": default, "true": default, "": default, "off": None, "false": None, "null": None, "1": 1, "0": 0}
    actual = {
        text: getattr(load_text(corpus=f"gates: {{{gate}: {text} }}").corpora[0].gates, gate) for text in expected
    }
    assert actual == expected


def test_blank_value_keeps_the_default_and_null_does_not(load_text):
    config = load_text(corpus="gates: , min_count: ", model="kind: nnlm, max_vocabulary: , valid_size: null")
    corpus, model = config.corpora[0], config.model_groups[0].variants[0]
    assert (corpus.gates, corpus.min_count, model.max_vocabulary, model.valid_size) == (GateSettings(), 5, 30_000, None)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("kind: cbow, epochs: true", "epochs: expected an integer; the range is 1 to 1,000,000"),
        ("kind: cbow, sample: off", "sample: expected a number; the range is 0 to below 1"),
        ("kind: cbow, grid: {window: [on, 2]}", "window: expected an integer"),
        ("kind: kneser_ney, prune: [no, yes]", r"prune\[1\]: expected an integer"),
        ("kind: cbow, epochs: 99999999999999999999", "epochs: .*the range is 1 to 1,000,000"),
        ("kind: cbow, epochs: 1e30", "epochs: .*the range is 1 to 1,000,000"),
        ("kind: cbow, alpha: .inf", "alpha: .*the range is above 0 to 1,000"),
        ("kind: cbow, subwords: true, bucket: 2000000000", "bucket: .*the range is 1 to 100,000,000"),
        ("kind: cbow, subwords: true, bucket: 1e8, vector_size: 4096", "bucket=.* times vector_size=.*1,000,000 MB"),
        ("kind: nnlm, order: 1000, vector_size: 4096, hidden_size: 100000", "limit of 1,000,000 MB"),
    ],
)
def test_invalid_number_is_rejected_with_its_limit(load_text, model, message):
    with pytest.raises(LexmillError, match=message):
        load_text(model=model)


@pytest.mark.parametrize("model", ["cbow, subwords: true, bucket: 1e7, vector_size: 1000", "nnlm, hidden_size: 8192"])
def test_large_realistic_values_are_accepted(load_text, model):
    assert load_text(model=f"epochs: 100000, kind: {model}").model_groups[0].variants[0].epochs == 100_000


def iter_subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from iter_subclasses(subclass)


def test_every_numeric_key_has_both_bounds_in_the_reference():
    ranges = {
        (f"{settings_class.__module__}.{settings_class.__name__}", name): format_range(field)
        for settings_class in iter_subclasses(Settings)
        if settings_class.__module__.startswith("lexmill.") and settings_class is not ResolvedSettings
        for name, field in settings_class.model_fields.items()
        if any(leaf in (int, float) for leaf in flatten_annotation(field.annotation))
    }
    assert len(ranges) > 50
    assert [key for key, text in ranges.items() if " to " not in text] == []
    rows = render_reference().splitlines()
    for (_, name), text in ranges.items():
        assert any(row.startswith(f"| `{name}` ") and f"| {text} |" in row for row in rows), name


@pytest.mark.parametrize(("text", "expected_count"), [("false", 0), ("off", 0), ("No", 0), ("true", 9), ("[email]", 1)])
def test_mask_pii_is_a_boolean_or_a_list(tmp_path, text, expected_count):
    path = tmp_path / "config.yaml"
    path.write_text(f"corpora: [{{name: a, sources: [{{path: a}}], tokenizer: {{mask_pii: {text}}}}}]")
    assert len(load_config(path).corpora[0].tokenizer.mask_pii) == expected_count
