import contextlib
import re
from pathlib import Path

import numpy as np
import pytest

import lexmill
from tests.project import SKIPGRAM, Project

PAGE = (Path(__file__).parents[2] / "docs/release-format.md").read_text("utf-8")
MODELS = [
    SKIPGRAM,
    {**SKIPGRAM, "name": "subword", "subwords": True, "min_n": 1, "max_n": 3},
    {"name": "kn5", "kind": "kneser_ney", "order": 3},
    {
        "name": "nnlm",
        "kind": "nnlm",
        "order": 3,
        "pooled_words": 2,
        "direct": True,
        "vector_size": 8,
        "hidden_size": 16,
    },
    {"name": "mix", "kind": "mixture", "of": ["nnlm", "kn5"]},
]


@pytest.fixture(scope="module")
def published_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"), MODELS, holdout=0.1)
    assert project.run().succeeded
    return project


@pytest.fixture(scope="module")
def release(published_project):
    return lexmill.load(published_project.latest)


@pytest.fixture(scope="module")
def page_namespace(published_project):
    """The globals that the page's code defines."""
    namespace = {}
    with contextlib.chdir(published_project.directory):
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), namespace)
    return namespace


def test_numpy_example_reads_the_same_vectors(page_namespace, release):
    vectors = release.vectors("skipgram")
    assert np.array_equal(page_namespace["vector_of"]["t2w3"], vectors["t2w3"])
    assert np.array_equal(page_namespace["by_id"][2:], vectors.embedding_matrix()[2:])
    assert np.allclose(
        page_namespace["compose_oov_vector"]("t2w母亲"), release.vectors("subword")["t2w母亲"], atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "function", "start_offsets", "context_size"),
    [("kn5", "predict_kneser_ney", [1], 2), ("nnlm", "predict_nnlm", [2] * 4, 4)],
)
def test_numpy_example_computes_the_same_probabilities(
    page_namespace, release, published_project, name, function, start_offsets, context_size
):
    model = release.language_model(name)
    sentence = (published_project.directory / "text/a.txt").read_text().split("\n")[0] + " t0w0 t5w5 t0w0"
    vocabulary_size = len(model.words)
    token_ids = [
        *(vocabulary_size + offset for offset in start_offsets),
        *map(model.words.index, sentence.split()),
        vocabulary_size + 1,
    ]
    probabilities = [
        page_namespace[function](token_ids[:position][-context_size:])[token_ids[position]]
        for position in range(len(start_offsets), len(token_ids))
    ]
    assert np.log10(probabilities).sum() == pytest.approx(model.score([sentence])[0], abs=1e-3)


def test_page_documents_every_file_and_key(release):
    paths = [Path(name) for name in release.manifest["files"]]
    files = {re.sub(r"^[2-9]-", "<n>-", path.name) for path in paths if path.parent.name != "network"}
    keys = {
        key for entry in (release.manifest, *release.manifest["models"].values(), *release.metrics) for key in entry
    }
    assert [name for name in [*files, *(f"`{key}`" for key in keys)] if name not in PAGE] == []
