"""Connect a Run to Snakemake. No other module of the pipeline knows Snakemake."""

import atexit
import json
import logging
import os
import re
import signal
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake.logging import logger
from snakemake.settings.enums import RerunTrigger
from snakemake_interface_logger_plugins.common import LogEvent

from lexmill.errors import LexmillError
from lexmill.io.paths import is_existing_path
from lexmill.pipeline.jobs import Job, find_input, get_job_file, is_complete
from lexmill.pipeline.paths import CONFIG_FILE, INPUT_SUFFIX
from lexmill.pipeline.run import Run
from lexmill.pipeline.step import JobOutput, Step
from lexmill.pipeline.steps.download import OVERRIDES_VARIABLE
from lexmill.progress import log
from lexmill.system import get_cpu_count, get_memory_limit_mb

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

URL_WITH_CREDENTIALS = re.compile(r"://[^/\s]*@")


def _is_scheduler_progress(record: logging.LogRecord) -> bool:
    """Match the two lines that Snakemake logs for every job, and that `--quiet progress` does not suppress."""
    return vars(record).get("event") == LogEvent.JOB_STARTED or record.msg == "Select jobs to execute..."


class SnakemakeAdapter(logging.Handler):
    """As a handler of Snakemake's events, it learns which jobs failed and what their executor said."""

    def __init__(self, workflow: Workflow) -> None:
        super().__init__(logging.ERROR)
        # Not Snakemake's `config`: its YAML 1.1 turns the directory 0123 into 83. A --configfile replaces config.yaml.
        overrides = dict(workflow.config_settings.config)
        config_paths = [Path(os.path.relpath(path)) for path in workflow.overwrite_configfiles or [CONFIG_FILE]]
        self._run = Run(config_paths, overrides)
        self._workflow, self.config = workflow, self._run.config
        self._removed_variables: dict[str, str] = {}
        self.has_loaded_rules = False  # The Snakefile's last line sets it.
        if workflow.is_main_process:
            os.environ[OVERRIDES_VARIABLE] = json.dumps(overrides, default=str)
            log.handlers, log.propagate = [logging.StreamHandler()], False
            log.setLevel(logging.INFO)
            for handler in logger.handlers:
                if isinstance(handler, logging.StreamHandler):  # A logger plugin still gets every event.
                    handler.addFilter(lambda record: not _is_scheduler_progress(record))
            logger.addHandler(self)
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, partial(self._record_signal, lambda *_: sys.exit(1)))
            # Not onsuccess and onerror, which are skipped when there is nothing to do, and are the user's to define.
            atexit.register(self._finish)

    @cached_property
    def run(self) -> Run:
        """Snakemake knows whether it will execute only once it builds the graph, so the run starts on first use."""
        self._start()
        if self._run.error:
            sys.exit(1)  # `_finish` reports it.
        return self._run

    @property
    def is_forced(self) -> bool:
        return bool(self._workflow.dag_settings.forcerun or self._workflow.dag_settings.forceall)

    def get_step(self, corpus: str, name: str, key: str) -> Step:
        if self._workflow.is_main_process:
            return self._get_job(corpus, key).step
        return find_input(corpus, name, key)

    def is_complete(self, corpus: str, key: str) -> bool:
        return self._workflow.is_main_process and is_complete(self._get_job(corpus, key).output)

    def _get_job(self, corpus: str, key: str) -> Job:
        return next(job for job in self.run.get_corpus(corpus, needs_jobs=True).jobs if job.key == key)

    def prepare_execution(self) -> None:
        """Call once jobs start. From then on, Snakemake handles SIGTERM by waiting for the running ones."""
        for name in self._list_exported_credentials():
            self._removed_variables[name] = os.environ.pop(name)
        if callable(handler := signal.getsignal(signal.SIGTERM)):
            signal.signal(signal.SIGTERM, partial(self._record_signal, handler))

    def emit(self, record: logging.LogRecord) -> None:
        event, run = vars(record), self._run
        if event.get("event") == LogEvent.JOB_ERROR:
            directories = [Path(path).parent for path in event["output"]]
            if directories and is_existing_path(get_job_file(output := JobOutput(directories[0]), INPUT_SUFFIX)):
                run.executor_errors[output] = event["rule_msg"] or ""
            elif event["rule_name"] != "resolve_latest":
                run.error = run.error or f"rule {event['rule_name']} failed {event['rule_msg'] or ''}".strip()
        elif event.get("event") == LogEvent.ERROR and event["exception"] != "RuleException":
            run.workflow_error = run.workflow_error or record.getMessage()

    def _list_exported_credentials(self) -> list[str]:
        """List the variables with a password in a URL, if a cluster's executor would copy them to its nodes."""
        if self._workflow.local_exec:
            return []
        return [name for name, value in os.environ.items() if URL_WITH_CREDENTIALS.search(value)]

    def _start(self) -> None:
        workflow = self._workflow
        # Snakemake selects its executor only after it has loaded the rules.
        will_execute = workflow.executor_plugin is not None or not self.has_loaded_rules
        if not will_execute or workflow.dryrun or workflow.output_settings.dryrun:
            return
        if not all(map(is_existing_path, self._run.config_paths)):
            return
        try:
            self._run.start(downloads_in_scan=bool(self._list_exported_credentials()))
        except (LexmillError, OSError) as error:
            self._run.error = str(error)
            return
        if self.has_loaded_rules:
            self._configure_execution()

    def _configure_execution(self) -> None:
        workflow = self._workflow
        # Our profile says the same, but a user's own profiles/default replaces it under a bare `snakemake`.
        for stale_lock in Path(".snakemake/locks").glob("*.lock"):
            stale_lock.unlink()
        workflow.execution_settings.keep_going = workflow.dag_settings.force_incomplete = True
        workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})
        if workflow.local_exec:
            workflow.register_resource("_cores", min(workflow.cores, get_cpu_count()))
            if "mem_mb" not in workflow.global_resources:
                workflow.register_resource("mem_mb", get_memory_limit_mb())

    def _record_signal(self, handler: Callable[..., object], number: int, frame: object) -> None:
        self._run.signal_error = f"the run was stopped by {signal.Signals(number).name}"
        handler(number, frame)

    def _finish(self) -> None:
        is_success = False
        os.environ.update(self._removed_variables)  # An upload may need a proxy's password.
        try:
            run = self._run
            if has_load_error := bool(run.workflow_error) and not self.has_loaded_rules:
                run.error = run.error or f"the rules could not be loaded: {run.workflow_error}"
            if (has_load_error or not self.config.corpora) and not run.status_file:
                self._start()  # No target has started the run, and the status must have the error.
            is_success = run.finish(is_exiting=True)
        except Exception:
            log.exception("lexmill: unexpected error")
        if not is_success:
            os._exit(1)  # An exit handler has no other way to set the exit status.
