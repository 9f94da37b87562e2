"""Rounds of column generation, for as long as held-out rows bear them out."""

from __future__ import annotations

import operator
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ..._model.sets import Region
from ..._support.types import Floats, Indices
from ..bases.rules import RuleBasis
from .columns import Columns
from .ensemble import Ensemble, SearchSettings

IN_A_ROUND = 25  # new rules for each vote, once the first few rounds have worked up to that
LEAST_TRIED = 800  # rules; under a small max_rules, the later ones replace the earlier
_FOLDS, _ENOUGH_HELD_OUT = 5, 1000  # one fold is held out at a time, until so many rows have been
_LEAD = 0.5  # standard errors, by which a model must beat a simpler one on a small table
_ROWS_A_COLUMN = 100  # with fewer, a table is wide
_RIVAL_ROUNDS = 6  # after which only the better of two searches goes on
_PATIENCE = 3  # rounds that are clearly worse than the best


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """The rows of one problem, as the search sees them."""

    bins: np.ndarray  # (n, p, 2): how many cuts lie below each end of each cell
    y: np.ndarray  # ±1
    costs: Floats  # in units of C
    copies: Floats  # how many rows each stands for
    ids: Indices  # each row's number among all the training rows
    fingerprints: (
        np.ndarray | None
    )  # they tell apart rows that share their bins, but not their sums

    def merged(self, random: np.random.Generator) -> BinnedRows:
        """Rows that are alike as one, class by class in a random order of their own.

        So the rules depend neither on the order of the rows, nor on how a weight is stated.
        """
        flat = self.bins.reshape(len(self.y), -1)
        keys = np.einsum(
            "ij,j->i", flat, random.integers(2**64, size=flat.shape[1], dtype=np.uint64)
        )
        if self.fingerprints is not None:
            keys = keys >> np.uint64(24) << np.uint64(24) | self.fingerprints >> np.uint64(40)
        keys = (keys >> np.uint64(1)) | ((self.y > 0).astype(np.uint64) << np.uint64(63))
        _, first, places = np.unique(keys, return_index=True, return_inverse=True)
        costs, copies = (np.bincount(places, a).astype(float) for a in (self.costs, self.copies))
        return BinnedRows(self.bins[first], self.y[first], costs, copies, self.ids[first], None)

    def held_out(self) -> Floats:
        """For each fold that is used, how many copies of each row it holds out."""
        total, ends = self.copies.sum(), np.r_[0, np.cumsum(self.copies)]
        folds = int(np.clip(total // _ENOUGH_HELD_OUT, _FOLDS, 5 * _FOLDS))
        used = int(min(_FOLDS, np.ceil(_ENOUGH_HELD_OUT * folds / total)))
        return np.diff((ends + np.arange(used)[:, None]) // folds, axis=1)


def round_sizes(settings: SearchSettings) -> list[int]:
    """How many rules each round tries for each vote."""
    first = [IN_A_ROUND // k for k in (12, 6, 3, 2)]
    return first + [IN_A_ROUND] * (max(LEAST_TRIED, settings.max_rules) // (2 * IN_A_ROUND) - 1)


def find_rules(
    rows: BinnedRows,
    cuts: Floats,
    region: Region,
    settings: SearchSettings,
    seed: int,
    goes_on: Callable[[], bool],
) -> tuple[RuleBasis, Indices, Floats]:
    """The rules, their votes, and rough weights for them. ``goes_on`` is asked before each round.

    Sums can overfit a small or wide table. So there, a simpler model is returned unless it is
    clearly wrong about more held-out rows: rules without sums, or a line.
    """
    random = np.random.default_rng(seed)
    rows = rows.merged(random)
    held, unit = rows.held_out(), rows.costs / rows.copies
    is_small = len(held) > 1
    costs = [*(rows.costs - unit * held), *[rows.costs] * is_small]
    seeds = [int(random.integers(2**63)) for _ in costs]
    plain = Columns.of(rows.bins, rows.y, cuts, settings.signs, settings.fit_intercept)
    offers = [[plain] * len(costs)]
    if settings.max_columns > 1:
        region = region.take(rows.ids)
        sums = [plain.with_sums(region, settings, *run) for run in zip(costs, seeds, strict=True)]
        may_overfit = is_small or len(unit) < _ROWS_A_COLUMN * len(cuts)
        offers = [sums, *offers] if may_overfit else [sums]
    searches = [_Search(columns, costs, seeds, settings, held, unit) for columns in offers]
    best = _run_rounds(searches, settings, goes_on)
    if (lines := [columns.line for columns in offers[0]])[-1]:
        errors = [line.errors if line else np.ones(len(unit)) for line in lines[: len(held)]]
        if not best.is_worse(1.0 * np.array(errors), best.errors, _LEAD * is_small):
            return lines[-1].basis, lines[-1].votes, np.zeros(0)
    return best.columns.as_basis(best.rules), best.votes, best.weights


class _Search:
    """A run for each held-out fold. If there are several, one more run has all the rows.

    It keeps the last run's rules, as of the last round whose held-out loss was within a standard
    error of the least.
    """

    def __init__(
        self,
        columns: list[Columns],
        costs: list[Floats],
        seeds: list[int],
        settings: SearchSettings,
        held: Floats,
        unit: Floats,
    ) -> None:
        starts = zip(columns, costs, seeds, strict=True)
        self.runs = [Ensemble(offer.bins, cost, settings, seed) for offer, cost, seed in starts]
        self.columns, self._held, self._unit = columns[-1], held, unit
        self._least, self.worse_rounds = np.full(held.shape, np.nan), 0
        self.judge_round()

    def judge_round(self) -> None:
        folds, last = self.runs[: len(self._held)], self.runs[-1]
        losses = np.array([run.losses for run in folds])
        if not (self._held * self._unit * (losses - self._least)).sum() >= 0:
            self._least = losses
        self.worse_rounds = self.worse_rounds + 1 if self.is_worse(losses, self._least, 1) else 0
        if not self.worse_rounds:
            self.rules, self.votes, self.weights = last.rules, last.votes, last.weights.copy()
            self.errors = 1.0 * np.array([run.errors for run in folds])

    def is_worse(self, losses: Floats, others: Floats, standard_errors: float) -> bool:
        """On the held-out rows. Both have shape (folds, n)."""
        excess = self._unit * losses - self._unit * others
        error = np.sqrt((self._held * excess**2).sum())
        return (self._held * excess).sum() > standard_errors * error


def _run_rounds(
    searches: list[_Search], settings: SearchSettings, goes_on: Callable[[], bool]
) -> _Search:
    """The better of one or two searches, once it has ended. No result depends on the threads."""
    with ThreadPoolExecutor(2) as pool:
        for done, count in enumerate(round_sizes(settings)):
            searches = [_better(searches)] if done == _RIVAL_ROUNDS else searches
            going = [search for search in searches if search.worse_rounds < _PATIENCE]
            if not (going and goes_on()):
                break
            runs = [run for search in going for run in search.runs]
            new = list(pool.map(operator.call, [job for run in runs for job in run.growers(count)]))
            list(pool.map(Ensemble.add, runs, [new[k : k + 2] for k in range(0, len(new), 2)]))
            for search in going:
                search.judge_round()
    return _better(searches)


def _better(searches: list[_Search]) -> _Search:
    """The last is the simpler, and wins a close contest."""
    first, last = searches[0], searches[-1]
    return first if first.is_worse(last.errors, first.errors, _LEAD) else last
