"""Refuse a job that cannot fit in memory before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .messages import Message

_ALWAYS_FITS = 2**26  # below this, asking the system costs more than it can save
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# For each version of cgroups: its folder, the files of the limit and of the use, and the prefix
# in memory.stat of the figures that count descendants too.
_CGROUP_V2 = ("", "memory.max", "memory.current", "")
_CGROUP_V1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")


def available_bytes() -> float:
    """The memory that this process could still claim, under the tightest limit on it."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *_rlimit_room(), *_cgroup_room()]))


def require_memory(n_bytes: float, job: str, cure: str) -> None:
    """Raise ``MemoryError``, naming the job, its size and the cure, unless it fits."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_bytes()):
        need = f"{job} needs about {n_bytes / 1e9:,.2f} GB of memory"
        raise MemoryError(Message(need, f", but {available / 1e9:,.2f} GB is available. ", cure))


def _rlimit_room() -> Iterator[int]:
    """What ``ulimit -v`` and ``ulimit -d`` leave, on the systems that enforce them."""
    import psutil

    process = psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _cgroup_room() -> Iterator[int]:
    """What this process's cgroup and each one above it leave. psutil does not cover these."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            mount, *files = _CGROUP_V1 if controllers else _CGROUP_V2
            innermost = Path(path.lstrip("/"))
            for group in (innermost, *innermost.parents):
                # A container hides the groups above its own, and no limit is written as "max".
                with suppress(OSError, ValueError):
                    yield _room_in(_CGROUP_ROOT / mount / group, *files)


def _room_in(folder: Path, limit: str, usage: str, prefix: str) -> int:
    room = int((folder / limit).read_text())
    with suppress(OSError):
        room -= int((folder / usage).read_text())
        stat = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        # Cached files count as used, but are dropped as soon as the memory is wanted.
        room += sum(int(stat.get(prefix + kind, 0)) for kind in ("active_file", "inactive_file"))
    return room
