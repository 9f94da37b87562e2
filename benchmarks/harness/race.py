"""The toolkit against the fastest of its rivals, with every doubt settled in the rival's favour."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.judge import Judge
from harness.report import duration
from harness.solvers import AUTO, Answer, Solver
from harness.worker import Run, Worker

RIVAL_GOAL = 1e-6
OUR_CAP = 120.0
MOST_OVER_BASELINE = 1.2  # no workload may take over a fifth longer than in another checkout
REFERENCE_TOL = 1e-9
SHORTEST_CAP = 1.0  # below this, waiting costs less than a new process


@dataclass(frozen=True)
class Ours:
    """The toolkit's run, and its error: the judge's finding, wherever the judge has one."""

    run: Run
    error: float

    @property
    def certified(self) -> bool:
        return self.run.answer.claim == "optimal" and self.error <= self.run.tol

    @property
    def columns(self) -> dict[str, object]:
        return {
            "seconds": self.run.seconds,
            "calls": self.run.calls,
            "peak_bytes": self.run.peak_bytes,
            "claim": self.run.answer.claim,
            "method": self.run.answer.method,
            "claimed_gap": self.run.answer.gap,
            "judged_error": self.error if self.run.solver.judged else None,
            "message": self.run.answer.message,
        }

    def __str__(self) -> str:
        answer, text = self.run.answer, duration(self.run.seconds)
        if answer.method not in ("", "native"):
            text += f" by {answer.method}"
        return text if self.certified else f"{text} ({answer.claim}, error {self.error:.0e})"


@dataclass(frozen=True)
class Rival:
    """The time to beat. Unless ``exact``, no rival got there, and it is only a lower bound."""

    name: str
    seconds: float
    exact: bool = True
    attempts: str = ""

    @property
    def columns(self) -> dict[str, object]:
        return {f"rival_{name}": value for name, value in vars(self).items()}

    def __str__(self) -> str:
        return f"{self.name} {'' if self.exact else '≥ '}{duration(self.seconds)}"


def time_ours(worker: Worker, judge: Judge, budget: float, solver: Solver = AUTO) -> Ours:
    """Time the toolkit as users call it: by default, ``rmm.solve_rm``."""
    run = worker.repeat(worker.measure(solver, worker.instance.tol, OUR_CAP, memory=True), budget)
    if not solver.judged:
        return Ours(run, np.inf if run.answer.gap is None else run.answer.gap)
    return Ours(run, judge.error(judge.hear(run.answer)))


def hear_reference(worker: Worker, judge: Judge) -> Answer:
    """Give the judge a tight bound, from a solve that is not reported."""
    answer = worker.measure(AUTO, REFERENCE_TOL, OUR_CAP, warm_up=None).answer
    judge.hear(answer)
    return answer


def climb(attempt: Callable[[float], Run], ladder: Iterable[float], judge: Judge) -> list[Run]:
    """Tighten a rival's tolerance until it is accurate, capped or out of answers."""
    runs = []
    for tol in ladder:
        runs.append(attempt(tol))
        if runs[-1].answer.w is None or is_accurate(runs[-1], judge):
            break
    return runs


def is_accurate(run: Run, judge: Judge) -> bool:
    return judge.may_be_within(judge.hear(run.answer), RIVAL_GOAL)


def fastest(
    worker: Worker, judge: Judge, rivals: Sequence[Solver], cap: float, budget: float
) -> Rival:
    """The rival that is accurate soonest. Each is capped at the best time so far."""
    tried: list[Run] = []
    ends: list[Run] = []
    best: Run | None = None
    for rival in rivals:
        assert rival.ladder is not None
        limit = cap if best is None else min(cap, max(best.seconds, SHORTEST_CAP))
        attempt = partial(worker.measure, rival, cap=limit, warm_up="small")
        runs = climb(attempt, rival.ladder(worker.instance), judge)
        if is_accurate(runs[-1], judge):
            runs[-1] = worker.repeat(runs[-1], budget)
            if best is None or runs[-1].seconds < best.seconds:
                best = runs[-1]
        tried += runs
        # Only a cap says how long accuracy would take; short of that, count the quickest answer.
        ends += runs[-1:] if runs[-1].capped else [run for run in runs if run.answer.w is not None]
    attempts = "; ".join(_describe(run, judge) for run in tried)
    if best is not None:
        return Rival(best.solver.name, best.seconds, True, attempts)
    if not ends:  # a rival that is not installed, say, bounds nothing
        return Rival(f"{tried[0].solver.name} (failed)", 0.0, False, attempts)
    least = min(ends, key=lambda run: run.seconds)
    why = "capped" if least.capped else "never accurate"
    return Rival(f"{least.solver.name} ({why})", least.seconds, False, attempts)


def verdict(ours: Ours, rival: Rival, speedup: float) -> str:
    """Whether we are certified and at least ``speedup`` times as fast."""
    if not ours.certified:
        return "missed: no certificate"
    if rival.seconds >= speedup * ours.run.seconds:
        return "met"
    return "missed" if rival.exact else "undecided"


def _describe(run: Run, judge: Judge) -> str:
    error = judge.error(judge.hear(run.answer))
    text = f"{run.solver.name} at tol {run.tol:g}: {run.answer.claim}, {duration(run.seconds)}"
    if not run.returned and run.answer.message:
        return f"{text}, {run.answer.message}"
    return f"{text}, error {error:.1e}" if np.isfinite(error) else text
