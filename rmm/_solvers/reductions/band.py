"""Finish a soft margin exactly, from a classifier that is already close.

Only rows near the hinge need be held. Rows well outside it have no loss. Rows well inside have a
loss that is linear in them, so each class's are merged into one mean row that carries their cost.
That relaxes the problem, and is exact once every row is found on the side assumed for it.
Where each row has an ellipsoid of its own, those inside cannot be merged, and are held.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from ..._certificate.candidate import Candidate
from ..._data.rows import ArrayRows
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.types import Floats, Indices, Matrix
from .scan import smallest

Exact: TypeAlias = Callable[[Problem, float, Budget], Candidate]  # solves a problem of few rows

_ON_THE_HINGE = 1e-11  # a margin this near to 1 may be taken for either side


def finish(
    problem: Problem,
    margins: Floats,
    size: int,
    most: int,
    exact: Exact,
    tol: float,
    budget: Budget,
) -> Iterator[Candidate]:
    """Start from the ``size`` rows with margins nearest to 1; give up beyond ``most`` rows."""
    distance = np.abs(margins - 1)
    band = _Band(problem, inside=(margins < 1) & problem.sets.is_additive)
    wanted = smallest(distance, size)
    if not problem.sets.is_additive:
        held = margins < 1
        held[wanted] = True
        wanted = np.flatnonzero(held)
    if problem.fit_intercept and abs(problem.signs[wanted].sum()) == len(wanted):
        nearest = [np.argmin(np.where(problem.signs == y, distance, np.inf)) for y in (-1, 1)]
        wanted = np.union1d(wanted, nearest)
    while len(band.ids) + len(wanted) <= most and not budget.exhausted:
        band.add(wanted)
        candidate, b = band.solve(exact, tol, budget)
        assert candidate.w is not None
        margins = problem.margins(candidate.w, b)
        wrong = (band.inside != (margins < 1)) & (np.abs(margins - 1) > _ON_THE_HINGE)
        wrong[band.ids] = False
        count = int(np.count_nonzero(wrong))
        if not count or budget.exhausted:
            yield candidate
            return
        distance[band.ids] = np.inf
        if count > len(band.ids):  # the band was too narrow to hold the answer in place
            wanted = smallest(distance, len(band.ids))
        else:  # the rows that crossed, and those that now nearly do
            near = np.where(wrong, -1.0, np.abs(margins - 1))
            near[band.ids] = np.inf
            wanted = np.union1d(np.flatnonzero(wrong), smallest(near, count + size // 4))


class _Band:
    """The rows that are held, and the sums over the rows that are merged."""

    def __init__(self, problem: Problem, inside: np.ndarray) -> None:
        self._problem, self.inside = problem, inside
        positive = problem.signs > 0
        self._merged = problem.costs * np.array([inside & ~positive, inside & positive])  # by class
        self.ids = np.empty(0, dtype=np.intp)
        self._blocks: list[Matrix] = []
        self._sums: Floats | None = None

    def add(self, ids: Indices) -> None:
        block = self._problem.rows.take(ids)
        if self._sums is None:
            self.inside[ids], self._merged[:, ids] = False, 0
            self._sums = np.zeros((2, self._problem.shape[1]))
            if self.inside.any():
                self._sums = self._problem.rows.weighted_sum(self._merged.T)
        else:
            self._sums = self._sums - self._merged[:, ids] @ block
            self.inside[ids], self._merged[:, ids] = False, 0
        self.ids = np.concatenate([self.ids, ids])
        self._blocks.append(block)

    def solve(self, exact: Exact, tol: float, budget: Budget) -> tuple[Candidate, float]:
        """The relaxation's answer, spread back over all rows, and its intercept."""
        problem, k = self._problem, len(self.ids)
        assert self._sums is not None
        totals = self._merged.sum(axis=1)
        present = totals > 0
        shares = (self._merged if present.all() else self._merged[present]) / totals[present, None]
        costs = np.concatenate([problem.costs[self.ids], totals[present]])
        reduced = replace(
            problem,
            rows=ArrayRows(_stack([*self._blocks, self._sums[present] / totals[present, None]])),
            signs=np.concatenate([problem.signs[self.ids], np.array([-1.0, 1.0])[present]]),
            sets=problem.sets.with_means(self.ids, shares)
            if len(shares)
            else problem.sets.held(self.ids),
            loss=problem.loss.with_costs(costs),
        )
        answer = exact(reduced, tol, budget)
        assert answer.w is not None
        alpha, moves = answer.alpha[k:] @ shares, answer.moves
        alpha[self.ids] = answer.alpha[:k]
        if moves is not None and len(moves) > 1:
            moves = np.zeros((len(alpha), moves.shape[1]))
            moves[self.ids] = answer.moves
        b = reduced.best_intercept(answer.w)
        return Candidate(answer.w, alpha, moves, answer.interior), b


def _stack(blocks: list[Matrix]) -> Matrix:
    if isinstance(blocks[0], np.ndarray):
        return np.vstack(blocks)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
