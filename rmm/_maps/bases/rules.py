"""Rules: each function is 1 where some thresholds are all met, and 0 elsewhere.

Over a box, a rule is surely 1 if the box lies wholly inside it, and may be 1 if the box touches it.
Taking each rule at its worst bounds their sum.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..._model.sets import Region
from ..._support.types import Floats, Indices
from .base import Basis

Condition: TypeAlias = tuple[int, int, float]  # a column, +1 for > or −1 for ≤, and a cut

CHARGE = 3.0  # in the penalty, for each unit of a rule's weight: the slope of so many rows' hinge
_MANY_ROWS = 15_000


def feature_scale(n_rules: int, n_rows: float) -> float:
    """A rule's value in the training problem.

    Rules that overlap share a weight, and so a penalty. A scale that falls with their number keeps
    C = 1 right for one rule and for hundreds. On many rows it rises again, since a small rule is
    then no accident, and needs its full weight to change a prediction.
    """
    return 0.5 / max(n_rules ** (1 / 3) * min(1, _MANY_ROWS / n_rows), 1)


@dataclass(frozen=True, eq=False)
class RuleBasis(Basis):
    counts: Indices  # how many conditions each rule has
    columns: Indices  # of all the conditions, end to end
    sides: Indices
    cuts: Floats
    rows: Indices  # for each rule, how many rows of its training problem meet it
    shares: Floats  # and what share of those rows that is

    kind = "rules"

    @staticmethod
    def of(rules: Sequence[Sequence[Condition]]) -> RuleBasis:
        table = np.array([each for rule in rules for each in rule], dtype=np.float64).reshape(-1, 3)
        counts = np.array([len(rule) for rule in rules], dtype=np.intp)
        columns, sides = table[:, :2].T.astype(np.intp, order="C")
        return RuleBasis(
            counts, columns, sides, table[:, 2].copy(), 0 * counts, np.zeros(len(counts))
        )

    @staticmethod
    def joined(parts: Sequence[RuleBasis]) -> RuleBasis:
        parts = [RuleBasis.of([]), *parts]
        names = (field.name for field in fields(RuleBasis))
        return RuleBasis(*(np.concatenate([getattr(own, name) for own in parts]) for name in names))

    def take(self, kept: np.ndarray) -> RuleBasis:
        """The rules at which a mask is true."""
        own = np.repeat(kept, self.counts)
        conditions = self.columns[own], self.sides[own], self.cuts[own]
        return RuleBasis(self.counts[kept], *conditions, self.rows[kept], self.shares[kept])

    def counted_on(self, X: Floats) -> RuleBasis:
        rows = self.values(X, X, np.ones(len(self.counts))).sum(axis=0, dtype=np.intp)
        return replace(self, rows=rows, shares=rows / len(X))

    def conditions(self, rule: int) -> list[Condition]:
        own = slice(self._starts[rule], self._starts[rule + 1])
        parts = (each[own].tolist() for each in (self.columns, self.sides, self.cuts))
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
        from .rule_kernels import worst_values

        return worst_values(_plain(low), _plain(high), *self._in_use(w))

    def scores(self, X: Floats, weights: Floats) -> Floats:
        from .rule_kernels import worst_sums

        X = _plain(X)
        return np.column_stack([worst_sums(X, X, *self._in_use(w)) for w in weights])

    def rounding(self, weights: Floats) -> Floats:
        return 2.0**-46 * abs(weights).sum(axis=-1)

    def least(self, region: Region, w: Floats) -> Floats:
        from .rule_kernels import worst_sums

        return worst_sums(*_ends(region), *self._in_use(w))

    def first_flips(self, start: Region, later: Region, w: Floats, b: float) -> Floats:
        """When ``least`` falls to −b, as sets grow steadily from ``start`` to ``later`` at 1."""
        from .rule_kernels import first_flips

        return first_flips(*_ends(start), *_ends(later), *self._in_use(w), b)

    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        from .rule_attack import lowest_points

        target = lowest_points(_plain(region.points), *_ends(region), *self._in_use(w), b)
        yield region.lowest(region.points - target, target)

    def terms(self, X: Floats, w: Floats) -> tuple[Floats, Any]:
        from scipy.sparse import csr_array

        cells = np.repeat(np.arange(len(w)), self.counts), self.columns
        uses = csr_array((np.ones(len(self.columns)), cells), shape=(len(w), X.shape[1]))
        return self.values(X, X, w) * w[w != 0], uses[np.flatnonzero(w)]

    @cached_property
    def _starts(self) -> Indices:
        return np.r_[0, np.cumsum(self.counts)]

    def _in_use(
        self, w: Floats
    ) -> tuple[tuple[Indices, Indices, Indices, Indices, Floats], Floats]:
        """The rules that have a weight, as the kernels take them; and those weights."""
        own = self.take(w != 0)
        used, places = np.unique(own.columns, return_inverse=True)
        sides, cuts = own.sides.astype(np.intp), own.cuts.astype(np.float64)
        return (used.astype(np.intp), own._starts, places, sides, cuts), w[w != 0]


def _plain(X: Floats) -> Floats:
    """One type of array, so that each kernel is compiled once."""
    return np.require(X, np.float64, ["C", "W"])


def _ends(region: Region) -> tuple[Floats, Floats]:
    low, high = region.bounds
    return _plain(low), _plain(high)
