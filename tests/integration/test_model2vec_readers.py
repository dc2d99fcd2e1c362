"""model2vec exports, loaded by model2vec, its Rust reader and sentence-transformers."""

import re
from pathlib import Path

import numpy as np
import pytest

import lexmill
from lexmill.vectors.search import normalize_rows
from tests.project import SKIPGRAM
from tests.vectors.model2vec_projects import CHINESE_TEXTS, ENGLISH_TEXTS, make_chinese_project, make_english_project
from tests.vectors.test_model2vec import export_model

pytestmark = pytest.mark.integration


def iter_readers(path):
    import model2vec
    import model2vec_rs
    from sentence_transformers import SentenceTransformer

    yield model2vec.StaticModel.from_pretrained(path)
    yield model2vec_rs.StaticModel.from_pretrained(path)
    yield SentenceTransformer(path, device="cpu")


@pytest.mark.parametrize(
    ("make_project", "texts"), [(make_english_project, ENGLISH_TEXTS), (make_chinese_project, CHINESE_TEXTS)]
)
def test_readers_give_the_unit_vectors_of_embed(tmp_path, make_project, texts):
    project = make_project(tmp_path, [SKIPGRAM])
    assert project.run().succeeded
    export_model(project)
    texts = [*texts, "zzz " * 2000 + texts[0]]  # By default, model2vec would truncate it.
    expected = normalize_rows(lexmill.load_vectors(project.latest / "skipgram").embed(texts))
    for reader in iter_readers(str(tmp_path / "out")):
        np.testing.assert_allclose(reader.encode(texts), expected, atol=1e-5)


def test_the_docs_example_loads_an_export(tmp_path, monkeypatch):
    project = make_chinese_project(tmp_path)
    assert project.run().succeeded
    export_model(project)
    (tmp_path / "out").rename(tmp_path / "zh-model")
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/exports.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], namespace := {})
    assert namespace["StaticModel"].from_pretrained("zh-model").encode("母亲").any()
