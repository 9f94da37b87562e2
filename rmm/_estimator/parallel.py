"""Run jobs through joblib, under any of its back ends."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

T = TypeVar("T")

_JOBS_A_WORKER = 8  # in a batch: enough that few workers wait for its last job


def in_parallel(
    function: Callable[..., T], jobs: Sequence[tuple[Any, ...]], n_jobs: int | None
) -> Iterator[T]:
    """Each ``function(*job)`` in order, a batch at a time, since not every back end can stream."""
    workers = effective_n_jobs(n_jobs)
    if workers == 1:
        yield from (function(*job) for job in jobs)
        return
    size = workers * _JOBS_A_WORKER
    with Parallel(n_jobs) as parallel:
        for first in range(0, len(jobs), size):
            yield from parallel(delayed(function)(*job) for job in jobs[first : first + size])
