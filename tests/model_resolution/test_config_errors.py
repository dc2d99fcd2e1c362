"""All of a config's mistakes are reported at once, each on one line."""

import copy
import json
import random
from pathlib import Path

import pytest

from lexmill.errors import LexmillError, list_errors
from lexmill.model_resolution.config_loader import load_config
from tests.project import Project

MANY_MISTAKES = """
corpora:
  - {name: a, sorces: [{path: a}], min_count: 0, models: [skipgrm, w], evaluation: [simlex, wordsim]}
  - {name: A, sources: [{pth: a}, {path: b, format: json}], gates: {max_score_drop: 2}}
models:
  - {name: skipgram, kind: skipgram, windw: 2, grid: {epochs: [1, 2, 3]}}
  - {name: w, kind: cbow, freeze: true, min_alpha: 0.5, grid: {alpha: [0.1, 0.2]}}
  - {name: kn, kind: kneser_ney, order: 9}
  - {name: mix, kind: mixture, of: [kn, absent], cache: maybe}
  - {name: best, kind: svd, window: 0, grid: {seed: [1, 2]}, select: spearmen}
rule_files: [absent.smk]
"""


def test_every_mistake_is_one_line_with_its_file(load_text):
    with pytest.raises(LexmillError) as exc_info:
        load_text(MANY_MISTAKES)
    lines = [line.split(": ")[:2] for line in str(exc_info.value).splitlines()]
    expected_keys = [
        *(f"corpora[0].{key}" for key in ("sorces", "min_count", "models", "evaluation", "evaluation")),
        *(f"corpora[1].{key}" for key in ("sources[0].pth", "sources[1].format", "gates.max_score_drop")),
        *("corpora", "models[0].windw", "models[1]", "models[1]", "models[2].order", "models[3].cache"),
        *("models[3].of", "models[4].window", "models[4].select.metric", "rule_files[0]"),
    ]
    assert sorted(lines) == sorted(["config.yaml", key] for key in expected_keys)
    assert "config.yaml: <rule_files[0]>: no such file" in exc_info.value.format(lambda setting: f"<{setting.key}>")


@pytest.mark.parametrize(
    "models",
    [
        "modles: [{name: m, kind: svd}]",
        "models: {name: m, kind: svd}",
        "models: [{nam: m, kind: svd}]",
        "models: [{name: m, kind: [svd]}]",
        "models: [{name: m, kind: cbow, bucket: 5, grid: {subwords: true}}]",
        "models: [{name: m, kind: kneser_ney, grid: {order: [2, 3]}, select: spearman}]",
        "models: [{name: m, kind: mixture, of: [m], cache: true}]",
        "models: [&m {name: m, kind: svd, grid: {seed: [1, 2]}}, *m]",
        "models: [{name: k, kind: nnlm, grid: {l2: [-1]}}, {name: m, kind: mixture, of: [k-l2_-1], cache: on}]",
    ],
)
def test_one_mistake_causes_no_further_errors(load_text, models):
    with pytest.raises(LexmillError) as exc_info:
        load_text(f"corpora: [{{name: a, sources: [{{path: a}}], models: [m], evaluation: []}}]\n{models}")
    assert len(str(exc_info.value).splitlines()) == 1, str(exc_info.value)


def test_each_error_names_the_file_that_has_its_key(tmp_path):
    paths = [tmp_path / "a.yaml", tmp_path / "b.yaml"]
    paths[0].write_text("corpora: [{name: a}]")
    paths[1].write_text("models: [{name: m}]")
    with pytest.raises(LexmillError) as exc_info:
        load_config(*paths)
    assert [error.file for error in list_errors(exc_info.value)] == list(map(str, paths))


def iter_slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from iter_slots(value[key])


def test_any_replaced_value_loads_or_raises_distinct_errors(load_text):
    dataset = {"name": "e", "task": "similarity", "source": {"path": "a"}, "columns": [1, 2, 3], "lines": [1, 2]}
    corpus = {"name": "a", "sources": [{"path": "a"}], "models": ["mix", "w"], "evaluation": ["standard", dataset]}
    corpus |= {"gates": {"max_score_drop": 0.1}, "tokenizer": {"kind": "words", "phrases": {"min_count": 2}}}
    models = [
        {"name": "kn", "kind": "kneser_ney", "prune": [0, 1]},
        {"name": "mix", "kind": "mixture", "of": ["kn"], "cache": True},
        {"name": "w", "kind": "cbow", "grid": {"window": [2, 3]}, "select": {"metric": "spearman"}},
    ]
    replacements = [None, True, 0, 1.5, 10**400, "", "x", "x" * 300, "\0", [], [None], [[1]], {}, {"x": 1}, [{"x": 1}]]
    generator, error_count = random.Random(0), 0
    for _ in range(300):
        content = copy.deepcopy({"corpora": [corpus], "models": models, "rule_files": ["config.yaml"]})
        for parent, key in generator.sample(list(iter_slots(content)), 2):
            parent[key] = generator.choice(replacements)
        try:
            load_text(json.dumps(content))
        except LexmillError as error:
            lines = str(error).splitlines()
            assert len(set(lines)) == len(lines), lines
            assert all(line.startswith("config.yaml: ") for line in lines)
            error_count += 1
    assert error_count > 200


def test_run_prints_all_mistakes(tmp_path):
    project = Project(tmp_path, [{"name": "m", "kind": "cbow", "epochs": 10**20}], min_cuont=2)
    Path(tmp_path, "config.yaml").write_text(Path(tmp_path, "config.yaml").read_text().replace("[]\n", "[absent]\n"))
    result = project.run_workflow()
    assert not result.succeeded
    for key in ("corpora[0].min_cuont", "corpora[0].evaluation", "models[0].epochs", "rule_files[0]"):
        assert result.output.count(f"config.yaml: {key}: ") == 1


NESTED_ALIASES = ", ".join(["&a0 [x]", *(f"&a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(9))])


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        (f"[{NESTED_ALIASES}]", [], "limit of 200,000 values"),
        (f"[{NESTED_ALIASES}]", ["--configfile", "config.yaml"], "limit of 200,000 values"),
        ("[" * 2000, ["--configfile", "config.yaml"], "limit of 32 levels"),
    ],
    ids=["aliases", "aliases-in-configfile", "brackets-in-configfile"],
)
def test_run_rejects_an_oversized_config_with_the_limit(tmp_path, kind, arguments, message):
    project = Project(tmp_path)
    (tmp_path / "config.yaml").write_text(f"models: [{{name: m, kind: {kind}}}]")
    result = project.run_workflow(*arguments, timeout=60)
    assert not result.succeeded
    assert message in result.output
