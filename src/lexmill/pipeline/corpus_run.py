"""One corpus's part in a run: its plan, what was requested of it, and the outcome."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.files import read_json
from lexmill.pipeline import cleanup
from lexmill.pipeline.input_changes import (
    describe_input_changes,
    describe_unread_input,
    remove_orphaned_file_lists,
    save_file_list,
)
from lexmill.pipeline.jobs import Job, format_label, get_job_file, is_complete
from lexmill.pipeline.paths import ERROR_SUFFIX, LOG_SUFFIX, RELEASES_DIRECTORY
from lexmill.pipeline.planner import Plan
from lexmill.pipeline.status import CorpusStatus, create_status
from lexmill.pipeline.step import JobOutput
from lexmill.pipeline.steps.publish import Publish
from lexmill.release.store import ReleaseStore
from lexmill.release_format.manifest import GateResult, read_manifest


@dataclass
class CorpusRun:
    name: str
    plan: Plan | None = None
    planning_error: str | None = None
    existing_version: Path | None = None  # A release with its current inputs, whatever is missing from results/.
    is_release_requested: bool = False
    is_prepared: bool = False
    has_deleted_versions: bool = False
    trial_jobs: list[Job] = field(default_factory=list)

    @property
    def is_pending(self) -> bool:
        return self.plan is not None and self.existing_version is None

    @property
    def store(self) -> ReleaseStore:
        return ReleaseStore(RELEASES_DIRECTORY / self.name)

    @property
    def jobs(self) -> list[Job]:
        return list(self.plan.jobs.values()) if self.plan else []

    def verify_latest(self, is_thorough: bool) -> None:
        if latest := self.store.get_latest():
            hint = (
                f"restore it from a backup, or run `lexmill rollback {self.store.directory}`; if no earlier version "
                "is intact, delete the damaged ones and `latest`, and the next run publishes again with the same ids"
            )
            self.store.require_intact(latest, hint, is_thorough)

    def prepare_jobs(self) -> None:
        if self.plan and not self.is_prepared:
            self.is_prepared = True
            self.verify_latest(is_thorough=True)
            cleanup.remove_invalid_outputs(self.plan, is_published=not self.is_pending)
            for job in self.jobs:
                job.write_input()

    def list_missing_jobs(self) -> list[str]:
        return list(dict.fromkeys(format_label(job.output) for job in self.jobs if not is_complete(job.output)))

    def describe_failure(self, executor_errors: dict[JobOutput, str], signal_error: str | None) -> str | None:
        """A job's own error comes first, then what its executor said, then a signal to the run."""
        labels_by_cause = {}
        for output in (job.output for job in self.jobs if job.output in executor_errors):
            log_path = get_job_file(output, LOG_SUFFIX)
            cause = executor_errors[output] or signal_error or f"it was killed, or the disk is full ({log_path})"
            with suppress(OSError):
                cause = read_json(get_job_file(output, ERROR_SUFFIX))
            labels_by_cause[cause] = format_label(output)
        job_errors = "; ".join(f"{label}: {cause}" for cause, label in labels_by_cause.items())
        return self.planning_error or job_errors or signal_error

    def finish_release(self, failure: str | None, keep_count: int | None, has_changed_files: bool) -> CorpusStatus:
        try:
            if not (self.plan and (version := self.store.find_version_by_key(self.plan.release.key))):
                message = failure or "the targets do not include its release"
                return create_status(self.name, "failed" if failure else "unfinished", message)
            cleanup.remove_unused_outputs(self.plan, self.store)
            if self.is_pending or has_changed_files:
                save_file_list(self.plan.release.step, version)
            status = self._describe_release(self.plan.release.step, version)
            if keep_count and len(self.store.list_versions()) > keep_count:
                from lexmill.release.retention import delete_old_versions

                with self.store.lock():
                    self.has_deleted_versions = bool(delete_old_versions(self.store, keep_count, is_unattended=True))
                remove_orphaned_file_lists()
            return status
        except (LexmillError, OSError) as error:
            return create_status(self.name, "failed", str(error))

    def _describe_release(self, release: Publish, version: Path) -> CorpusStatus:
        manifest, is_latest = read_manifest(version), version == self.store.get_latest()
        status = create_status(self.name, "published" if self.is_pending else "unchanged", version.name, version)
        is_held = not is_latest and manifest["verdict"] == "held"
        if is_held:
            status["reasons"] = [gate["message"] for gate in manifest["gates"] if gate["status"] == "failed"]
            message = f"{' '.join(status['reasons'])} To publish it anyway: lexmill promote {version}"
            status |= {"state": "held", "message": message}
        elif not is_latest:
            status["message"] = f"{version.name} has these inputs, and stays rolled back"
        status["warnings"] = [
            *release.list_source_warnings(manifest["summary"], is_public=False),
            *describe_unread_input(release),
        ]
        status["skipped_gates"] = list(_describe_skipped_gates(manifest["gates"]))
        if self.is_pending or is_held:
            public_warnings = set(release.list_source_warnings(manifest["summary"], is_public=True))
            status["warnings"] += (warning for warning in manifest["warnings"] if warning not in public_warnings)
            status["continuity_problems"] = manifest["continuity"]["problems"]
            previous = version.with_name(manifest["previous"] or version.name)
            if previous != version and (old := self.store.load_manifest(previous)):
                status["changes"] = list(describe_input_changes(release, manifest, previous, old))
        return status


def _describe_skipped_gates(gates: list[GateResult]) -> Iterator[str]:
    """Yield one line for each cause."""
    skipped = [gate for gate in gates if gate["status"] == "skipped"]
    for message in dict.fromkeys(gate["message"] for gate in skipped):
        group = [gate for gate in skipped if gate["message"] == message]
        names = ", ".join(dict.fromkeys(gate["name"] for gate in group))
        models = ", ".join(dict.fromkeys(gate["model"] for gate in group if gate["model"]))
        yield f"{names} of {models}: {message}" if models else f"{names}: {message}"
