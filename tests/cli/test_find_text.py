"""`find-text` never exits 0 for a name whose tokens are stored separately."""

import json

import pytest

from tests.support import make_topic_sentences


@pytest.mark.parametrize("name", ["Tess Varga", "Jean-Luc", "沈思豪"])
def test_name_split_into_tokens_is_inconclusive_until_it_is_erased(project, name):
    project.configure(tokenizer={"kind": "jieba"})
    # Fewer than MIN_TERM_DOCUMENTS, or the report would suggest the whole name as a term.
    path = project.write("customer.txt", [f"{name} {line} {name}" for line in make_topic_sentences(4, seed=1)])
    assert project.run().succeeded
    assert project.invoke("clean").exit_code == 0

    result = project.invoke("find-text", name, "--json")
    assert result.exit_code == 2 and "inconclusive" in result.stderr
    assert "releases/news/v0001/words.json" in json.loads(result.stdout)["partial_matches"]

    path.unlink()
    assert project.run().succeeded
    assert project.invoke("clean", "--keep-releases", 1).exit_code == 0
    assert project.invoke("find-text", name).exit_code == 0
