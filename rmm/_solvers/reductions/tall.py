"""The hard margin on many rows: solve a sample, then only the rows that its answer serves worst."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats, Indices
from .scan import lowest_rows

_THINNING = 14


class Core(Protocol):
    """A solver for batches small enough to hold: the optimum over all the rows it has seen."""

    margin: float
    slack: float
    stuck: bool

    @property
    def w(self) -> Floats: ...  # of unit length
    @property
    def b(self) -> float: ...
    def absorb(self, batch: Problem, ids: Indices, budget: Budget) -> None: ...
    def candidate(self, n: int) -> Candidate: ...


def solve(problem: Problem, core: Core, budget: Budget) -> Iterator[Candidate]:
    _feed(problem, np.arange(problem.shape[0]), core, budget)
    candidate = core.candidate(problem.shape[0])
    if candidate.w is not None and not core.stuck and core.margin > core.slack:
        candidate = replace(candidate, w=_at_unit_margin(core)[0])
    yield candidate


def _at_unit_margin(core: Core) -> tuple[Floats, float]:
    """Scaled as the answer will be, so that the judge can reuse the last scan's X·w."""
    level = core.margin - core.slack
    return core.w / level, core.b / level


def _feed(problem: Problem, ids: Indices, core: Core, budget: Budget) -> None:
    n, p = problem.shape
    if n <= max(1000, 30 * p) and not problem.rows.streamed:
        core.absorb(problem, ids, budget)
        return
    chosen, block = problem.rows.sample(problem.signs, max(n // _THINNING, 6 * p))
    sample = problem.part(chosen, block)
    _feed(sample, ids[chosen], core, budget)
    # A sample's answer is violated by about p rows in every sample's worth of the rest.
    count = int(max(200, 3 * p * n / len(chosen)))
    if problem.rows.streamed:
        count = max(len(chosen), 2 * p)  # passes are the cost, so take all that may be held
    while not core.stuck and core.margin > core.slack and not budget.exhausted:
        (w, b), cutoff = _at_unit_margin(core), np.inf
        if problem.rows.streamed:  # blocks send only rows that the sample says may be among them
            cutoff = np.quantile(sample.margins(w, b), min(1, 1.5 * count / n))
        if (found := lowest_rows(problem, w, b, count, 1.0, max(cutoff, 1.0))) is None:
            return
        before = budget.used
        core.absorb(found[1], ids[found[0]], budget)
        if budget.used == before:  # the shortfall was rounding error in X·w
            return
