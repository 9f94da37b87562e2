"""The caller's linear constraints, low ≤ A w + a b ≤ high, from SciPy's two classes."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._support.kinds import is_a
from .._support.types import Floats, Matrix, length_of, sum_error

# float64 cannot meet an equality exactly. So a classifier may miss row k by this share of
# ‖(A_k, a_k)‖ ‖(w, b)‖ + |bound|.
TOLERANCE = 1e-9
_FAR = 1e3  # the most slack that a row of the standard form has at w = 0
_LARGEST = 1e100  # so that squares stay finite


class StandardForm(NamedTuple):
    """G w + g b ≥ h in the first ``n_inequalities`` of m rows, and G w + g b = h in the rest."""

    G: Matrix  # (m, p), CSR
    g: Floats
    h: Floats
    n_inequalities: int
    to_multipliers: Matrix  # (k, m): from these rows' multipliers to the λ of the constraints


@dataclass(frozen=True, eq=False)
class Constraints:
    """k rows. A multiplier λ_k is positive where ``high`` binds, and negative for ``low``."""

    A: Matrix  # (k, p), CSR
    a: Floats  # (k,): the intercept's coefficients
    low: Floats
    high: Floats
    counts: tuple[int, ...]  # of the rows in each constraint that the caller gave

    def __len__(self) -> int:
        return len(self.a)

    @cached_property
    def lengths(self) -> Floats:
        """Each ‖(A_k, a_k)‖."""
        return np.sqrt((self.A * self.A).sum(axis=1) + self.a**2)

    def violation(self, w: Floats, b: float) -> float:
        """The largest share, as ``TOLERANCE`` counts it, by which a row is missed."""
        values = self.A @ w + self.a * b
        nearest = values.clip(self.low, self.high)
        sizes = self.lengths * np.hypot(length_of(w), b) + np.abs(nearest)
        return float((np.abs(values - nearest) / np.where(sizes > 0, sizes, 1)).max())

    def are_met(self, w: Floats, b: float) -> bool:
        return self.violation(w, b) + sum_error(len(w) + 8) <= TOLERANCE

    def nearest_intercept(self, w: Floats, b: float) -> float:
        """The allowed intercept nearest to b. If none is allowed, one that misses by little."""
        (rows,) = self.a.nonzero()
        if not len(rows):
            return b
        ends = (np.array([self.low, self.high]) - self.A @ w)[:, rows] / self.a[rows]
        floors, ceilings = ends.min(axis=0), ends.max(axis=0)
        binding = [floors.argmax(), ceilings.argmin()]
        least, most = floors[binding[0]], ceilings[binding[1]]
        if least <= most:
            return float(min(max(b, least), most))
        weights = abs(self.a[rows]) / self.lengths[rows]
        return float(np.average([least, most], weights=weights[binding]))

    def allowed(self, multipliers: Floats | None) -> Floats:
        """With zero for any that is not finite, or that pushes against an infinite bound."""
        if multipliers is None:
            return np.zeros(len(self))
        has_bound = np.isfinite(np.where(multipliers > 0, self.high, self.low))
        return np.where(has_bound & np.isfinite(multipliers), multipliers, 0.0)

    def support(self, multipliers: Floats) -> Floats:
        """Each max(λ_k low_k, λ_k high_k), for ``allowed`` multipliers. Their sum is σ."""
        return multipliers * np.select([multipliers > 0, multipliers < 0], [self.high, self.low])

    def by_constraint(self, by_row: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(np.split(by_row, np.cumsum(self.counts)[:-1]))

    @cached_property
    def standard_form(self) -> StandardForm:
        from scipy.sparse import csr_array

        matters = (self.lengths > 0) | (self.low > 0) | (self.high < 0)
        is_equal = matters & (self.low == self.high)
        kinds = [matters & ~is_equal & np.isfinite(end) for end in (self.low, self.high)]
        groups = [np.flatnonzero(kind) for kind in (*kinds, is_equal)]
        rows, signs = np.concatenate(groups), np.repeat([1.0, -1.0, 1.0], list(map(len, groups)))
        levels = np.where(signs > 0, self.low[rows], -self.high[rows])
        count = len(rows) - len(groups[2])
        # A back end's tolerance grows with the largest level, be it only a stand-in for infinity.
        shrink = np.where(is_equal[rows], 1, np.maximum(1, -levels / _FAR))
        signs, levels = signs / shrink, levels / shrink
        picks = csr_array((signs, rows, np.arange(len(rows) + 1)), shape=(len(rows), len(self)))
        return StandardForm(picks @ self.A, picks @ self.a, levels, count, -picks.T)

    @cached_property
    def dense_inequalities(self) -> tuple[Floats, Floats]:
        """Rows in (w, b) and their levels, with an equality as two."""
        G, g, h, count, _ = self.standard_form
        rows = np.column_stack([G.toarray(), g])
        return np.vstack([rows, -rows[count:]]), np.append(h, -h[count:])

    def on_moved(self, centre: Floats | None, factors: Floats | float) -> Constraints:
        """The same constraints on the classifier of (X − centre) ⊙ factors."""
        from scipy.sparse import csr_array

        A = self.A
        if centre is not None and self.a.any():
            A = A - csr_array(self.a[:, None]) @ csr_array(centre[None])
        return replace(self, A=csr_array(A * np.atleast_1d(factors)))

    def normalized(self) -> tuple[Constraints, Floats]:
        """With rows of unit length, and the factors that made them so."""
        from scipy.sparse import csr_array

        factors = 1 / np.where(self.lengths > 0, self.lengths, 1)
        a, low, high = factors * np.array([self.a, self.low, self.high])
        return Constraints(csr_array(self.A * factors[:, None]), a, low, high, self.counts), factors

    def in_scipy(self, fit_intercept: bool) -> list[Any]:
        """A ``LinearConstraint`` for each constraint that was given."""
        from scipy.optimize import LinearConstraint
        from scipy.sparse import hstack

        A = hstack([self.A, self.a[:, None]], format="csr") if fit_intercept else self.A
        places = self.by_constraint(np.arange(len(self)))
        return [LinearConstraint(A[rows], self.low[rows], self.high[rows]) for rows in places]


def listed_constraints(given: Any) -> tuple[Any, ...]:
    """Copies, so that later changes to the caller's objects cannot change what was proved."""
    items = () if given is None else given if isinstance(given, list | tuple) else [given]
    for item in items:
        if not is_a(item, "scipy.optimize", "LinearConstraint", "Bounds"):
            raise TypeError(
                "constraints takes scipy.optimize's LinearConstraint or Bounds, or a list of them, "
                f"not a {type(item).__name__}. For any other kind, use rmm.build_problem."
            )
    return tuple(map(copy.deepcopy, items))


