"""The lines that end a run."""

import sys

from lexmill.io.files import read_json
from lexmill.pipeline.jobs import Job
from lexmill.pipeline.paths import RELEASES_DIRECTORY
from lexmill.pipeline.status import CorpusStatus
from lexmill.release.metrics_summary import format_metrics_summary
from lexmill.release_format.file_names import METRICS_FILE, REPORT_FILE, RESULTS_FILE


def print_corpus_summary(corpus: str, status: CorpusStatus, is_new: bool) -> None:
    version = RELEASES_DIRECTORY / corpus / status["version"] if status["version"] else None
    is_held = status["state"] == "held"
    lines = [f"{corpus}: {status['state']}: {status['version'] if is_held else status['message']}"]
    lines += status.get("reasons", [])
    lines += (problem for problem in status.get("continuity_problems", []) if problem not in " ".join(lines))
    lines += (f"input: {change}" for change in status.get("changes", []))
    lines += (f"warning: {warning}" for warning in status.get("warnings", []))
    if version and is_new:
        lines += (f"gate skipped: {gate}" for gate in status["skipped_gates"])
        lines += format_metrics_summary(read_json(version / METRICS_FILE))
    if status["latest"] not in (None, status["version"]):
        lines.append(f"latest is still {status['latest']}")
    if is_held:
        lines.append(f"To publish it anyway: lexmill promote {version}")
    if version:
        lines.append(f"report: {version / REPORT_FILE}")
    if "mirror" in status:
        lines.append(f"mirror: {status['mirror']}")
    print(*lines, sep="\n  ", file=sys.stderr if status["state"] in ("failed", "held") else sys.stdout, flush=True)


def print_trial_metrics(corpus: str, jobs: list[Job]) -> None:
    from lexmill.evaluation.results import build_metric_rows, load_results

    evaluations = [job for job in jobs if job.step.stage != "corpus"]
    rows = [
        row
        for job in evaluations
        for row in build_metric_rows(job.name, load_results(job.output.directory / RESULTS_FILE))
    ]
    lines = format_metrics_summary(rows) or ["no dataset has enough items to give a score"]
    print(
        f"{corpus}: nothing was published",
        *(lines if evaluations else [jobs[0].output.directory]),
        sep="\n  ",
        flush=True,
    )
