"""A release's language model, applied to raw text or to lists of tokens."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from lexmill.api.completion import PrefixIndex, select_most_probable
from lexmill.api.text_encoder import TextEncoder
from lexmill.api.text_filter import Assessment, TextFilter
from lexmill.api.validation import iter_text_batches, validate_positive, validate_text
from lexmill.errors import LexmillError
from lexmill.models.language_model import LanguageModel, count_positions
from lexmill.models.spelling import SpellingModel, get_characters
from lexmill.release_format.manifest import Manifest
from lexmill.text.patterns import (
    DOCUMENT_END,
    END_TOKEN,
    ENTITY_TYPES_BY_PLACEHOLDER,
    MAX_TOKEN_CHARACTERS,
    UNKNOWN,
    join_documents,
)
from lexmill.text.tokenizer import Text, Tokenizer

# A model gives one probability to the class of all OOV words. A word counts as at most one of ten million in that
# class, which makes it less probable than the rarest word of any corpus that one machine can count.
UNKNOWN_WORD_LOG10 = -7.0
# Perplexity scores OOV words as their class, by convention. Beyond this rate, that would reward junk.
MAX_CONVENTIONAL_OOV_RATE = 0.5
BATCH_SIZE_FACTOR = 32  # Texts become arrays here, not lists of strings, so far more fit in a batch.
LAZY_BATCH_SIZE_FACTOR = 2  # `filter_texts` reads only this far ahead of its caller.


class TokenScore(NamedTuple):
    token: str  # As normalized by the tokenizer; `</s>` is the end of a sentence.
    log10_probability: float
    unknown: bool


class TextScore(NamedTuple):
    log10_probability: float
    tokens: int  # Includes `</s>`.
    unknown: int


class Perplexity(NamedTuple):
    value: float
    tokens: int  # Includes `</s>`.
    unknown_rate: float


class ScoringRules(NamedTuple):
    """How OOV words are scored. It depends on the release's format, so that a stored release keeps its scores."""

    charges_characters: bool  # Whether `score` and `perplexity` penalize an OOV word by its spelling.
    has_unknown_token: bool  # Whether a literal `<unk>` means the whole OOV class, as in the Penn Treebank.

    @classmethod
    def from_manifest(cls, manifest: Manifest) -> Self:
        if manifest["format_version"] == 1:
            return cls(charges_characters=False, has_unknown_token=True)
        summary = manifest["summary"]
        literal_count, oov_count = summary["unknown_token_count"], summary["splits"]["train"]["unknown_tokens"]
        return cls(charges_characters=True, has_unknown_token=literal_count > oov_count / 2)


class _BatchScores(NamedTuple):
    offsets: np.ndarray  # Text i has the positions offsets[i]:offsets[i + 1] in the other arrays, at least one.
    unpenalized: np.ndarray  # log10 probabilities, where an OOV word has that of the whole OOV class.
    penalized: np.ndarray  # The same, with a penalty for each OOV word, and for a text without words.
    with_spelling: np.ndarray  # The same, where an OOV word's penalty is the probability of its characters.
    is_oov: np.ndarray
    character_counts: np.ndarray

    def sum_by_text(self, values: np.ndarray) -> list:
        return np.add.reduceat(values, self.offsets[:-1]).tolist()


