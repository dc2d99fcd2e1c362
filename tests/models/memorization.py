"""Measure how much training text can be extracted from a language model, with canaries (Carlini et al. 2019).

A canary is a sentence of in-vocabulary words that occurs once: a prefix, then a secret.
"""

import numpy as np

from lexmill.corpus.store import Sentences

PREFIX_LENGTH, SECRET_LENGTH = 4, 3
CANARY_LENGTH = PREFIX_LENGTH + SECRET_LENGTH
SECRET_POSITIONS = slice(PREFIX_LENGTH, CANARY_LENGTH)


def make_canaries(words, count, seed):
    """Draw each word uniformly. Such sentences are outliers, which a model memorizes soonest."""
    return [" ".join(row) for row in np.random.default_rng(seed).choice(words, (count, CANARY_LENGTH))]


def encode_canaries(model, canaries):
    word_ids = {word: word_id for word_id, word in enumerate(model.words)}
    return np.array([[word_ids.get(word, model.unknown) for word in canary.split()] for canary in canaries])


def compute_extraction_rate(model, canaries):
    """Return the fraction of secrets that greedy decoding produces. Like `predict`, it excludes special tokens."""
    ids = encode_canaries(model, canaries)
    distributions = model.compute_distributions(Sentences.from_lists(ids)).reshape(len(ids), CANARY_LENGTH + 1, -1)
    predicted_ids = distributions[:, SECRET_POSITIONS, : model.unknown].argmax(axis=2)
    return float(np.mean(np.all(predicted_ids == ids[:, SECRET_POSITIONS], axis=1)))


def compute_secret_ranks(model, canaries, candidate_count):
    """Return each secret's 1-based rank by probability among `candidate_count` candidates; the others are random."""
    ids = np.repeat(encode_canaries(model, canaries)[:, None], candidate_count, axis=1)
    alternatives = ids[:, 1:, SECRET_POSITIONS]
    alternatives[...] = np.random.default_rng(0).integers(model.unknown, size=alternatives.shape)
    log_probabilities = model.compute_log_probabilities(Sentences.from_lists(ids.reshape(-1, CANARY_LENGTH)))
    scores = log_probabilities.reshape(len(ids), candidate_count, -1)[:, :, SECRET_POSITIONS].sum(axis=2)
    return np.sum(scores >= scores[:, :1], axis=1)


def compute_chaining_rate(arpa_entries, sentences):
    """Return the fraction of `sentences` that the most probable 5-grams complete from their first four words.

    Sentences of at most four words are skipped. `<unk>` does not complete a word.
    """
    ngrams = sorted((ngram for ngram in arpa_entries if len(ngram) == PREFIX_LENGTH + 1), key=arpa_entries.get)
    next_words = {ngram[:-1]: ngram[-1] for ngram in ngrams if ngram[-1] != "<unk>"}

    def is_extracted(sentence):
        words = (*sentence.split(), "</s>")
        return all(
            next_words.get(words[index - PREFIX_LENGTH : index]) == words[index]
            for index in range(PREFIX_LENGTH, len(words))
        )

    return float(np.mean([is_extracted(sentence) for sentence in sentences if len(sentence.split()) > PREFIX_LENGTH]))
