"""docs/recipes.md, run against spaCy, FAISS and PostgreSQL."""

import os
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import lexmill
from tests.integration.postgres_server import start_postgres
from tests.project import Project

pytestmark = pytest.mark.integration

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8")
SQL_WORD = "x');delete/**/from/**/words;--%s"
TOPICS = [
    ["get", "a", "refund", "for", "card", "payment", "don't", SQL_WORD],
    ["reset", "the", "password", "of", "your", "account", "forgot", "ann@example.org"],
]


def run_recipe(heading, block_index=0, namespace=None):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    exec(re.findall(r"```python\n(.*?)```", section, re.DOTALL)[block_index], namespace := namespace or {})
    return namespace


@pytest.fixture
def vectors(tmp_path, monkeypatch):
    project, rng = Project(tmp_path, name="help", tokenizer="whitespace"), np.random.default_rng(0)
    project.write("a.txt", [" ".join(rng.choice(TOPICS[index % 2], 8)) for index in range(2000)])
    assert project.run().succeeded
    monkeypatch.chdir(tmp_path)
    return lexmill.load("releases/help/latest").vectors("skipgram")


def test_spacy_finds_the_vector_of_a_capitalized_word(vectors):
    namespace = run_recipe("spaCy")
    refund, my, card = namespace["document"]
    assert (refund.has_vector, my.has_vector, card.has_vector) == (True, False, True)
    np.testing.assert_array_equal([refund.vector, card.vector], vectors[["refund", "card"]])
    text = "Don't reset bob@example.com"
    document = run_recipe("spaCy", 1, namespace)["nlp"](text)
    assert [token.text for token in document] == ["don't", "reset", "<email>"]
    np.testing.assert_allclose(document.vector, vectors.embed(text), atol=1e-6)


def test_faiss_ranks_articles_by_cosine(vectors):
    namespace = run_recipe("FAISS")
    articles, query = namespace["articles"], vectors.embed("forgot password")
    assert namespace["article_ids"].tolist() == [[42, 17]]
    expected = [vectors.similarity(query, vectors.embed(articles[article_id])) for article_id in (42, 17)]
    assert namespace["cosines"][0] == pytest.approx(expected, abs=1e-5)
    assert namespace["faiss"].read_index("articles-v0001.faiss").ntotal == 2
    assert namespace["index"].search(namespace["embed"](["zzz"]), 2)[0].tolist() == [[0, 0]]


def test_pgvector_returns_lexmills_neighbors_for_words_with_sql_syntax(vectors):
    with start_postgres() as environment, mock.patch.dict(os.environ, environment):
        run_recipe("pgvector")["connection"].close()
        namespace = run_recipe("pgvector")  # As for the next release.
        with namespace["connection"] as connection:
            for word in ("Refund", "don't", SQL_WORD):
                expected = [(other, pytest.approx(cosine, abs=1e-5)) for other, cosine in vectors.most_similar(word, 5)]
                assert namespace["find_neighbors"](word) == expected
            assert namespace["find_neighbors"]("' OR 1=1 --") == []
            stored_ids = dict(connection.execute("SELECT word, id FROM words").fetchall())
            assert stored_ids == dict(zip(vectors.words, vectors.table.ids.tolist(), strict=True))