class TextLanguageModel:
    """Splits text into sentences and tokens exactly as in training. It is thread-safe.

    No text's score depends on the other texts. A text without words scores as the longest unknown word.
    """

    def __init__(self, model: LanguageModel, tokenizer: Tokenizer, rules: ScoringRules) -> None:
        self._model, self._tokenizer, self._rules, self.words = model, tokenizer, rules, model.words
        self._spelling = SpellingModel(self.words)
        self._unseen_log10 = self._spelling.unseen_log_probability / math.log(10)
        self._word_lengths = np.array([*(len(get_characters(word)) for word in self.words), 0, 0])
        self._encoder = TextEncoder(tokenizer, self.words)
        self.has_ids = tokenizer.has_ids
        self.score([[]])  # Loads the compiled kernels now, so that a service's first request does not wait for them.

    def score(self, texts: Iterable[Text]) -> list[float]:
        """Return the log10 probability of each text, including the `</s>` of each sentence."""
        batches = map(self._score_batch, _iter_batches(texts))
        return [total for scores in batches for total in scores.sum_by_text(scores.penalized)]

    def score_texts(self, texts: Iterable[Text]) -> list[TextScore]:
        """Return each text's score, token count and OOV count."""
        results: list[TextScore] = []
        for scores in map(self._score_batch, _iter_batches(texts)):
            totals, oov_counts = scores.sum_by_text(scores.penalized), scores.sum_by_text(scores.is_oov)
            results += map(TextScore, totals, np.diff(scores.offsets).tolist(), oov_counts, strict=True)
        return results

    def score_tokens(self, texts: Iterable[Text]) -> list[list[TokenScore]]:
        """Return, for each text, the log10 probability of each token. They sum to the text's score."""
        results = []
        for batch in _iter_batches(texts):
            scores = self._score_batch(batch)
            values = zip(scores.penalized.tolist(), scores.is_oov.tolist(), strict=True)
            for sentences in self._encoder.tokenize_texts(batch):
                tokens = [token for sentence in sentences for token in (*sentence, END_TOKEN)]
                results.append([TokenScore(token, *next(values)) for token in tokens])
        return results

    def compute_bits_per_character(self, texts: Iterable[Text]) -> list[float]:
        """Return each text's bits per character, without whitespace. Higher is less like the corpus.

        The tokenizer drops punctuation. Beyond one for each token, a dropped character costs as much as an unseen one.
        """
        results = []
        for batch in _iter_batches(texts):
            scores = self._score_batch(batch)
            log10, counts = (
                np.array(scores.sum_by_text(values)) for values in (scores.with_spelling, scores.character_counts)
            )
            dropped_counts = self._count_dropped_characters(batch, counts)
            dropped_counts = np.maximum(dropped_counts - np.diff(scores.offsets), counts == 0)
            log10 += dropped_counts * self._unseen_log10
            results += (-log10 / math.log10(2) / (counts + dropped_counts)).tolist()
        return results

    def perplexity(self, texts: Iterable[Text]) -> Perplexity:
        """Compute it as in metrics.json: all OOV words are scored as one word, and texts without words are skipped.

        OOV words beyond half of the tokens are charged for their characters.
        """
        log10_total, log10_penalty, token_count, oov_count = 0.0, 0.0, 0, 0
        for scores in map(self._score_batch, _iter_batches(texts)):
            lengths = np.diff(scores.offsets)
            is_counted = np.repeat(lengths > 1, lengths)
            log10_total += float(scores.unpenalized[is_counted].sum())
            log10_penalty += float((scores.with_spelling - scores.unpenalized)[is_counted].sum())
            token_count += int(is_counted.sum())
            oov_count += int(scores.is_oov.sum())
        if not token_count:
            raise LexmillError("the text has no words, so its perplexity is undefined", "pass at least one word")
        if self._rules.charges_characters and oov_count:
            log10_total += log10_penalty * max(1 - MAX_CONVENTIONAL_OOV_RATE * token_count / oov_count, 0)
        return Perplexity(10 ** min(-log10_total / token_count, 300), token_count, oov_count / token_count)

    def predict(self, text: Text, topn: int = 10, *, prefix: str = "") -> list[tuple[str, float]]:
        """Return the `topn` most probable next words, with probabilities. After a period, a new sentence starts.

        `prefix` is the start of that word, as typed. It selects the words, and does not change their probabilities.
        """
        if not isinstance(prefix, str):
            raise LexmillError(f"`prefix` must be a string, not {prefix!r:.40}", "pass '' if nothing is typed")
        # A placeholder for the next word lets the tokenizer decide whether that word starts a sentence.
        extended_text = f"{text} {UNKNOWN}" if isinstance(text, str) else [*validate_text(text), UNKNOWN]
        sentences = self._encoder.encode_texts([extended_text])[0]
        position = count_positions(sentences) - 2
        probabilities = self._model.compute_distribution_range(sentences, position, position + 1)[0]
        ids = self._prefix_index.find_ids(prefix) if prefix else np.arange(len(self.words))
        predicted_ids = select_most_probable(ids, probabilities[ids], validate_positive("topn", topn))
        return [(self.words[word_id], float(probabilities[word_id])) for word_id in predicted_ids]

    def filter_texts(self, texts: Iterable[Text], threshold: float | None = None) -> Iterator[Text]:
        """Lazily yield the texts that read like the corpus. `threshold` replaces the calibrated one."""
        threshold, batches = self.resolve_threshold(threshold), iter_text_batches(texts, LAZY_BATCH_SIZE_FACTOR)
        return (
            text
            for batch in batches
            for text, (reason, _) in zip(batch, self._filter.assess_batch(batch, threshold), strict=True)
            if reason is None
        )

    def assess_texts(self, texts: Iterable[Text], threshold: float | None = None) -> list[Assessment]:
        """Return, for each text, why `filter_texts` would drop it, and its score for word order."""
        threshold = self.resolve_threshold(threshold)
        return [result for batch in _iter_batches(texts) for result in self._filter.assess_batch(batch, threshold)]

    def resolve_threshold(self, threshold: float | None = None) -> float:
        """Return `threshold`, or else the calibrated one."""
        return self._filter.resolve_threshold(threshold)

    @cached_property
    def _filter(self) -> TextFilter:
        return TextFilter(self._model, self._encoder, self._tokenizer.has_ids)

    @cached_property
    def _prefix_index(self) -> PrefixIndex:
        return PrefixIndex(self.words, self._tokenizer)

    def _count_dropped_characters(self, texts: list[Text], scored_counts: np.ndarray) -> np.ndarray:
        """Letters and digits that a word rule or a function removes are deliberate, and are not counted."""
        raw_texts = (text if isinstance(text, str) else " ".join(text) for text in texts)
        preprocessed = self._tokenizer.preprocess_text(join_documents(raw_texts))
        if self._tokenizer.kind == "function" or self._tokenizer.token_filter.has_word_rules:
            tokenized = ("".join(chain.from_iterable(text)) for text in self._encoder.tokenize_texts(texts))
            symbol_counts = np.array(list(map(_count_symbols, preprocessed.split(DOCUMENT_END)[:-1])))
            return symbol_counts - list(map(_count_symbols, tokenized))
        for placeholder in ENTITY_TYPES_BY_PLACEHOLDER:
            preprocessed = preprocessed.replace(placeholder, get_characters(placeholder))
        lengths = [len("".join(line.split())) for line in preprocessed.split(DOCUMENT_END)[:-1]]
        return np.array(lengths) - scored_counts

    def _score_batch(self, texts: list[Text]) -> _BatchScores:
        sentences, sentence_counts, oov_words = self._encoder.encode_texts(texts)
        starts = np.append(0, np.cumsum(sentence_counts))
        offsets = sentences.offsets[starts] + starts
        unpenalized = self._model.compute_independent_log_probabilities(sentences, starts[:-1]) / math.log(10)

        targets = self._model.get_targets(sentences)
        oov_positions = np.flatnonzero(is_oov := targets == self._model.unknown)
        spelling_log10 = {word: self._spelling.compute_log_probability(word) / math.log(10) for word in set(oov_words)}
        penalties, character_counts = np.zeros(len(targets)), self._word_lengths[targets]
        penalties[oov_positions] = [spelling_log10[word] for word in oov_words]
        character_counts[oov_positions] = [len(get_characters(word)) for word in oov_words]
        if self._rules.has_unknown_token and UNKNOWN in spelling_log10:
            # The tokenizer also emits `<unk>`, for overlong words.
            is_literal = np.repeat([UNKNOWN in text for text in texts], np.diff(offsets))[oov_positions]
            penalties[oov_positions[is_literal & [word == UNKNOWN for word in oov_words]]] = 0
        penalized = unpenalized + np.where(penalties < 0, UNKNOWN_WORD_LOG10, 0)
        if self._rules.charges_characters:
            penalized = np.minimum(penalized, unpenalized + penalties)
            penalized[offsets[:-1][np.diff(offsets) == 1]] += MAX_TOKEN_CHARACTERS * self._unseen_log10
        return _BatchScores(offsets, unpenalized, penalized, unpenalized + penalties, is_oov, character_counts)


def _count_symbols(text: str) -> int:
    return len(re.findall(r"[^\w\s]", text))


def _iter_batches(texts: Iterable[Text]) -> Iterator[list[Text]]:
    return iter_text_batches(texts, BATCH_SIZE_FACTOR)
