"""Allow one run at a time in a project directory, and end a run's jobs when the run ends.

A job that outlived its run, as when only the parent is killed, would compete with the next run for the same files.
"""

import fcntl
import json
import os
import secrets
import socket
import sys
import threading
from typing import BinaryIO

from lexmill.errors import LexmillError
from lexmill.io.files import write_json
from lexmill.io.locks import acquire_lock
from lexmill.pipeline.paths import LOCK_FILE, RUN_FILE

RUN_ID_VARIABLE = "LEXMILL_RUN"


def acquire_run_lock() -> BinaryIO:
    try:
        return acquire_lock(LOCK_FILE, blocking=False)
    except BlockingIOError:
        raise LexmillError("another run is active in this directory", "nothing was changed, try again later") from None


def register_run() -> BinaryIO:
    """Jobs exit when the returned file is closed. It is new for each run, so they never contend with the next one."""
    os.environ[RUN_ID_VARIABLE] = run_id = secrets.token_hex(8)
    write_json(RUN_FILE, {"id": run_id, "host": socket.gethostname()})
    return acquire_lock(RUN_FILE)


def join_run() -> None:
    """Make this job's process exit with the run that started it."""
    file = RUN_FILE.open("rb")
    run = json.load(file)
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        # On another node, a free lock may only mean that the file system does not share its locks.
        has_ended = run["host"] == socket.gethostname()
    except BlockingIOError:
        has_ended = False
        threading.Thread(target=_exit_when_unlocked, args=(file,), daemon=True).start()
    if has_ended or os.environ.get(RUN_ID_VARIABLE, run["id"]) != run["id"]:
        sys.exit("lexmill: the run that started this job has ended")


def _exit_when_unlocked(file: BinaryIO) -> None:
    fcntl.flock(file, fcntl.LOCK_SH)
    import psutil

    for worker in psutil.Process().children(recursive=True):
        worker.kill()
    os._exit(1)