def check_constraints(given: tuple[Any, ...], p: int, fit_intercept: bool) -> Constraints | None:
    """From ``listed_constraints``. None if there is no row."""
    if not given:
        return None
    from scipy.sparse import vstack

    names = ["constraints"] if len(given) == 1 else [f"constraints[{i}]" for i in range(len(given))]
    parts = (_rows(item, name, p, fit_intercept) for item, name in zip(given, names, strict=True))
    matrices, lows, highs = zip(*parts, strict=True)
    matrix, counts = vstack(matrices, format="csr"), tuple(map(len, lows))
    if not sum(counts):
        return None
    a = matrix[:, [p]].toarray()[:, 0]
    return Constraints(matrix[:, :p], a, np.concatenate(lows), np.concatenate(highs), counts)


def _rows(item: Any, name: str, p: int, fit_intercept: bool) -> tuple[Matrix, Floats, Floats]:
    """Its matrix, of shape (k, p + 1), and its bounds."""
    from scipy.sparse import csr_array, eye_array

    low, high = np.broadcast_arrays(*(np.asarray(end, np.float64) for end in (item.lb, item.ub)))
    if is_bounds := not hasattr(item, "A"):
        matrix = eye_array(p if low.size == 1 else low.size, format="csr")
    else:
        matrix = csr_array(item.A, dtype=np.float64, copy=True)
    k, width = matrix.shape
    if width == p + 1 and not fit_intercept:
        raise ValueError(
            f"{name} is for {width} numbers, one more than the {p} features, but there is no "
            "intercept to take the last. Pass fit_intercept=True, or leave that one out."
        )
    if width not in (p, p + 1) or low.shape not in ((), (1,), (k,)):
        what = f"bounds of shape {low.shape}" if is_bounds else f"A of shape {matrix.shape}"
        raise ValueError(
            f"{name} has {what}, but X has {p} features. Give one number for each feature, and "
            "one more if the intercept takes part."
        )
    low, high = np.broadcast_to(low, k), np.broadcast_to(high, k)
    matrix.sum_duplicates()
    if not (np.abs(matrix.data) <= _LARGEST).all():
        raise ValueError(f"{name} has a NaN, an infinity or a number over 1e100 in A. Mend it.")
    for is_faulty, fault in (
        (np.isnan(low) | np.isnan(high), "a bound that is NaN. For no bound, pass -inf or inf"),
        (low > high, "lb above ub. Swap them"),
        ((low == np.inf) | (high == -np.inf), "a bound that no number meets. Change its sign"),
    ):
        if is_faulty.any():
            raise ValueError(f"Row {is_faulty.argmax()} of {name} has {fault}.")
    matrix.resize((k, p + 1))
    return matrix, low, high
