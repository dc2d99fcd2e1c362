from math import sqrt

import numpy as np
import pytest
from click.testing import CliRunner
from gensim.models.fasttext import load_facebook_vectors
from hypothesis import given
from hypothesis import strategies as st

import lexmill
from lexmill.api import validation
from lexmill.cli import main
from tests.api.release_builder import WORDS, add_trained_model, make_release
from tests.support import make_topic_sentences


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    return make_release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def vectors(release_directory):
    return lexmill.load(release_directory).vectors("skipgram")


@pytest.mark.parametrize(
    ("query", "word"), [("母亲", "母亲"), ("母親", "母亲"), ("Bank", "bank"), ("ＢＡＮＫ", "bank"), (" bank\n", "bank")]
)
def test_query_is_normalized_like_the_corpus(vectors, query, word):
    assert query in vectors
    assert vectors[query].dtype == np.float32
    assert vectors[query].tolist() == WORDS[word][2]


def test_lookup_returns_a_copy(vectors):
    vectors["bank"][:] = 7
    assert vectors[["bank", "女人"]].tolist() == [[0, 0, 0, 3], [0, 2, 0, 0]]


@pytest.mark.parametrize(
    ("word", "hint"),
    [
        ("bnak", "close spellings: bank"),
        ("母后", "close spellings: 母亲"),
        ("母亲的", "母亲 / 的"),
        ("", "more frequent"),
    ],
)
def test_oov_word_raises_key_error_with_a_hint(vectors, word, hint):
    assert word not in vectors
    with pytest.raises(KeyError) as error_info:
        vectors.most_similar(word)
    assert isinstance(error_info.value, lexmill.LexmillError)
    assert str(error_info.value).startswith(f"{word!r} is not in the vocabulary")
    assert hint in str(error_info.value)


def test_neighbors_exclude_a_query_word_but_not_the_row_of_a_query_vector(vectors):
    assert vectors.most_similar("母親", topn=2) == [("女人", pytest.approx(sqrt(0.5))), ("父亲", pytest.approx(0.5))]
    assert vectors.most_similar(np.array([0, 0, 0, 1]), 2) == [("bank", 1), ("money", pytest.approx(0.8))]
    assert len(vectors.most_similar("bank", topn=100)) == 6


def test_batch_results_keep_query_order_and_may_be_empty(vectors):
    assert [ranking[0][0] for ranking in vectors.most_similar_many(iter(["bank", "男人"]))] == ["money", "父亲"]
    assert vectors.most_similar_many([]) == vectors.analogy_many([]) == []
    assert vectors.similarity_many([]).shape == (0,)
    assert vectors.embed([]).shape == (0, 4)
    assert vectors.encode([]).shape == (0, 0)


@pytest.mark.parametrize(
    ("metric", "value"), [("cosine", 0.5), ("euclidean", sqrt(2)), ("manhattan", 2), ("pearson", 0)]
)
def test_similarity_computes_the_requested_metric(vectors, metric, value):
    assert vectors.similarity("母亲", "父亲", metric) == pytest.approx(value)


@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
def test_analogy_solves_a_is_to_b_as_c_is_to_and_excludes_the_query_words(vectors, method):
    ranking = vectors.analogy("男人", "父亲", "女人", method=method)
    assert ranking[0][0] == "母亲"
    assert not {"男人", "父亲", "女人"} & dict(ranking).keys()


def test_embedding_is_the_mean_of_the_known_words(vectors):
    embeddings = vectors.embed(["母親，父亲和Bank", "", "天气"])
    assert embeddings.dtype == np.float32
    assert np.allclose(embeddings, [[1 / 3, 1 / 3, 2 / 3, 1], [0] * 4, [0] * 4])
    assert vectors.embed("bank").tolist() == [0, 0, 0, 3]


def test_frequency_weighting_downweights_frequent_words(vectors):
    frequent_weight, rare_weight = 0.001 / 0.901, 0.001 / 0.005
    expected = (frequent_weight * np.array([-1, -1, -1, -1]) + rare_weight * np.array([0, 0, 0, 3])) / (
        frequent_weight + rare_weight
    )
    assert np.allclose(vectors.embed("的 bank", "frequency"), expected)


