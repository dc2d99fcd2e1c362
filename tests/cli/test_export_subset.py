"""`lexmill export RELEASE OUTPUT_DIRECTORY`, on the stored releases."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from gensim.models import KeyedVectors

import lexmill
from lexmill.cli.main import run_lexmill
from lexmill.errors import LexmillError
from lexmill.io.files import compute_sha256, read_json
from lexmill.release import subset

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASE = FIXTURES / "release-v2"
TEXTS = ["母親在 New York 的银行贷款，电话 13812345678", "足球比赛"]


def run_command(*arguments):
    result = CliRunner().invoke(run_lexmill, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result


def read_files(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("source", [FIXTURES / "release-v1", RELEASE])
def test_subset_verifies_and_has_the_same_ids_vectors_and_tokens(source):
    run_command("export", source, "small", "--models", "skipgram, subword", "--top", 5)
    run_command("verify", "small")
    run_command("diff", source, "small")
    full, small = lexmill.load(source), lexmill.load("small")
    assert (sorted(small.models), small.version) == (["skipgram", "subword"], full.version)
    assert small.release_id == compute_sha256(source / "manifest.json")[:16]
    assert small.tokenize_many(TEXTS) == full.tokenize_many(TEXTS)
    assert small.vocabulary.words == full.vocabulary.words[:5] and small.metrics == []
    for name in small.models:
        expected, actual = full.vectors(name), small.vectors(name)
        assert actual.words == expected.words[:5] and small.manifest["models"][name]["words"] == 5
        ids = expected.table.ids[:5]
        np.testing.assert_array_equal(actual.embedding_matrix()[ids], expected.embedding_matrix()[ids])
        assert actual.embedding_matrix().shape == expected.embedding_matrix().shape
    np.testing.assert_array_equal(small.vectors("subword")["banks"], full.vectors("subword")["banks"])


def test_subset_has_no_omitted_word_unlisted_file_or_local_path(tmp_path):
    shutil.copytree(RELEASE, "private-name")
    Path("private-name/skipgram/notes.txt").write_text("private-name")
    run_command("export", "private-name", "small", "--models", "skipgram", "--top", 5)
    files = read_files(tmp_path / "small")
    model_files = {f"skipgram/{name}" for name in ("model.json", "outcomes.npz", "vectors.npy", "vocab.json")}
    assert {name for name in files if name.startswith("skipgram/")} == model_files
    tokenizer = files.pop("tokenizer/tokenizer.json")
    assert tokenizer == (RELEASE / "tokenizer/tokenizer.json").read_bytes()
    for text in ("private-name", *read_json(RELEASE / "words.json")[5:]):
        assert not [name for name, content in files.items() if text.encode() in content], text


def test_mixture_brings_its_components_and_language_models_ignore_top():
    result = run_command("export", RELEASE, "small", "--models", "mix", "--top", 5, "--json")
    assert json.loads(result.stdout)["models"] == ["nnlm", "kn3", "mix"]
    assert "components: nnlm, kn3" in result.stderr and "are whole" in result.stderr
    full, small = lexmill.load(RELEASE), lexmill.load("small")
    assert small.language_model("mix").score(TEXTS) == full.language_model("mix").score(TEXTS)
    assert len(small.vectors("nnlm")) == 5 and small.vocabulary.words == full.vocabulary.words
    assert small.metrics == [row for row in full.metrics if row["task"] == "language_model"] != []


def test_subset_of_a_subset_keeps_the_release_id_and_the_scores_of_whole_models():
    run_command("export", RELEASE, "all")
    run_command("export", "all", "svd", "--models", "svd", "--top", 1000)
    full, small = lexmill.load(RELEASE), lexmill.load("svd")
    assert lexmill.load("all").models == full.models and small.is_descendant_of(full.release_id)
    assert small.metrics == [row for row in full.metrics if row["model"] == "svd"] != []


def test_force_replaces_an_earlier_subset_unless_the_export_fails(tmp_path, monkeypatch):
    Path("small").mkdir()
    run_command("export", RELEASE, "small", "--models", "svd")
    with pytest.raises(LexmillError, match="--force"):
        run_command("export", RELEASE, "small", "--models", "cbow")
    run_command("export", RELEASE, "small", "--models", "cbow", "--force")
    run_command("verify", "small")
    files = read_files(tmp_path)
    assert lexmill.load("small").models == ["cbow"] and all(name.startswith("small/") for name in files)
    monkeypatch.setattr(subset, "compute_checksums", lambda directory: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_command("export", RELEASE, "small", "--force")
    assert read_files(tmp_path) == files


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("full notes --force", "neither empty nor an earlier export"),
        ("full full --force", "neither empty nor an earlier export"),
        ("full small --force", "contains mine.txt"),
        ("full notes/mine --force", "not a directory"),
        ("full full/new", "immutable"),
        ("full releases/v0009", "immutable"),
        ("full . --force", "working directory"),
        ("full new --models skipgrm", "its models are"),
        ("full new --models ,", "names no model"),
        ("full new --models kn3 --top 5", "omit --top"),
        ("full new --float16", "do not apply"),
        ("full/svd new.txt --format synonyms --unit", "do not apply to synonyms"),
        ("full new.npy", "is a release, not a model"),
        ("full new.npy --models svd", "stores one model"),
        ("full/svd new --top 5", "add --format"),
        ("full/svd/vectors.bin new", "add --format"),
        ("missing new", "does not exist"),
        ("full new --models cbow", "is corrupted"),
    ],
)
def test_invalid_export_changes_no_file(tmp_path, arguments, message):
    shutil.copytree(RELEASE, "full")
    run_command("export", "full", "small", "--models", "svd")
    for name in ("notes/mine", "small/mine.txt", "releases/ids.json"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("[]")
    manifest = read_json(Path("full/manifest.json"))
    manifest["files"]["cbow/vectors.npy"] = "0" * 64
    Path("full/manifest.json").write_text(json.dumps(manifest))
    files = read_files(tmp_path)
    with pytest.raises(LexmillError, match=message):
        run_command("export", *arguments.split())
    assert read_files(tmp_path) == files


def read_comment(path):
    return json.loads(Path(path).read_text("utf-8").splitlines()[0].removeprefix("# lexmill release:"))


ORIGIN_READERS = {
    "npy": lambda: read_json(Path("out.vocab.json"))["release"],
    "gensim": lambda: KeyedVectors.load("out").release,
    "parquet": lambda: json.loads(pq.read_schema("out").metadata[b"release"]),
    "projector": lambda: read_comment("out/projector_config.pbtxt"),
    "arpa": lambda: read_comment("out"),
}


@pytest.mark.parametrize("format_name", ORIGIN_READERS)
def test_export_records_its_release(format_name):
    model, manifest = "kn3" if format_name == "arpa" else "svd", read_json(RELEASE / "manifest.json")
    result = run_command("export", RELEASE / model, "out", "--format", format_name, "--json")
    assert json.loads(result.stdout)["version"] == manifest["version"]
    expected = {"corpus": manifest["corpus"], "version": manifest["version"], "model": model}
    assert ORIGIN_READERS[format_name]() == expected | {"release_id": compute_sha256(RELEASE / "manifest.json")[:16]}
