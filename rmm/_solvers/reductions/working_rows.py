"""Solve on a working set of rows, and add those that the answer leaves on the wrong side.

Under the hard margin it starts as a sample, or as the rows that are nearest to an earlier
classifier, and gains the rows of least margin.

Under the hinge it is a band about the margin of a classifier that is already close. Rows well
outside have no loss. Rows well inside have a loss that is linear in them, so each class's are
merged into one mean row that carries their cost. That relaxes the problem, and is exact once every
row is on the side assumed for it. Rows with ellipsoids of their own cannot be merged, and are held.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol, TypeAlias

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._rows.rows import ArrayRows
from ..._support.budget import Budget
from ..._support.types import Floats, Indices, Matrix
from .starts import sample_of, usable

Exact: TypeAlias = Callable[[Problem, Candidate], Candidate]  # solves few rows, from a start
_Lowest = tuple[Indices, Floats, Matrix]

_THINNING = 14  # one row in this many is in a hard margin's sample
_ON_THE_HINGE = 1e-11  # a margin this near to 1 may be taken for either side


class Core(Protocol):
    """A solver for batches small enough to hold: the optimum over all the rows it has seen."""

    margin: float
    slack: float
    stuck: bool

    @property
    def w(self) -> Floats: ...  # of unit length
    @property
    def b(self) -> float: ...
    def absorb(self, batch: Problem, ids: Indices, budget: Budget) -> None: ...
    def candidate(self, n: int, w: Floats | None) -> Candidate: ...  # w: in place of its own


def solve_hard(
    problem: Problem, core: Core, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    n = problem.shape[0]
    _feed(problem, np.arange(n), core, budget, _nearest_rows(problem, start))
    separates = not core.stuck and core.margin > core.slack
    yield core.candidate(n, _at_unit_margin(core)[0] if separates else None)


def _at_unit_margin(core: Core) -> tuple[Floats, float]:
    """Scaled as the answer will be, so that the judge can reuse the last scan's X·w."""
    level = core.margin - core.slack
    return core.w / level, core.b / level


def _nearest_rows(problem: Problem, start: Candidate | None) -> Indices | None:
    """The rows of least margin under an earlier classifier, if it all but separates these."""
    p = problem.shape[1]
    if _is_one_batch(problem) or problem.rows.streamed or (w := usable(problem, start)) is None:
        return None
    margins = problem.margins(w, problem.best_intercept(w))
    if np.count_nonzero(margins <= 0) > p:
        return None
    ids = smallest(margins, p + 2)
    return ids if not problem.fit_intercept or np.ptp(problem.signs[ids]) else None


def _is_one_batch(problem: Problem) -> bool:
    return problem.shape[0] <= max(1000, 30 * problem.shape[1]) and not problem.rows.streamed


