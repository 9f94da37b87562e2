"""Program (6), or its soft margin, as one second-order cone program."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant, fitted
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats
from . import fixed_norm
from .backends import Backend
from .builder import Builder
from .run import attempts

_MOST_ROUNDS = 6  # each lowers the ceiling by up to the back end's accuracy
_FAR_BELOW = 1e-2  # an objective this far below the ceiling calls for new units


def solve(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    return (_hard if problem.loss.hard else _soft)(problem, tol, budget, backend)


def _hard(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    builder = Builder(problem)
    yield from attempts(builder, builder.direct(), backend, tol, budget)
    if not budget.exhausted:
        # A back end's "infeasible" proves nothing: get a certificate from the always-feasible form.
        for candidate in fixed_norm.solve(problem, tol, budget, backend):
            yield replace(candidate, w=None)


def _soft(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    """Back ends' tolerances are partly absolute, so the objective must be of moderate size.

    It is scaled by a ceiling on the optimum: first the objective of w = 0, then the best so far.
    """
    n, ceiling = problem.shape[0], constant(problem).nominal
    for _ in range(_MOST_ROUNDS):
        scale, best = n / ceiling, ceiling
        loss, penalty = problem.loss.with_costs(problem.costs * scale), problem.penalty.times(scale)
        builder = Builder(replace(problem, loss=loss, penalty=penalty), _units(problem, ceiling))
        for candidate in attempts(builder, builder.direct(n), backend, tol, budget):
            yield replace(candidate, alpha=candidate.alpha / scale)
            if (primal := fitted(problem, candidate.w, tol)) is not None:
                best = min(best, primal.nominal)
            if best < _FAR_BELOW * ceiling:
                break
        if budget.exhausted or not 0 < best < ceiling / 2:
            return
        ceiling = best


def _units(problem: Problem, ceiling: float) -> Floats:
    """The size of each weight that moves a margin by 1, or whose penalty is a row's share."""
    X, (n, _), penalty = problem.rows.whole(), problem.shape, problem.penalty
    sizes = np.sqrt((X * X).sum(axis=0) / n) + problem.sets.total_extent(np.full(n, 1 / n))
    share = ceiling / n
    return 1 / np.maximum(sizes, np.sqrt(penalty.ridge / share) + penalty.lasso / share)
