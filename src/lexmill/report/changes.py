"""Summarize a release's score changes since the previous release."""

from dataclasses import dataclass

from lexmill.evaluation.metrics import METRICS
from lexmill.release_format.manifest import ReleaseDescription, ScoreChange

# The label and the CSS class, by whether any score is better and whether any is worse.
VERDICTS = {
    (True, False): ("Better", "good"),
    (False, True): ("Worse", "bad"),
    (True, True): ("Mixed", "mixed"),
    (False, False): ("No clear change", "neutral"),
}


@dataclass(frozen=True)
class ChangeSummary:
    label: str
    css_class: str
    better: list[ScoreChange]
    worse: list[ScoreChange]
    within_noise_count: int


def summarize_changes(manifest: ReleaseDescription) -> ChangeSummary:
    """Group the published models' summarized metrics by verdict, the most significant change first."""
    published_changes = (change for change in manifest["changes"] if change["model"] in manifest["models"])
    changes = [change for change in published_changes if METRICS[change["metric"]].is_summarized]
    changes.sort(key=lambda change: -abs(change["value"]) / max(change["high"] - change["low"], 1e-12))
    better, worse = ([change for change in changes if change["verdict"] == verdict] for verdict in ("better", "worse"))
    label, css_class = VERDICTS[bool(better), bool(worse)]
    if not changes:
        label = (
            "Not comparable" if manifest["previous"] else "Imported" if manifest.get("is_imported") else "First release"
        )
    return ChangeSummary(label, css_class, better, worse, len(changes) - len(better) - len(worse))