def _feed(
    problem: Problem, ids: Indices, core: Core, budget: Budget, first: Indices | None = None
) -> None:
    """Begin with the rows ``first``, or else with a sample."""
    n, p = problem.shape
    if _is_one_batch(problem):
        core.absorb(problem, ids, budget)
        return
    size = max(n // _THINNING, 6 * p)
    chosen, sample = sample_of(problem, size) if first is None else (first, problem.part(first))
    _feed(sample, ids[chosen], core, budget)
    # A sample's answer is violated by about p rows in every sample's worth of the rest.
    count = int(max(200, 3 * p * n / max(size, len(chosen))))
    if problem.rows.streamed:
        count = max(len(chosen), 2 * p)  # passes are the cost, so take all that may be held
    while not core.stuck and core.margin > core.slack and not budget.exhausted:
        (w, b), cutoff = _at_unit_margin(core), np.inf
        if problem.rows.streamed:  # blocks send only rows that the sample says may be among them
            cutoff = np.quantile(sample.margins(w, b), min(1, 1.5 * count / n))
        if (lowest := lowest_rows(problem, w, b, count, max(cutoff, 1.0))) is None:
            return
        before = budget.used
        core.absorb(lowest[1], ids[lowest[0]], budget)
        if budget.used == before:  # the shortfall was rounding error in X·w
            return


def solve_soft(
    problem: Problem,
    candidate: Candidate,
    margins: Floats,
    size: int,
    most: int,
    exact: Exact,
    budget: Budget,
) -> Iterator[Candidate]:
    """Hold the ``size`` rows whose ``margins`` under the candidate are nearest to 1, and then more.

    It gives up beyond ``most`` rows.
    """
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
        candidate, b = band.solve(exact, candidate)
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

    _merged: Floats  # (2, n): each row's cost in its class's mean row

    def __init__(self, problem: Problem, inside: np.ndarray) -> None:
        self._problem, self.inside = problem, inside
        self.ids = np.empty(0, dtype=np.intp)
        self._blocks: list[Matrix] = []
        self._sums = np.zeros((2, problem.shape[1]))

    def add(self, ids: Indices) -> None:
        problem, inside = self._problem, self.inside
        block, positive = problem.rows.take(ids), problem.signs > 0
        if self._blocks:
            self._sums = self._sums - self._merged[:, ids] @ block
        inside[ids] = False
        self._merged = problem.costs * np.array([inside & ~positive, inside & positive])  # by class
        if not self._blocks and inside.any():  # the one pass over X
            self._sums = problem.rows.weighted_sum(self._merged.T)
        self.ids = np.concatenate([self.ids, ids])
        self._blocks.append(block)

    def solve(self, exact: Exact, start: Candidate) -> tuple[Candidate, float]:
        """The relaxation's answer, spread back over all rows, and its intercept."""
        problem, k = self._problem, len(self.ids)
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
        answer = exact(reduced, Candidate(start.w, np.append(start.alpha[self.ids], costs[k:])))
        assert answer.w is not None
        held = Candidate.on_rows(self.ids, answer.alpha[:k], answer.moves, problem.shape[0])
        alpha = held.alpha + answer.alpha[k:] @ shares
        return replace(answer, alpha=alpha, moves=held.moves), reduced.best_intercept(answer.w)


def _stack(blocks: list[Matrix]) -> Matrix:
    if isinstance(blocks[0], np.ndarray):
        return np.vstack(blocks)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")


def smallest(values: Floats, count: int, below: float = np.inf) -> Indices:
    """The increasing indices of at most ``count`` smallest values, all less than ``below``."""
    if len(values) > 16 * count and count >= 256:
        # A threshold from a thinned copy spares partitioning the whole vector.
        thinned = values[::13]
        rank = count // 10
        below = min(below, np.nextafter(np.partition(thinned, rank)[rank], np.inf))
    ids = np.flatnonzero(values < below)
    if len(ids) > count:
        ids = ids[np.sort(np.argpartition(values[ids], count)[:count])]
    return ids


def lowest_rows(
    problem: Problem, w: Floats, b: float, count: int, cutoff: float
) -> tuple[Indices, Problem] | None:
    """Up to ``count`` rows of least margin, below ``cutoff``; None if none is below 1."""
    if not problem.rows.streamed:
        margins = problem.margins(w, b)
        if not (violated := int(np.count_nonzero(margins < 1))):
            return None
        ids = smallest(margins, min(count, 8 * violated + 4 * len(w)), cutoff)
        return ids, problem.part(ids)

    def in_block(block: Matrix, first: int, product: Floats, y: Floats, radii: Floats) -> _Lowest:
        margins = y * (product + b) - radii * np.linalg.norm(w)
        ids = smallest(margins, count, cutoff)
        return ids + first, margins[ids], block[ids]

    def merge(parts: list[_Lowest]) -> _Lowest:
        ids, margins, block = map(np.concatenate, zip(*parts, strict=True))
        kept = slice(None) if len(ids) <= count else smallest(margins, count)
        return ids[kept], margins[kept], block[kept]

    vectors = problem.signs, problem.sets.radii
    _, (ids, margins, block) = problem.rows.dot_and(w, in_block, merge, *vectors)
    return (ids, problem.part(ids, block)) if margins.min(initial=np.inf) < 1 else None
