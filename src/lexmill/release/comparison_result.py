"""What comparing produces, and what the gates, the manifest and the report read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lexmill.evaluation.comparison import Difference
from lexmill.evaluation.metrics import LANGUAGE_MODEL_TASK
from lexmill.evaluation.results import EvaluationResult
from lexmill.release.rolling_window import WindowChange
from lexmill.release_format.manifest import Drift, ImportChange, ModelEntry, Provenance, ScoreChange


class ComparedRelease(NamedTuple):
    """One side of a diff: a version, or a candidate that has no manifest yet."""

    directory: Path
    version: str
    provenance: Provenance
    models: dict[str, ModelEntry]
    results: dict[str, list[EvaluationResult]]


class ReleaseDiff(Drift):
    """The output of `lexmill diff --json`."""

    old: str
    new: str
    changes: list[ScoreChange]
    problems: list[str]


@dataclass(frozen=True)
class CorpusChange:
    """The candidate's corpus compared with the previous release's."""

    old_token_count: int
    new_token_count: int
    old_word_count: int
    removed_word_count: int
    oov_token_count: int  # Tokens of words that were absent or far rarer before, including those below min_count.
    expected_oov_rate: float  # In new text from the same distribution as the previous release's.
    is_only_retokenized: bool = False
    is_retokenized_without_loss: bool = False  # The tokenizer has changed, and the sources have not shrunk.
    peak_token_count: int = 0  # Of the releases since the old one.
    window: WindowChange | None = None  # None without a window that has rolled as usual.

    @property
    def excess_oov_rate(self) -> float:
        return max(self.oov_token_count / self.new_token_count - self.expected_oov_rate, 0)


class ReleaseChange(NamedTuple):
    """The candidate compared with one earlier version."""

    version: str
    corpus: CorpusChange
    scores: list[ScoreChange]


@dataclass(frozen=True)
class RankingEntry:
    """One model's position among the models that it is comparable with."""

    result: EvaluationResult  # On the items that all of them answer.
    compared_models: tuple[str, ...] = ()
    best_model: str | None = None
    difference: Difference | None = None  # From `best_model`.

    @property
    def is_worse(self) -> bool:
        return self.difference is not None and self.difference.verdict == "worse"


@dataclass(frozen=True)
class Ranking:
    """One metric on one dataset: a column of the comparison table."""

    first_result: EvaluationResult  # Gives the task, dataset and metric.
    entries: dict[str, RankingEntry]
    baseline: EvaluationResult | None = None  # The majority class.
    keyword_baselines: dict[str, EvaluationResult] = field(default_factory=dict)  # By variant, on the models' items.

    @property
    def is_language_model_task(self) -> bool:
        return self.first_result.task == LANGUAGE_MODEL_TASK

    @property
    def sample_sizes(self) -> list[int]:
        """One number, unless the models are not comparable."""
        measurable_results = [entry.result for entry in self.entries.values() if entry.result.score]
        return sorted({result.sample_size for result in measurable_results or [self.first_result]})


class Recommendation(NamedTuple):
    model: str
    reason: str


class BaselineComparison(NamedTuple):
    """A model against the best keyword baseline of one dataset."""

    model: str
    baseline: EvaluationResult
    difference: Difference  # The model minus the baseline.
    beats_every_model: bool


@dataclass(frozen=True)
class Comparison:
    """A candidate's models compared with each other, and with earlier releases."""

    diff: ReleaseDiff | None  # None for a first release, as is `previous`.
    previous: ReleaseChange | None
    baseline: ReleaseChange | None  # None if it is the previous release, or is not comparable.
    needs_new_baseline: bool  # The tokenizer, the gates or the format have changed.
    is_format_upgrade: bool
    models: list[str]
    reconfigured_models: list[str]
    unexpected_breaks: list[str]
    warnings: list[str]
    rankings: list[Ranking]
    grid_rankings: dict[str, list[Ranking]]
    vector_recommendation: Recommendation | None
    language_recommendation: Recommendation | None
    featured_models: list[str]  # Those in `history`, and in the report's charts and explorer.
    scores: pd.DataFrame  # The published models' metrics, with each result's `dataset_name` and `metadata`.
    history: pd.DataFrame  # See history.HISTORY_COLUMNS.
    baseline_comparisons: list[BaselineComparison] = field(default_factory=list)
    since_import: ImportChange | None = None
    stable_models: list[str] = field(default_factory=list)  # Those that should have moved little.
