"""How many cores this process can keep busy."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

# A container's CPU time for each period, and the period: in cgroup v2, then v1.
_QUOTA_FILES = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """A container may see all of its machine's cores, and be allowed the time of two."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # with no limit, v2 writes "max" and v1 -1
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
            return min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores
