"""What an answer really proves, in 100-digit arithmetic. Nothing here is rmm's.

A claim is refuted if the numbers returned do not prove it, even where it happens to be true.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext
from typing import Any, NamedTuple

import numpy as np

from harness.exact_sets import ONE, ZERO, Bars, Ellipsoids, Exact, Stated, exact, norm

_DIGITS = 100
_INFINITY = Decimal("inf")
# A gap is a float64 quotient, which may be rounded down by this much.
_GAP_ROUNDING = Decimal(2) ** -52
# A witness must cancel the rows to this share of their size: far above rounding, far below any
# margin that the generator plants.
_WITNESS = Decimal("1e-10")
# A classifier may miss a linear constraint by this share of ‖(A_k, a_k)‖ ‖(w, b)‖ + |bound|.
_ALLOWED_MISS = Decimal("1e-9")
_MISS_ROUNDING = Decimal("1e-13")  # of that share, as float64 finds it on up to 500 columns


class Linear(NamedTuple):
    """low ≤ A w ≤ high. One more column is the intercept's, and without A these are bounds."""

    A: np.ndarray | None
    low: np.ndarray
    high: np.ndarray

    def rows(self, p: int) -> np.ndarray:
        """Shape (k, p + 1)."""
        A = np.eye(len(self.low)) if self.A is None else self.A
        return np.pad(A, ((0, 0), (0, p + 1 - A.shape[1])))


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
    constraints: tuple[Linear, ...] = ()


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
    moves: list[Any] = field(default_factory=list)  # hints, for the rows of positive α
    multipliers: np.ndarray = field(default_factory=lambda: np.zeros(0))  # λ: (k,), or none
    violation: float = 0.0
    cause: str = ""  # of infeasibility


def refutations(task: Task, claim: Claim) -> list[str]:
    """Every part of the claim that does not hold."""
    with localcontext(prec=_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN):
        oracle = Oracle(task, Stated(below=[[0.0]]) if claim.cause == "data" else task.sets)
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
        parts = [Linear(np.zeros((0, p)), np.zeros(0), np.zeros(0)), *task.constraints]
        self._linear = exact(np.vstack([part.rows(p) for part in parts]))
        self._low, self._high = exact(np.hstack([[part.low, part.high] for part in parts]))
        self._lengths = np.array([norm(row, 2) for row in self._linear], dtype=object)

    def of_classifier(self, claim: Claim) -> dict[str, bool]:
        task, w, b = self._task, exact(claim.w), Decimal(claim.b)
        margins = (self._y * (self._sets.centres @ w + b) - self._sets.reach(w))[self._kept]
        point = exact(np.concatenate([w, [claim.b]]))
        miss = scaled_miss = self._violation(point)
        if task.C is None:
            value, least = norm(w, 2), margins.min()
            upper = value / min(ONE, least) if least > 0 else _INFINITY
            if 0 < least < 1:  # ``upper`` is then the length of a multiple of the classifier
                scaled_miss = self._violation(point / least)
        else:
            upper = value = self._objective(w, margins)
        lower, gap = self._lower(claim), Decimal(claim.gap) + _GAP_ROUNDING
        spread = 1 - min(lower, value) / upper if upper < _INFINITY else _INFINITY
        may_be_constant = task.C is not None and self._allows_every_constant()
        return {
            "constraints": max(miss, scaled_miss) <= _ALLOWED_MISS,
            "violation": abs(Decimal(claim.violation) - miss) <= _MISS_ROUNDING,
            "signs": bool((self._signs * claim.w >= 0).all()) and (task.fit_intercept or not b),
            "classifier": upper < _INFINITY,
            "upper": upper <= claim.upper,
            "lower": lower >= claim.lower,
            "gap": spread <= gap,
            "objective": abs(Decimal(claim.objective) - value) <= gap * upper,
            "status": claim.status != "optimal" or spread <= task.tol,
            "worse than constant": not may_be_constant
            or value <= self._constant() * (1 + _WITNESS),
        }

    def of_witness(self, claim: Claim) -> dict[str, bool]:
        """For every allowed classifier, Σα − σ ≤ u·w. Only the hard margin lets α take part."""
        rows, alpha, multipliers = self._balanced(claim)
        gain = alpha.sum() - self._support(multipliers)
        length = min(norm(self._shrink(u, ZERO), 2) for u in self._sums(claim, ZERO))
        size = np.abs(multipliers) @ self._lengths
        if len(rows):
            reach = self._sets.reach(exact(np.ones(self._task.X.shape[1]))).max()
            size += alpha.sum() * (np.abs(self._sets.centres[rows]).max() + reach)
        parts = bool(claim.alpha.any()), bool(claim.multipliers.any())
        blamed = {"constraints": (False, True), "constraints_and_data": (True, True)}
        holds = gain > 0 and (self._task.C is None or not len(rows))
        return {
            "margin bound": holds and length / gain <= claim.margin_bound,
            "witness": holds and Decimal(claim.margin_bound) * gain <= _WITNESS * size,
            "cause": parts == blamed.get(claim.cause, (True, False)),
        }

    def _violation(self, point: Exact) -> Decimal:
        values, length = self._linear @ point, norm(point, 2)
        nearest = np.minimum(np.maximum(values, self._low), self._high)
        misses = zip(
            np.abs(values - nearest), self._lengths * length + np.abs(nearest), strict=True
        )
        return max((miss / size for miss, size in misses if miss), default=ZERO)

    def _allows_every_constant(self) -> bool:
        return bool(((self._linear[:, -1] == 0) & (self._low <= 0) & (self._high >= 0)).all())

    def _support(self, multipliers: Exact) -> Decimal:
        """σ, which is infinite if a multiplier pushes against a bound that is not there."""
        terms = zip(multipliers, self._low, self._high, strict=True)
        return sum((max(m * low, m * high) for m, low, high in terms if m), ZERO)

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
        rows, alpha, multipliers = self._balanced(claim)
        costs, support = self._costs[rows], self._support(multipliers)
        shrunk = (self._shrink(u, self._lasso) for u in self._sums(claim, self._lasso))
        return max(ZERO, *(self._dual(alpha, costs, support, u) for u in shrunk))

    def _balanced(self, claim: Claim) -> tuple[np.ndarray, Exact, Exact]:
        """The rows, α and λ, once α is within its range and y·α = a·λ holds exactly."""
        task, rows = self._task, np.flatnonzero((claim.alpha > 0) & self._kept)
        alpha, costs = exact(claim.alpha[rows]), self._costs[rows]
        multipliers = exact(claim.multipliers) if len(claim.multipliers) else self._lengths * ZERO
        if len(rows) and task.C is not None and task.loss != "squared_hinge":
            # Rounding C × weight up calls for a cut of all rows; any more is the row's own excess.
            alpha = np.minimum(alpha, exact(costs))
            cut = max(ONE, (alpha / costs).max())
            alpha, multipliers = alpha / cut, multipliers / cut
        terms = np.append(alpha * self._y[rows], -self._linear[:, -1] * multipliers)
        plus, minus = sum(terms[terms > 0], ZERO), -sum(terms[terms < 0], ZERO)
        if task.fit_intercept and plus != minus:
            cuts = np.where((plus - minus) * terms > 0, min(plus, minus) / max(plus, minus), ONE)
            alpha, multipliers = alpha * cuts[: len(rows)], multipliers * cuts[len(rows) :]
        return rows, alpha, multipliers

    def _sums(self, claim: Claim, threshold: Decimal) -> list[Exact]:
        """u = Σ α_i y_i (x_i + z_i) − Aᵀλ, for each choice of the moves that is worth trying."""
        rows, alpha, multipliers = self._balanced(claim)
        v = (alpha * self._y[rows]) @ self._sets.centres[rows] - multipliers @ self._linear[:, :-1]
        v, pushes = v + ZERO, []  # empty sums are integers
        if alpha.any():
            pushes = self._sets.pushes(rows, alpha, self._shrink(v, threshold), claim.moves)
        return [v - push for push in pushes or [ZERO]]

    def _shrink(self, u: Exact, threshold: Decimal) -> Exact:
        sizes = np.maximum(ZERO, np.abs(u) - threshold)
        return np.where(exact(self._signs) * u < 0, ZERO, np.sign(u) * sizes)

    def _dual(self, alpha: Exact, costs: Exact, support: Decimal, shrunk: Exact) -> Decimal:
        if self._task.C is None:
            if (gain := alpha.sum() - support) <= 0:
                return ZERO
            return gain / length if (length := norm(shrunk, 2)) else _INFINITY
        if self._lasso == 1:
            cut = 1 + norm(shrunk, np.inf)
            alpha, support, conjugate = alpha / cut, support / cut, ZERO
        else:
            conjugate = shrunk @ shrunk / (2 * (1 - self._lasso))
        if self._task.loss == "squared_hinge":
            alpha = alpha - alpha * alpha / (4 * costs)
        elif self._task.loss == "logistic":
            alpha = costs * np.array([_entropy(share) for share in alpha / costs])
        return alpha.sum() - support - conjugate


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
