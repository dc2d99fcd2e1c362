"""The tokens of an export, with their vectors."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import filterfalse, product
from typing import NamedTuple

import numpy as np

from lexmill.text.engines import read_default_dictionary
from lexmill.text.patterns import PLACEHOLDERS, UNKNOWN
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.model2vec.tokenizer import END, START, UNKNOWN_TOKEN, TokenizerExporter
from lexmill.vectors.table import WordTable
from lexmill.vectors.teacher_subwords import CONTINUATION_PREFIX, TeacherSubwords

UNSPLIT_SCORE = -1.0  # Of a token that the pre-tokenizer isolates. A split of it then scores less.
MIN_DICTIONARY_FREQUENCY = 30  # Keeps a sixth of jieba's words.
# `embed` weights each of a word's n subwords by 1 / sqrt(n), but a row has one weight. These are typical values of n.
SUBWORDS_PER_WORD = {"en": 2.6, "zh": 3.5}


class ExportedModel(NamedTuple):
    table: WordTable
    tokenizer: Tokenizer
    language: str
    embed: Callable[[list[list[str]]], np.ndarray]  # Of lists of tokens.
    teacher_subwords: TeacherSubwords | None


class ExportedVocabulary(NamedTuple):
    scores: dict[str, float]  # By token: its log probability, for the Unigram model.
    vectors: np.ndarray


def create_vocabulary(model: ExportedModel, exporter: TokenizerExporter) -> ExportedVocabulary:
    """Where two texts have one token, as `Bank` and `bank` can, the more frequent gets it."""
    frequencies = _read_frequencies(model.tokenizer) if exporter.splits_chinese else {}
    words_by_token: dict[str, str] = {}
    for text, word in _iter_spellings(model, exporter, frequencies):
        if token := exporter.create_token(text):
            words_by_token.setdefault(token, word)
    log_probabilities = _compute_log_probabilities(model, frequencies)
    scores = {
        token: UNSPLIT_SCORE if token[0] == START else log_probabilities(word) for token, word in words_by_token.items()
    }
    vectors = model.embed([[word] for word in words_by_token.values()])
    parts = [ExportedVocabulary({UNKNOWN_TOKEN: 0}, np.zeros_like(vectors[:1])), ExportedVocabulary(scores, vectors)]
    if model.teacher_subwords:
        parts.append(_create_subword_vocabulary(model.teacher_subwords, model))
    scores = {token: float(score) for part in parts for token, score in part.scores.items()}
    return ExportedVocabulary(scores, np.concatenate([part.vectors for part in parts]))


def _iter_spellings(
    model: ExportedModel, exporter: TokenizerExporter, frequencies: dict[str, int]
) -> Iterator[tuple[str, str]]:
    """Yield each text that needs a token, and the word that lexmill makes of it."""
    tokenizer, token_filter = model.tokenizer, model.tokenizer.token_filter
    spellings = defaultdict(list)
    for text in (*token_filter.replacements, *tokenizer.dictionary_entries):
        spellings[tokenizer.normalize_word(text)].append(text)
    yield from ((word, word) for word in (*model.table.words, UNKNOWN, *PLACEHOLDERS.values()))
    yield from ((text, word) for word, texts in spellings.items() for text in texts)
    for pair, phrase in tokenizer.phrases.items():
        texts = product(*([word, *spellings.get(word, ())] for word in pair))
        yield from ((" ".join(words), phrase) for words in texts)
    yield from ((word, word) for word in sorted(token_filter.stop_words))
    if not exporter.is_lowercased and not tokenizer.has_verbatim_tokens:
        lowercase_words = filter(str.islower, model.table.words)
        yield from ((text, word) for word in lowercase_words for text in (word.capitalize(), word.upper()))
    if model.teacher_subwords:
        oov_words = [word for word in model.teacher_subwords.subwords if not word.startswith(CONTINUATION_PREFIX)]
        oov_words += [word for word in frequencies if len(word) == 1]  # The teacher lacks rare ideographs.
    else:  # Without a token, an OOV word would be split into the known words in it.
        oov_words = [word for word, frequency in frequencies.items() if frequency >= MIN_DICTIONARY_FREQUENCY]
    for word in filterfalse(tokenizer.contains_personal_data, oov_words):
        if tokenizer.normalize_text(word) == word:  # A Traditional spelling would take the Simplified one's token.
            yield word, word


def _read_frequencies(tokenizer: Tokenizer) -> dict[str, int]:
    words, frequencies, _ = read_default_dictionary()
    user_frequencies = tokenizer.settings.get("rules", {}).get("word_frequencies", {})
    return dict(zip(words, map(int, frequencies), strict=True)) | user_frequencies


def _compute_log_probabilities(model: ExportedModel, frequencies: dict[str, int]) -> Callable[[str], float]:
    """Use jieba's dictionary, and the corpus for phrases and for the words that jieba's HMM found."""
    total, counts = max(sum(frequencies.values()), 1), model.table.counts / max(model.table.counts.sum(), 1)
    probabilities = dict(zip(model.table.words, counts.tolist(), strict=True))
    probabilities |= {word: frequency / total for word, frequency in frequencies.items()}
    probabilities |= dict.fromkeys(map(model.tokenizer.normalize_word, model.tokenizer.dictionary_entries), 1)
    return lambda word: math.log(probabilities.get(word) or 1 / total)


def _create_subword_vocabulary(teacher: TeacherSubwords, model: ExportedModel) -> ExportedVocabulary:
    """Return the subwords of OOV Latin words, and the END that follows the last."""
    rows_by_token = {}
    for row, subword in enumerate(teacher.subwords):
        text = subword.removeprefix(CONTINUATION_PREFIX)
        if text.isascii() and not model.tokenizer.contains_personal_data(text):
            rows_by_token[START + text if text == subword else text] = row
    vectors = teacher.compute_subword_vectors(np.array(list(rows_by_token.values())))
    vectors /= SUBWORDS_PER_WORD[model.language] ** 0.5
    vectors[[token.startswith(START) for token in rows_by_token]] += teacher.translation
    scores = dict.fromkeys([*rows_by_token, END], UNSPLIT_SCORE)
    return ExportedVocabulary(scores, np.pad(vectors, ((0, 1), (0, 0))))
