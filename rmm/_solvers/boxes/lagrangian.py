"""Newton's method on the augmented Lagrangian, within the working set of columns."""

from __future__ import annotations

import numpy as np

from ..._model.problem import Problem
from ..._support.budget import Budget
from . import kernels
from .columns import Columns
from .direction import direction
from .springs import Springs

MOST_STEPS = 25  # between two updates of the multipliers
_ENOUGH = 0.1  # of the strain: what a step may still gain when the multipliers are updated


class Lagrangian:
    """The penalty on the working set, plus the springs' energy."""

    def __init__(self, problem: Problem, columns: Columns, springs: Springs) -> None:
        self._penalty, self._columns, self._springs = problem.penalty, columns, springs

    def minimise(self, damping: float, slack: float, budget: Budget) -> int:
        """Step until little is left to gain beside the strain or ``slack``: the steps taken.

        ``damping`` stands in for the ridge where that is less, and ties u to where it starts.
        """
        springs, u, floor = self._springs, self._columns.u, self._columns.floor
        matrix, ridge = self._columns.matrix, max(self._penalty.ridge, damping)
        linear = self._penalty.lasso - (ridge - self._penalty.ridge) * u
        ridges = np.full(len(u), ridge)
        ridges[0] = linear[0] = 0
        counted, forces, step = np.zeros(matrix.shape[1]), np.zeros(len(u)), np.empty(len(u))
        for count in range(MOST_STEPS):
            if budget.exhausted:
                return count
            budget.spend()
            kernels.update_forces(matrix, springs.alpha, counted, forces)
            gradient, least = ridges * u + linear - forces, floor - u
            slots = (np.minimum(least, gradient) < 0).nonzero()[0]
            B = kernels.curved_part(matrix, slots, springs.curvatures)
            step.fill(0)
            step[slots] = direction(B, ridge, gradient[slots], least[slots])
            if not (gain := -float(gradient @ step)) > 0:
                return count + 1
            longest, bend = kernels.longest_step(u, floor, step), float(step @ (ridges * step))
            length = springs.advance(step @ matrix, -gain, bend, longest)
            kernels.take_step(u, floor, step, length)
            trust = 1 if 0.9 < length < 1.5 else _ENOUGH  # the model held all the way, or did not
            if gain < trust * max(_ENOUGH * springs.strain, slack):
                return count + 1
        return MOST_STEPS
