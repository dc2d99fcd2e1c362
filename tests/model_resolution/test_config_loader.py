import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from lexmill.errors import LexmillError
from lexmill.model_resolution.config_loader import load_config, parse_config
from lexmill.model_resolution.config_reference import build_json_schema, render_reference

ROOT = Path(__file__).parents[2]
CORPUS = {"name": "news", "sources": [{"path": "text"}]}
KNESER_NEY = {"name": "kn", "kind": "kneser_ney"}
CBOW = {"name": "cbow", "kind": "cbow"}


def make_config(models=None, **corpus):
    return {"corpora": [CORPUS | corpus]} | ({"models": models} if models else {})


def list_model_names(content):
    config = parse_config(content)
    return list(config.get_corpus_models(config.corpora[0]))


def test_omitted_models_use_the_defaults():
    assert list_model_names(make_config()) == ["cbow", "skipgram", "nnlm", "kn5", "mix"]


def test_null_key_uses_its_default():
    assert parse_config(make_config(tokenizer=None) | {"models": None}) == parse_config(make_config())


@pytest.mark.parametrize("text", ["0123", "1.10", "2024_01", "2024-01-02", "2024-13-45", "no"])
def test_name_and_path_are_not_coerced_from_strings(tmp_path, text):
    (tmp_path / "config.yaml").write_text(f"corpora: [{{name: {text}, sources: [{{path: {text}}}]}}]")
    corpus = load_config(tmp_path / "config.yaml").corpora[0]
    assert (corpus.name, corpus.sources[0].path) == (text, text)


def test_mixture_includes_its_components_in_dependency_order():
    assert list_model_names({"corpora": [CORPUS | {"models": ["mix"]}]}) == ["nnlm", "kn5", "mix"]


def test_grid_expands_into_named_variants():
    content = make_config([CBOW | {"grid": {"window": [2, 5], "engine": ["fast"], "alpha": [0.05]}}])
    assert list_model_names(content) == ["cbow-window2-engine_fast-alpha0.05", "cbow-window5-engine_fast-alpha0.05"]
    assert [model.window for model in parse_config(content).model_groups[0].variants] == [2, 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"corpus": []}, "corpus: unknown key; did you mean `corpora`?"),
        (make_config(min_cuont=2), "corpora[0].min_cuont: unknown key; did you mean `min_count`?"),
        (make_config(sources=[{"pth": "a"}]), "corpora[0].sources[0].pth: unknown key; did you mean `path`?"),
        (
            make_config(tokenizer={"kind": "Jieba"}),
            "corpora[0].tokenizer.kind: `Jieba` is not allowed; did you mean `jieba`",
        ),
        (make_config(min_count=0), "corpora[0].min_count: Input should be greater than or equal to 1"),
        (make_config(sources={"path": "a"}), "corpora[0].sources: expected a list"),
        (make_config(name="../up"), "corpora[0].name: a name may contain only"),
        (make_config(name="index.html"), "the name `index.html` is reserved"),
        (
            make_config(evaluation=[{"name": "a", "tsk": "analogy"}]),
            "evaluation[0].tsk: unknown key; did you mean `task`",
        ),
        (make_config(evaluation=["simlex"]), "corpora[0].evaluation: no built-in"),
        (make_config([CBOW | {"windw": 2}]), "models[0].windw: unknown key; did you mean `window`?"),
        (make_config([CBOW | {"iter": 2}]), "models[0].iter: unknown key; did you mean `epochs`?"),
        (make_config([CBOW | {"min_count": 2}]), "models[0].min_count: unknown key; set it on the corpus"),
        (make_config([CBOW | {"name": "words.json"}]), "the name `words.json` is reserved"),
        (make_config([CBOW | {"gird": {}}]), "models[0].gird: unknown key; did you mean `grid`?"),
        (make_config([CBOW | {"kind": "skip-gram"}]), "models[0].kind: unknown model type `skip-gram`; did you mean"),
        (make_config([CBOW, CBOW | {"name": "CBOW"}]), "duplicate name `CBOW`"),
        (make_config([CBOW | {"name": "tokenizer"}]), "the name `tokenizer` is reserved"),
        (make_config([CBOW | {"grid": {"window": [0]}}]), "models[0].window"),
        (make_config([CBOW | {"grid": {"window": [2, 2]}}]), "models[0].grid: `window` has duplicate values"),
        (make_config([CBOW | {"select": "spearman"}]), "`select` requires a `grid`"),
        (
            make_config([CBOW | {"grid": {"window": [2]}, "select": "perplexity"}]),
            "only language models have perplexity",
        ),
        (
            make_config([CBOW | {"grid": {"window": [2]}, "select": "spearman"}], evaluation=[]),
            "no dataset with the metric",
        ),
        (make_config([KNESER_NEY | {"grid": {"order": [2]}, "select": "spearman"}]), "has no word vectors"),
        (
            make_config([KNESER_NEY | {"grid": {"order": [2]}, "select": {"metric": "error", "dataset": "test"}}]),
            "on the valid split",
        ),
        (
            make_config([KNESER_NEY | {"grid": {"order": [2]}, "select": "perplexity"}], holdout=0),
            "`kn` requires a valid split",
        ),
        (
            make_config([KNESER_NEY, {"name": "mix", "kind": "mixture", "of": ["kn", "km"]}]),
            "models[1].of: `km` is not",
        ),
        (make_config([KNESER_NEY, CBOW, {"name": "mix", "kind": "mixture", "of": ["kn", "cbow"]}]), "models[2]"),
        ({"corpora": [CORPUS | {"models": ["skipgrm"]}]}, "no model is named `skipgrm`; did you mean `skipgram`?"),
    ],
)
def test_invalid_config_error_names_the_key_and_problem(content, message):
    with pytest.raises(LexmillError) as exc_info:
        parse_config(content)
    assert message in str(exc_info.value)
    assert "\n" not in str(exc_info.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"corpora:\n- name: a\n  sources: []\n  sources: []\n", "line 4: invalid YAML: duplicate key `sources`"),
        (b"corpora:\n\t- name: a\n", "line 2: invalid YAML"),
        ("# 新闻\n".encode("gb18030"), "save the file as UTF-8"),
        (b"corpora:\n- sources:\n  - path: *.txt\n", r"quote a value that starts with \*"),
        ("corpora：\n- name： a\n".encode(), "full-width"),
        (b"", "corpora: this key is required"),
        (b"- a\n", r"config\.yaml: expected a mapping"),
    ],
)
def test_malformed_file_error_names_the_problem(tmp_path, text, message):
    (tmp_path / "config.yaml").write_bytes(text)
    with pytest.raises(LexmillError, match=message):
        load_config(tmp_path / "config.yaml")


