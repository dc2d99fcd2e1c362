"""A model's per-item results on a dataset, the score computed from them, and their rows in metrics.json."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from lexmill.config.evaluation import HOLDOUT_DATASET
from lexmill.evaluation import statistics
from lexmill.evaluation.metrics import LANGUAGE_MODEL_TASK, METRICS, MIN_SAMPLE_SIZE, MIN_SEGMENT_COUNT
from lexmill.io.files import write_atomically
from lexmill.release_format.schemas import RESULT_KEYS, RESULTS_MEMBER, MetricName, MetricRow, StoredMetadata

REFERENCE_RESULTS_FILE = "reference-results.npz"  # An intermediate file: the release in use, scored again.

type ResultKey = tuple[str, str, MetricName]  # Task, label and metric.
type ModelResults = Mapping[str, list[EvaluationResult]]  # By model name.
type ResultGroup = dict[str, EvaluationResult]  # Results with the same key, by model name.


@dataclass(frozen=True)
class Score:
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class EvaluationResult:
    """One metric of one model on one dataset. Each array has a row for each item that the model could answer."""

    task: str
    dataset: str
    metric: MetricName
    total_count: int  # Items in the dataset, answerable or not; tokens for a language model.
    item_keys: np.ndarray  # uint64; equal for the same item in any model or release.
    values: np.ndarray  # A cosine; 1 for correct and 0 for incorrect; or a text segment's summed loss or errors.
    gold_scores: np.ndarray | None = None  # Word and text similarity only.
    token_counts: np.ndarray | None = None  # Language models: each segment's length, in the metric's unit.
    cluster_keys: np.ndarray | None = None  # Items x 2: an analogy's word pairs; equal in copies of a text pair.
    section_indices: np.ndarray | None = None  # Analogies: indices into `section_sizes`.
    section_sizes: dict[str, int] = field(default_factory=dict)  # Item counts, by section name.
    section: str | None = None
    variant: str | None = None  # `3cosmul`, `majority`, `tfidf` or `bm25`; None for the primary score.
    fingerprint: str = ""  # Equal in comparable results: a hash of a vocabulary and a text, or of candidates.
    unknown_rate: float | None = None  # Of tokens; or of items that count though a text has no known word.
    metadata: StoredMetadata = field(default_factory=dict)

    @property
    def label(self) -> str:
        """`google-analogies`, `google-analogies/family` or `google-analogies:3cosmul`."""
        section_suffix = f"/{self.section}" if self.section else ""
        return self.dataset + section_suffix + (f":{self.variant}" if self.variant else "")

    @property
    def key(self) -> ResultKey:
        return self.task, self.label, self.metric

    @property
    def is_primary(self) -> bool:
        return self.variant is None and self.section is None

    @property
    def is_on_holdout(self) -> bool:
        """Whether the items are held-out passages, keyed by their text."""
        return self.dataset == HOLDOUT_DATASET or self.metric == "bits_per_character"

    @property
    def sample_size(self) -> int:
        return len(self.item_keys) if self.token_counts is None else int(self.token_counts.sum())

    @property
    def coverage(self) -> float:
        """The fraction of items that the model has vectors for; or of tokens in a language model's vocabulary."""
        if self.unknown_rate is not None:
            return 1 - self.unknown_rate
        return self.sample_size / self.total_count if self.total_count else 0.0

    @cached_property
    def estimate(self) -> tuple[float, np.ndarray] | None:
        """The metric (its logarithm on the `log` scale) and each item's influence on it; None if not measurable."""
        if self.sample_size < MIN_SAMPLE_SIZE or len(self.item_keys) < MIN_SEGMENT_COUNT:
            return None
        if self.gold_scores is not None:
            return statistics.estimate_spearman(self.gold_scores, self.values)
        sizes = np.ones(self.sample_size) if self.token_counts is None else self.token_counts
        return statistics.estimate_ratio(self.values, sizes)

    @cached_property
    def score(self) -> Score | None:
        """The metric with its 95% interval; None if not measurable."""
        if self.estimate is None:
            return None
        (value, influence), scale = self.estimate, METRICS[self.metric].scale
        if scale == "correlation":
            item_count = self.sample_size if self.cluster_keys is None else len(np.unique(self.cluster_keys[:, 0]))
            return Score(value, *statistics.compute_correlation_interval(value, max(item_count, 4)))
        variance, cluster_count = statistics.compute_variance(influence, self.cluster_keys)
        if scale in ("log", "linear"):
            margin = statistics.compute_critical_value(cluster_count) * math.sqrt(variance)
            return Score(*map(math.exp if scale == "log" else float, (value, value - margin, value + margin)))
        # Dependent items count as fewer independent trials (Kish's effective sample size).
        is_dependent = variance and (self.token_counts is not None or self.cluster_keys is not None)
        trial_count = min(value * (1 - value) / variance, self.sample_size) if is_dependent else cluster_count
        return Score(value, *statistics.compute_wilson_interval(value, trial_count))

    def select_items(self, selector: np.ndarray) -> Self:
        """Restrict the result to the items that `selector`, a mask or an array of indices, selects."""
        return replace(self, **{name: array[selector] for name, array in _filter_arrays(vars(self)).items()})

    def select_section(self, name: str) -> Self:
        mask = np.asarray(self.section_indices) == list(self.section_sizes).index(name)
        return replace(self.select_items(mask), section=name, total_count=self.section_sizes[name], section_sizes={})


def _filter_arrays(values: Mapping[str, object]) -> dict[str, np.ndarray]:
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def save_results(results: Iterable[EvaluationResult], path: Path) -> None:
    """Write one NumPy archive: every array, and the other fields as JSON."""
    members: dict[str, np.ndarray] = {}
    descriptions = []
    for index, result in enumerate(results):
        stored = {key: getattr(result, name) for name, key in RESULT_KEYS.items()}
        members |= {f"{index}.{key}": stored.pop(key) for key in _filter_arrays(stored)}
        descriptions.append(stored)
    members = {RESULTS_MEMBER: np.frombuffer(json.dumps(descriptions).encode(), np.uint8)} | members
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
        np.savez_compressed(stream, allow_pickle=False, **members)


def load_results(path: Path) -> list[EvaluationResult]:
    with np.load(path) as archive:
        descriptions = json.loads(archive[RESULTS_MEMBER].tobytes())
        for member in archive.files:
            index, _, key = member.partition(".")
            if key:
                descriptions[int(index)][key] = archive[member]
    return [EvaluationResult(**{name: stored[key] for name, key in RESULT_KEYS.items()}) for stored in descriptions]


def build_metric_rows(model: str, results: Iterable[EvaluationResult]) -> list[MetricRow]:
    """Build a model's rows of metrics.json: one for each result, followed by one for each of its sections."""
    subsets = (subset for result in results for subset in (result, *map(result.select_section, result.section_sizes)))
    return [_build_row(model, subset) for subset in subsets]


def _build_row(model: str, result: EvaluationResult) -> MetricRow:
    score = result.score
    row: MetricRow = {
        "model": model,
        "task": result.task,
        "dataset": result.label,
        "metric": result.metric,
        "value": score.value if score else None,
        "n": result.sample_size,
        "coverage": result.coverage,
        "low": score.low if score else None,
        "high": score.high if score else None,
        "total": result.total_count,
        "section": result.section,
        "variant": result.variant,
    }
    if result.task == LANGUAGE_MODEL_TASK:
        return {**row, "unknown_rate": result.unknown_rate, "basis": result.fingerprint}
    return {**row, "unread_lines": result.metadata.get("unread_count", 0)}
