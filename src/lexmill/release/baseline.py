"""The baseline: an older release that the gates also compare with, so that many small regressions add up."""

from collections import defaultdict
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from lexmill.evaluation.metrics import METRICS
from lexmill.io.files import read_json, write_json
from lexmill.release.store import ReleaseStore, parse_version_number
from lexmill.release_format.manifest import ScoreChange, read_manifest

if TYPE_CHECKING:
    from lexmill.release.comparison_result import Comparison

PROMOTION_FILE = "promoted.json"
MAX_AGE = 30  # In versions. Slower change than a gate's limit in this time is the natural drift of a corpus.
MIN_GROWTH = 1.05
MAX_EXCESS_OOV_RATE = 0.01


def record_promotion(store: ReleaseStore, version: Path) -> None:
    write_json(store.create_private_directory() / PROMOTION_FILE, version.name)


def find_baseline(store: ReleaseStore) -> Path | None:
    """Return the baseline that the latest names or, if that is gone, the oldest release left from its lineage."""
    latest = store.get_latest()
    with suppress(OSError, ValueError):
        if latest and read_json(store.private_directory / PROMOTION_FILE) == latest.name:
            return latest
    if latest is None:
        return None
    baseline = store.directory / read_manifest(latest).get("baseline", latest.name)
    if not store.find_integrity_error(baseline):
        return baseline
    return next(filterfalse(store.find_integrity_error, reversed(store.get_lineage(MAX_AGE))), None)


def select_next_baseline(version: str, comparison: Comparison, is_held: bool) -> str:
    """Return the baseline for the time that `version` is in use. A held version gets there only by a promotion."""
    baseline = comparison.baseline or comparison.previous
    if is_held or baseline is None or comparison.needs_new_baseline:
        return version
    corpus = baseline.corpus
    has_improved = (
        corpus.new_token_count >= MIN_GROWTH * corpus.old_token_count
        and corpus.excess_oov_rate <= MAX_EXCESS_OOV_RATE
        and all(gain >= 0 for gain in _sum_gains(baseline.scores).values())
    )
    is_expired = parse_version_number(version) - parse_version_number(baseline.version) >= MAX_AGE
    is_replaced = corpus.window is not None and corpus.window.has_replaced_text
    return version if has_improved or is_expired or is_replaced else baseline.version


def _sum_gains(changes: list[ScoreChange]) -> dict[str, float]:
    """Sum each model's changes, in widths of their intervals. Losses within noise must not lower the baseline."""
    gains: dict[str, float] = defaultdict(float)
    for change in changes:
        gains[change["model"]] += METRICS[change["metric"]].sign * change["value"] / (change["high"] - change["low"])
    return gains
