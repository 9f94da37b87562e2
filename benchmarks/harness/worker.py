"""Timed calls in a child process, because only a kill stops a solver that has no time limit."""

from __future__ import annotations

import copy
import gc
import multiprocessing
import os
import statistics
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import psutil
from tqdm import tqdm

import harness.warm  # noqa: F401
import rmm
from harness.measuring import PeakMemory
from harness.solvers import Answer, Solver
from harness.workloads import Instance

_LEAST_REPEATS, MOST_REPEATS = 5, 100
WARM_UP_ROWS = 20
# Seconds. The BLAS threads of the process that ran last spin on, and can stall a brief call.
_SPINNING, _BRIEF = 0.1, 0.03
_LIBRARIES = ("cvxpy", "numba", "psutil", "scipy.linalg", "sklearn.svm", "rehline")


@dataclass(frozen=True, eq=False)
class Run:
    """One solver on one instance. If capped, ``seconds`` is the cap: a lower bound."""

    solver: Solver
    tol: float
    answer: Answer
    seconds: float
    calls: int = 1
    first_call: float | None = None
    peak_bytes: int | None = None

    @property
    def capped(self) -> bool:
        return self.answer.claim == "capped"

    @property
    def returned(self) -> bool:
        return self.answer.claim not in ("capped", "error", "crashed", "declined")


class Worker:
    """A process that holds one instance. It starts when needed, and so again after a kill.

    ``prepare`` runs on the instance in that process. The default copies it, so that NumPy and not
    pickle has allocated the arrays. With ``checkout``, the process imports that folder's ``rmm``.
    """

    def __init__(
        self,
        instance: Instance,
        prepare: Callable[[Instance], Instance] = copy.deepcopy,
        checkout: Path | None = None,
    ) -> None:
        self.instance = instance
        self._prepare = prepare
        self._checkout = None if checkout is None else checkout.resolve()
        self._process: Any = None

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def hold(self, instance: Instance) -> None:
        """Go on to another instance, in the same process if that is still running."""
        self.instance = instance
        if self._process is not None:
            try:
                self._pipe.send(instance)
            except OSError:
                self.stop()

    def stop(self) -> None:
        if self._process is not None:
            with suppress(psutil.NoSuchProcess):  # rmm gives a large cvxpy solve its own process
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None

    def measure(
        self,
        solver: Solver,
        tol: float,
        cap: float,
        *,
        warm_up: Literal["full", "small", None] = "full",
        memory: bool = False,
    ) -> Run:
        """Warm up, on the instance or on a few of its rows, then time one call."""
        first = None
        if warm_up == "small":
            self._ask(solver, tol, cap, small=True)
        elif warm_up == "full":
            # Compiling can outlast a short cap, and a kill would keep it out of the disk cache.
            first = self._ask(solver, tol, cap + solver.compile_allowance)
            if not first.returned:
                return first
        run = self._ask(solver, tol, cap, memory=memory)
        return replace(run, first_call=None if first is None else first.seconds)

    def repeat(self, run: Run, budget: float) -> Run:
        """The median over as many further calls as fit in ``budget`` seconds, if any do."""
        calls = min(MOST_REPEATS, int(budget / max(run.seconds, 1e-9)))
        if budget and run.seconds < _BRIEF:  # the call that was timed may itself have been stalled
            calls = max(calls, _LEAST_REPEATS)
        if not run.returned or not calls:
            return run
        if run.seconds < _BRIEF:
            time.sleep(_SPINNING)
        again = self._ask(run.solver, run.tol, 10 * budget + 10, calls=calls)
        return replace(run, seconds=again.seconds, calls=calls) if again.returned else run

    def _ask(self, solver: Solver, tol: float, cap: float, **how: Any) -> Run:
        if self._process is None:
            self._start()
        start = time.perf_counter()
        try:
            self._pipe.send((solver, tol, how))
            self._pipe.recv()  # the cap counts from the moment that the call begins
            start = time.perf_counter()
            if self._pipe.poll(cap):
                return self._pipe.recv()
            run = Run(solver, tol, Answer("capped"), cap)
        except (EOFError, OSError):
            seconds = time.perf_counter() - start
            self._process.join(1)
            message = f"the process ended with exit code {self._process.exitcode}"
            run = Run(solver, tol, Answer("crashed", message=message), seconds)
        self.stop()
        return run

    def _start(self) -> None:
        context: Any = multiprocessing.get_context(
            "forkserver" if sys.platform == "linux" else "spawn"
        )
        context.set_forkserver_preload(list(_LIBRARIES))
        self._pipe, theirs = context.Pipe()
        arguments = (theirs, self.instance, self._prepare, self._checkout)
        process = context.Process(target=_serve, args=arguments, daemon=True)
        with children_import_from(self._checkout):
            process.start()
        self._process = process
        theirs.close()


@contextmanager
def children_import_from(checkout: Path | None) -> Iterator[None]:
    """A process that starts within this inherits the path, and so finds that checkout's rmm."""
    usual_path = sys.path.copy()
    if checkout is not None:
        sys.path.insert(0, str(checkout))
    try:
        yield
    finally:
        sys.path[:] = usual_path


def check_imported_from(checkout: Path | None) -> None:
    if checkout is not None and Path(rmm.__file__).parents[1] != checkout:
        raise ImportError(f"the baseline is {checkout}, but {rmm.__file__} was imported")


def _serve(
    pipe: Any, instance: Instance, prepare: Callable[[Instance], Instance], checkout: Path | None
) -> None:
    check_imported_from(checkout)
    for library in _LIBRARIES:
        with suppress(ImportError):  # the solver that needs it will say so
            __import__(library)
    _ = rmm.solve_rm  # rmm imports its modules on first use, which must not count toward a cap
    warnings.simplefilter("ignore")
    tqdm.set_lock(threading.RLock())  # its default is a semaphore, which a kill would leak
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # SCS prints its failures, from C
    instance = prepare(instance)
    gc.freeze()  # no call should pay for a sweep through the libraries' objects
    while True:
        try:
            request = pipe.recv()
        except EOFError:
            return
        if isinstance(request, Instance):
            instance, request = prepare(request), None
        else:
            solver, tol, how = request
            pipe.send(_time_calls(pipe, instance, solver, tol, **how))


def _time_calls(
    pipe: Any,
    instance: Instance,
    solver: Solver,
    tol: float,
    *,
    calls: int = 1,
    small: bool = False,
    memory: bool = False,
) -> Run:
    if small:
        instance = instance.sample(WARM_UP_ROWS)
    times = []
    with PeakMemory() if memory else nullcontext() as peak:
        pipe.send("begun")
        for _ in range(calls):
            start = time.perf_counter()
            try:
                answer = solver.solve(instance, tol)
            except Exception as error:  # a solver's failure is a result
                answer = Answer("error", message=f"{type(error).__name__}: {error}")
            times.append(answer.seconds or time.perf_counter() - start)
    return Run(
        solver,
        tol,
        answer,
        statistics.median(times),
        calls,
        None,
        None if peak is None else peak.extra,
    )
