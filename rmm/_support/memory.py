"""Refuse a job that cannot fit in memory before it starts."""

import os
from contextlib import suppress
from pathlib import Path

_ALWAYS_FITS = 2**26  # below this, asking the system costs more than it can save
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> float:
    """The memory that this process could still claim; inf where the system does not say."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, IndexError):
        free = Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]
        limits.append(1024 * int(free))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require_memory(n_bytes: float, job: str, cure: str) -> None:
    """Raise ``MemoryError``, naming the job, its size and the cure, unless it fits."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_bytes()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, but {available / 1e9:,.1f} GB "
            f"is available. {cure}"
        )
