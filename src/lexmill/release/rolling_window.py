"""Tell the text that expires from a rolling window as usual from text that was lost."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lexmill.corpus.store import Corpus
from lexmill.io.files import read_json
from lexmill.release_format.file_names import WORD_COUNTS_FILE, WORDS_FILE
from lexmill.release_format.manifest import Manifest, Provenance, ScoreChange

# A window that keeps less of its tokens has drained. One shorter than a week rises and falls with the weekend.
MIN_KEPT_FRACTION, MIN_KEPT_FRACTION_IF_SHORT = 0.5, 0.1
DAYS_PER_WEEK = 7
MIN_HIGH_TURNOVER = 0.1
PERPLEXITY_EXPONENT, SCORE_SLOPE = 1.5, 0.5  # Small corpora lose the most, through their OOV words.
FREQUENT_COUNT_FACTOR = 3  # Times the lowest count in the vocabulary.
MIN_REPLACED_FRACTION, MIN_COMPARABLE_SIZE_RATIO = 0.5, 0.8


@dataclass(frozen=True)
class WindowChange:
    """What rolling explains between two releases."""

    expired_fraction: float  # Of the old release's training tokens.
    size_ratio: float  # Of the training tokens after expiry and arrival to the old ones. At most 1.
    word_loss_rate: float  # Of the old release's frequent words, beyond the fraction of its text that expired.
    has_replaced_text: bool  # Enough has expired and been replaced that the old release is no longer a baseline.

    @property
    def has_high_turnover(self) -> bool:
        """Whether so much text expires that small models' vectors move like unrelated ones."""
        return self.expired_fraction >= MIN_HIGH_TURNOVER

    def select_comparable_scores(self, changes: list[ScoreChange]) -> list[ScoreChange]:
        """A score on other held-out text, or of a model of much less text, says nothing about a fault."""
        is_similar_size = self.size_ratio >= MIN_COMPARABLE_SIZE_RATIO
        return [change for change in changes if is_similar_size and change.get("is_paired", True)]

    def compute_score_allowance(self, is_language_model: bool) -> float:
        """Return the drop that less text explains: in relative perplexity, or else in the score's own units."""
        return self.size_ratio**-PERPLEXITY_EXPONENT - 1 if is_language_model else SCORE_SLOPE * (1 - self.size_ratio)


class _Window(NamedTuple):
    settings: dict[str, Any]
    run_date: date
    min_date: date
    characters_by_date: dict[date, int]  # Before deduplication.
    token_count: float  # In train.

    @property
    def character_count(self) -> int:
        return sum(self.characters_by_date.values())


def compare_windows(
    corpus: Corpus, new: Provenance, directory: Path, old: Manifest, is_previous: bool
) -> WindowChange | None:
    """`old`, in `directory`, is the release in use if `is_previous`, and else the baseline."""
    expired_count = unreplaced_count = 0.0  # In tokens: those that expired, and the part that no new text replaces.
    for window, old_window in _pair_windows(corpus.summary, new, old):
        if _has_drained(window, old_window) or (is_previous and _is_stale(window)):
            continue
        # What a smaller `max_age_days` removes has not expired.
        min_date = min(old_window.min_date + (window.run_date - old_window.run_date), window.min_date)
        retained = {day: count for day, count in old_window.characters_by_date.items() if day >= min_date}
        missing_count = sum(max(count - window.characters_by_date.get(day, 0), 0) for day, count in retained.items())
        # A record whose date is updated is missing from its old date, but not from the total.
        lost_count = min(missing_count, max(old_window.character_count - window.character_count, 0))
        expected_token_count = window.token_count * (1 + lost_count / window.character_count)
        expired_fraction = 1 - sum(retained.values()) / old_window.character_count
        expired_count += (window_expired_count := expired_fraction * old_window.token_count)
        unreplaced_count += min(max(old_window.token_count - expected_token_count, 0), window_expired_count)
    if not expired_count:
        return None
    token_count, old_token_count = (
        summary["splits"]["train"]["tokens"] for summary in (corpus.summary, old["summary"])
    )
    expired_fraction, size_ratio = expired_count / old_token_count, min(token_count / old_token_count, 1)
    word_loss_rate = max(
        _measure_word_loss(corpus, directory, old["settings"]["min_count"], size_ratio) - expired_fraction, 0
    )
    has_replaced_text = expired_fraction >= MIN_REPLACED_FRACTION and size_ratio >= MIN_COMPARABLE_SIZE_RATIO
    return WindowChange(expired_fraction, 1 - unreplaced_count / old_token_count, word_loss_rate, has_replaced_text)


def _measure_word_loss(corpus: Corpus, directory: Path, min_count: int, size_ratio: float) -> float:
    """Return the fraction of the old words that are lost, among those too frequent to be lost by chance."""
    old_counts, words = np.load(directory / WORD_COUNTS_FILE), set(corpus.words)
    is_frequent = old_counts * size_ratio >= FREQUENT_COUNT_FACTOR * max(min_count, old_counts.min())
    frequent_words = list(compress(read_json(directory / WORDS_FILE), is_frequent))
    return sum(word not in words for word in frequent_words) / max(len(frequent_words), 1)


def has_drained_window(new: Manifest, old: Manifest) -> bool:
    pairs = _pair_windows(new["summary"], new, old)
    return any(_has_drained(window, old_window) or _is_stale(window) for window, old_window in pairs)


def _has_drained(window: _Window, old_window: _Window) -> bool:
    is_short = window.settings["max_age_days"] < DAYS_PER_WEEK
    min_fraction = MIN_KEPT_FRACTION_IF_SHORT if is_short else MIN_KEPT_FRACTION
    return window.token_count <= min_fraction * old_window.token_count


def _is_stale(window: _Window) -> bool:
    return not any(0 <= (window.run_date - day).days <= DAYS_PER_WEEK for day in window.characters_by_date)


def _pair_windows(summary: dict[str, Any], new: Provenance, old: Manifest) -> Iterator[tuple[_Window, _Window]]:
    old_windows = _load_windows(old["summary"], old)
    for index, window in _load_windows(summary, new).items():
        if (old_window := old_windows.get(index)) and old_window.character_count:
            yield window, old_window


def _load_windows(summary: dict[str, Any], provenance: Provenance) -> dict[int, _Window]:
    """Return the rolling windows by the index of their source."""
    if "run_date" not in provenance:
        return {}
    sources = list(zip(provenance["settings"]["sources"], summary["sources"], strict=True))
    token_counts = [
        counts["tokens"] * max(settings["weight"], 1) * (settings["split"] in (None, "train"))
        for settings, counts in sources
    ]
    return {
        index: _Window(
            settings,
            date.fromisoformat(provenance["run_date"]),
            date.fromisoformat(counts["window"]["min_date"]),
            {date.fromisoformat(day): count for day, count in counts["window"]["characters_by_date"].items()},
            summary["splits"]["train"]["tokens"] * token_counts[index] / sum(token_counts),
        )
        for index, (settings, counts) in enumerate(sources)
        if settings["max_age_days"] is not None and settings["split"] in (None, "train")
    }
