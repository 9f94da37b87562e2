"""Where Newton's method may start: from an earlier answer, or from that of a sample."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._support.types import Floats

THINNING = 8


def usable(problem: Problem, start: Candidate | None) -> Floats | None:
    """The start's weights, with allowed signs, if they point anywhere."""
    if start is None or start.w is None or not np.isfinite(start.w @ start.w):
        return None
    return w if (w := problem.penalty.allowed(start.w)).any() else None


def stand_in(problem: Problem) -> Problem:
    """A sample, held in memory, in which each class keeps its total cost."""
    sample = problem.part(*problem.rows.sample(problem.signs, problem.shape[0] // THINNING))
    costs = np.array(sample.costs)
    for side in (1, -1):
        if (here := sample.signs == side).any():
            costs[here] *= problem.costs.compress(problem.signs == side).sum() / costs[here].sum()
    return replace(sample, loss=sample.loss.with_costs(costs))
