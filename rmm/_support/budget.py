"""The caller's limits on iterations and time, and the progress bar that shares their count."""

from __future__ import annotations

from time import perf_counter
from typing import Any

import numpy as np


class Budget:
    """Shared by every solver that one call runs."""

    def __init__(
        self, max_iter: int | None = None, time_limit: float | None = None, progress: bool = False
    ) -> None:
        self.used = 0
        self.work_left = np.inf  # before the running algorithm hands over to the next
        self._max_iter = max_iter
        self._time_limit = None if time_limit == np.inf else time_limit
        self._start = perf_counter()
        self._bar: Any = None
        if progress:
            from tqdm import tqdm

            self._bar = tqdm(total=max_iter, desc="rmm", miniters=0)

    def __enter__(self) -> Budget:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @property
    def elapsed(self) -> float:
        return perf_counter() - self._start

    @property
    def iterations_left(self) -> int | None:
        return None if self._max_iter is None else max(0, self._max_iter - self.used)

    @property
    def seconds_left(self) -> float | None:
        return None if self._time_limit is None else max(0.0, self._time_limit - self.elapsed)

    @property
    def exhausted(self) -> str | None:
        """The name of the limit reached, if one is. The caller's two are also statuses."""
        if self._max_iter is not None and self.used >= self._max_iter:
            return "iteration_limit"
        if self._time_limit is not None and self.elapsed >= self._time_limit:
            return "time_limit"
        return "work_limit" if self.work_left < 0 else None

    def allow(self, wanted: int) -> int:
        """How many of the wanted iterations may run."""
        left = self.iterations_left
        return wanted if left is None else min(wanted, left)

    def spend(self, iterations: int = 1) -> None:
        self.used += iterations
        if self._bar is not None:
            self._bar.update(iterations)

    def show_gap(self, gap: float) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"gap {gap:.1e}", refresh=False)
