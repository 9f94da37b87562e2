"""Where an algorithm may start: from an earlier answer, or from that of a sample."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._rows.rows import ArrayRows, sample_ids
from ..._support.types import Floats, Indices

THINNING = 8


def usable(problem: Problem, start: Candidate | None) -> Floats | None:
    """The start's weights, with allowed signs, if they point anywhere."""
    if start is None or start.w is None or not np.isfinite(start.w @ start.w):
        return None
    return w if (w := problem.penalty.allowed(start.w)).any() else None


def sample_of(problem: Problem, count: int = 0) -> tuple[Indices, Problem]:
    """Some rows, by default one in ``THINNING``, among which each class keeps its total cost."""
    rows, count = problem.rows, count or problem.shape[0] // THINNING
    if rows.streamed or isinstance(rows, ArrayRows):
        ids, block = rows.sample(problem.signs, count)
        sample = problem.part(ids, block)
    else:  # features that are worked out as they are read stay so
        sample = problem.subset(ids := sample_ids(problem.signs, count))
    return ids, sample if problem.loss.hard else with_class_costs(sample, problem)


def with_class_costs(sample: Problem, problem: Problem) -> Problem:
    """The sampled rows of each class share the cost that the whole class has in the problem."""
    costs = np.array(sample.costs)
    for side in (1, -1):
        if (here := sample.signs == side).any():
            costs[here] *= problem.costs.compress(problem.signs == side).sum() / costs[here].sum()
    return replace(sample, loss=sample.loss.with_costs(costs))
