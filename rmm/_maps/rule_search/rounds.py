"""Rounds of column generation, for as long as held-out rows bear them out."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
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
_LEAD = 0.5  # standard errors, by which rules must beat a line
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
    """The rules, their votes, and rough weights for them. ``goes_on`` is asked after each round.

    The rules are those of the last round whose held-out loss is within a standard error of the
    least. Where one fold holds out enough rows, they are that fold's own. A line takes their place
    unless they certify clearly more of the held-out rows.
    """
    random = np.random.default_rng(seed)
    rows = rows.merged(random)
    held, unit = rows.held_out(), rows.costs / rows.copies
    all_costs = [*(rows.costs - unit * held)]
    if len(held) > 1:
        all_costs.append(rows.costs)
    plain = Columns.of(rows.bins, rows.y, cuts, settings.signs, settings.fit_intercept)
    region, offers, runs = region.take(rows.ids) if settings.max_columns > 1 else region, [], []
    for costs in all_costs:
        seed = int(random.integers(2**63))
        offers.append(
            plain.with_sums(region, costs, settings, seed) if settings.max_columns > 1 else plain
        )
        runs.append(Ensemble(offers[-1].bins, costs, settings, seed))
    least, worse = None, 0
    for _ in _rounds(runs, settings):
        losses = unit * np.array([run.losses for run in runs[: len(held)]])
        if least is None or (held * (losses - least)).sum() < 0:
            least = losses
        excess = losses - least
        worse = worse + 1 if (held * excess).sum() > np.sqrt((held * excess**2).sum()) else 0
        if not worse:
            rules, votes, weights = runs[-1].rules, runs[-1].votes, runs[-1].weights.copy()
            errs = [run.errs for run in runs]
        if worse == _PATIENCE or not goes_on():
            break
    if line := offers[-1].line:
        by_lines = [
            offer.line.errs if offer.line else own for offer, own in zip(offers, errs, strict=True)
        ]
        excess = unit * (1.0 * np.array(by_lines) - errs)[: len(held)]
        if (held * excess).sum() <= _LEAD * np.sqrt((held * excess**2).sum()):
            return line.basis, line.votes, np.zeros(0)
    return offers[-1].as_basis(rules), votes, weights


def _rounds(runs: list[Ensemble], settings: SearchSettings) -> Iterator[None]:
    """Pause before the first round and after each. No result depends on the threads' timing."""
    yield
    with ThreadPoolExecutor(2) as pool:
        for count in round_sizes(settings):
            new = list(pool.map(operator.call, [job for run in runs for job in run.growers(count)]))
            list(pool.map(Ensemble.add, runs, [new[k : k + 2] for k in range(0, len(new), 2)]))
            yield
