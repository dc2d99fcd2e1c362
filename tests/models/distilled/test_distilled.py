import contextlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import random_array

import lexmill
from lexmill.io.files import read_json
from lexmill.models.distilled import regression
from lexmill.vectors.search import normalize_rows
from lexmill.vectors.subwords import Subwords
from lexmill.vectors.teacher_subwords import split_word
from tests.models.distilled.tiny_teacher import TOPICS, make_sentences, write_teacher

pytestmark = pytest.mark.xdist_group("teacher")  # One worker imports PyTorch.

OOV_WORDS = ["pony", "wallet", "hail", "rabbits", "zq7", "Café", "雪山"]


def publish_vectors(project):
    assert project.run().succeeded, project.corpus_status
    return lexmill.load(project.latest).vectors("distilled")


def get_details(project):
    return project.manifest["models"]["distilled"]["details"]


def compute_cosines(left, right):
    return (normalize_rows(left) * normalize_rows(right)).sum(axis=1)


def test_oov_words_get_the_teachers_meanings(project):
    project.configure_model(lexical_weight=0.2)
    vectors = publish_vectors(project)
    assert vectors.table.vectors.shape == (18, 96)
    for words in TOPICS:
        for word in (words[6], words[7], f"{words[7]}-{words[6]}s"):
            assert word not in vectors.words and vectors.most_similar(word, 1)[0][0] in words
    external_vectors = lexmill.load_vectors(project.latest / "distilled/vectors.bin")
    np.testing.assert_array_equal(external_vectors.embed("cat loan"), vectors.embed("cat loan"))


def test_chinese_oov_words_are_composed_from_characters(project):
    project.write("a.txt", make_sentences(300, word_slice=slice(8, 11)))
    project.configure_model({"language": "zh"}, lexical_weight=0.2)
    vectors = publish_vectors(project)
    for word, words in zip("羊账云", TOPICS, strict=True):
        assert word not in vectors.words and set(vectors.most_similar(word, 1)[0][0]) <= set(words)
    assert vectors.similarity("云南", "云海") > vectors.similarity("云南", "羊城") + 0.2


def test_fitting_brings_span_vectors_closer_to_the_teachers(project, monkeypatch):
    rng = np.random.default_rng(0)
    project.write("a.txt", [" ".join(rng.choice([*TOPICS[0][:6], "abc", "dogcat"], 5)) for _ in range(400)])
    publish_vectors(project)
    fitted_cosine = get_details(project)["teacher_cosine"]
    monkeypatch.setattr(regression, "ITERATION_COUNT", 0)
    project.configure_model(seed=2)
    publish_vectors(project)
    assert fitted_cosine > max(0.9, get_details(project)["teacher_cosine"] + 0.05)


def test_ridge_solution_equals_the_closed_form(monkeypatch):
    monkeypatch.setattr(regression, "ITERATION_COUNT", 30)
    rng = np.random.default_rng(0)
    design = random_array((60, 20), density=0.2, rng=rng, dtype=np.float32, format="csr")
    targets, dense = rng.normal(size=(60, 4)).astype(np.float32) * np.float32([1, 1, 100, 0]), design.toarray()
    expected = np.linalg.solve(dense.T @ dense + regression.RIDGE_PENALTY * np.eye(20), dense.T @ targets)
    np.testing.assert_allclose(regression.solve_ridge(design, targets), expected, atol=1e-3)


def test_lexical_weight_rises_where_documents_repeat_their_own_names(project):
    publish_vectors(project)
    weight_without_names, rng = get_details(project)["lexical_weight"], np.random.default_rng(0)
    names = [f"ω{'αβγδεζηθ'[index % 8]}{'αβγδεζηθ'[index // 8 % 8]}{'αβγδ'[index // 64]}" for index in range(250)]
    documents = [
        " ".join(f"{sentence.capitalize()} {name}." for sentence in make_sentences(3, rng.integers(10**6)))
        for name in names
    ]
    project.write("a.txt", documents)
    project.configure_model({"gates": False})
    vectors = publish_vectors(project)
    assert get_details(project)["lexical_weight"] > max(1.5, weight_without_names + 0.5)
    rankings = normalize_rows(vectors.embed(names)) @ normalize_rows(vectors.embed(documents)).T
    assert not set(names) & set(vectors.words) and (rankings.argmax(axis=1) == np.arange(250)).mean() > 0.6