@given(st.lists(st.lists(st.sampled_from([*WORDS, "天气"]), max_size=6), max_size=8))
def test_ids_index_the_embedding_matrix_across_batch_boundaries(vectors, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(validation, "CHARACTERS_PER_BATCH", 12)
        encoded = vectors.encode(map(" ".join, texts), length=6)
    matrix = vectors.embedding_matrix()
    for ids, text in zip(encoded.tolist(), texts, strict=True):
        assert ids == [WORDS[word][0] if word in WORDS else 1 for word in text] + [0] * (6 - len(text))
        assert all(matrix[WORDS[word][0]].tolist() == WORDS[word][2] for word in text if word in WORDS)


def test_encode_pads_to_the_longest_text_or_truncates_to_length(vectors):
    assert vectors.encode(["母亲的天气", "bank"]).tolist() == [[7, 2, 1], [6, 0, 0]]
    assert vectors.encode(["母亲的天气"], length=2).tolist() == [[7, 2]]
    assert vectors.encode("bank").dtype == np.int64


def test_embedding_matrix_has_a_row_for_every_assigned_id(vectors):
    matrix = vectors.embedding_matrix()
    assert (matrix.shape, matrix.dtype, matrix.flags.writeable) == ((11, 4), np.float32, True)
    assert not matrix[0].any()
    assert np.allclose(matrix[[1, 5, 10]], np.array([2, 2, 4, 6]) / 7)


def test_coverage_counts_tokens_and_words_and_ranks_the_misses(vectors):
    coverage = vectors.coverage(["母親的书", "天气，天气，母亲"])
    assert (coverage.tokens, coverage.token_coverage, coverage.words, coverage.word_coverage) == (6, 0.5, 4, 0.5)
    assert coverage.misses == [("天气", 2), ("书", 1)]


def test_clusters_contain_each_word_once(vectors):
    assert vectors.clusters(4) == [["的"], ["母亲", "女人"], ["父亲", "男人"], ["bank", "money"]]


def test_to_gensim_returns_a_copy_with_counts(vectors):
    keyed_vectors = vectors.to_gensim()
    assert keyed_vectors.index_to_key == list(WORDS)
    assert keyed_vectors.get_vecattr("母亲", "count") == 40
    assert keyed_vectors.most_similar("bank")[0] == ("money", pytest.approx(0.8))
    keyed_vectors.vectors[:] = 0
    assert vectors["bank"].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda vectors: vectors.most_similar("bank", topn=0), "at least 1"),
        (lambda vectors: vectors.most_similar(["bank", "money"]), "_many"),
        (lambda vectors: vectors.most_similar(np.ones(3)), "4 finite numbers"),
        (lambda vectors: vectors.most_similar_many("母亲"), "not one string"),
        (lambda vectors: vectors.similarity_many(["母亲", "父亲"]), "2 words"),
        (lambda vectors: vectors.similarity("bank", "money", "jaccard"), "choose from cosine"),
        (lambda vectors: vectors.analogy("bank", "money", "的", method="add"), "3cosadd"),
        (lambda vectors: vectors.embed(["bank", float("nan")]), "must be a string"),
        (lambda vectors: vectors.embed(["bank"], "tfidf"), "mean, frequency"),
        (lambda vectors: vectors.clusters(8), "decrease `count`"),
    ],
)
def test_invalid_argument_raises_with_a_hint(vectors, call, message):
    with pytest.raises(lexmill.LexmillError, match=message):
        call(vectors)


def test_text_without_known_words_has_zero_similarity_and_no_neighbors(vectors):
    rows = vectors.embed(["天气", "money"])
    assert vectors.similarity_many(("bank", row) for row in rows) == pytest.approx([0, 0.8])
    assert vectors.most_similar(rows[0]) == []


def test_external_file_keeps_cased_words_and_tokenizes_raw_text(tmp_path):
    (tmp_path / "glove.txt").write_text("apple 1 0\nApple 0 1\npie 3 0\n")
    external = lexmill.load_vectors(tmp_path / "glove.txt")
    assert external[["Apple", "APPLE"]].tolist() == [[0, 1], [1, 0]]
    assert external.embed("Apple, PIE!").tolist() == [1.5, 0.5]
    assert external.embedding_matrix()[external.encode("pie")].tolist() == [[3, 0]]


def test_external_chinese_file_gets_a_chinese_tokenizer(release_directory):
    assert lexmill.load_vectors(release_directory / "skipgram/vectors.bin").embed("男人女人").tolist() == [1, 1, 0, 0]


def test_oov_vectors_match_gensim_on_the_fasttext_export(tmp_path):
    release = make_release(tmp_path / "release")
    settings = {"name": "subword", "kind": "skipgram", "subwords": True, "vector_size": 8, "epochs": 10, "min_n": 2}
    add_trained_model(release, tmp_path, make_topic_sentences(600), **settings, max_n=3)
    command = ["export", str(release / "subword"), str(tmp_path / "out.bin"), "--format", "fasttext"]
    CliRunner().invoke(main.run_lexmill, command, catch_exceptions=False)
    gensim_vectors, vectors = load_facebook_vectors(tmp_path / "out.bin"), lexmill.load(release).vectors("subword")
    assert "t2w99" not in vectors
    assert gensim_vectors["t2w99"].any()
    assert np.allclose(vectors["T2W99"], gensim_vectors["t2w99"], atol=1e-5)
    expected = [(gensim_vectors["t2w99"] + gensim_vectors["t0w1"]) / 2, gensim_vectors["t3w3"]]
    assert np.allclose(vectors.embed(["t2w99 t0w1", "<unk> t3w3"]), expected, atol=1e-5)
