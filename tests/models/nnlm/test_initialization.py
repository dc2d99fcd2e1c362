import numpy as np
import pytest

from lexmill.models.nnlm import Settings, initialization
from lexmill.models.nnlm.network import Network
from lexmill.models.nnlm.training import compute_target_frequencies
from tests.support import make_corpus, make_topic_sentences


def compute_word_similarities(corpus, vector_size):
    frequencies = compute_target_frequencies(corpus, len(corpus.words))
    network = Network.initialize(Settings(name="n", vector_size=vector_size), frequencies)
    initialization.initialize_from_counts(network, corpus.split("train"), frequencies)
    vectors = network.weights["embeddings"][: len(corpus.words)]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


@pytest.mark.parametrize("vector_size", [12, 200])  # 200 exceeds the rank of the counts.
@pytest.mark.parametrize("max_examples", [5000, 10**6])
def test_nearest_neighbor_of_each_word_has_its_topic(tmp_path, monkeypatch, vector_size, max_examples):
    monkeypatch.setattr(initialization, "MAX_COUNTED_EXAMPLES", max_examples)
    corpus = make_corpus(tmp_path, make_topic_sentences(1000))
    similarities = compute_word_similarities(corpus, vector_size)
    np.fill_diagonal(similarities, -1)
    topics = np.array([word[:2] for word in corpus.words])
    assert topics[similarities.argmax(axis=1)].tolist() == topics.tolist()


def test_words_beyond_the_counted_vocabulary_start_similar_but_distinct(tmp_path, monkeypatch):
    monkeypatch.setattr(initialization, "MAX_COUNTED_WORDS", 50)
    similarities = compute_word_similarities(make_corpus(tmp_path, make_topic_sentences(1000)), 32)[50, 51:]
    assert 0.8 < similarities.min() <= similarities.max() < 0.9999
