"""Run a generator in a child process, which can be stopped at any moment, and may die alone.

The child is a worker of joblib's loky. Unlike ``multiprocessing``, loky does not run an unguarded
script again or fork a process that has threads, and it can send a notebook's functions.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from multiprocessing.connection import Connection
from pickle import PicklingError
from typing import Any, NamedTuple, TypeVar

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from .budget import Budget
from .errors import warn

T = TypeVar("T")

_POLL = 0.1  # seconds between looks at the clock, and at whether the child is alive
# A solver that minds the time limit stops only between iterations, and then has an answer to give.
_GRACE_SHARE, _LEAST_GRACE = 0.1, 1.0

_to_parent: Connection  # set in the child. loky can hand a pipe only to a worker that is starting.


class Report(NamedTuple):
    """What the job has done since the last report."""

    items: list[Any]
    iterations: int
    cautions: list[Warning]


def in_child(job: Callable[[Budget], Iterator[T]], budget: Budget, cure: str) -> Iterator[T]:
    """Yield what ``job(budget)`` yields and raise what it raises, until the time limit.

    Closing this generator stops the child. The child's death is a ``MemoryError`` that ends with
    ``cure``. A job that cannot be sent to a child runs in this process.
    """
    if multiprocessing.current_process().daemon:  # a pool's worker may have no children
        yield from job(budget)
        return
    seconds = float("inf") if budget.seconds_left is None else budget.seconds_left
    deadline = time.time() + seconds  # on a clock that both share, so that the child's start counts
    stop_at = deadline + max(_LEAST_GRACE, _GRACE_SHARE * seconds)
    from_child, to_parent = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(1, initializer=_start, initargs=(to_parent, os.getpid()))
    try:
        with to_parent:  # once only the child holds this end, its death ends any read
            outcome = pool.submit(_serve, job, budget.iterations_left, deadline)
        for report in _reports(from_child, outcome, stop_at):
            budget.spend(report.iterations)
            for caution in report.cautions:
                warn(caution)
            yield from report.items
    except TerminatedWorkerError as error:
        raise MemoryError(
            f"The solver's process died, as it does when memory runs out. {cure}"
        ) from error
    except (PicklingError, BrokenProcessPool):  # the job holds a lock, say, or an open file
        yield from job(budget)
    finally:
        pool.shutdown(kill_workers=True)
        from_child.close()


def _reports(from_child: Connection, outcome: Future[None], stop_at: float) -> Iterator[Report]:
    """The child's reports until ``stop_at``, and then the error that ended its job, if one did."""
    while not outcome.done() or from_child.poll():
        if time.time() > stop_at:
            return
        try:  # an empty report moves the progress bar's clock
            yield from_child.recv() if from_child.poll(_POLL) else Report([], 0, [])
        except (EOFError, OSError):  # the child has died, which ``outcome`` will show
            break
    outcome.result()


def _start(to_parent: Connection, parent_id: int) -> None:
    global _to_parent
    _to_parent = to_parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both, and the parent decides
    threading.Thread(target=_exit_with, args=[psutil.Process(parent_id)], daemon=True).start()


def _exit_with(parent: psutil.Process) -> None:
    """A parent that is killed cannot stop its child."""
    parent.wait()
    os._exit(0)


def _serve(job: Callable[[Budget], Iterator[Any]], max_iter: int | None, deadline: float) -> None:
    budget = Budget(max_iter, deadline - time.time())
    cautions: list[Any] = []
    warnings.showwarning = lambda message, *_, **__: cautions.append(message)
    reported = 0

    def report(*items: Any) -> None:
        nonlocal reported
        _to_parent.send(Report(list(items), budget.used - reported, cautions))
        reported = budget.used
        cautions.clear()

    try:
        for item in job(budget):
            report(item)
    finally:
        report()
