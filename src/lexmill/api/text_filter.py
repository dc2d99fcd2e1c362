"""Decide which raw texts read like a language model's corpus."""

import math
import re
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from lexmill.api.text_encoder import TextEncoder
from lexmill.errors import LexmillError, Setting
from lexmill.models.filtering.scores import EncodedTexts, TextScorer
from lexmill.models.language_model import LanguageModel
from lexmill.text.tokenizer import Text

type JunkReason = Literal["no words", "mojibake", "symbols", "unknown words", "repetition", "word order"]

# UTF-8 that was decoded as Latin-1 or cp1252: an accented letter, a typographic mark, or two ideographs.
_CONTINUATION = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
MOJIBAKE = re.compile(
    rf"[ÂÃâ-é\ufffd](?:(?<=[ÂÃ\ufffd]){_CONTINUATION}|(?<=â)[€\x80]|(?<=\ufffd).?\ufffd"
    rf"|{_CONTINUATION}{{2}}[ã-é]{_CONTINUATION})"
)
MAX_ASCII_RUN = 50  # Without a space. A longer one is encoded data or a path, unless it is a URL.
_SPACE, _SYMBOL, _LETTER = range(3)


class Assessment(NamedTuple):
    reason: JunkReason | None  # The first test that the text fails, or None if it is kept.
    order_score: float  # What `threshold` is compared with.


class TextFilter:
    def __init__(self, model: LanguageModel, encoder: TextEncoder, has_ids: bool) -> None:
        if model.calibration is None:
            problem = "this model was published without a calibration, which filtering needs"
            raise LexmillError(problem, "publish a new version with `lexmill run`")
        self._scorer, self._encoder = TextScorer(model, model.calibration), encoder
        self._calibration, self._has_ids = model.calibration, has_ids

    def resolve_threshold(self, threshold: float | None) -> float:
        threshold = self._calibration.threshold if threshold is None else threshold
        if threshold is None:
            problem = "this model has no calibrated threshold, since its corpus held out too little text"
            raise LexmillError(problem, t"pass {Setting('threshold', 0)}, or increase the corpus's `holdout`")
        if math.isnan(threshold):
            raise LexmillError(t"{Setting('threshold')} is NaN", "pass a number, or omit it")
        return threshold

    def assess_batch(self, texts: list[Text], threshold: float) -> list[Assessment]:
        scores = self._scorer.score_texts(EncodedTexts(*self._encoder.encode_texts(texts)))
        strings = [text if isinstance(text, str) else " ".join(text) for text in texts]
        failures: dict[JunkReason, np.ndarray] = {
            "no words": scores.word_counts == 0,
            "mojibake": np.array([not (text.isascii() or MOJIBAKE.search(text) is None) for text in strings]),
            "symbols": _is_mostly_symbols(strings) & (not self._has_ids),  # An id may be a URL.
            "unknown words": scores.has_unknown_words(self._calibration.min_coverage_score),
            "repetition": scores.is_repetitive,
            "word order": scores.order_scores < threshold,
        }
        reasons = np.array([*failures, None], object)[np.argmax([*failures.values(), np.ones(len(texts), bool)], 0)]
        return list(map(Assessment, reasons.tolist(), scores.order_scores.tolist(), strict=True))


def _is_mostly_symbols(texts: list[str]) -> np.ndarray:
    """The tokenizer drops symbols, so no model sees them. A long ASCII run counts as symbols too."""
    code_points = np.frombuffer((joined := " ".join(texts) + " ").encode("utf-32-le", "surrogatepass"), "<u4")
    classes = _build_class_table().take(code_points, mode="clip")
    run_bounds = np.flatnonzero(np.diff((code_points > ord(" ")) & (code_points < 0x80), prepend=False)).reshape(-1, 2)
    for start, stop in run_bounds[run_bounds[:, 1] - run_bounds[:, 0] > MAX_ASCII_RUN].tolist():
        classes[start:stop] = _SPACE if "://" in joined[start:stop] else _SYMBOL
    lengths = np.fromiter(map(len, texts), np.int64, len(texts)) + 1
    balance = (classes == _SYMBOL).astype(np.int32) - (classes == _LETTER)
    return np.add.reduceat(balance, np.cumsum(lengths) - lengths) > 0


@cache
def _build_class_table() -> np.ndarray:
    """Classify the Basic Multilingual Plane. Its last entry is a symbol, and stands for emoji and all the rest."""
    characters = np.arange(0x10000, dtype="<u4").view("<U1")
    return np.select(
        [np.strings.isalnum(characters), np.strings.isspace(characters)], [_LETTER, _SPACE], _SYMBOL
    ).astype(np.int8)
