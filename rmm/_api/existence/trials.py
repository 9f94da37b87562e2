"""Solves that ask only whether a classifier exists."""

from __future__ import annotations

from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._solvers.dispatch import exists
from ..._support.budget import Budget
from ..._support.errors import SolverError


def settled(problem: Problem) -> Verdict:
    """A classifier, or a proof that there is none."""
    verdict = exists(problem, Budget())
    if verdict is None or (verdict.w is None and not verdict.infeasible):
        raise SolverError(
            "Could not settle whether the data are separable. Standardise the columns of X."
        )
    return verdict
