"""The way in to the solvers: follow the routes and, if none is proved, try the last resorts."""

from __future__ import annotations

from typing import Any

from .._certificate.candidate import Candidate
from .._certificate.floor import is_beyond_float64
from .._certificate.judge import judge
from .._certificate.verdict import Verdict
from .._model.problem import Problem
from .._support.budget import Budget
from .._support.errors import SolverError
from .infeasibility import obvious
from .phase_one import phase_one
from .rescue import Rescue
from .search import Search


def decide(search: Search, start: Candidate | None = None) -> Verdict | None:
    """The first verdict that settles the problem, or else the best."""
    problem = search.problem
    if problem.constraints is not None:
        for candidate in phase_one(problem):
            if search.offer(candidate, search.route):
                return search.best()
    # Text data often hold one row under both labels, which coordinate ascent is slow to show.
    if problem.loss.hard and problem.rows.sparse:
        for candidate in obvious(problem):
            if (verdict := judge(problem, candidate, search.tol)).infeasible:
                return verdict
    # Columns too large for a proof in float64 only stall the solvers, so rescale those first.
    at_floor = is_beyond_float64(problem) and Rescue(search).run() and search.is_at_floor
    if not at_floor and not search.is_decided:
        search.run(start)
        if not search.is_decided:
            Rescue(search).run()
    return search.best()


def exists(
    problem: Problem, budget: Budget, method: str = "auto", backend: Any = None
) -> Verdict | None:
    """A verdict on existence alone: any classifier with a positive margin will do."""
    verdict = decide(Search(problem, method, backend, 1e-6, budget, any_gap=True))
    return None if verdict and verdict.primal and verdict.primal.is_noise else verdict


def settled(problem: Problem) -> Verdict:
    """A classifier, or a proof that there is none."""
    verdict = exists(problem, Budget())
    if verdict is None or (verdict.w is None and not verdict.infeasible):
        raise SolverError(
            "Could not settle whether the data are separable. Standardise the columns of X."
        )
    return verdict


def solved(problem: Problem, tol: float, budget: Budget) -> Verdict | None:
    """The best verdict that the default routes reach."""
    return decide(Search(problem, "auto", None, tol, budget, any_gap=False))