def test_a_night_runs_the_teacher_on_new_text_only_and_keeps_text_vectors(project, teacher_inputs):
    texts = [*make_sentences(30, seed=9), *OOV_WORDS]
    first_embeddings = publish_vectors(project).embed(texts)
    for night in range(1, 4):
        teacher_inputs.clear()
        project.write(f"{night}.txt", new_sentences := make_sentences(9, seed=night))
        embeddings = publish_vectors(project).embed(texts)
        assert teacher_inputs and set(teacher_inputs) <= set(new_sentences)
        assert project.manifest["continuity"]["kept"] and project.manifest["models"]["distilled"]["aligned_to"]
        assert compute_cosines(embeddings, first_embeddings).min() > 0.97


def test_alignment_moves_oov_vectors_with_the_table(project):
    project.configure_model(lexical_weight=0.5)
    publish_vectors(project)
    write_teacher(project.teacher, seed=1)
    project.configure_model({"gates": False}, lexical_weight=0.5)
    vectors = publish_vectors(project)
    stages = project.manifest["stages"]
    trained, aligned = (project.directory / stage["folder"] for stage in stages if stage["name"] == "distilled")
    transform = np.load(aligned / "transform.npz")
    assert np.abs(transform["matrix"] - np.eye(96)).max() > 0.3
    trained_vectors = Subwords.load(trained).compose_vectors([word.lower() for word in OOV_WORDS])
    expected = trained_vectors @ transform["matrix"] + transform["translation"]
    np.testing.assert_allclose(vectors[OOV_WORDS], expected, atol=2e-3)
    assert len(project.list_cache_files()) == 1  # The first teacher's cache is deleted.

    page, namespace = (Path(__file__).parents[3] / "docs/distilled.md").read_text("utf-8"), {}
    with contextlib.chdir(project.directory):
        exec(re.search(r"```python\n(import hashlib.*?)```", page, re.DOTALL)[1].replace("help", "news"), namespace)
    np.testing.assert_allclose([namespace["compose_vector"](word.lower()) for word in OOV_WORDS], expected, atol=2e-3)


def test_release_is_the_same_from_a_cold_a_warm_and_a_corrupted_cache(project, teacher_inputs):
    project.configure_model({"align": False})
    expected = np.array(publish_vectors(project).table.vectors)
    input_count = len(teacher_inputs)
    for name, expected_input_count in (("warm", input_count), ("corrupted", 2 * input_count)):
        if name == "corrupted":
            path = project.list_cache_files()[0]
            path.write_bytes(path.read_bytes()[:2000] + bytes(100) + path.read_bytes()[2100:])
        project.configure_model({"align": False}, name=name)
        assert project.run().succeeded and len(teacher_inputs) == expected_input_count
        np.testing.assert_array_equal(project.load_table(name).vectors, expected)
        assert [path.parent.name for path in project.list_cache_files()] == [name]


def test_max_spans_bounds_the_teachers_work_and_the_cache(project, teacher_inputs):
    project.configure_model(max_spans=50)
    publish_vectors(project)
    assert sum(" " in text for text in teacher_inputs) == get_details(project)["span_count"] == 50
    size = project.list_cache_files()[0].stat().st_size
    project.write("b.txt", make_sentences(200, seed=1))
    publish_vectors(project)
    assert 50 < sum(" " in text for text in teacher_inputs) < 80
    assert project.list_cache_files()[0].stat().st_size == size


