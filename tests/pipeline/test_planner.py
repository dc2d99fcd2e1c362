"""Planning is a pure function of settings and file hashes, so these tests use no files and no Snakemake."""

import hashlib
import random
import shutil
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexmill.code_hash import SOURCE_ROOT
from lexmill.config.evaluation import resolve_datasets
from lexmill.model_resolution.config_loader import parse_config
from lexmill.pipeline.cache_keys import compute_code_key, serialize_step
from lexmill.pipeline.jobs import format_label, read_input
from lexmill.pipeline.planner import plan_corpus
from lexmill.pipeline.scan import CorpusFiles, SourceListing
from lexmill.pipeline.sharding import split_into_shards
from lexmill.pipeline.step import SourceFile

SKIPGRAM = {"name": "skipgram", "kind": "skipgram"}
KNESER_NEY = {"name": "kn", "kind": "kneser_ney", "order": 2}
PAIRS = {"name": "pairs", "task": "similarity", "source": {"path": "pairs.tsv"}}
ALL_BUT_TOKENIZE = ["corpus", "train skipgram", "sets", "align skipgram", "train kn", "evaluate kn", "publish"]


def make_file(content, name="a.txt", size=100):
    return SourceFile(hashlib.sha256(content.encode()).hexdigest(), "", Path(name), name, size)


def make_plan(files=None, models=(SKIPGRAM, KNESER_NEY), dictionaries=(), reference=None, **corpus_settings):
    corpus_settings = {"name": "news", "sources": [{"path": "text"}], "evaluation": []} | corpus_settings
    config = parse_config({"corpora": [corpus_settings], "models": list(models)})
    corpus = config.corpora[0]
    corpus_files = CorpusFiles(
        [SourceListing(sorted(files or [make_file("text")]), [])],
        {"user_dicts": sorted(dictionaries)} if dictionaries else {},
        [(dataset, [[make_file("pairs")]]) for dataset in resolve_datasets("en", corpus.evaluation)],
        {name: [] for name in config.get_corpus_models(corpus)},
    )
    return plan_corpus(config, corpus, corpus_files, reference, [Path("config.yaml")])


def list_new_jobs(plan, previous_plan):
    return [format_label(output) for output in plan.jobs if output not in previous_plan.jobs]


@pytest.mark.parametrize(
    ("change", "expected_jobs"),
    [
        ({"files": [make_file("text", "moved/renamed.TXT")], "sources": [{"path": "moved"}]}, []),
        ({"models": [SKIPGRAM, KNESER_NEY | {"order": 3}]}, ["train kn", "evaluate kn", "publish"]),
        ({"gates": {"max_corpus_shrinkage": 0.5}}, ["publish"]),
        ({"align": False}, ["publish"]),
        ({"sources": [{"path": "text", "credit": "Support team"}]}, ["publish"]),
        ({"evaluation": [PAIRS]}, ["sets", "align skipgram", "publish"]),
        ({"min_count": 2}, ALL_BUT_TOKENIZE),
        ({"tokenizer": {"phrases": True}}, ALL_BUT_TOKENIZE),
        ({"tokenizer": {"lowercase": False}}, ["tokenize", *ALL_BUT_TOKENIZE]),
        ({"dictionaries": [make_file("云杉")]}, ["tokenize", *ALL_BUT_TOKENIZE]),
        ({"sources": [{"path": "text", "encoding": "gb18030"}]}, ["tokenize", *ALL_BUT_TOKENIZE]),
        ({"files": [make_file("other text")]}, ["tokenize", *ALL_BUT_TOKENIZE]),
    ],
)
def test_a_change_reruns_its_dependents_and_nothing_else(change, expected_jobs):
    assert list_new_jobs(make_plan(**change), make_plan()) == expected_jobs


def test_the_release_in_use_changes_the_alignment_but_not_the_release_key():
    reference = {
        "format_version": 2,
        "version": "v0001",
        "models": {"skipgram": {"kind": "skipgram"}},
        "files": {"skipgram/vectors.npy": "ab"},
        "tokenizer_key": "",
        "scoring_key": "",
    }
    assert list_new_jobs(make_plan(reference=reference), make_plan()) == ["align skipgram"]


