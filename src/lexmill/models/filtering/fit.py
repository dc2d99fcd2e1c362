"""Calibrate the order threshold on held-out text, and on copies of it with shuffled words."""

import math
from collections.abc import Iterator
from itertools import chain, cycle, pairwise

import numpy as np

from lexmill.corpus.holdout import HOLDOUT_SPLITS, Holdout
from lexmill.corpus.store import Corpus, Sentences
from lexmill.models.filtering.calibration import COVERAGE_RANGE, Calibration
from lexmill.models.filtering.pair_training import train_pair_model
from lexmill.models.filtering.scores import EncodedTexts, TextScorer, TextScores
from lexmill.models.language_model import LanguageModel

type Document = list[list[str]]  # Its sentences' tokens.

MAX_DROPPED_FRACTION, MAX_COVERAGE_DROPPED_FRACTION = 0.045, 0.004
CONFIDENCE_Z = 1.28  # For 90% on each side.
# The prior for the threshold is TAIL_MARGIN under the TAIL_QUANTILE of the order scores, and at most MAX_PRIOR.
TAIL_QUANTILE, TAIL_MARGIN, MAX_PRIOR = 0.15, 4.0, 1.5
TARGET_SHUFFLED_KEPT_FRACTION = 0.005  # A stricter threshold would drop good text for nothing.
MIN_SHUFFLED_TOKENS = 8  # A shorter text's shuffle is often as good as the text.
MIN_SAMPLES, MIN_DOCUMENTS = 10, 100
# These bound the time that a neural model takes.
MAX_HELD_OUT_TOKENS, MAX_SHUFFLED_TOKENS, MAX_DOCUMENT_SENTENCES = 25_000, 25_000, 20


def calibrate_filter(model: LanguageModel, corpus: Corpus) -> Calibration:
    train, word_counts = corpus.split("train"), corpus.counts[: model.unknown]
    counts = np.append(word_counts, [max(len(train.tokens) - word_counts.sum(), 0), len(train)])
    calibration, rng = Calibration(counts, train_pair_model(model, corpus, counts)), np.random.default_rng(0)
    documents = _limit_token_count(_iter_documents(corpus, rng), MAX_HELD_OUT_TOKENS)
    sentences = [[sentence] for document in documents if len(document) > 1 for sentence in document]
    # A sentence is harder to tell from junk than its document, so it errs towards keeping text.
    samples = documents if len(documents) >= MIN_DOCUMENTS else documents + sentences
    if len(samples) < MIN_SAMPLES:
        return calibration

    scorer = TextScorer(model, calibration)
    scores = scorer.score_texts(_encode_documents(model, samples))
    coverage_quantile = np.quantile(scores.coverage_scores, MAX_COVERAGE_DROPPED_FRACTION, method="lower")
    min_coverage_score = _round_down(np.clip(coverage_quantile, *COVERAGE_RANGE))
    is_rejected = scores.has_unknown_words(min_coverage_score) | scores.is_repetitive
    threshold = _estimate_threshold(scores.order_scores, is_rejected)

    def compute_kept_fraction(scores: TextScores) -> float:
        is_dropped = scores.has_unknown_words(min_coverage_score) | scores.is_repetitive
        return round(float(np.mean(~is_dropped & (scores.order_scores >= threshold))), 4)

    shuffled_fraction = None
    if long_samples := [sample for sample in documents + sentences if _count_tokens(sample) >= MIN_SHUFFLED_TOKENS]:
        shuffled = (_shuffle_words(long_samples[index], rng) for index in cycle(rng.permutation(len(long_samples))))
        shuffled_scores = scorer.score_texts(
            _encode_documents(model, _limit_token_count(shuffled, MAX_SHUFFLED_TOKENS))
        )
        sufficient_threshold = np.quantile(shuffled_scores.order_scores, 1 - TARGET_SHUFFLED_KEPT_FRACTION)
        threshold = min(threshold, _round_down(sufficient_threshold))
        shuffled_fraction = compute_kept_fraction(shuffled_scores)
    kept_fraction = compute_kept_fraction(scores)
    return Calibration(
        counts, calibration.pair_weights, threshold, min_coverage_score, len(samples), kept_fraction, shuffled_fraction
    )


def _estimate_threshold(order_scores: np.ndarray, is_rejected: np.ndarray) -> float:
    """Estimate the threshold that drops MAX_DROPPED_FRACTION of good text, including what other tests reject.

    In a few hundred samples that quantile is noisy. So it is extrapolated from a higher one, since corpora have similar
    tails, and clipped to its confidence interval (Wilks 1941), which a large holdout makes narrow.
    """
    if is_rejected.all():
        return 0.0
    expected_count = MAX_DROPPED_FRACTION * len(order_scores)
    # A corpus has junk of its own, which must not use up the allowance and so disable the test of order.
    allowed_count = expected_count - min(is_rejected.sum(), expected_count / 2)
    ranks = np.round(allowed_count + CONFIDENCE_Z * math.sqrt(expected_count) * np.array([-1, 1])).astype(int)
    sorted_scores = np.sort(order_scores[~is_rejected])
    prior = min(np.quantile(sorted_scores, TAIL_QUANTILE) - TAIL_MARGIN, MAX_PRIOR)
    return _round_down(np.clip(prior, *sorted_scores.take(ranks - 1, mode="clip")))


def _round_down(threshold: float) -> float:
    return math.floor(threshold * 10) / 10


def _iter_documents(corpus: Corpus, rng: np.random.Generator) -> Iterator[Document]:
    """Yield the valid split in random order, then the test split, which is reached only if valid is small."""
    for split in HOLDOUT_SPLITS:
        holdout = Holdout.load(corpus, split)
        tokens, offsets = holdout.text.tokens, holdout.text.offsets
        for index in rng.permutation(len(holdout.document_offsets) - 1):
            start, stop = holdout.document_offsets[index : index + 2]
            if bounds := list(pairwise(offsets[start : stop + 1][: MAX_DOCUMENT_SENTENCES + 1])):
                yield [[holdout.words[token] for token in tokens[begin:end].tolist()] for begin, end in bounds]


def _count_tokens(document: Document) -> int:
    return sum(map(len, document))


def _limit_token_count(documents: Iterator[Document], token_count: int) -> list[Document]:
    selected = []
    for document in documents:
        selected.append(document)
        if (token_count := token_count - _count_tokens(document)) <= 0:
            break
    return selected


def _shuffle_words(document: Document, rng: np.random.Generator) -> Document:
    words = list(chain.from_iterable(document))
    rng.shuffle(words)
    return [words[start:stop] for start, stop in pairwise(np.cumsum([0, *map(len, document)]))]


def _encode_documents(model: LanguageModel, documents: list[Document]) -> EncodedTexts:
    ids, sentences = dict(zip(model.words, range(model.unknown), strict=True)), list(chain.from_iterable(documents))
    return EncodedTexts(
        Sentences.from_lists([ids.get(word, model.unknown) for word in sentence] for sentence in sentences),
        np.array(list(map(len, documents))),
        [word for word in chain.from_iterable(sentences) if word not in ids],
    )
