"""Reach a large C through smaller ones.

From zero, a large C makes α rise so unevenly that the sets cancel nearly all of w, and the ascent
stalls. From the answer for a smaller C, w stays near its optimum while α climbs.
"""

from __future__ import annotations

from dataclasses import replace

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from .ascent import Ascent

_STALLED = 0.5  # a gap that is still this large after the first passes
_STEP = 4.0  # between one C and the next: after a step of 10 the ascent may stall again
_MOST_STEPS = 8
_FIRST_PASSES, _PASSES = 75, 500  # in which to see a stall, and to solve for each C
_ROUGH = 1e-3  # the gap to reach for each C


def is_stalled(problem: Problem, ascent: Ascent) -> bool:
    return not problem.loss.hard and not problem.is_round and ascent.gap > _STALLED


def restarted(problem: Problem, budget: Budget, steps: int = _MOST_STEPS) -> Ascent:
    """An ascent that starts from a rough answer for a smaller C."""
    easier = replace(problem, loss=problem.loss.with_costs(problem.costs / _STEP))
    ascent = Ascent(easier)
    rough = _rough(ascent, _FIRST_PASSES, budget)
    if ascent.gap > _ROUGH and not budget.exhausted:
        if steps > 1 and is_stalled(easier, ascent):
            ascent = restarted(easier, budget, steps - 1)
        rough = _rough(ascent, _PASSES, budget)
    return Ascent(problem, rough)


def _rough(ascent: Ascent, passes: float, budget: Budget) -> Candidate:
    return next(ascent.run(_ROUGH, passes, budget))
