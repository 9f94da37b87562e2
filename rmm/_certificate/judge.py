"""The judge: it makes the most of a candidate, and puts the result to the check."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._model.problem import Problem
from .._support.types import Indices, least
from .candidate import Candidate
from .constrained import ConstrainedDual, dual_of
from .dual import Dual, feasible
from .fitting import constant, fitted
from .primal import Primal
from .verdict import Verdict, relative_gap


@np.errstate(over="ignore", invalid="ignore")  # a candidate that overflows proves nothing
def judge(problem: Problem, candidate: Candidate, tol: float) -> Verdict:
    """What the candidate proves, once its w is made feasible and given its best intercept."""
    return judge_weights(problem, fitted(problem, candidate.w, tol), candidate, tol)


@np.errstate(over="ignore", invalid="ignore")
def judge_weights(
    problem: Problem, primal: Primal | None, candidate: Candidate, tol: float
) -> Verdict:
    """``judge`` for a classifier that is already fitted, which fitting again would round anew."""
    (ids,) = (candidate.alpha > 0).nonzero()
    if not candidate.interior or primal is None or not len(ids) or problem.loss.free_from > 1:
        return _weigh(problem, primal, candidate, ids, tol)
    # Complementarity: of a row's multiplier and its slack, the smaller is the one that is 0.
    alpha = candidate.alpha[ids]
    support = ids[alpha >= (primal.margins[ids] - 1) * alpha.max()]
    verdict = _weigh(problem, primal, candidate, support, tol)
    if verdict.infeasible or verdict.nominal_gap <= tol / 2 or len(support) == len(ids):
        return verdict
    unpruned = replace(_weigh(problem, primal, candidate, ids, tol), support=support)
    return (
        unpruned if unpruned.infeasible or unpruned.nominal_gap <= verdict.nominal_gap else verdict
    )


def _weigh(
    problem: Problem, primal: Primal | None, candidate: Candidate, ids: Indices, tol: float
) -> Verdict:
    dual = _dual(problem, primal, candidate, ids)
    if primal is None:
        return Verdict(None, dual, tol)
    if not problem.loss.hard:
        zero = _zero_if_optimal(primal, dual, tol)
        if zero is None:
            return Verdict(primal, dual, tol)
        # Without w to give the worst case, the proof has to bring the moves that were found.
        proof = dual.ids, dual.given, zero.w, dual.moves, dual.given_multipliers
        return Verdict(zero, dual_of(problem, *proof), tol)
    # A margin too wide for any certificate spares most solves the test for one.
    if not 4 * dual.precision * problem.rows.longest * primal.length < 1:
        against = Verdict(None, _dual(problem, None, candidate, ids), tol)
        if against.infeasible:
            return against
    return Verdict(primal, dual, tol)


def _dual(problem: Problem, primal: Primal | None, candidate: Candidate, ids: Indices) -> Dual:
    """The weights as they will be returned: feasible, positive, and on their proper scale."""
    multipliers, support = None, 0.0
    if (constraints := problem.constraints) is None:
        weights = feasible(problem, ids, candidate.alpha[ids])
    else:
        raw = ConstrainedDual(problem, ids, candidate.alpha[ids], multipliers=candidate.multipliers)
        weights, multipliers = raw.weights, raw.multipliers
        support = float(constraints.support(multipliers).sum())
    if problem.loss.hard and (gain := float(np.add.reduce(weights)) - support) > 0:
        # Eq. (20), multiplied by w, says that under the hard margin Σα − σ = ‖w‖².
        factor = (1.0 if primal is None else primal.length**2) / gain
        weights *= factor
        multipliers = None if multipliers is None else factor * multipliers
    if len(ids) and not least(weights) > 0:
        ids, weights = ids[weights > 0], weights[weights > 0]
    w = None if primal is None else primal.w
    return dual_of(problem, ids, weights, w, candidate.moves_of(ids), multipliers)


def _zero_if_optimal(primal: Primal, dual: Dual, tol: float) -> Primal | None:
    """Prefer w = 0 exactly where it is certified and the candidate is no better."""
    problem, small = primal.problem, np.sqrt(tol) * 1e-3
    # A tiny C also makes w = 0 nearly optimal, but then u = w is not small beside its terms.
    terms = dual.total * problem.rows.longest + dual.moved
    if not primal.length or dual.nominal.length > small * terms:
        return None
    zero = constant(problem)  # its objective is infinite if it breaks a constraint
    if relative_gap(dual.estimate, zero.nominal) > tol or zero.nominal > primal.nominal * (
        1 + 1e-13
    ):
        return None
    return zero if dual.nominal.length <= small * np.linalg.norm(dual.terms) else None