def test_teacher_reads_masked_text_and_erasure_covers_its_cache(project, teacher_inputs):
    (project.directory / "names.txt").write_text("Quimby\n")
    project.configure_model({"tokenizer": {"blocklist_files": ["names.txt"]}, "holdout": 0})
    publish_vectors(project)
    original_keys = set(np.load(project.list_cache_files()[0])["keys"])
    path = project.write("b.txt", [f"Varga Quimby bob@example.org {line}" for line in make_sentences(9, seed=1)])
    assert "varga" in publish_vectors(project).words
    assert any(text.startswith("varga email ") for text in teacher_inputs)
    assert not re.search("quimby|bob|example|unk", " ".join(teacher_inputs).lower())
    path.write_text("cat\n")
    publish_vectors(project)
    assert set(np.load(project.list_cache_files()[0])["keys"]) == original_keys
    assert project.invoke("clean", "--keep-releases", 1).exit_code == 0
    assert not (project.directory / "results/news").exists()
    assert project.invoke("find-text", "Varga").exit_code == 0  # Although it is one of the teacher's subwords.


def test_a_rare_words_vector_does_not_depend_on_its_context(project):
    project.configure_model({"align": False, "holdout": 0}, lexical_weight=0)
    rare_vectors = []
    for sentence in make_sentences(2):
        project.write("b.txt", [f"varga {sentence}"])
        rare_vectors.append((vectors := publish_vectors(project))["varga"])
        assert "varga" not in vectors.words
    assert compute_cosines(*np.array(rare_vectors)[:, None]) > 0.999


def test_a_phrase_is_the_sum_of_its_words(project):
    project.write("b.txt", [f"{line} pony wallet {line}" for line in make_sentences(60, seed=1)])
    project.configure_model({"tokenizer": {"phrases": {"min_count": 20, "threshold": 1.5}}}, lexical_weight=0)
    vectors = publish_vectors(project)
    assert "pony_wallet" in vectors.words and "pony" not in vectors.words
    assert vectors.similarity("pony_wallet", vectors["pony"] + vectors["wallet"]) > 0.999


@pytest.mark.parametrize("lines", [["cat"], ["I love watching movie", "I like watching movie"], ["ω ψ ω"]])
def test_tiny_corpora_give_finite_nonzero_vectors(project, lines):
    project.write("a.txt", lines)
    project.configure_model({"min_count": 1})
    norms = np.linalg.norm(publish_vectors(project)[["cat", "movie", "ω", "dog"]], axis=1)
    assert np.isfinite(norms).all() and norms.min() > 0.01


def test_release_has_the_teachers_revision_and_not_its_path(project):
    project.configure_model({"model_overrides": {"distilled": {"seed": 2}}})
    publish_vectors(project)
    checksum = subprocess.check_output(["sha256sum", project.teacher / "model.safetensors"], text=True).split()[0]
    assert get_details(project)["teacher"] == {"name": "(private)", "revision": checksum}
    assert read_json(project.latest / "distilled/model.json")["settings"]["teacher_model"] == "(private)"
    assert not [path for path in project.latest.rglob("*.*") if b"private-teacher" in path.read_bytes()]
    project.teacher = project.teacher.rename(project.directory / "moved")
    project.configure_model(seed=2)
    assert project.run().jobs == []


def test_unchanged_run_and_consumers_import_no_teacher_library(project):
    publish_vectors(project)
    code = """if True:
        import pathlib, sys, lexmill
        from tests.project import Project
        project = Project.__new__(Project)
        project.directory = pathlib.Path(sys.argv[1])
        assert project.run().jobs == []
        assert lexmill.load(project.directory / "releases/news/latest").vectors("distilled").embed("ponies").any()
        assert not {"torch", "transformers", "tokenizers"} & sys.modules.keys()
    """
    root = Path(__file__).parents[3]
    assert subprocess.run([sys.executable, "-c", code, project.directory], cwd=root).returncode == 0


@pytest.mark.parametrize(
    ("word", "expected_subwords", "expected_weight"),
    [
        ("Unplayable", ["un", "##play", "##able"], 3**-0.5),
        ("un-play", ["un", "play"], 1),
        ("plày", ["play"], 1),
        ("play中国人ω", ["play", "中国", "人"], 1),
        ("\ud800?", [], 1),
    ],
)
def test_words_split_into_the_longest_subwords(word, expected_subwords, expected_weight):
    subwords = ["u", "un", "play", "##p", "##play", "##able", "中", "中国", "人"]
    rows, weight = split_word(word, {subword: row for row, subword in enumerate(subwords)})
    assert ([subwords[row] for row in rows], weight) == (expected_subwords, pytest.approx(expected_weight))
