import math

import pytest

from lexmill.models.kneser_ney import arpa
from tests.models.language_models import make_zipf_sentences, read_arpa, train_language_model
from tests.support import make_corpus


def compute_log10_probability(entries, ngram):
    if ngram in entries:
        return entries[ngram][0]
    return entries.get(ngram[:-1], (0, 0))[1] + compute_log10_probability(entries, ngram[1:])


@pytest.mark.parametrize(("order", "prune"), [(1, ()), (2, ()), (5, ()), (6, (0, 1, 2)), (3, (0, 0, 10_000))])
def test_arpa_scores_match_the_model(tmp_path, monkeypatch, order, prune):
    monkeypatch.setattr(arpa, "BLOCK_NGRAMS", 100)
    test = [*make_zipf_sentences(50, seed=1), "母亲 oov w1", ""]
    corpus = make_corpus(tmp_path / "corpus", [*make_zipf_sentences(400), "母亲 母亲 once"], test=test, min_count=2)
    model = train_language_model(corpus, tmp_path, "kn", "kneser_ney", order=order, prune=prune)
    arpa.write_arpa(tmp_path / "kn", tmp_path / "kn.arpa")

    entries = read_arpa(tmp_path / "kn.arpa")
    expected = []
    for sentence in test:
        words = ("<s>", *(word if (word,) in entries else "<unk>" for word in sentence.split()), "</s>")
        expected += [compute_log10_probability(entries, words[:stop]) for stop in range(2, len(words) + 1)]
    assert model.compute_log_probabilities(corpus.split("test")) / math.log(10) == pytest.approx(expected, abs=1e-5)


def test_export_is_independent_of_block_size_and_cpu_count_and_leaves_no_temporary_files(tmp_path, monkeypatch):
    train_language_model(
        make_corpus(tmp_path / "corpus", make_zipf_sentences(400)), tmp_path, "kn", "kneser_ney", prune=(0, 0, 1)
    )
    for name, block_size, cpu_count in ("one_block", 10**6, 1), ("many_blocks", 7, 4):
        monkeypatch.setattr(arpa, "BLOCK_NGRAMS", block_size)
        monkeypatch.setattr(arpa, "get_cpu_count", lambda cpu_count=cpu_count: cpu_count)
        arpa.write_arpa(tmp_path / "kn", tmp_path / "output" / name)
    files = {path.name: path.read_bytes() for path in (tmp_path / "output").iterdir()}
    assert files.keys() == {"one_block", "many_blocks"}
    assert files["many_blocks"] == files["one_block"]
