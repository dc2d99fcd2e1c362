"""The CPUs and memory that this process may use, its peak memory, and its garbage collector."""

import atexit
import gc
import math
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUP_ROOT, CGROUP_MEMBERSHIP_FILE = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def get_cpu_count() -> int:
    """Return the CPUs of this process's affinity mask, or fewer under a container's quota."""
    quotas = [*_read_cgroup_values("", "cpu.max"), *_read_cgroup_values("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([os.process_cpu_count() or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def get_memory_limit_mb() -> int:
    """Return the physical memory, or less under a container's limit."""
    limits = [*_read_cgroup_values("", "memory.max"), *_read_cgroup_values("memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for (limit,) in limits)]) // 2**20


def _read_cgroup_values(controller: str, *file_names: str) -> Iterator[list[int]]:
    """Yield the numbers in `file_names` for this process's cgroup and each ancestor that sets a limit.

    `controller` is empty for cgroup v2. joblib's `cpu_count` reads only the root, and so misses a systemd unit's quota.
    """
    group = Path()
    with suppress(OSError):
        for _, controllers, path in (line.split(":", 2) for line in CGROUP_MEMBERSHIP_FILE.read_text().splitlines()):
            group = Path(path.lstrip("/")) if controller in controllers.split(",") else group
    for directory in (CGROUP_ROOT / controller / path for path in (group, *group.parents)):
        with suppress(OSError):
            values = " ".join((directory / name).read_text() for name in file_names).split()
            if all(map(str.isdecimal, values)):  # No limit is `max` or -1.
                yield list(map(int, values))


def get_peak_memory_mb() -> float:
    """Return the largest resident set size of this process or of any child process that it has waited for."""
    peak = max(resource.getrusage(scope).ru_maxrss for scope in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def configure_garbage_collector() -> None:
    """Collect less often in a short-lived process: collections while Numba loads, and at exit, cost about 0.3 s."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
