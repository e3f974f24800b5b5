"""How many threads the compiled code should use."""

import math
import os
from pathlib import Path

from scratchnn.backend import processes

MAX_THREADS = 32
CGROUP = Path("/sys/fs/cgroup")  # where Linux shows a container its limits
QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # versions 2 and 1


def container_quota() -> float:
    """A container may see 64 cores and be allowed the time of only 2. Return that number."""
    for names in QUOTA_FILES:
        if (CGROUP / names[0]).is_file():
            quota, period = " ".join((CGROUP / name).read_text() for name in names).split()
            if quota.isdecimal():  # "max" and "-1" mean that there is no limit
                return math.ceil(int(quota) / int(period))
    return math.inf


def usable_cores() -> int:
    """The cores that this process may use, shared out among MPI's ranks, or OMP_NUM_THREADS."""
    on_this_machine = min(os.cpu_count() or 1, container_quota())
    our_share = max(int(on_this_machine) // processes.world.local_size, 1)
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = int(asked) if asked.isdecimal() and int(asked) else MAX_THREADS
    return min(os.process_cpu_count() or 1, our_share, limit)
