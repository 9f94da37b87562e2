"""The soft margin on many rows under ℓ2 radii: Newton's method on a smoothed hinge.

The hinge is rounded off over margins within ``width`` of 1, so only rows in that band enter the
Hessian. The band narrows as the iterates settle, until it can be held and solved exactly.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from .._budget import Budget
from .._candidate import Candidate
from .._judge import relative_gap, soft_objective
from .._problem import Problem
from .._rows import add
from .._types import Floats, Matrix
from .._validation import is_sparse
from . import band
from .hinge_kernels import line_search, multipliers
from .linalg import cholesky, solve_lower, solve_upper

_THINNING = 8
_MOST_STEPS = 80
_NARROWING = 3.0


def solve(problem: Problem, tol: float, budget: Budget) -> Iterator[Candidate]:
    n, p = problem.shape
    size, most = 3 * p + 100, n
    if problem.rows.streamed:  # a pass costs more than a large band does
        size = max(size, min(n // 4, problem.rows.capacity // 4))
        most = max(4 * size, problem.rows.capacity)
    path = _warm_start(problem, budget)
    tried = False
    for _ in range(_MOST_STEPS):
        if budget.exhausted:
            break
        path.step(budget)
        if (problem.rows.streamed or path.collapsed) and path.gap < tol / 2:
            yield path.candidate()
        if not tried and path.undecided() <= size:
            tried = True
            yield from band.finish(problem, path.margins, size, most, tol, budget)
        if path.width < 1e-12:
            break
    yield path.candidate()
    if not tried:
        yield from band.finish(problem, path.margins, size, most, tol, budget)


def _warm_start(problem: Problem, budget: Budget) -> _Path:
    """A path that starts where a sample's ends, once the band is as narrow as its noise."""
    assert problem.costs is not None
    n, p = problem.shape
    if n < _THINNING * (10 * p + 100) and not problem.rows.streamed:
        centre = problem.rows.weighted_sum(np.full(n, 1 / n)) * problem.fit_intercept
        return _Path(problem, centre, np.zeros(p), 0.0, 1.5)
    ids, block = problem.rows.sample(problem.signs, n // _THINNING)
    sample = problem.part(ids, block)
    costs = problem.costs[ids].copy()
    for side in (1, -1):  # each class keeps its total cost
        if (here := sample.signs == side).any():
            costs[here] *= problem.costs[problem.signs == side].sum() / costs[here].sum()
    path = _warm_start(replace(sample, costs=costs), budget)
    for _ in range(_MOST_STEPS // 4):
        if budget.exhausted:
            break
        path.step(budget)
        if path.undecided() <= 10 * p + 50 and path.settled:
            break
    noise = np.sqrt(p * path.width / max(path.undecided(), 1))
    return _Path(problem, path.centre, path.w, path.b, min(1.5, max(path.width, noise)))


class _Path:
    """The iterate: w, and the intercept b for rows measured from ``centre``."""

    def __init__(self, problem: Problem, centre: Floats, w: Floats, b: float, width: float) -> None:
        assert problem.costs is not None
        self._problem = problem
        self._vectors = problem.signs, problem.sets.radii, problem.costs
        if not problem.rows.streamed:
            self._vectors = tuple(np.array(vector) for vector in self._vectors)  # type: ignore[assignment]
        self.centre, self.w, self.b, self.width = centre, w, b, width
        self.settled = False  # whether the last step was short beside the band
        self._unit = np.sqrt(problem.shape[0]) / (
            problem.rows.size if 0 < problem.rows.size < np.inf else 1.0
        )
        self._product, self._sums = self._measure(w, b, width, None)

    @property
    def margins(self) -> Floats:
        signs, radii, _ = self._vectors
        return signs * (self._product + (self.b - self.centre @ self.w)) - radii * self._length(
            self.w, self.width
        )

    def undecided(self) -> int:
        """How many rows may yet end on either side of the hinge."""
        reach = self.width if self.settled else 3 * self.width
        return int(np.count_nonzero(np.abs(self.margins - 1) < reach))

    @property
    def collapsed(self) -> bool:
        return float(np.ptp(self._product)) < 1e-3

    @property
    def gap(self) -> float:
        """An estimate of what the judge would find."""
        v, _, (total, tilt, reach) = self._sums
        distance = max(0.0, float(np.linalg.norm(v - tilt * self.centre)) - reach)
        signs, radii, costs = self._vectors
        margins = self.margins + radii * (self._length(self.w, self.width) - np.linalg.norm(self.w))
        at_zero = costs.sum() - self._problem.fit_intercept * abs((costs * signs).sum())
        upper = min(at_zero, soft_objective(costs, self.w, margins))
        return (
            relative_gap(total - distance**2 / 2, upper)
            + self._problem.fit_intercept * abs(tilt) / upper
        )

    def candidate(self) -> Candidate:
        alpha = self._vectors[2] * np.clip(0.5 + (1 - self.margins) / (2 * self.width), 0, 1)
        return Candidate(self.w, alpha)

    def step(self, budget: Budget) -> None:
        """One damped Newton step, narrowing the band if the step is short."""
        budget.spend()
        dw, db, spread = self._direction()
        self.settled = spread < 0.5 * self.width
        width = self.width / _NARROWING if self.settled else self.width
        rows, sums = self._problem.rows, None
        if rows.streamed:  # bet on the full step, whose sums can share the pass
            reached, sums = self._measure(self.w + dw, self.b + db, width, None)
            change = reached - self._product
        else:
            change = rows.dot(dw)
        offsets = self.b - self.centre @ self.w, db - self.centre @ dw
        square = self.w @ self.w, self.w @ dw, dw @ dw
        vectors = (np.require(vector, requirements="CW") for vector in self._vectors)
        length = line_search(
            self._product, change, *vectors, offsets, square, self._floor(self.width), self.width
        )
        if sums is not None and length > 0.6:
            self.w, self.b, self.width, self._product, self._sums = (
                self.w + dw,
                self.b + db,
                width,
                reached,
                sums,
            )
            return
        self.settled = self.settled and length < 3
        self.w, self.b, self.width = (
            self.w + length * dw,
            self.b + length * db,
            width if self.settled else self.width,
        )
        self._product, self._sums = self._measure(
            self.w, self.b, self.width, self._product + length * change
        )

    def _floor(self, width: float) -> float:
        """‖w‖ is smoothed too, to √(‖w‖² + floor²), since the optimum may be w = 0."""
        return 0.01 * width * self._unit

    def _length(self, w: Floats, width: float) -> float:
        return float(np.hypot(np.linalg.norm(w), self._floor(width)))

    def _measure(
        self, w: Floats, b: float, width: float, product: Floats | None
    ) -> tuple[Floats, tuple]:
        """X·w, and the sums that make up the gradient and Hessian there."""
        task = partial(
            _sums,
            centre=self.centre,
            b=b - self.centre @ w,
            length=self._length(w, width),
            width=width,
        )
        if product is None or self._problem.rows.streamed:
            return self._problem.rows.dot_and(w, task, add, *self._vectors)
        return product, self._problem.rows.fold(task, add, product, *self._vectors)

    def _direction(self) -> tuple[Floats, float, float]:
        """The Newton step, and the root mean square change that it makes to the band's margins."""
        (v, gram, (_, tilt, reach)), p = self._sums, len(self.w)
        length = self._length(self.w, self.width)
        unit = self.w / length
        gradient = np.append(self.w + reach * unit - (v - tilt * self.centre), -tilt)
        slope = np.append(unit, 0.0)  # of ‖w‖, which is the Gram matrix's last variable
        cross = np.outer(gram[:-1, -1] + gram[-1, -1] / 2 * slope, slope)
        rows_part = gram[:-1, :-1] + cross + cross.T
        hessian = rows_part - reach / length * np.outer(slope, slope)
        diagonal = np.diag_indices(p + 1)
        band_weight = gram[p, p]
        hessian[diagonal] += np.append(
            np.full(p, 1 + reach / length), abs(tilt) / 10 if not band_weight else 0.0
        )
        size = p + self._problem.fit_intercept
        step, damping = np.zeros(p + 1), 1e-14
        hessian[diagonal] += 1e-300
        while damping < 1e3:
            system = hessian[:size, :size] + np.diag(damping * np.abs(hessian.diagonal()[:size]))
            if (factor := cholesky(system)) is not None:
                step[:size] = -solve_upper(factor, solve_lower(factor, gradient[:size]))
                break
            damping *= 100
        spread = (
            np.sqrt(abs(gradient @ step) / band_weight)
            if band_weight
            else np.inf
            if step.any()
            else 0.0
        )
        return step[:p], float(step[p]), float(spread)


def _sums(
    block: Matrix,
    first_row: int,
    product: Floats,
    signs: Floats,
    radii: Floats,
    costs: Floats,
    *,
    centre: Floats,
    b: float,
    length: float,
    width: float,
) -> tuple[Floats, Floats, Floats]:
    """Σ α y x; the Gram matrix of the band's rows (x − centre, 1, −y ε); and Σα, y·α, ε·α."""
    vectors = (np.require(vector, float, "CW") for vector in (product, signs, radii, costs))
    signed, ids, totals = multipliers(*vectors, b, length, width)
    p = len(centre)
    gram, step = np.zeros((p + 2, p + 2)), max(2**16 // p, 4 * p)
    for start in range(0, len(ids), step):
        near = ids[start : start + step]
        lifted = np.empty((len(near), p + 2))
        np.subtract(
            block[near].toarray() if is_sparse(block) else block[near], centre, out=lifted[:, :p]
        )
        lifted[:, p], lifted[:, p + 1] = 1, -signs[near] * radii[near]
        lifted *= np.sqrt(costs[near] / (2 * width))[:, None]
        gram += lifted.T @ lifted
    return signed @ block, gram, totals
