"""The native solvers, on BLAS and numba: which one takes which problem."""

from collections.abc import Iterator

from .._certificate.candidate import Candidate
from .._certificate.dual import needs_moves
from .._model.problem import Problem
from .._support.budget import Budget


def obstacle(problem: Problem) -> str | None:
    """What keeps a problem from the native solvers, if anything does."""
    if problem.rows.sparse and not problem.sets.is_l2_radii:
        return "sparse X with sets other than ℓ2 radii"
    if problem.sets.norm == "l1" and problem.sets.per_cell:
        return "ℓ1 sets with a bar per cell"
    return None


def solve(problem: Problem, tol: float, budget: Budget) -> Iterator[Candidate]:
    """Each solver is imported when it is needed, which keeps a first solve short."""
    if problem.rows.sparse:
        from .coordinate import sparse

        return sparse.solve(problem, tol, budget)
    return (_hard if problem.costs is None else _soft)(problem, tol, budget)


def _hard(problem: Problem, tol: float, budget: Budget) -> Iterator[Candidate]:
    from .active_set import core as active_set
    from .active_set import wide
    from .reductions import tall

    n, p = problem.shape
    if problem.sets.is_l2_radii:
        if p >= n > 50 and not problem.rows.streamed:
            yield from wide.solve(problem, budget)
            if budget.used and budget.exhausted:
                return
        yield from tall.solve(problem, active_set.ActiveSet((n, p), problem.fit_intercept), budget)
    else:
        from .interior.core import InteriorCore

        yield from tall.solve(problem, InteriorCore(problem, tol), budget)


def _soft(problem: Problem, tol: float, budget: Budget) -> Iterator[Candidate]:
    from .newton import hinge as newton
    from .reductions import band

    n, p = problem.shape
    # Rows can be merged into a mean row only where h_i is linear in e_i.
    if problem.rows.streamed or (n > 8 * p + 1000 and not needs_moves(problem.sets)):
        yield from newton.solve(problem, tol, budget)
    if not problem.rows.streamed and (not budget.exhausted or not budget.used):
        yield band.solve_whole(problem, tol, budget)