def test_a_new_file_changes_only_its_shard():
    files = [make_file(f"day {day}", size=10**7) for day in range(4)]
    new_jobs = list_new_jobs(make_plan([*files, make_file("new")]), make_plan(files))
    assert new_jobs.count("tokenize") == 1
    assert [job.step.stage for job in make_plan(files).jobs.values()].count("tokenize") == 4


@given(st.integers(0, 99), st.sampled_from([100, 10_000, 100_000]))
def test_many_small_files_share_few_shards_and_a_new_file_changes_one(seed, size):
    generator = random.Random(seed)
    *files, new_file = [make_file(generator.randbytes(8).hex(), size=size) for _ in range(2000)]
    before, after = list(split_into_shards(files)), list(split_into_shards([*files, new_file]))
    assert sum(map(len, after)) == 2000 and len(after) <= 32
    assert sum(shard not in after for shard in before) == 1


def test_a_missing_download_is_a_job_that_changes_no_key_and_stores_no_credentials():
    file = make_file("text")
    sources = [{"url": "https://me:hunter2@example.org/a.txt?token=hunter2", "sha256": file.sha256}]
    plan = make_plan([replace(file, size=None)], sources=sources)
    assert list_new_jobs(plan, make_plan([file], sources=sources)) == ["download"]
    assert not any("hunter2" in serialize_step(job.step) for job in plan.jobs.values())


def test_every_step_reads_back_from_its_input_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = [SKIPGRAM | {"grid": {"window": [2, 3]}, "select": "spearman"}, KNESER_NEY]
    files = [replace(make_file("text", "caf\udce9 {1}.txt"), size=None)]
    for job in make_plan(files, models, evaluation=[PAIRS]).jobs.values():
        job.write_input()
        step = read_input(job.output)
        assert step == job.step and serialize_step(step) == serialize_step(job.step)


def test_only_known_fields_are_left_out_of_cache_keys():
    steps = [job.step for job in make_plan([replace(make_file("text"), size=None)]).jobs.values()]
    assert {field.name for step in steps for field in fields(step) if not field.compare} == {
        *("config_paths", "previous_model", "settings", "stages", "reference_version", "vector_evaluations"),
        *("language_model_evaluations", "configured_models", "warnings", "run_date"),
    }


STEP_NAMES = ("tokenize", "prepare_datasets", "train", "evaluate_vectors", "evaluate_language_model", "publish")
MODULES = [
    *(f"lexmill.pipeline.steps.{name}" for name in STEP_NAMES),
    "lexmill.models.kneser_ney",
    "lexmill.models.word2vec",
]
CODE_EDIT = "EDITED = True\n"


@pytest.mark.parametrize(
    ("path", "edit", "expected_modules"),
    [
        ("report/page.py", CODE_EDIT, {"publish"}),
        ("report/templates/new.html", "<p>", {"publish"}),
        ("evaluation/scoring.py", CODE_EDIT, {"evaluate_vectors"}),
        ("models/kneser_ney/__init__.py", CODE_EDIT, {"kneser_ney"}),
        ("sources/formats/plain.py", CODE_EDIT, {"tokenize", "prepare_datasets"}),
        ("cli/main.py", CODE_EDIT, set()),
        ("io/files.py", '\n\n# A comment.\n"""A docstring."""\n', set()),
    ],
)
def test_edited_code_changes_the_keys_of_the_modules_that_import_it(tmp_path, path, edit, expected_modules):
    shutil.copytree(SOURCE_ROOT / "lexmill", tmp_path / "lexmill", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "lexmill" / path).open("a") as file:
        file.write(edit)
    script = f"from lexmill.pipeline.cache_keys import compute_code_key; print(*map(compute_code_key, {MODULES}))"
    keys = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    changed_modules = {module for module, key in zip(MODULES, keys, strict=True) if key != compute_code_key(module)}
    assert {module.rpartition(".")[2] for module in changed_modules} == expected_modules
