"""The working set: the few columns in use, each with the sign that its weight has.

With that sign fixed, a box's reach is linear in the weight's size u ≥ 0, and so is every margin.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ..._certificate.candidate import spread
from ..._model.problem import Problem
from ..._rows.rows import ArrayRows, Rows
from ..._support.memory import require_memory
from ..._support.types import Floats, Indices
from ..reductions.scaling import centre_of
from . import kernels

_FOR_CENTRE = 16  # rows whose median is taken as the centre
_BATCH = 2**21  # entries read from X at a time
_FEW = 5  # where at most one α in this many has changed, only those rows are read
_MOST_COPIED = 2**20  # entries of X


class WorkingColumns:
    """Slot 0 is the intercept, and is all zero if there is none. The margins are ``u @ matrix``."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._kinked, n = problem, problem.kinked, problem.shape[0]
        self._store = (problem.signs * problem.fit_intercept)[None]
        self.features, self.signs = np.zeros(1, dtype=np.intp), np.zeros(1)
        self.u, self.floor = np.zeros(1), np.full(1, -np.inf)
        # Centring changes only the intercept, which the judge finds, and keeps an offset's digits.
        self._centres = np.zeros(problem.shape[1])
        if problem.fit_intercept and not problem.rows.sparse:
            self._centres = centre_of(problem.rows.take(np.arange(0, n, 1 + n // _FOR_CENTRE)))

    def __len__(self) -> int:
        return len(self.u)

    @property
    def matrix(self) -> Floats:
        """What a unit of each u adds to each margin: shape (slots, n)."""
        return self._store[: len(self)]

    @property
    def w(self) -> Floats:
        return self.join(self.u)

    def join(self, values: Floats) -> Floats:
        """From a value a slot to a value a feature."""
        return spread(self.features, values * self.signs, self._problem.shape[1])

    def split(self, array: Floats, slots: Indices | slice = slice(None)) -> Floats:
        """From a value a feature to a value a slot, along the last axis."""
        return array[..., self.features[slots]] * self.signs[slots]

    def typical_square(self) -> float:
        """The mean square of a middling column's entries."""
        some = self.matrix[1:, :: 1 + self._problem.shape[0] // 256]
        squares = np.sort(np.vecdot(some, some)) / some.shape[1]
        squares = squares[squares > 0]
        return float(squares[len(squares) // 2]) if len(squares) else 1.0

    def missing(self, features: Indices, signs: Floats) -> np.ndarray:
        """Which of these are not held with these signs."""
        p, held = self._problem.shape[1], self.features[1:]
        present = np.zeros((2, p), dtype=bool)
        present[(self.signs[1:] > 0).astype(np.intp), held] = True
        present[:, held[self.floor[1:] < 0]] = True
        return ~present[(signs > 0).astype(np.intp), features]

    def idle(self, correlation: Floats, excess: Floats) -> Indices:
        """The slots whose weights are at zero, and whose optimality condition holds there."""
        at = self.features
        violated = (excess[at] > 0) & (correlation[at] * self.signs > 0)
        return np.flatnonzero((self.u == self.floor) & ~violated)

    def add(self, features: Indices, signs: Floats, idle: Indices) -> Indices:
        """Hold these columns too, at u = 0, first in place of the ``idle`` slots: their slots."""
        count, extra = len(self), max(0, len(features) - len(idle))
        slots = np.concatenate([idle[: len(features)], count + np.arange(extra)])
        if extra:
            self._grow(count + extra)
        self.features[slots], self.signs[slots] = features, signs
        self.floor[slots] = np.where(self._kinked[features], 0.0, -np.inf)
        step = 1 + _BATCH // self._problem.shape[0]
        for first in range(0, len(slots), step):
            self._read(slots[first : first + step])
        return slots

    def hold_all(self, w: Floats) -> None:
        """Hold every column, with each sign that its weight may take, at these weights."""
        allowed, p = self._problem.penalty.signs, len(w)
        allowed = np.zeros(p) if allowed is None else allowed
        rising = np.flatnonzero(allowed >= 0)
        falling = np.flatnonzero(self._kinked & (allowed <= 0))
        signs = np.concatenate([np.ones(len(rising)), np.full(len(falling), -1.0)])
        self.add(np.concatenate([rising, falling]), signs, rising[:0])
        self.u[1:] = np.maximum(self.split(w), self.floor)[1:]

    def _grow(self, count: int) -> None:
        n, before = self._problem.shape[0], self.matrix
        if count > len(self._store):
            job = f"A working set of {count:,} columns of {n:,} rows"
            require_memory(16.0 * count * n, job, "Use fewer rows or features, or a smaller C.")
            self._store = np.empty((count + count // 2, n))  # pages cost nothing until written
            self._store[: len(before)] = before
        self.features, self.signs, self.u, self.floor = (
            np.concatenate([array, np.zeros(count - len(array), dtype=array.dtype)])
            for array in (self.features, self.signs, self.u, self.floor)
        )

    def _read(self, slots: Indices) -> None:
        problem, features, sets = self._problem, self.features[slots], self._problem.sets
        self._store[slots] = 0
        shifts, signs = self._centres[features], self.signs[slots]
        self._accumulate(slots, problem.rows, features, shifts, signs, problem.signs)
        if sets.is_zero:
            return
        bars, down = sets.axes.as_rows(sets.norm, problem.shape[1]), np.full(len(slots), -1.0)
        picks = features * (bars.shape[1] > 1)
        if sets.shared:  # the same as a column of ones, read for every slot
            down, picks = -bars.whole()[0, picks], 0 * picks
            bars = ArrayRows(np.ones((problem.shape[0], 1)))
        self._accumulate(slots, bars, picks, 0 * shifts, down, sets.radii)

    def _accumulate(
        self,
        slots: Indices,
        rows: Rows,
        picks: Indices,
        centres: Floats,
        scales: Floats,
        row_scales: Floats,
    ) -> None:
        if rows.sparse:
            rows, picks = ArrayRows(rows.whole()[:, picks].toarray()), np.arange(len(picks))
        elif not isinstance(rows, ArrayRows):  # its other columns would have to be computed
            order = np.argsort(picks)
            rows, picks = rows.columns(picks[order]), np.argsort(order)
        add = partial(kernels.add_columns, self._store, slots)
        rows.fold(
            lambda block, first, factors: add(block, picks, centres, scales, first, factors),
            lambda _: None,
            np.array(row_scales),
        )


class Correlations:
    """Σ α y x. Where its ``excess`` is positive, the sets cannot cancel it, and w ≠ 0."""

    correlation: Floats
    excess: Floats

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._alpha, self._extent = np.zeros(problem.shape[0]), np.zeros(1)
        self._sum = np.zeros(problem.shape[1])

    def update(self, alpha: Floats, reach_gradient: Floats | float = 0.0) -> None:
        """``reach_gradient`` is Σ α_i ∇h_i, for a reach that is not the problem's own."""
        problem, (n, p) = self._problem, self._problem.shape
        changed = np.flatnonzero(alpha != self._alpha)
        if 0 < len(changed) <= min(n // _FEW, _MOST_COPIED // p):
            change = alpha[changed] - self._alpha[changed]
            self._sum += (change * problem.signs[changed]) @ problem.rows.take(changed)
            self._extent = self._extent + problem.sets.take(changed).total_extent(change)
        elif len(changed):
            # Ramps skip the rows of zero weight, so whichever has more of those is summed.
            kept = len(changed) < np.count_nonzero(alpha) / 2
            weights = alpha - self._alpha if kept else alpha
            self._sum = kept * self._sum + problem.rows.weighted_sum(weights * problem.signs)
            self._extent = kept * self._extent + problem.sets.total_extent(weights)
        self._alpha, self.correlation = alpha, self._sum - reach_gradient
        self.excess = problem.penalty.excess(self.correlation) - self._extent

    @property
    def lower(self) -> float:
        """The dual objective, which bounds the optimum once y·α = 0."""
        sizes, problem = np.maximum(self.excess, 0), self._problem
        length, largest = float(np.sqrt(sizes @ sizes)), float(sizes.max())
        return problem.loss.lower_bound(problem.penalty, self._alpha, length, largest, 0.0)
