"""The conic methods as solvers: scale, propose, and scale back; in a child process if large."""

from collections.abc import Iterator
from functools import partial

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.child import in_child
from ..reductions.scaling import Scaled
from . import bisection, fixed_norm, socp
from .backends import Backend
from .builder import model_entries, require_model_memory

_METHODS = {"socp": socp.solve, "fixed_norm": fixed_norm.solve, "bisection": bisection.solve}
# A back end cannot be interrupted, and aborts its process if memory runs out. From this many
# entries on it runs for seconds, which is worth a child's start: one import of cvxpy.
_LARGE = 400_000
_CURE = "Use the native method where there is one, or backend='scs', or fewer rows or features."


def solve(
    problem: Problem, tol: float, budget: Budget, *, method: str, backend: Backend
) -> Iterator[Candidate]:
    require_model_memory(problem)  # before scaling copies X
    job = partial(_propose, problem, tol, method=method, backend=backend)
    yield from in_child(job, budget, _CURE) if _entries(problem) >= _LARGE else job(budget)


def _entries(problem: Problem) -> float:
    """Roughly those of a back end's factor. With sparse X, a part of it fills in."""
    return model_entries(problem) + problem.rows.sparse * min(problem.shape) ** 2 / 8


def _propose(
    problem: Problem, tol: float, budget: Budget, *, method: str, backend: Backend
) -> Iterator[Candidate]:
    scaled = Scaled.of(problem)
    yield from map(scaled.restore, _METHODS[method](scaled.problem, tol, budget, backend))