def test_error_has_the_file_and_key_as_fields(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(json.dumps(make_config(min_cuont=2)))
    with pytest.raises(LexmillError) as exc_info:
        load_config(path)
    error = exc_info.value
    assert (error.file, error.key) == (str(path), "corpora[0].min_cuont")
    assert (error.problem, error.hint) == ("unknown key", "did you mean `min_count`?")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_file_with_byte_order_mark_and_crlf_is_parsed(tmp_path, encoding):
    text = "corpora:\r\n- name: 2024\r\n  sources: [{path: 新闻}]\r\nmodels: [{name: a, kind: cbow, sample: 1e-4}]\r\n"
    (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
    config = load_config(tmp_path / "config.yaml")
    assert (config.corpora[0].name, config.corpora[0].sources[0].path) == ("2024", "新闻")
    assert config.model_groups[0].variants[0].sample == 0.0001


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted(ROOT.glob("examples/*.yaml"))], ids=lambda path: path.name
)
def test_bundled_config_loads_and_matches_the_schema(path):
    assert load_config(path).corpora
    jsonschema.validate(yaml.safe_load(path.read_bytes()), build_json_schema())


@pytest.mark.parametrize(
    "name", ["config.yaml", "examples/paddle-book.yaml", "examples/ptb-archive.yaml", "examples/ptb-best.yaml"]
)
def test_bundled_penn_treebank_sources_are_research_only(name):
    sources = load_config(ROOT / name).corpora[0].sources
    assert [source.research_only for source in sources] == [True] * 3


def test_demo_trains_both_engines_on_ptb_and_the_defaults_on_zh():
    config, defaults = load_config(ROOT / "config.yaml"), parse_config(make_config())
    ptb_models, zh_models = map(config.get_corpus_models, config.corpora)
    assert zh_models == defaults.get_corpus_models(defaults.corpora[0])
    assert ptb_models["kn5"].prune == (0,) != zh_models["kn5"].prune
    extra_models = [model for name, model in ptb_models.items() if name not in zh_models]
    assert [(model.kind, model.engine) for model in extra_models] == [("cbow", "gensim"), ("skipgram", "gensim")]


def test_schema_rejects_unknown_model_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(make_config([CBOW | {"windw": 2}]), build_json_schema())


def test_committed_reference_and_schema_are_up_to_date():
    assert (ROOT / "docs/config.md").read_text(encoding="utf-8") == render_reference(), "run `make docs`"
    assert json.loads((ROOT / "docs/config.schema.json").read_bytes()) == build_json_schema(), "run `make docs`"


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"kn6": {"order": 2}}, "model_overrides.kn6: no model is named"),
        ({"kn5": {"order": 0}}, "model_overrides.kn5.order"),
        ({"kn5": {"kind": "cbow"}}, "`kind` cannot be overridden"),
    ],
)
def test_invalid_model_override_is_rejected(overrides, expected):
    with pytest.raises(LexmillError, match=expected):
        parse_config({"corpora": [{"name": "a", "sources": [{"path": "a"}], "model_overrides": overrides}]})


def test_override_of_an_invalid_model_adds_no_error():
    corpus = {"name": "a", "sources": [{"path": "a"}], "model_overrides": {"cbow": {"window": 2}}}
    with pytest.raises(LexmillError) as error:
        parse_config({"corpora": [corpus], "models": [{"name": "cbow", "kind": "cbow", "epochs": 0}]})
    assert error.value.key == "models[0].epochs"
