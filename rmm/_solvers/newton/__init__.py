"""Newton's method, for soft margins. It alone among their algorithms can stream X.

A smooth loss takes proximal Newton steps (Lee, Sun and Saunders, 2014). The hinge is first rounded
off, as in Chapelle, "Training a support vector machine in the primal" (2007), and the few rows
that end near it are then solved exactly.
"""

from collections.abc import Iterator

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.budget import Budget
from . import hinge, smooth
from .sweep import bars_of

_SPARE_CONSTRAINTS = 20


def refusal(problem: Problem) -> str | None:
    sets = problem.sets
    if problem.loss.hard:
        return "it needs a finite C"
    if problem.constraints is not None:
        if problem.loss.smooth or problem.kinked.any() or problem.rows.streamed:
            return "under constraints it needs the hinge, and no boxes, signs or ℓ1 penalty"
        if len(problem.constraints) > problem.shape[1] + _SPARE_CONSTRAINTS:
            return "it takes about as many rows of constraints as there are features"
    if not problem.loss.smooth:  # rows merge into a mean row only where h_i is linear in their bars
        return "it needs boxes, or ℓ1 or ℓ2 sets of one shape" if sets.needs_moves else None
    alike = sets.norm.order == 2 and sets.shared and sets.axes.diagonal
    if sets.is_separable or (alike and bars_of(problem).whole().all()):
        return None
    return "under a smooth loss it needs boxes, or ℓ2 sets of one shape with no bar of zero"


def candidates(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    return (smooth if problem.loss.smooth else hinge).solve(problem, tol, budget, start)
