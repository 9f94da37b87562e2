"""What an answer really proves, in 100-digit arithmetic. Nothing here is rmm's.

A claim is refuted if the numbers returned do not prove it, even where it happens to be true.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext
from typing import Any

import numpy as np

from harness.exact_sets import ONE, ZERO, Bars, Ellipsoids, Exact, Stated, exact, norm

_DIGITS = 100
_INFINITY = Decimal("inf")
# A gap is a float64 quotient, which may be rounded down by this much.
_GAP_ROUNDING = Decimal(2) ** -52
# A witness must cancel the rows to this share of their size: far above rounding, far below any
# margin that the generator plants.
_WITNESS = Decimal("1e-10")


@dataclass(frozen=True)
class Task:
    """A problem, in plain numbers."""

    X: np.ndarray
    y: np.ndarray  # −1 and +1
    sets: Stated
    C: float | None = None
    fit_intercept: bool = False
    sample_weight: np.ndarray | None = None
    loss: str = "hinge"
    l1_ratio: float = 0.0
    monotonic_cst: np.ndarray | None = None
    tol: float = 1e-6


@dataclass(frozen=True)
class Claim:
    """A classifier with its bounds or, under the status "infeasible", a witness."""

    status: str
    alpha: np.ndarray  # (n,)
    w: np.ndarray | None = None
    b: float = 0.0
    objective: float = np.inf
    gap: float = np.inf
    lower: float = 0.0
    upper: float = np.inf
    margin_bound: float = np.inf
    blames_data: bool = False  # whether the witness is said to hold at eps = 0
    moves: list[Any] = field(default_factory=list)  # hints, for the rows of positive α


def refutations(task: Task, claim: Claim) -> list[str]:
    """Every part of the claim that does not hold."""
    with localcontext(prec=_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN):
        oracle = Oracle(task, Stated(below=[[0.0]]) if claim.blames_data else task.sets)
        checks = oracle.of_witness(claim) if claim.w is None else oracle.of_classifier(claim)
    return [name for name, holds in checks.items() if not holds]


class Oracle:
    def __init__(self, task: Task, stated: Stated) -> None:
        (n, p), self._task = task.X.shape, task
        self._sets = (Bars if stated.cov is None else Ellipsoids)(exact(task.X), stated)
        self._y, self._lasso = exact(task.y), Decimal(task.l1_ratio)
        self._signs: Any = np.zeros(p) if task.monotonic_cst is None else task.monotonic_cst
        weights = np.ones(n) if task.sample_weight is None else task.sample_weight
        self._kept, self._costs = weights > 0, exact(weights) * Decimal(task.C or 1)

    def of_classifier(self, claim: Claim) -> dict[str, bool]:
        task, w, b = self._task, exact(claim.w), Decimal(claim.b)
        margins = (self._y * (self._sets.centres @ w + b) - self._sets.reach(w))[self._kept]
        if task.C is None:
            value, least = norm(w, 2), margins.min()
            upper = value / min(ONE, least) if least > 0 else _INFINITY
        else:
            upper = value = self._objective(w, margins)
        lower, gap = self._lower(claim), Decimal(claim.gap) + _GAP_ROUNDING
        spread = 1 - min(lower, value) / upper if upper < _INFINITY else _INFINITY
        return {
            "signs": bool((self._signs * claim.w >= 0).all()) and (task.fit_intercept or not b),
            "classifier": upper < _INFINITY,
            "upper": upper <= claim.upper,
            "lower": lower >= claim.lower,
            "gap": spread <= gap,
            "objective": abs(Decimal(claim.objective) - value) <= gap * upper,
            "status": claim.status != "optimal" or spread <= task.tol,
            "worse than constant": task.C is None or value <= self._constant() * (1 + _WITNESS),
        }

    def of_witness(self, claim: Claim) -> dict[str, bool]:
        lower, rows = self._lower(claim), claim.alpha > 0
        ones = exact(np.ones(self._task.X.shape[1]))
        size = np.abs(self._sets.centres[rows]).max() + self._sets.reach(ones).max()
        return {
            "margin bound": self._task.C is None and lower > 0 and 1 / lower <= claim.margin_bound,
            "witness": claim.margin_bound <= _WITNESS * size,
        }

    def _objective(self, w: Exact, margins: Exact) -> Decimal:
        losses = np.maximum(ZERO, 1 - margins)
        if self._task.loss == "squared_hinge":
            losses = losses * losses
        elif self._task.loss == "logistic":
            losses = np.array([max(ZERO, -m) + _log1p(_exp(-abs(m))) for m in margins])
        penalty = (1 - self._lasso) * (w @ w) / 2 + self._lasso * norm(w, 1)
        return penalty + self._costs[self._kept] @ losses

    def _constant(self) -> Decimal:
        """The objective of the best classifier with w = 0, in closed form."""
        plus, minus = (self._costs[self._y == side].sum() for side in (1, -1))
        if not self._task.fit_intercept:
            plus = minus = (plus + minus) / 2
        if self._task.loss == "logistic":
            return (plus + minus) * _entropy(plus / (plus + minus))
        if self._task.loss == "hinge":
            return 2 * min(plus, minus)
        return 4 * plus * minus / (plus + minus)

    def _lower(self, claim: Claim) -> Decimal:
        """The best bound from α, once it is within its range and y·α = 0 holds exactly."""
        task, rows = self._task, np.flatnonzero((claim.alpha > 0) & self._kept)
        alpha, y, costs = exact(claim.alpha[rows]), self._y[rows], self._costs[rows]
        if not len(rows) or (task.fit_intercept and len(set(y)) == 1):
            return ZERO
        if task.C is not None and task.loss != "squared_hinge":
            # Rounding C × weight up calls for a cut of all rows; any more is the row's own excess.
            alpha = np.minimum(alpha, exact(costs))
            alpha = alpha / max(ONE, (alpha / costs).max())
        if task.fit_intercept:
            plus, minus = alpha[y > 0].sum(), alpha[y < 0].sum()
            alpha = alpha * np.where(y > 0, min(ONE, minus / plus), min(ONE, plus / minus))
        v = (alpha * y) @ self._sets.centres[rows]
        pushes = self._sets.pushes(rows, alpha, self._shrink(v), claim.moves) or [ZERO]
        return max(ZERO, *(self._dual(alpha, costs, self._shrink(v - push)) for push in pushes))

    def _shrink(self, u: Exact) -> Exact:
        sizes = np.maximum(ZERO, np.abs(u) - self._lasso)
        return np.where(exact(self._signs) * u < 0, ZERO, np.sign(u) * sizes)

    def _dual(self, alpha: Exact, costs: Exact, shrunk: Exact) -> Decimal:
        if self._task.C is None:
            return alpha.sum() / length if (length := norm(shrunk, 2)) else _INFINITY
        if self._lasso == 1:
            alpha, conjugate = alpha / (1 + norm(shrunk, np.inf)), ZERO
        else:
            conjugate = shrunk @ shrunk / (2 * (1 - self._lasso))
        if self._task.loss == "squared_hinge":
            alpha = alpha - alpha * alpha / (4 * costs)
        elif self._task.loss == "logistic":
            alpha = costs * np.array([_entropy(share) for share in alpha / costs])
        return alpha.sum() - conjugate


# Logarithms are slow, and nothing cancels in them: 30 digits are 14 more than any claim has.


def _exp(x: Decimal) -> Decimal:
    with localcontext(prec=30):
        return x.exp()


def _log1p(x: Decimal) -> Decimal:
    if abs(x) < Decimal("1e-15"):
        return x - x * x / 2
    argument = 1 + x
    with localcontext(prec=30):
        return argument.ln()


def _entropy(share: Decimal) -> Decimal:
    if not (less := min(share, 1 - share)) > 0:
        return ZERO
    with localcontext(prec=30):
        logarithm = less.ln()
    return -less * logarithm - (1 - less) * _log1p(-less)
