"""Parse binary documents in a child process with limits on memory and CPU time.

Their parsers inflate streams and allocate tables in native code, where a bomb or a crash cannot be caught.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

# A document's limits grow with its size.
BASE_MEMORY_BYTES, MEMORY_PER_INPUT_BYTE = 512 << 20, 60
BASE_CPU_SECONDS, CPU_SECONDS_PER_INPUT_BYTE = 60, 20e-6


class ResourceLimitError(Exception):
    """The parser exceeded a limit or crashed."""


class UnreadableDocumentError(Exception):
    """Raised by a parser. Its argument is the reason to skip the document."""


def parse_in_sandbox[Result](parse: Callable[[bytes], Result], data: bytes, input_size: int = 0) -> Result:
    """Return `parse(data)`. `parse` must be a module-level function; its exceptions are raised here.

    If `data` is a path, `input_size` is the size of that file.
    """
    memory_bytes = BASE_MEMORY_BYTES + MEMORY_PER_INPUT_BYTE * (input_size or len(data))
    cpu_seconds = BASE_CPU_SECONDS + CPU_SECONDS_PER_INPUT_BYTE * (input_size or len(data))
    worker = _start_worker(os.getpid())
    assert worker.stdin and worker.stdout
    try:
        pickle.dump((parse, data, memory_bytes, cpu_seconds), worker.stdin)
        worker.stdin.flush()
        result = pickle.load(worker.stdout)
    except BaseException as error:  # After an interrupt too, the worker's next reply would be for this document.
        _stop_worker(worker)
        _start_worker.cache_clear()
        if not isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
            raise
        limits = f"{memory_bytes >> 20:,} MiB of memory or {cpu_seconds:.0f} s"
        raise ResourceLimitError(f"expands past the limit of {limits}, or crashes its parser") from None
    if isinstance(result, Exception):
        raise result
    return result


@cache
def _start_worker(parent_pid: int) -> subprocess.Popen[bytes]:
    """Start one worker per `parent_pid`. It is not forked, which would copy the parent's memory and locks."""
    code = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as sandbox; sandbox.serve_requests()"
    worker = subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    atexit.register(_stop_worker, worker)
    return worker


def _stop_worker(worker: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), worker:
        worker.kill()


def serve_requests() -> None:
    """Run in the worker until the parent closes the pipe."""
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library that prints must not corrupt a reply.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while requests.peek(1):
        _set_memory_limit(resource.getrlimit(resource.RLIMIT_DATA)[1])
        parse, data, memory_bytes, cpu_seconds = pickle.load(requests)
        _set_memory_limit(memory_bytes)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        pickle.dump(_call_parser(parse, data), replies)
        replies.flush()


def _set_memory_limit(byte_count: int) -> None:
    with suppress(ValueError, OSError):  # The hard limit is lower, or the system does not support this one.
        resource.setrlimit(resource.RLIMIT_DATA, (byte_count, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def _call_parser(parse: Callable[[bytes], Any], data: bytes) -> Any:
    try:
        return parse(data)
    except MemoryError:
        raise
    except (UnreadableDocumentError, ImportError) as error:
        return error
    except BaseException:  # The libraries raise many types for corrupt input, and a Rust panic is no Exception.
        return UnreadableDocumentError("a corrupt document")
