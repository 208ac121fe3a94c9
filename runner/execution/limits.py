"""How many cores and workers this machine, or the container on it, allows."""

import math
import os
from pathlib import Path

import psutil

WORKER_BYTES = 2**30  # TensorFlow, and the programs that a worker compiles before it is replaced
_CGROUP = Path("/sys/fs/cgroup")


def cores(cgroup: Path = _CGROUP) -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _numbers(cgroup, "cpu.max") or _numbers(cgroup, "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(count, math.ceil(quota[0] / quota[1])) if quota else count


def workers(cgroup: Path = _CGROUP) -> int:
    limit = _numbers(cgroup, "memory.max") or _numbers(cgroup, "memory/memory.limit_in_bytes")
    memory: int = min([psutil.virtual_memory().available, *limit])
    return max(1, min(cores(cgroup), memory // WORKER_BYTES))


def _numbers(cgroup: Path, *names: str) -> list[int]:
    """The numbers in a limit's files. None where there are no such files, or they say `max` or -1."""
    words = [word for name in names if (cgroup / name).exists() for word in (cgroup / name).read_text().split()]
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []
