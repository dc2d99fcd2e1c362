"""A process pool whose workers exit with their parent, even if it is killed."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor


def create_process_pool(worker_count: int, initializer: Callable[[], object]) -> Executor:
    """Fork on Linux, so that the workers inherit the loaded modules and dictionaries."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    return ProcessPoolExecutor(worker_count, context, _initialize_worker, (initializer,))


def _initialize_worker(initializer: Callable[[], object]) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    initializer()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
