"""Program (6), or its soft margin, as one second-order cone program."""

from collections.abc import Iterator
from dataclasses import replace

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from . import fixed_norm
from .backends import Backend
from .builder import Builder
from .run import attempts


def solve(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    builder = Builder(problem)
    # Back ends stop on an absolute gap too, which a tiny objective would meet at once.
    scale = 1 / min(1.0, float(problem.costs.mean()))
    for candidate in attempts(builder, builder.direct(scale), backend, tol, budget):
        yield replace(candidate, alpha=candidate.alpha / scale)
    if problem.loss.hard and not budget.exhausted:
        # A back end's "infeasible" proves nothing: get a witness from the always-feasible form.
        for candidate in fixed_norm.solve(problem, tol, budget, backend):
            yield replace(candidate, w=None)
