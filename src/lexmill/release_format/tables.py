"""Scores and score changes as pandas tables. Importing pandas is slow, so import this module only where needed."""

import csv
from pathlib import Path

import pandas as pd

from lexmill.release_format.manifest import ScoreChange
from lexmill.release_format.schemas import MetricRow

TEXT_COLUMNS = ["model", "task", "dataset", "metric", "section", "variant", "basis"]
COLUMN_TYPES = (
    dict.fromkeys(TEXT_COLUMNS, "str")
    | dict.fromkeys(["value", "low", "high", "coverage", "unknown_rate"], "float64")
    | {"n": "int64", "total": "int64", "unread_lines": "Int64"}
)


def build_metrics_dataframe(rows: list[MetricRow]) -> pd.DataFrame:
    """Return the same columns and dtypes for any `rows`, even none."""
    return pd.DataFrame(rows, columns=list(MetricRow.__annotations__)).astype(COLUMN_TYPES)


def build_changes_dataframe(changes: list[ScoreChange]) -> pd.DataFrame:
    return pd.DataFrame(changes, columns=list(ScoreChange.__annotations__))


def write_metrics_csv(metrics: pd.DataFrame, path: Path) -> None:
    """Write for spreadsheets: an apostrophe keeps a name from being a formula, and Excel needs the BOM for UTF-8."""
    escaped = {name: metrics[name].str.replace(r"^(\s*[=+\-@])", r"'\1", regex=True) for name in TEXT_COLUMNS}
    metrics.assign(**escaped).to_csv(path, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
