"""One run of the workflow, independent of Snakemake: its lock, its corpora and its status."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from lexmill.errors import LexmillError
from lexmill.io.paths import is_existing_path
from lexmill.libraries import require_library
from lexmill.model_resolution.config_loader import load_config
from lexmill.model_resolution.project_config import Config
from lexmill.pipeline import cleanup
from lexmill.pipeline.corpus_run import CorpusRun
from lexmill.pipeline.imported_init import apply_imported_init
from lexmill.pipeline.jobs import Job, is_complete
from lexmill.pipeline.mirroring import record_mirror, update_mirror, update_mirror_in_subprocess
from lexmill.pipeline.notification import recover_notify_command, run_notify_command
from lexmill.pipeline.paths import RELEASES_DIRECTORY, RESULTS_DIRECTORY
from lexmill.pipeline.planner import plan_corpus
from lexmill.pipeline.run_lock import acquire_run_lock, register_run
from lexmill.pipeline.scan import CorpusFiles, FileScanner
from lexmill.pipeline.status import CorpusStatus, StatusFile
from lexmill.pipeline.step import JobOutput
from lexmill.pipeline.summary import print_corpus_summary, print_trial_metrics
from lexmill.progress import log
from lexmill.release.store import list_release_stores
from lexmill.release_format.file_names import LATEST_LINK, MANIFEST_FILE
from lexmill.release_format.manifest import read_manifest


class Run:
    """Plans a corpus when it is first requested. Unless `start` is called, it changes no file."""

    def __init__(self, config_paths: list[Path], overrides: dict[str, object]) -> None:
        self.config_paths, self.config = config_paths, Config((), ())
        self.error: str | None = None  # A failure that belongs to no corpus.
        self.signal_error: str | None = None
        self.workflow_error: str | None = None  # Snakemake's own, for a corpus that has no other cause.
        self.executor_errors: dict[JobOutput, str] = {}  # For each failed job, any message from its executor.
        self.status_file: StatusFile | None = None
        self.locks = ExitStack()
        self._corpora: dict[str, CorpusRun] = {}
        self._has_uri_override = "publish_uri" in overrides
        self._scanner = FileScanner()
        try:
            require_library("gensim")
            self.config = load_config(*config_paths, overrides=overrides)
        except (LexmillError, OSError) as error:
            self.error = str(error)

    def start(self, downloads_in_scan: bool = False) -> None:
        """With `downloads_in_scan`, no job needs the environment's credentials."""
        self.locks.enter_context(acquire_run_lock())
        RESULTS_DIRECTORY.mkdir(exist_ok=True)
        with suppress(PermissionError):  # Another operator owns it, and has chosen who may read it.
            RESULTS_DIRECTORY.chmod(0o700)  # It holds every sentence.
        self.status_file = StatusFile(self.config_paths, [corpus.name for corpus in self.config.corpora])
        self.status_file.write()
        self.locks.enter_context(register_run())
        self._scanner.may_download, self._scanner.downloads_pinned_files = True, downloads_in_scan
        cleanup.remove_temporary_outputs()

    def get_corpus(self, name: str, needs_jobs: bool = False) -> CorpusRun:
        is_new, corpus = name not in self._corpora, self._corpora.setdefault(name, CorpusRun(name))
        try:
            if is_new:
                self._plan_corpus(corpus)
            if self.status_file and (needs_jobs or corpus.is_pending):
                corpus.prepare_jobs()
        except (LexmillError, OSError) as error:
            corpus.plan, corpus.planning_error = None, str(error)
        return corpus

    def request_release(self, name: str, is_forced: bool = False) -> Path | None:
        """Return the publish job's output, or the manifest of an up-to-date release, or None if planning failed."""
        corpus = self.get_corpus(name, is_forced)
        corpus.is_release_requested = True
        if corpus.existing_version and not is_forced:
            return corpus.existing_version / MANIFEST_FILE
        return corpus.plan.release.output.directory / "version.txt" if corpus.plan else None

    def request_trial(self, name: str, stages: list[str], job_names: list[str]) -> list[Job]:
        corpus = self.get_corpus(name, needs_jobs=True)
        jobs = [job for job in corpus.jobs if job.step.stage in stages and job.name in job_names]
        corpus.trial_jobs += (job for job in jobs if job not in corpus.trial_jobs)
        return jobs

    def finish(self, is_exiting: bool = False) -> bool:
        """Update the mirrors, print and store the outcome, unlock, and return whether nothing failed or is held."""
        statuses, is_success = {}, not (self.error or self.signal_error)
        if not is_success:
            log.error("lexmill: %s", self.error or self.signal_error)
        for name, corpus in self._corpora.items():
            failure = corpus.describe_failure(self.executor_errors, self.signal_error)
            if self.status_file and corpus.is_release_requested:
                statuses[name] = corpus.finish_release(
                    failure or self.workflow_error, self.config.keep_releases, self._scanner.has_changed_files
                )
                self._update_mirror(corpus, statuses[name], is_exiting)
            elif failure:
                is_success = False
                log.error("%s: failed: %s", name, failure)
            elif corpus.is_release_requested and corpus.is_pending:
                log.info("%s: to run: %s", name, ", ".join(corpus.list_missing_jobs()))
            if self.status_file and corpus.trial_jobs and all(is_complete(job.output) for job in corpus.trial_jobs):
                print_trial_metrics(name, corpus.trial_jobs)
        with self.locks:
            if not self.status_file:
                return is_success
            with suppress(OSError):
                self._scanner.save_cache()
            self._update_index()
            return self._report_status(self.status_file, statuses, is_success)

    def _report_status(self, status_file: StatusFile, statuses: dict[str, CorpusStatus], is_success: bool) -> bool:
        """Store, print and notify. `is_success` covers all that is not in `statuses`, and the result covers both."""
        states = {status["state"] for status in statuses.values()}
        # Snakemake's error only repeats any failure that is already known.
        error = self.error or (self.workflow_error if is_success and "failed" not in states else None)
        is_success = is_success and not error and states.isdisjoint(("failed", "held"))
        status_json = status_file.write(statuses, error)
        for name, status in statuses.items():
            print_corpus_summary(name, status, self._corpora[name].is_pending)
        has_break = any(status.get("continuity_problems") for status in statuses.values())
        is_trial = not statuses and not self.error
        if (has_break or not is_success) and not is_trial and (notify_error := self._notify(status_json)):
            status_file.write(statuses, error, notify_error)
            return False
        return is_success

    def _update_mirror(self, corpus: CorpusRun, status: CorpusStatus, is_exiting: bool) -> None:
        """Also for a failed or unchanged corpus, since an earlier upload, rollback or erasure may be unfinished."""
        publish_uri, store = self.config.publish_uri, corpus.store
        try:
            if warning := record_mirror(store, publish_uri, [] if self._has_uri_override else self.config_paths):
                status["warnings"] = [*status.get("warnings", []), warning]
            if publish_uri and status["latest"]:
                if self.signal_error:
                    raise LexmillError(self.signal_error)
                (update_mirror_in_subprocess if is_exiting else update_mirror)(store, publish_uri)
                status["mirror"] = f"{publish_uri.rstrip('/')}/{corpus.name}/{LATEST_LINK}"
        except (LexmillError, OSError) as error:
            messages = [status["message"]] if status["state"] == "failed" else []
            status |= {"state": "failed", "message": "; ".join(dict.fromkeys([*messages, str(error)]))}

    def _notify(self, status_json: str) -> str | None:
        command = self.config.notify_command if self.config.corpora else recover_notify_command(self.config_paths)
        if command and (error := run_notify_command(command, status_json)):
            log.error("lexmill: %s", error)
            return error
        return None

    def _plan_corpus(self, corpus: CorpusRun) -> None:
        settings = next(settings for settings in self.config.corpora if settings.name == corpus.name)
        if self.status_file:
            corpus.store.recover()
        corpus.verify_latest(is_thorough=False)
        reference = read_manifest(latest) if (latest := corpus.store.get_latest()) else None
        if reference:
            settings = apply_imported_init(self.config, settings, corpus.store, reference)
        files = self._scanner.scan_corpus(self.config, settings)
        if self.status_file:
            cleanup.remove_unused_objects(corpus.name, files.list_source_paths())
        if reference is None:
            files.warnings.extend(self._describe_probable_renames(corpus.name, files))
        corpus.plan = plan_corpus(self.config, settings, files, reference, self.config_paths)
        corpus.existing_version = corpus.store.find_version_by_key(corpus.plan.release.key)

    def _describe_probable_renames(self, name: str, files: CorpusFiles) -> Iterator[str]:
        """Find corpora that no config has any more, and whose release was built from some of these files."""
        checksums = {file.sha256 for source in files.sources for file in source.files}
        for store in list_release_stores(RELEASES_DIRECTORY):
            old_name, latest = store.directory.name, store.get_latest()
            is_configured = any(corpus.name == old_name for corpus in self.config.corpora)
            if is_configured or not latest or (self.status_file and self.status_file.has_corpus(old_name)):
                continue
            for _, manifest in store.iter_manifests([latest]):
                if any(file["sha256"] in checksums for source in manifest["sources"] for file in source["files"]):
                    yield (
                        f"{name} has the text of {old_name}, but starts with new ids and vectors. If it was renamed, "
                        f"delete {RELEASES_DIRECTORY / name}, move {store.directory} there, and run again."
                    )

    def _update_index(self) -> None:
        is_changed = any(corpus.is_pending or corpus.has_deleted_versions for corpus in self._corpora.values())
        has_index = is_existing_path(RELEASES_DIRECTORY / "index.html")
        if is_existing_path(RELEASES_DIRECTORY) and (is_changed or not has_index):
            from lexmill.report.index import update_index_or_warn

            update_index_or_warn(RELEASES_DIRECTORY)
