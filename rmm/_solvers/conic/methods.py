"""The conic methods as solvers: scale, propose, and scale back."""

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..reductions.scaling import Scaled
from . import bisection, fixed_norm, socp
from .backends import Backend
from .builder import require_model_memory

_METHODS = {"socp": socp.solve, "fixed_norm": fixed_norm.solve, "bisection": bisection.solve}


def solve(
    problem: Problem, tol: float, budget: Budget, *, method: str, backend: Backend
) -> Iterator[Candidate]:
    require_model_memory(problem)  # before scaling copies X
    scaled = Scaled.of(problem)
    yield from map(scaled.restore, _METHODS[method](scaled.problem, tol, budget, backend))
