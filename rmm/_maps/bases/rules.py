"""Rules: each function is 1 where some thresholds are all met, and 0 elsewhere.

Over a box, a rule is surely 1 if the box lies wholly inside it, and may be 1 if the box touches it.
Taking each rule at its worst bounds their sum.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from ..._model.sets import Region
from ..._support.jit import interpreted_if_brief
from ..._support.types import Floats, Indices
from .base import Basis
from .padded import PaddedRegion
from .rule_attack import lowest_points
from .rule_kernels import first_flips, operations, worst_sums, worst_values
from .weighted_rules import WeightedRules

Condition: TypeAlias = tuple[int, int, float]  # a column, +1 for > or −1 for ≤, and a cut

_TINY, _SMALL = 2.0**-200, 2.0**-8  # multiples at which sets have no size, and few have met a clip


@dataclass(frozen=True, eq=False)
class RuleBasis(Basis):
    counts: Indices  # how many conditions each rule has
    columns: Indices  # of all the conditions, end to end
    sides: Indices
    cuts: Floats
    rows: Indices  # for each rule, how many rows of its training problem meet it
    shares: Floats  # and what share of those rows that is

    kind, only_compares = "rules", True

    @classmethod
    def of(cls, rules: Sequence[Sequence[Condition]]) -> Self:
        conditions = [condition for rule in rules for condition in rule]
        table = np.array(conditions, dtype=np.float64).reshape(-1, 3)
        counts = np.array([len(rule) for rule in rules], dtype=np.intp)
        columns, sides = table[:, :2].T.astype(np.intp, order="C")
        return cls(counts, columns, sides, table[:, 2].copy(), 0 * counts, np.zeros(len(counts)))

    @staticmethod
    def joined(parts: Sequence[RuleBasis]) -> RuleBasis:
        parts = [RuleBasis.of([]), *parts]
        arrays = ([getattr(part, field.name) for part in parts] for field in fields(RuleBasis))
        return RuleBasis(*map(np.concatenate, arrays))

    def take(self, kept: np.ndarray) -> RuleBasis:
        """The rules at which a mask is true."""
        mask = np.repeat(kept, self.counts)
        conditions = self.columns[mask], self.sides[mask], self.cuts[mask]
        return RuleBasis(self.counts[kept], *conditions, self.rows[kept], self.shares[kept])

    def counted_on(self, X: Floats) -> RuleBasis:
        rows = self.values(X, X, np.ones(len(self.counts))).sum(axis=0, dtype=np.intp)
        return replace(self, rows=rows, shares=rows / len(X))

    def conditions(self, rule: int) -> list[Condition]:
        span = slice(self._starts[rule], self._starts[rule + 1])
        parts = (array[span].tolist() for array in (self.columns, self.sides, self.cuts))
        return list(zip(*parts, strict=True))

    def width(self, p: int) -> int:
        whole = all(a.dtype.kind == "i" for a in (self.counts, self.columns, self.sides, self.rows))
        by_rule = {a.shape for a in (self.counts, self.rows, self.shares)} == {(self.counts.size,)}
        shapes = {a.shape for a in (self.columns, self.sides, self.cuts)}
        if not (whole and by_rule and (self.counts > 0).all() and shapes == {(self.counts.sum(),)}):
            raise ValueError("The conditions do not add up to the rules.")
        inside = (self.columns >= 0) & (self.columns < p)
        if not (inside & (abs(self.sides) == 1) & np.isfinite(self.cuts)).all():
            raise ValueError(f"The conditions are not thresholds on {p} features.")
        return len(self.counts)

    def values(self, low: Floats, high: Floats, w: Floats) -> np.ndarray:
        """Whether each rule holds, at its worst for its weight, over each box: shape (n, width)."""
        return self._run(worst_values, (_plain(low), _plain(high)), w)

    def scores(self, X: Floats, weights: Floats) -> Floats:
        X = _plain(X)
        return np.column_stack([self._run(worst_sums, (X, X), w) for w in weights])

    def rounding(self, weights: Floats) -> Floats:
        sizes = abs(weights).sum() if len(weights.shape) == 1 else [abs(w).sum() for w in weights]
        return 2.0**-46 * np.asarray(sizes)

    def least(self, region: PaddedRegion, weights: Floats) -> Floats:
        ends = plain_bounds(region)
        return np.column_stack([self._run(worst_sums, ends, w) for w in weights])

    def guess_radii(
        self, region_at: Callable[[float], PaddedRegion], weights: Floats, intercepts: Floats
    ) -> Floats:
        """As if the sets grew steadily, at the pace at which they start."""
        ends = *plain_bounds(region_at(_TINY)), *plain_bounds(region_at(_SMALL))
        sums = zip(weights, intercepts - self.rounding(weights), strict=True)
        return _SMALL * np.min([self._run(first_flips, ends, w, b) for w, b in sums], axis=0)

    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        target = lowest_points(_plain(region.points), *plain_bounds(region), self._in_use(w), b)
        yield region.lowest(region.points - target, target)

    def terms(self, X: Floats, w: Floats) -> tuple[Floats, Any]:
        from scipy.sparse import csr_array

        cells = np.repeat(np.arange(len(w)), self.counts), self.columns
        uses = csr_array((np.ones(len(self.columns)), cells), shape=(len(w), X.shape[1]))
        return self.values(X, X, w) * w[w != 0], uses[np.flatnonzero(w)]

    @cached_property
    def _starts(self) -> Indices:
        return np.r_[0, np.cumsum(self.counts)]

    def _run(self, kernel: Any, ends: tuple[Floats, ...], w: Floats, *rest: float) -> np.ndarray:
        rules = self._in_use(w)
        work = len(ends) // 2 * operations(len(ends[0]), rules)
        return interpreted_if_brief(kernel, work)(*ends, rules, *rest)

    def _in_use(self, w: Floats) -> WeightedRules:
        rules = self.take(w != 0)
        used, places = np.unique(rules.columns, return_inverse=True)
        sides, cuts = rules.sides.astype(np.intp), rules.cuts.astype(np.float64)
        return WeightedRules(used.astype(np.intp), rules._starts, places, sides, cuts, w[w != 0])


def _plain(X: Floats) -> Floats:
    """One type of array, so that each kernel is compiled once."""
    return np.require(X, np.float64, ["C", "W"])


def plain_bounds(region: Region | PaddedRegion) -> tuple[Floats, Floats]:
    low, high = region.bounds
    return _plain(low), _plain(high)
