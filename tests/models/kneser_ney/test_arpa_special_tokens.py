"""KenLM reads both <unk> and <UNK> as the unknown word. tests/integration has the comparison with it."""

import numpy as np

import lexmill
from lexmill.text import token_filter
from tests.models.language_models import read_arpa
from tests.project import Project

WORDS = ["<UNK>", "<UNK>_", "<unk>", "<Unk>", "<S>", "</S>", "<s>", "</s>", "\\end\\", "\\data\\", "#", "-99", "a", "b"]


def make_special_token_project(directory, tokenizer):
    """Return the project, and texts that it was not trained on."""
    models, sources = [{"name": "kn", "kind": "kneser_ney", "order": 3}], [{"path": "text", "allow_metadata": True}]
    project = Project(directory, models, tokenizer=tokenizer, sources=sources)
    rng = np.random.default_rng(0)
    texts = [" ".join([*rng.choice(WORDS, 6), "end"]) for _ in range(450)]
    project.write("a.txt", texts[:400])
    assert project.run().succeeded
    return project, texts[400:]


def remove_unknown_aliases(monkeypatch):
    """Tokenize like a stored release whose rules have no `unknown_aliases`."""
    initialize = token_filter.TokenFilter.__init__
    monkeypatch.setattr(
        token_filter.TokenFilter,
        "__init__",
        lambda self, settings, rules, is_blocked: initialize(
            self, settings, rules | {"unknown_aliases": []}, is_blocked
        ),
    )


def test_cased_tokenizer_reads_kenlms_alias_as_the_unknown_token(tmp_path):
    project, _ = make_special_token_project(tmp_path, {"kind": "whitespace", "lowercase": False})
    release = lexmill.load(project.latest)
    assert release.tokenize("a <UNK> <Unk> <S> <s>") == ["a", "<unk>", "<Unk>", "<S>"]
    assert release.tokenize(["<UNK>"]) == ["<unk>"] and "<UNK>" not in release.vocabulary.words


def test_export_renames_the_reserved_word_of_a_stored_release(tmp_path, monkeypatch, caplog):
    remove_unknown_aliases(monkeypatch)
    project, _ = make_special_token_project(tmp_path, "ids")
    result = project.invoke("export", project.latest / "kn", "kn.arpa")
    unigrams = {ngram[0] for ngram in read_arpa(tmp_path / "kn.arpa") if len(ngram) == 1}
    assert unigrams == {*WORDS[1:], "<UNK>__", "end"}
    assert "written as <UNK>__" in result.stderr + caplog.text
