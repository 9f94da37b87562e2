"""The ways to find a target's time to beat. Each is given the worker that has just timed rmm."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import race
from harness.judge import Judge
from harness.solvers import AUTO, BACKENDS, CVXPY, Solver
from harness.worker import Worker
from harness.workloads import Instance


@dataclass(frozen=True)
class Setting:
    """What the command line chose. Without ``backends``, a row runs only its likeliest one."""

    cap: float
    budget: float
    backends: Sequence[str] = BACKENDS
    baseline: Path | None = None


Timer = Callable[[Worker, Judge, Setting], race.Rival]


def cvxpy(likeliest: str = "ecos") -> Timer:
    """The fastest back end. The likeliest runs first, so that its time caps the others."""

    def time(worker: Worker, judge: Judge, setting: Setting) -> race.Rival:
        if worker.instance.tol >= race.RIVAL_GOAL:
            race.hear_reference(worker, judge)
        order = sorted(setting.backends or [likeliest], key=lambda name: name != likeliest)
        solvers = [CVXPY[BACKENDS.index(name)] for name in order]
        return race.fastest(worker, judge, solvers, setting.cap, setting.budget)

    return time


def at_zero_eps(*solvers: Solver) -> Timer:
    """The fastest of these, which have neither eps nor a free intercept and get neither."""

    def time(worker: Worker, judge: Judge, setting: Setting) -> race.Rival:
        plain = worker.instance.without_eps().with_intercept(False)
        judge = Judge(plain)
        with Worker(plain) as own:
            race.hear_reference(own, judge)
            rival = race.fastest(own, judge, solvers, setting.cap, setting.budget)
        return (
            replace(rival, name=f"{rival.name} at eps = 0") if worker.instance.eps.any() else rival
        )

    return time


def yardstick(solver: Solver) -> Timer:
    """A call that solves no problem of ours, and so is not judged."""

    def time(worker: Worker, judge: Judge, setting: Setting) -> race.Rival:
        run = worker.repeat(worker.measure(solver, 0, race.OUR_CAP), setting.budget)
        return race.Rival(solver.name, run.seconds, run.returned, run.answer.message)

    return time


def ourselves(name: str, change: Callable[[Instance], Instance]) -> Timer:
    """The toolkit, on an easier relative of the problem."""

    def time(worker: Worker, judge: Judge, setting: Setting) -> race.Rival:
        with Worker(change(worker.instance)) as own:
            return _time_toolkit(name, own, AUTO, setting)

    return time


def baseline(solver: Solver = AUTO) -> Timer:
    """Another checkout of the toolkit, on the same problem."""

    def time(worker: Worker, judge: Judge, setting: Setting) -> race.Rival:
        worker.stop()  # its idle BLAS threads would spin beside the baseline's
        with Worker(worker.instance, checkout=setting.baseline) as own:
            return _time_toolkit("baseline", own, solver, setting)

    return time


def _time_toolkit(name: str, worker: Worker, solver: Solver, setting: Setting) -> race.Rival:
    timed = race.time_ours(worker, Judge(worker.instance), setting.budget, solver)
    name = name if timed.certified else f"{name} ({timed.run.answer.claim}, not certified)"
    return race.Rival(name, timed.run.seconds, timed.certified, timed.run.answer.message)
