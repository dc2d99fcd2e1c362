"""ARPA exports, scored by KenLM. `python -m bench.install_kenlm` installs it."""

import pytest

import lexmill
from tests.models.kneser_ney.test_arpa_special_tokens import make_special_token_project, remove_unknown_aliases

pytestmark = pytest.mark.integration


def assert_kenlm_agrees(project, texts, renamed_words):
    import kenlm

    assert project.invoke("export", project.latest / "kn", "kn.arpa").exit_code == 0
    release, peer = lexmill.load(project.latest), kenlm.Model(str(project.directory / "kn.arpa"))
    sentences = [" ".join(renamed_words.get(word, word) for word in release.tokenize(text)) for text in texts]
    token_count = sum(len(sentence.split()) + 1 for sentence in sentences)
    peer_perplexity = 10 ** (-sum(map(peer.score, sentences)) / token_count)
    assert release.language_model("kn").perplexity(texts).value == pytest.approx(peer_perplexity, rel=1e-5)


@pytest.mark.parametrize(
    "tokenizer", [{"kind": "whitespace", "lowercase": False}, {"kind": "words", "lowercase": False}, "words", "ids"]
)
def test_kenlm_agrees_on_every_spelling_of_the_special_tokens(tmp_path, tokenizer):
    assert_kenlm_agrees(*make_special_token_project(tmp_path, tokenizer), renamed_words={})


def test_kenlm_agrees_on_a_stored_release_that_has_its_reserved_word(tmp_path, monkeypatch):
    remove_unknown_aliases(monkeypatch)
    assert_kenlm_agrees(*make_special_token_project(tmp_path, "ids"), renamed_words={"<UNK>": "<UNK>__"})
