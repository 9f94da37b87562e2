"""The time and the memory of a call in this process."""

from __future__ import annotations

import ctypes
import gc
import threading
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil


def traced_bytes(call: Callable[[], object]) -> int:
    """The most that Python and NumPy hold at once during the call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def seconds_of(call: Callable[[], object], repeats: int = 1) -> float:
    """The least time of so many calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


class PeakMemory:
    """``with PeakMemory() as peak:`` leaves in ``peak.extra`` the most bytes that were added.

    It is resident memory, so it counts what C, Rust and compiled kernels allocate too. Linux keeps
    an exact high-water mark. Elsewhere a thread samples, and may miss a brief peak.
    """

    def __init__(self) -> None:
        self.extra = 0
        self._process = psutil.Process()
        self._done = threading.Event()
        self._sampler: threading.Thread | None = None

    def __enter__(self) -> PeakMemory:
        gc.collect()
        with suppress(OSError, AttributeError, TypeError):  # only glibc has it
            ctypes.CDLL(None).malloc_trim(0)  # or reuse of what was freed would go unseen
        if _reset_high_water_mark():
            self._start = _high_water_mark()
        else:
            self._start = self._process.memory_info().rss
            self._sampler = threading.Thread(target=self._sample, daemon=True)
            self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._sampler is None:
            self.extra = max(0, _high_water_mark() - self._start)
        else:
            self._done.set()
            self._sampler.join()

    def _sample(self) -> None:
        done = False
        while not done:
            done = self._done.wait(0.001)
            self.extra = max(self.extra, self._process.memory_info().rss - self._start)


def _reset_high_water_mark() -> bool:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return True


def _high_water_mark() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
