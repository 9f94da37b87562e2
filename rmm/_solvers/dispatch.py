"""Choose solvers for a problem, and put their candidates before the judge."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._certificate.candidate import Candidate
from .._certificate.floor import is_beyond_float64
from .._certificate.verdict import Verdict
from .._data.validation import check_choice
from .._model.methods import ALGORITHMS, CONIC_METHODS, METHODS
from .._model.problem import Problem
from .._model.solution import HistoryRow
from .._support.budget import Budget
from . import native
from .conic.backends import BUILT_IN, resolve_backend
from .rescue import Rescue, cuts
from .search import Route, Search

_SMALL = 2**16  # cells: so few are solved as a dense array sooner than cvxpy is imported
_LOPSIDED = 1e6  # its square, the condition of a Gram matrix, leaves four digits


def plan(problem: Problem, method: str = "auto", backend: Any = None) -> list[Route]:
    """The routes to try, in order."""
    check_choice(method, "method", METHODS)
    if method in ("native", *ALGORITHMS) and backend is not None:
        raise ValueError(
            f"method={method!r} uses no backend. Leave backend out, or choose method='socp'."
        )
    if method in ("fixed_norm", "bisection") and not problem.loss.hard:
        raise ValueError(
            f"method={method!r} is for the hard margin. With C, use 'auto', 'native' or 'socp'."
        )
    if method in CONIC_METHODS or backend is not None:
        return [Route("socp" if method == "auto" else method, resolve_backend(backend))]
    named = [Route(native.name_of(solver), solver=solver) for solver in native.SOLVERS]
    if method in ALGORITHMS:
        named = [route for route in named if route.algorithm == method]
    routes = [route for route in named if route.solver and route.solver.takes(problem)]
    if routes:  # the rescue may restate the problem as one that the others take
        routes += [route for route in named if route not in routes]
    if not routes and problem.rows.streamed:
        raise ValueError(f"With X on Dask, no solver takes {problem.summary}. Pass X.compute().")
    if not routes and method != "auto":
        raise ValueError(
            f"method={method!r} does not take {problem.summary}. Use 'auto' or 'socp'."
        )
    if method == "auto" and not problem.rows.streamed:
        if _is_nearly_dense(problem):
            routes = [] if _is_badly_scaled(problem) else routes
            routes.append(Route("interior_point", on_dense_copy=native.solve))
        forms = ["socp", "fixed_norm"] if problem.loss.hard else ["socp"]
        routes += [Route(form, BUILT_IN["CLARABEL"]) for form in forms]
        routes += [Route("active_set", on_dense_copy=cuts.solve)] * cuts.takes(problem)
    return routes


def decide(
    problem: Problem,
    routes: list[Route],
    tol: float,
    budget: Budget,
    start: Candidate | None = None,
    any_gap: bool = False,
) -> tuple[Verdict | None, Route, list[HistoryRow]]:
    """The first verdict that settles the problem, or else the best; and whose it is."""
    search = Search(problem, routes, tol, budget, any_gap)
    rescue = Rescue(search)
    # Solvers only flounder on columns that no float64 multipliers can cancel.
    if not (is_beyond_float64(problem) and rescue.run() and search.incumbent.is_at_floor):
        search.run(start)
        rescue.run()
    return *search.incumbent.best(), search.history


def exists(problem: Problem, routes: list[Route], budget: Budget) -> Verdict | None:
    """A verdict on existence alone: any classifier with a positive margin will do."""
    verdict = decide(problem, routes, 1e-6, budget, any_gap=True)[0]
    return None if verdict and verdict.primal and verdict.primal.is_noise else verdict


def _is_nearly_dense(problem: Problem) -> bool:
    """Whether X is sparse, but so small or so full that a dense copy costs next to nothing."""
    rows, cells = problem.rows, problem.shape[0] * problem.shape[1]
    return rows.sparse and cells <= max(_SMALL, 4 * rows.whole().nnz)


def _is_badly_scaled(problem: Problem) -> bool:
    """Whether sparse X has entries so far beyond its typical ones that sparse solvers crawl."""
    sizes = np.abs((data := problem.rows.whole().data)[:: 1 + len(data) // 500])
    return bool(sizes.any()) and problem.rows.longest > _LOPSIDED * np.median(sizes[sizes > 0])
