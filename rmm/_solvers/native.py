"""The native solvers, on BLAS and numba, in the order in which they are tried."""

from collections.abc import Iterator

from .._certificate.candidate import Candidate
from .._model.problem import Problem
from .._support.budget import Budget
from .active_set import ActiveSetSolver, BlockPivotSolver
from .augmented_lagrangian import BoxSolver, OtherBoxSolver, WideBoxSolver
from .coordinate_ascent import CoordinateSolver, DenseAscentSolver
from .interior_point import InteriorPointSolver
from .newton.hinge import HingeNewtonSolver
from .newton.smooth import SmoothNewtonSolver
from .solver import Solver

SOLVERS: tuple[Solver, ...] = (
    WideBoxSolver(),
    SmoothNewtonSolver(),
    CoordinateSolver(),
    BlockPivotSolver(),
    ActiveSetSolver(),
    DenseAscentSolver(),
    OtherBoxSolver(),
    HingeNewtonSolver(),
    InteriorPointSolver(),
)


NAMES = {
    "active_set": (BlockPivotSolver, ActiveSetSolver),
    "interior_point": (InteriorPointSolver,),
    "newton": (SmoothNewtonSolver, HingeNewtonSolver),
    "augmented_lagrangian": (BoxSolver,),
    "coordinate_ascent": (CoordinateSolver, DenseAscentSolver),
}


def name_of(solver: Solver) -> str:
    return next(name for name, kinds in NAMES.items() if isinstance(solver, kinds))


def solve(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None = None
) -> Iterator[Candidate]:
    """Each solver that takes the problem, until the caller is content or the budget is spent."""
    for solver in SOLVERS:
        if solver.takes(problem):
            yield from solver.candidates(problem, tol, budget, start)
            if budget.used and budget.exhausted:
                return
