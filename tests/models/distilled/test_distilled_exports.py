"""A distilled model's OOV words, in a model2vec export and in a small release."""

import numpy as np
import pytest

import lexmill
from lexmill.vectors.search import normalize_rows
from tests.models.distilled.tiny_teacher import make_sentences, write_teacher
from tests.vectors.test_model2vec import embed_with_export, export_model

pytestmark = pytest.mark.xdist_group("teacher")


@pytest.mark.parametrize(
    ("language", "word_slice", "texts"),
    [
        ("en", slice(6), ["Pony-wallet's CAT", "rabbits and dogs, zq7", "Café hail bob@example.org", "coins"]),
        ("zh", slice(8, 11), ["雪猫在云羊", "钱账，風雨 rabbits", "Pony马"]),
    ],
)
def test_exports_of_an_aligned_model_keep_its_oov_vectors(project, language, word_slice, texts):
    (project.directory / "names.txt").write_text("Varga\n")
    project.write("a.txt", make_sentences(300, word_slice=word_slice))
    corpus = {"language": language, "gates": False, "tokenizer": {"blocklist_files": ["names.txt"]}}
    project.configure_model(corpus, lexical_weight=1.5)
    assert project.run().succeeded
    write_teacher(project.teacher, seed=1)
    assert project.run().succeeded and project.manifest["models"]["distilled"]["aligned_to"]
    vectors = lexmill.load_vectors(project.latest / "distilled")

    export_model(project, model="distilled")
    cosines = (embed_with_export(project.directory / "out", texts) * normalize_rows(vectors.embed(texts))).sum(axis=1)
    assert cosines.min() > 0.97
    assert b"varga" not in (project.directory / "out/tokenizer.json").read_bytes()

    assert project.invoke("export", project.latest, "small", "--top", 3).exit_code == 0
    small = lexmill.load_vectors(project.directory / "small/distilled")
    assert len(small) == 3
    np.testing.assert_allclose(small[["pony", "rabbits"]], vectors[["pony", "rabbits"]], atol=1e-6)
