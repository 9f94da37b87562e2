"""A small problem would be all overhead, so it holds every column and runs in one kernel."""

from __future__ import annotations

from ..._model.problem import Problem
from ..._support.budget import Budget
from . import kernels
from .columns import WorkingColumns
from .multipliers import HingeMultipliers

MOST_ROWS = 2000
MOST_COLUMNS = 64  # beyond these, BLAS makes up for the cost of calling it
_MOST_STEPS = 400


def is_small(problem: Problem) -> bool:
    (n, p), loss = problem.shape, problem.loss
    hinge = not loss.hard and not loss.smooth and not problem.penalty.lasso
    return hinge and n <= MOST_ROWS and p <= MOST_COLUMNS


def settle(
    ridge: float,
    columns: WorkingColumns,
    multipliers: HingeMultipliers,
    goal: float,
    budget: Budget,
) -> float:
    """Run rounds until the gap is ``goal``: the factor by which σ has grown."""
    held, most = (columns.matrix, columns.u, columns.floor), 0 if budget.exhausted else _MOST_STEPS
    steps, growth = kernels.settle(held, ridge, multipliers.state(), goal, budget.allow(most))
    budget.spend(steps)
    return growth
