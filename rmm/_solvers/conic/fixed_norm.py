"""Fix the norm: maximise the least margin γ over ‖u‖ ≤ 1. RM exists iff γ > 0, and is u/γ."""

from collections.abc import Iterator

import cvxpy as cp

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from .backends import Backend
from .builder import Builder
from .run import attempts


def solve(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    """Always feasible, so its multipliers also serve as the certificate when γ ≤ 0."""
    builder, least = Builder(problem), cp.Variable(name="gamma")
    model = cp.Problem(cp.Maximize(least), builder.constraints(1.0, at_least=least))
    yield from attempts(builder, model, backend, tol, budget)
