"""Learn cheaply whether a free intercept is what a problem lacks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._certificate.fitting import fitted
from .._model.problem import Problem
from .._solvers.dispatch import solved
from .._solvers.reductions.starts import with_class_costs
from .._support.budget import Budget
from .._support.messages import Message, Option
from .._support.types import Indices

ADD_INTERCEPT = Message("The cure is an intercept: try ", Option("fit_intercept", True), ".")
_SAMPLE_SHARE = 0.05  # of each class, so that a trial costs little beside the solve
_LEAST_SAMPLE = 100  # rows of each class
_MOST_ROUNDS = 3
_TOL = 1e-4


def intercept_is_cure(problem: Problem, seconds: float | None = None) -> bool | None:
    """Whether an intercept makes a hard margin exist, or a soft margin predict both classes.

    None if trials on a sample of the rows, within ``seconds``, leave that open.
    """
    classes = [np.flatnonzero(problem.signs == sign) for sign in (1, -1)]
    if problem.fit_intercept or not all(map(len, classes)):
        return False
    rng = np.random.default_rng(0)
    sizes = [max(_LEAST_SAMPLE, int(_SAMPLE_SHARE * len(rows))) for rows in classes]
    samples = [rng.permutation(rows)[:size] for rows, size in zip(classes, sizes, strict=True)]
    trial = _exists if problem.loss.hard else _predicts_both
    sample = np.sort(np.concatenate(samples))
    return trial(replace(problem, fit_intercept=True), sample, Budget(None, seconds))


def _exists(problem: Problem, sample: Indices, budget: Budget) -> bool | None:
    """Either answer is proved: by a classifier of all the rows, or by a sample that has none."""
    size = len(sample)
    for _ in range(_MOST_ROUNDS):
        verdict = solved(problem.part(sample), _TOL, budget)
        if verdict is not None and verdict.infeasible:
            return False
        if verdict is None or verdict.w is None:
            return None
        if fitted(problem, verdict.w, _TOL) is not None:
            return True
        sample = np.union1d(sample, np.argsort(problem.margins(verdict.w, verdict.b))[:size])
    return None


def _predicts_both(problem: Problem, sample: Indices, budget: Budget) -> bool | None:
    part = with_class_costs(problem.part(sample), problem)
    verdict = solved(part, _TOL, budget)
    if verdict is None or verdict.w is None or not verdict.settled:
        return None
    positive = part.rows.dot(verdict.w) + verdict.b > 0
    return bool(positive.any() and not positive.all())
