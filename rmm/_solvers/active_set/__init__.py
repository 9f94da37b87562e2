"""The active-set method: exact, for the hard margin under ℓ2 radii.

The margin is the distance to the convex hull of n balls. It is found as in Wolfe, "Finding the
nearest point in a polytope" (1976), with an updated QR factorisation. Wide data go first to the
block principal pivoting of Júdice and Pires (1994), on one Gram matrix.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..reductions import working_rows
from . import block_pivots
from .core import ActiveSet

_FEWEST_FOR_BLOCKS = 50  # rows; with fewer, single pivots cost less than a Gram matrix


def refusal(problem: Problem) -> str | None:
    if not problem.loss.hard:
        return "it is for the hard margin"
    return None if problem.is_round else "it needs ℓ2 radii, and weights of any sign"


def candidates(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    n, p = problem.shape
    if p >= n > _FEWEST_FOR_BLOCKS and not problem.rows.streamed:
        yield from block_pivots.solve(problem, budget)
        if budget.used and budget.exhausted:
            return
    core = ActiveSet((n, p), problem.fit_intercept)
    yield from working_rows.solve_hard(problem, core, budget, start)
