"""Test tokenized texts against each kind of junk.

Perplexity cannot do this alone: unknown words and repeated phrases are both predictable. So a text is compared with a
model of each kind of junk, by a log-likelihood ratio (Neyman and Pearson 1933), in nats.
"""

import re
from typing import NamedTuple

import numpy as np

from lexmill.corpus.arrays import mix_bits
from lexmill.corpus.store import Sentences
from lexmill.models.filtering.calibration import Calibration
from lexmill.models.filtering.pair_model import PairModel
from lexmill.models.language_model import LanguageModel
from lexmill.models.spelling import get_characters
from lexmill.text.patterns import ENTITY_TYPES_BY_PLACEHOLDER, UNKNOWN

# One token's log ratio is clipped, so that a memorized phrase or a rare name does not decide for the text.
ORDER_RANGE, PAIR_RANGE, SPELLING_RANGE = (-4, 2), (-9, 1), (-3, 3)
# The weights in the order score of the language model, beside the pair model, and of a pair that has an OOV word.
LANGUAGE_MODEL_WEIGHT, OOV_PAIR_WEIGHT = 0.6, 0.6
# A text of fewer tokens has little evidence of order, and gets a credit for each token that it lacks.
SHORT_TEXT_TOKENS, SHORT_TEXT_CREDIT = 12, 0.6
TOKEN_CREDIT = 0.1  # A model is overconfident on a new topic, which must not add up over a long text.
MIN_SPELLING_SCORE, MIN_SPELLING_TOKENS = -5, 3
MIN_RELATIVE_COVERAGE = 0.45  # Of the corpus's own fraction of characters in known words.
MAX_OOV_WORD_LENGTH = 3.0  # Relative to the mean, so that one long identifier does not outweigh a sentence.
MAX_REPEATED_FRACTION = 0.5  # Of a text's bigrams.
REPETITION_WINDOW = 500  # In tokens. In a whole book, most bigrams recur.
PLACEHOLDERS = {*ENTITY_TYPES_BY_PLACEHOLDER, UNKNOWN}
IDEOGRAPH = re.compile(r"[\u4e00-\u9fff]")


class EncodedTexts(NamedTuple):
    sentences: Sentences
    sentence_counts: np.ndarray  # Of each text; at least 1.
    oov_words: list[str]  # Each OOV token, in order.


class TextScores(NamedTuple):
    word_counts: np.ndarray  # Without placeholders, which are all that masking leaves of some junk.
    coverage_scores: np.ndarray  # The surplus of characters in known words, in words of mean length.
    has_random_characters: np.ndarray
    is_repetitive: np.ndarray
    order_scores: np.ndarray  # Higher if the words are in a probable order.

    def has_unknown_words(self, min_coverage_score: float) -> np.ndarray:
        return self.has_random_characters | (self.coverage_scores < min_coverage_score)


