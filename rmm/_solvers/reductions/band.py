"""Finish a soft margin exactly, from a classifier that is already close.

Only rows near the hinge need be held. Rows well outside it have no loss. Rows well inside have a
loss that is linear in them, so each class's are merged into one mean row that carries their cost.
That relaxes the problem, and is exact once every row is found on the side assumed for it.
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
    band = _Band(problem, inside=margins < 1)
    wanted = smallest(distance, size)
    if problem.fit_intercept:
        nearest = [np.argmin(np.where(problem.signs == y, distance, np.inf)) for y in (-1, 1)]
        wanted = np.union1d(wanted, nearest)
    while len(band.ids) + len(wanted) <= most and not budget.exhausted:
        band.add(wanted)
        candidate, b = band.solve(exact, tol, budget)
        assert candidate.w is not None
        margins = problem.margins(candidate.w, b)
        wrong = np.where(band.inside, margins > 1 + 1e-11, margins < 1 - 1e-11)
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
        self._problem, self._costs = problem, problem.costs
        self.inside = inside
        self.ids = np.empty(0, dtype=np.intp)
        self._blocks: list[Matrix] = []
        self._sums: Floats | None = None

    def add(self, ids: Indices) -> None:
        block = self._problem.rows.take(ids)
        leaving = self._merged_costs(ids)
        self.inside[ids] = False
        if self._sums is None:
            self._sums = self._problem.rows.weighted_sum(self._merged_costs(slice(None)).T)
        else:
            self._sums = self._sums - leaving @ block
        self.ids = np.concatenate([self.ids, ids])
        self._blocks.append(block)

    def solve(self, exact: Exact, tol: float, budget: Budget) -> tuple[Candidate, float]:
        """The relaxation's answer, with α spread back over all rows, and its intercept."""
        problem, k = self._problem, len(self.ids)
        assert self._sums is not None
        merged = self._merged_costs(slice(None))
        totals = merged.sum(axis=1)
        present = totals > 0
        shares = merged[present] / totals[present, None]
        costs = np.concatenate([self._costs[self.ids], totals[present]])
        reduced = replace(
            problem,
            rows=ArrayRows(_stack([*self._blocks, self._sums[present] / totals[present, None]])),
            signs=np.concatenate([problem.signs[self.ids], np.array([-1.0, 1.0])[present]]),
            sets=problem.sets.with_means(self.ids, shares),
            loss=problem.loss.with_costs(costs),
        )
        answer = exact(reduced, tol, budget)
        assert answer.w is not None
        alpha = answer.alpha[k:] @ shares
        alpha[self.ids] = answer.alpha[:k]
        b = reduced.best_intercept(answer.w)
        return Candidate(answer.w, alpha, answer.moves, answer.interior), b

    def _merged_costs(self, rows: Indices | slice) -> Floats:
        """The costs of these rows where they are merged, for the negative and positive class."""
        costs = self._costs[rows] * self.inside[rows]
        positive = costs * (self._problem.signs[rows] > 0)
        return np.stack([costs - positive, positive])


def _stack(blocks: list[Matrix]) -> Matrix:
    if isinstance(blocks[0], np.ndarray):
        return np.vstack(blocks)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
