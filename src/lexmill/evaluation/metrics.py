"""The metric registry: each metric's direction, scale and display format."""

from dataclasses import dataclass
from typing import Literal

from lexmill.release_format.schemas import MetricName

LANGUAGE_MODEL_TASK = "language_model"
DEFAULT_FORMAT = ".3f"
MIN_SAMPLE_SIZE = 20  # No metric is measurable on fewer items or tokens.
MIN_SEGMENT_COUNT = 5  # Nor on fewer segments of text.
BASELINE_LABELS = {"tfidf": "TF-IDF", "bm25": "BM25"}  # By `variant`.
BASELINES_BY_TASK = {"classification": ("tfidf",), "text_similarity": ("tfidf",), "retrieval": ("tfidf", "bm25")}
TEXT_TASKS = tuple(BASELINES_BY_TASK)


@dataclass(frozen=True)
class Metric:
    label: str  # As the report shows it.
    tasks: tuple[str, ...]
    higher_is_better: bool
    # Determines the confidence interval. A `log` metric is estimated as a logarithm, and gated on its relative change.
    scale: Literal["correlation", "proportion", "log", "linear"]
    display_format: str = DEFAULT_FORMAT
    is_summarized: bool = True  # False where it repeats another metric of its task.
    drop_weight: float = 1  # Multiplies a drop on held-out text before it is compared with `max_score_drop`.
    unit: str = "items"  # What the sample size counts.

    @property
    def sign(self) -> int:
        """Multiplying a value or a difference by this makes greater better."""
        return 1 if self.higher_is_better else -1


METRICS: dict[MetricName, Metric] = {
    "spearman": Metric("Spearman", ("similarity", "text_similarity"), higher_is_better=True, scale="correlation"),
    "accuracy": Metric("accuracy", ("analogy", "classification"), higher_is_better=True, scale="proportion"),
    # On held-out text, healthy vectors score only two to four times what random ones do, so a small drop means much.
    "ndcg_at_10": Metric("nDCG@10", ("retrieval",), higher_is_better=True, scale="proportion", drop_weight=2),
    "perplexity": Metric(
        "perplexity", (LANGUAGE_MODEL_TASK,), higher_is_better=False, scale="log", display_format=",.1f", unit="tokens"
    ),
    "error": Metric(
        "top-1 error",
        (LANGUAGE_MODEL_TASK,),
        higher_is_better=False,
        scale="proportion",
        is_summarized=False,
        unit="tokens",
    ),
    "bits_per_character": Metric(
        "bits per character", (LANGUAGE_MODEL_TASK,), higher_is_better=False, scale="linear", unit="characters"
    ),
}