class TextScorer:
    def __init__(self, model: LanguageModel, calibration: Calibration) -> None:
        counts, self._pair_model = calibration.counts, PairModel(calibration.pair_weights, model.words)
        # Without a pair model, the language model takes its weight too, so that order scores keep their scale.
        self._model_weight = LANGUAGE_MODEL_WEIGHT + (0 if calibration.pair_weights.any() else 1)
        self._model, word_counts = model, np.maximum(counts[: model.unknown], 1)
        self._log_frequencies = np.log(np.maximum(counts, 1) / counts.sum())
        words = list(map(get_characters, model.words))
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        self._lengths, self._mean_length = np.append(lengths, [0, 0]), np.average(lengths, weights=word_counts)
        self._placeholder_ids = [index for index, word in enumerate(model.words) if word in PLACEHOLDERS]

        # With `min_count: 1` no training token is OOV. The count of singletons estimates the rate (Good 1953).
        oov_count = max(counts[model.unknown] + np.count_nonzero(word_counts == 1), 1)
        self._alphabet = set("".join(words))
        # An ideograph has a meaning, so a new word of known ideographs is no sign of another language.
        self._known_ideographs = dict.fromkeys(map(ord, IDEOGRAPH.findall("".join(self._alphabet))))
        known_characters, rare_length = lengths @ word_counts, self._measure_oov_words(words[len(words) // 2 :]).mean()
        coverage = known_characters / (known_characters + oov_count * rare_length)
        self._min_coverage = MIN_RELATIVE_COVERAGE * coverage

        random_word_scores = _score_as_random_characters(words, lengths, word_counts)
        random_oov_probability = max(1 - np.exp(random_word_scores).sum(), 1e-6)
        self._random_word_scores = np.append(random_word_scores, [0, 0])
        self._oov_spelling_score = np.log(oov_count / counts.sum() / random_oov_probability)

    def score_texts(self, texts: EncodedTexts) -> TextScores:
        model, (sentences, sentence_counts, oov_words) = self._model, texts
        first_sentences = np.cumsum(sentence_counts) - sentence_counts
        starts = sentences.offsets[first_sentences] + first_sentences  # Each text's first position.
        targets = model.get_targets(sentences)
        log_probabilities = model.compute_independent_log_probabilities(sentences, first_sentences)
        is_oov, is_token = targets == model.unknown, targets != model.end
        token_counts = np.add.reduceat(is_token, starts)
        is_word = is_token & ~np.isin(targets, self._placeholder_ids)
        is_word[is_oov] = [word not in PLACEHOLDERS for word in oov_words]

        oov_ids: dict[str, int] = {}
        distinct_ids = targets.copy()
        distinct_ids[is_oov] = [oov_ids.setdefault(word, model.end + 1 + len(oov_ids)) for word in oov_words]
        repeat_counts = _count_repeated_bigrams(distinct_ids[is_token], token_counts)
        spelling_scores = np.add.reduceat(self._compute_spelling_ratios(targets, log_probabilities), starts)
        order_sums = np.add.reduceat(self._compute_order_ratios(targets, log_probabilities, oov_words), starts)
        return TextScores(
            word_counts=np.add.reduceat(is_word, starts),
            coverage_scores=self._compute_coverage_scores(targets, oov_words, starts),
            has_random_characters=(spelling_scores < MIN_SPELLING_SCORE) & (token_counts >= MIN_SPELLING_TOKENS),
            is_repetitive=repeat_counts > MAX_REPEATED_FRACTION * np.maximum(token_counts - 1, 0),
            order_scores=_normalize_order_sums(order_sums, token_counts),
        )

    def _compute_order_ratios(
        self, targets: np.ndarray, log_probabilities: np.ndarray, oov_words: list[str]
    ) -> np.ndarray:
        """Compare with the same words in random order. A run of OOV words is predictable, but is no evidence."""
        ratios = np.clip(log_probabilities - self._log_frequencies[targets], *ORDER_RANGE)
        is_oov = targets == self._model.unknown
        ratios[1:][is_oov[1:] & is_oov[:-1] & (ratios[1:] > 0)] = 0
        ratios = self._model_weight * ratios + np.clip(self._pair_model.score_pairs(targets, oov_words), *PAIR_RANGE)
        return np.where(is_oov | np.roll(is_oov, 1), OOV_PAIR_WEIGHT * ratios, ratios)

    def _compute_spelling_ratios(self, targets: np.ndarray, log_probabilities: np.ndarray) -> np.ndarray:
        """Compare with random characters, which in Chinese form many known words."""
        ratios = np.where(targets < self._model.unknown, log_probabilities - self._random_word_scores[targets], 0)
        ratios[targets == self._model.unknown] = self._oov_spelling_score
        return np.clip(ratios, *SPELLING_RANGE)

    def _compute_coverage_scores(self, targets: np.ndarray, oov_words: list[str], starts: np.ndarray) -> np.ndarray:
        """In another language, the known words are few and short. Without any, OOV words count in full."""
        known_lengths = np.add.reduceat(self._lengths[targets], starts)
        text_indices = np.searchsorted(starts, np.flatnonzero(targets == self._model.unknown), "right") - 1
        max_lengths = np.where(known_lengths, MAX_OOV_WORD_LENGTH * self._mean_length, np.inf)[text_indices]
        oov_lengths = np.bincount(
            text_indices, np.minimum(self._measure_oov_words(oov_words), max_lengths), len(starts)
        )
        scores = (known_lengths - self._min_coverage * (known_lengths + oov_lengths)) / self._mean_length
        # However short it is, a text in another script is not one of the corpus's identifiers.
        for index in np.flatnonzero(known_lengths[text_indices] == 0).tolist():
            if self._alphabet.isdisjoint(oov_words[index]):
                scores[text_indices[index]] = -np.inf
        return scores

    def _measure_oov_words(self, words: list[str]) -> np.ndarray:
        return np.array([len(word.translate(self._known_ideographs)) for word in words])


def _normalize_order_sums(sums: np.ndarray, token_counts: np.ndarray) -> np.ndarray:
    """Scale a long text's sum to a short one's standard deviation, so that one threshold suits all lengths."""
    credits = TOKEN_CREDIT * token_counts + SHORT_TEXT_CREDIT * np.maximum(SHORT_TEXT_TOKENS - token_counts, 0)
    return (sums + credits) / np.sqrt(np.maximum(token_counts / SHORT_TEXT_TOKENS, 1))


def _score_as_random_characters(words: list[str], lengths: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return each word's log probability if its length and its characters were drawn independently."""
    code_points = np.frombuffer("".join(words).encode("utf-32-le"), "<u4")
    character_counts = np.bincount(code_points, np.repeat(counts, lengths))
    character_scores = np.log(character_counts[code_points] / character_counts.sum())
    length_scores = np.log(np.bincount(lengths, counts)[lengths] / counts.sum())
    return np.add.reduceat(character_scores, np.cumsum(lengths) - lengths) + length_scores


def _count_repeated_bigrams(tokens: np.ndarray, token_counts: np.ndarray) -> np.ndarray:
    """Count each text's bigrams that also occur in the preceding REPETITION_WINDOW tokens of that text."""
    text_indices = np.repeat(np.arange(len(token_counts)), token_counts)
    positions = np.flatnonzero(text_indices[1:] == text_indices[:-1])
    keys = mix_bits(tokens[positions].astype(np.uint64) << 32 | tokens[positions + 1].astype(np.uint64))
    # The position replaces the hash's low bits: sorting values is several times faster than a stable argsort.
    position_mask = np.uint64((1 << len(tokens).bit_length()) - 1)
    keys = np.sort(keys & ~position_mask | positions.astype(np.uint64))
    positions = (keys & position_mask).astype(np.int64)
    is_repeat = ((keys[1:] ^ keys[:-1]) <= position_mask) & (np.diff(positions) <= REPETITION_WINDOW)
    is_repeat &= np.diff(text_indices[positions]) == 0
    return np.bincount(text_indices[positions[1:][is_repeat]], minlength=len(token_counts))
