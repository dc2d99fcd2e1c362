"""report.html: one file that shows whether a release was published, how it compares, and which model to use."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from lexmill.evaluation.metrics import BASELINE_LABELS, METRICS
from lexmill.model_resolution.model_registry import read_model_file
from lexmill.release.comparison_result import Comparison
from lexmill.release_format.file_names import REPORT_FILE, TOKENIZER_DIRECTORY
from lexmill.release_format.manifest import ReleaseDescription, StageEntry
from lexmill.release_format.tables import build_changes_dataframe
from lexmill.report.changes import summarize_changes
from lexmill.report.charts import Axis, Chart, Point, Series, build_integer_axis, build_linear_axis, build_log_axis
from lexmill.report.explorer import build_explorer_json, select_examples
from lexmill.report.rendering import format_score, render_template, write_page
from lexmill.sources.file_types import is_unread_document
from lexmill.sources.member import MALFORMED_REASON
from lexmill.text.tokenizer import Tokenizer
from lexmill.vectors.table import WordTable

MAX_PAGE_BYTES = 7_900_000
MAX_CURVE_POINTS, MAX_VERSION_LABELS = 120, 5
SCORE_KEYS = ["task", "dataset", "metric"]
CURVE_LABELS = {"loss": "training loss", "valid_perplexity": "valid perplexity"}
STEP_LABELS = {"tokenize": "tokenize", "corpus": "count and split", "sets": "read evaluation datasets"}
PALETTE_SIZE = 8  # report.css
MAX_SMALL_CORPUS_TOKENS = 3_000_000  # Too few to learn a language from.


def write_report(directory: Path, manifest: ReleaseDescription, comparison: Comparison) -> None:
    """Write the report into `directory`, which already contains every model."""
    models = manifest["models"]
    vector_models = [name for name, model in models.items() if model["dimensions"]]
    colors = {name: index % PALETTE_SIZE for index, name in enumerate(models)}
    featured_colors = {name: colors[name] for name in comparison.featured_models}
    tables = {name: WordTable.load(directory / name) for name in vector_models if name in featured_colors}
    changes = build_changes_dataframe(manifest["changes"]).set_index(["model", *SCORE_KEYS], drop=False)
    histories = comparison.history.groupby(SCORE_KEYS, sort=False)
    context = vars(comparison) | {
        "manifest": manifest,
        "colors": colors,
        "baseline_labels": BASELINE_LABELS,
        "needs_distilled_model": _should_recommend_distilled(manifest),
        "unread_file_count": sum(
            is_unread_document(file["reason"]) for source in manifest["sources"] for file in source["passed_over"]
        ),
        "malformed_count": sum(source["skipped"].get(MALFORMED_REASON, 0) for source in manifest["summary"]["sources"]),
        "source_credits": _collect_credits(manifest["sources"]),
        "credits": _collect_credits([*manifest["sources"], *manifest["evaluation"]]),
        "vector_models": vector_models,
        "language_models": [name for name, model in models.items() if model["language_model"]],
        "change_summary": summarize_changes(manifest),
        "changes": changes.to_dict("index"),
        "stages": _summarize_stages(manifest["stages"]).to_dict("records"),
        "score_charts": [build_history_chart(history, featured_colors) for _, history in histories],
        "training_charts": list(_build_training_charts(directory, featured_colors)),
        "frequency_chart": _build_frequency_chart(manifest["summary"]["frequency_curve"]),
        "examples": select_examples(manifest["language"], tables) if tables else None,
    }
    page = render_template("report.html", **context, explorer_json="")
    if tables:  # The vectors fill the remaining bytes.
        tokenizer = Tokenizer.load(directory / TOKENIZER_DIRECTORY)
        explorer_json = Markup(build_explorer_json(tables, tokenizer, MAX_PAGE_BYTES - len(page)))
        page = render_template("report.html", **context, explorer_json=explorer_json)
    write_page(directory / REPORT_FILE, page)


def _collect_credits(entries: Iterable[Mapping[str, Any]]) -> dict[str, bool]:
    """Map each credit to whether it is research-only. Such a source or dataset without a credit is listed by name."""
    credits: dict[str, bool] = {}
    for entry in entries:
        is_research_only = entry.get("research_only", False)
        if entry["credit"] or is_research_only:
            credit = entry["credit"] or entry.get("source") or entry["name"]
            credits[credit] = credits.get(credit) or is_research_only
    return credits


def _should_recommend_distilled(manifest: ReleaseDescription) -> bool:
    return (
        manifest["summary"]["tokens"] < MAX_SMALL_CORPUS_TOKENS
        and manifest["settings"]["tokenizer"]["kind"] != "ids"
        and all(model["kind"] != "distilled" for model in manifest["models"].values())
    )


def _summarize_stages(stages: list[StageEntry]) -> pd.DataFrame:
    """Return a row for each job on a model, and one for all the jobs of any other step."""
    jobs = pd.DataFrame(stages, columns=list(StageEntry.__annotations__)).astype({"step": "str", "name": "str"})
    job_labels = jobs["step"].replace("align", "align and evaluate") + " " + jobs["name"]
    groups = jobs.assign(label=jobs["step"].map(STEP_LABELS).fillna(job_labels)).groupby("label", sort=False)
    return groups.agg({"seconds": "sum", "peak_memory_mb": "max"}).assign(job_count=groups.size()).reset_index()


def build_history_chart(history: pd.DataFrame, colors: Mapping[str, int]) -> Chart:
    """Plot one score's rows of `Comparison.history`."""
    versions, newest = list(history["version"].unique()), history.iloc[-1]
    models, scores = [model for model in colors if model in set(history["model"])], history.dropna()
    series = []
    for index, model in enumerate(models):
        offset = (index - (len(models) - 1) / 2) * 0.015 * len(versions)  # Avoids overlap.
        points = []
        for row in scores[scores["model"] == model].itertuples():
            tooltip = f"{model}, {row.version}: {format_score(row.value, row.metric)}"
            points.append(Point(versions.index(row.version) + offset, row.value, tooltip, row.low, row.high))
        series.append(Series(model, colors[model], points))
    stride = -(-len(versions) // MAX_VERSION_LABELS)
    ticks = {float(index): version for index, version in list(enumerate(versions))[::-stride]}
    axes = Axis(ticks, -0.4, len(versions) - 0.6), build_linear_axis([*scores["low"], *scores["high"]] or [0, 1])
    note = f"{newest['n']:,} shared {METRICS[newest['metric']].unit}"
    return Chart(f"{newest['dataset']} {newest['metric']}", "release", series, *axes, note)


def _build_training_charts(directory: Path, colors: Mapping[str, int]) -> Iterator[Chart]:
    """Yield separate charts per model: losses of different objectives share no scale."""
    for model, color in colors.items():
        history = read_model_file(directory / model)["curve"]
        for key, label in CURVE_LABELS.items():
            rows = [row for row in history if row.get(key) is not None]
            rows = rows[:: -(len(rows) // MAX_CURVE_POINTS + 1)][::-1]
            if points := [Point(row["epoch"], row[key], f"epoch {row['epoch']}: {row[key]:.4g}") for row in rows]:
                axes = build_integer_axis(int(points[-1].x)), build_linear_axis([point.y for point in points])
                note = f"ends at {points[-1].y:.4g}"
                yield Chart(f"{model} {label}", "epoch", [Series(model, color, points)], *axes, note)


def _build_frequency_chart(samples: list[tuple[int, int, str]]) -> Chart:
    points = [Point(rank, count, f"{word}: {count:,}") for rank, count, word in samples]
    axes = build_log_axis(1, points[-1].x), build_log_axis(points[-1].y, points[0].y)
    return Chart("Word frequency", "rank", [Series("count", 0, points)], *axes, "count in train, by rank")
