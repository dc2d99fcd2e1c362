"""A release's primary scores, formatted for the terminal."""

from lexmill.evaluation.metrics import BASELINE_LABELS, LANGUAGE_MODEL_TASK, METRICS
from lexmill.release_format.schemas import MetricRow


def format_metrics_summary(rows: list[MetricRow]) -> list[str]:
    """Return one line per model, then one per keyword baseline, whose scores are on the first model's items."""
    scores: dict[str, dict[str, str]] = {}
    for row in sorted(rows, key=lambda row: row["variant"] in BASELINE_LABELS):
        metric, variant = METRICS[row["metric"]], row["variant"]
        if (
            row["value"] is None
            or row["section"]
            or not metric.is_summarized
            or variant not in (None, *BASELINE_LABELS)
        ):
            continue
        name = f"({BASELINE_LABELS[variant]})" if variant else row["model"]
        label = row["dataset"].removesuffix(f":{variant}")
        label += f" {metric.label}" if row["task"] == LANGUAGE_MODEL_TASK else ""
        scores.setdefault(name, {}).setdefault(label, f"{label} {row['value']:{metric.display_format}}")
    width = max(map(len, scores), default=0)
    return [f"{model:<{width}}  {', '.join(model_scores.values())}" for model, model_scores in scores.items()]
