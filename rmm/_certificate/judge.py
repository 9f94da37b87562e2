"""The judge: it recomputes a candidate's bounds on the problem's data, and imports no solver."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._model.problem import Problem
from .._support.types import ROUNDOFF, Floats, Indices
from .candidate import Candidate
from .dual import Dual


@dataclass(frozen=True)
class Verdict:
    """Bounds on the optimal objective, with the classifier and the weights that prove them."""

    dual: Dual
    lower: float
    upper: float = np.inf
    w: Floats | None = None  # None unless there is a usable classifier
    b: float = 0.0
    infeasible: bool = False
    rounding: float = 0.0  # how far float64 may have moved the gap
    support: Indices | None = None  # None: every row that the dual weighs

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper) + self.rounding

    def settles(self, tol: float) -> bool:
        return self.infeasible or self.gap <= tol

    def status(self, tol: float, limit: str | None) -> str:
        return "optimal" if self.gap <= tol else limit or "inaccurate"


def relative_gap(lower: float, upper: float) -> float:
    """Bounds can cross only by rounding, and then the overlap is the uncertainty."""
    return abs(upper - lower) / upper if 0 < upper < np.inf else np.inf


def rounding_error(problem: Problem, dual: Dual, w: Floats, b: float, tol: float) -> float:
    """The typical error in the support's margins, which is also that of the relative gap.

    It matters where large terms cancel, as a timestamp's does with the intercept. Where a crude
    bound shows it to be negligible beside ``tol``, the rows are not read, and it counts as 0.
    """
    crude = 4 * ROUNDOFF * (problem.rows.size * float(np.linalg.norm(w)) + abs(b))
    if crude < tol / 100 or not dual.total or not w.any():
        return 0.0
    return 2 * ROUNDOFF * (float(dual.terms @ np.abs(w)) / dual.total + abs(b))


def lower_bound(problem: Problem, dual: Dual) -> float:
    """Hard: ‖w‖ ≥ Σα/d(α). Soft: the objective is at least Σα − ½d(α)²."""
    if problem.costs is not None:
        return max(0.0, dual.total - 0.5 * dual.distance * dual.distance)
    return dual.total / dual.distance if dual.distance > 0 else np.inf if dual.total else 0.0


def soft_objective(costs: Floats, w: Floats, margins: Floats) -> float:
    return 0.5 * float(w @ w) + float((costs * np.maximum(0, 1 - margins)).sum())


def objective_at_zero(problem: Problem) -> float:
    """The soft objective of the best constant classifier."""
    assert problem.costs is not None
    tilt = abs(float((problem.costs * problem.signs).sum())) if problem.fit_intercept else 0.0
    return float(problem.costs.sum()) - tilt


def judge(problem: Problem, candidate: Candidate, tol: float) -> Verdict:
    """What the candidate proves, once its w is made feasible and given its best intercept."""
    w = candidate.w
    with np.errstate(over="ignore", invalid="ignore"):
        if w is not None and not np.isfinite(w @ w):
            w = None
        fit = _Fit.hard(problem, w) if problem.costs is None else _Fit.soft(problem, w)
        ids = np.flatnonzero(candidate.alpha > 0)
        if not candidate.interior or fit is None or not len(ids):
            return _weigh(problem, fit, candidate, ids, tol)
        # Complementarity: of a row's multiplier and its slack, the smaller is the one that is 0.
        support = ids[candidate.alpha[ids] >= (fit.margins[ids] - 1) * candidate.alpha[ids].max()]
        verdict = _weigh(problem, fit, candidate, support, tol)
        if verdict.settles(tol) or len(support) == len(ids):
            return verdict
        unpruned = replace(_weigh(problem, fit, candidate, ids, tol), support=support)
        return unpruned if unpruned.infeasible or unpruned.gap <= verdict.gap else verdict


@dataclass(frozen=True)
class _Fit:
    """A feasible classifier, its margins and its objective."""

    w: Floats
    b: float
    margins: Floats
    objective: float

    @staticmethod
    def hard(problem: Problem, w: Floats | None) -> _Fit | None:
        """Rescale w so that its least margin is 1, if that margin is positive."""
        if w is None:
            return None
        margins, b = problem.margins(w), 0.0
        if problem.fit_intercept:
            plus, minus = least_by_class(margins, problem.signs)
            b = (minus - plus) / 2
            margins += b * problem.signs
        least = float(margins.min())
        if not least > 0:
            return None
        margins /= least
        return _Fit(w / least, b / least, margins, float(np.linalg.norm(w)) / least)

    @staticmethod
    def soft(problem: Problem, w: Floats | None) -> _Fit | None:
        if w is None or problem.costs is None:
            return None
        fit = _Fit.scored(problem, w, best_intercept(problem, problem.costs, w))
        if (least := float(fit.margins.min())) > 0.5:
            # Under a huge C, rounding-level slack would outweigh ½‖w‖²: step just clear of it.
            grow = (1 + 1e-12 + 16 * ROUNDOFF * abs(fit.b)) / least
            if least < 1 and 0.5 * float(w @ w) * grow**2 < fit.objective * (1 - 1e-10):
                grown = _Fit.scored(problem, w * grow, fit.b * grow)
                return grown if grown.objective < fit.objective else fit
        return fit

    @staticmethod
    def scored(problem: Problem, w: Floats, b: float) -> _Fit:
        """By the very operations that ``verify`` repeats, since C magnifies any difference."""
        assert problem.costs is not None
        margins = problem.margins(w, b) if w.any() else b * problem.signs
        return _Fit(w, b, margins, soft_objective(problem.costs, w, margins))


def least_by_class(values: Floats, signs: Floats) -> tuple[float, float]:
    """The least value among the positive rows, and among the negative ones."""
    positive = signs > 0
    return float(values.compress(positive).min()), float(values.compress(~positive).min())


def best_intercept(problem: Problem, costs: Floats, w: Floats) -> float:
    """The midpoint of the b that minimise the hinge loss at this w.

    The loss has slope −(the positive class's cost) far left, and each row's kink adds its cost.
    """
    if not problem.fit_intercept:
        return 0.0
    kinks = problem.signs * (1 - (problem.margins(w) if w.any() else 0.0))
    if costs.min() == costs.max():
        rank = int(np.count_nonzero(problem.signs > 0))
        kinks.partition(rank)
        return float(kinks[:rank].max() + kinks[rank]) / 2
    order = np.argsort(kinks)
    slope = np.cumsum(costs[order])
    level = float(costs[problem.signs > 0].sum())
    flat = 4 * np.sqrt(len(costs)) * ROUNDOFF * level
    ends = np.minimum(np.searchsorted(slope, [level - flat, level + flat]), len(costs) - 1)
    return float(kinks[order[ends]].mean())


def _weigh(
    problem: Problem, fit: _Fit | None, candidate: Candidate, ids: Indices, tol: float
) -> Verdict:
    moves = None if candidate.moves is None else candidate.moves[ids]
    dual = Dual(problem, ids, candidate.alpha[ids], None if fit is None else fit.w, moves)
    lower = lower_bound(problem, dual)
    if problem.costs is not None:
        fit = _zero_if_optimal(problem, fit, dual, lower, tol)
    elif (fit is None or not _clear_of_rounding(problem, fit, dual)) and dual.is_witness(share=0.5):
        return Verdict(dual, np.inf, infeasible=True)
    if fit is None or not np.isfinite(fit.objective):
        return Verdict(dual, lower)
    rounding = rounding_error(problem, dual, fit.w, fit.b, tol)
    if problem.costs is None and rounding > 0.25:  # its margin is rounding noise
        return Verdict(dual, lower)
    return Verdict(dual, lower, fit.objective, fit.w, fit.b, rounding=rounding)


def _clear_of_rounding(problem: Problem, fit: _Fit, dual: Dual) -> bool:
    """Whether the margin is too wide for any witness, which spares most solves that test."""
    return 4 * dual.precision * problem.rows.size * fit.objective < 1


def _zero_if_optimal(
    problem: Problem, fit: _Fit | None, dual: Dual, lower: float, tol: float
) -> _Fit | None:
    """Prefer w = 0 exactly where it is certified and the candidate is no better."""
    if fit is None or problem.costs is None or not fit.w.any():
        return fit
    at_zero = objective_at_zero(problem)
    if relative_gap(lower, at_zero) > tol or at_zero > fit.objective * (1 + 1e-13):
        return fit
    # A tiny C also makes w = 0 nearly optimal, but then d(α) = ‖w‖ is not small for its rows.
    if dual.distance > np.sqrt(tol) * 1e-3 * np.linalg.norm(dual.terms):
        return fit
    return _Fit.soft(problem, np.zeros_like(fit.w))
