"""Rules: each function is 1 where some thresholds are all met, and 0 elsewhere.

Over a box, a rule is surely 1 if the box lies wholly inside it, and may be 1 if the box touches it.
Taking each rule at its worst bounds their sum. A threshold may also be on a weighted sum of
columns, whose interval is then one more side of that box.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self, TypeAlias

import numpy as np

from ..._model.sets import Region
from ..._support.jit import interpreted_if_brief
from ..._support.types import Floats, Indices
from ..transforms import Transform
from .base import Basis
from .directions import Directions
from .padded import PaddedRegion
from .rule_attack import lowest_points
from .rule_kernels import first_flips, operations, worst_sums, worst_values
from .weighted_rules import WeightedRules

Condition: TypeAlias = tuple[int, int, float]  # a column, +1 for > or −1 for ≤, and a cut
Place: TypeAlias = np.ndarray | Region | PaddedRegion  # points, or the sets about them

_TINY, _SMALL = 2.0**-200, 2.0**-8  # multiples at which sets have no size, and few have met a clip


@dataclass(frozen=True, eq=False)
class RuleBasis(Basis):
    counts: Indices  # how many conditions each rule has
    columns: Indices  # of all the conditions, end to end
    sides: Indices
    cuts: Floats
    rows: Indices  # for each rule, how many rows of its training problem meet it
    shares: Floats  # and what share of those rows that is
    # The weights, (k, p), of sums that conditions refer to as the columns from p on; and the
    # columns that enter those sums by their logarithms.
    directions: Floats | None = None
    logged: Indices | None = None

    kind, only_compares = "rules", True

    @classmethod
    def of(
        cls,
        rules: Sequence[Sequence[Condition]],
        directions: Floats | None = None,
        logged: Indices | None = None,
    ) -> Self:
        conditions = [condition for rule in rules for condition in rule]
        table = np.array(conditions, dtype=np.float64).reshape(-1, 3)
        counts = np.array([len(rule) for rule in rules], dtype=np.intp)
        columns, sides = table[:, :2].T.astype(np.intp, order="C")
        counted = 0 * counts, np.zeros(len(counts))
        return cls(counts, columns, sides, table[:, 2].copy(), *counted, directions, logged)

    @staticmethod
    def joined(parts: Sequence[RuleBasis]) -> RuleBasis:
        arrays, matrices, logged, count = [], [], None, 0
        for part in (RuleBasis.of([]), *parts):
            columns = part.columns
            if (matrix := part.directions) is not None:
                columns = columns + count * (columns >= matrix.shape[1])
                matrices.append(matrix)
                logged, count = part.logged, count + len(matrix)
            arrays.append((part.counts, columns, part.sides, part.cuts, part.rows, part.shares))
        joined = RuleBasis(*map(np.concatenate, zip(*arrays, strict=True)))
        return replace(joined, directions=np.vstack(matrices), logged=logged) if count else joined

    def take(self, kept: np.ndarray) -> RuleBasis:
        """The rules at which a mask is true, with only the directions that they use."""
        mask = np.repeat(kept, self.counts)
        columns, directions, logged = self.columns[mask], None, None
        if self.directions is not None and (on_sum := columns >= self.directions.shape[1]).any():
            p = self.directions.shape[1]
            used, places = np.unique(columns[on_sum], return_inverse=True)
            columns[on_sum], directions, logged = p + places, self.directions[used - p], self.logged
        conditions = columns, self.sides[mask], self.cuts[mask]
        counted = self.rows[kept], self.shares[kept]
        return RuleBasis(self.counts[kept], *conditions, *counted, directions, logged)

    @property
    def sums(self) -> tuple[Transform, ...]:
        """The transforms that make the weighted sums of the columns; none if there are no sums."""
        return (
            () if self.directions is None else Directions(self.directions, self.logged).transforms
        )

    def counted_on(self, X: Floats) -> RuleBasis:
        rows = self.values(X, np.ones(len(self.counts))).sum(axis=0, dtype=np.intp)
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
        n_sums = reduce(lambda count, step: step.width(count), self.sums, p) if self.sums else 0
        inside = (self.columns >= 0) & (self.columns < p + n_sums)
        if not (inside & (abs(self.sides) == 1) & np.isfinite(self.cuts)).all():
            raise ValueError(f"The conditions are not thresholds on {p} features.")
        return len(self.counts)

    def values(self, rows: Floats | Region, w: Floats) -> np.ndarray:
        """Whether each rule that has a weight holds, at points or at its worst over sets."""
        return self._run(worst_values, [rows], w)

    def scores(self, X: Floats, weights: Floats) -> Floats:
        X = plain(X)
        return np.column_stack([self._run(worst_sums, [X], w) for w in weights])

    def rounding(self, weights: Floats) -> Floats:
        sizes = abs(weights).sum() if len(weights.shape) == 1 else [abs(w).sum() for w in weights]
        return 2.0**-46 * np.asarray(sizes)

    def least(self, region: PaddedRegion, weights: Floats) -> Floats:
        return np.column_stack([self._run(worst_sums, [region], w) for w in weights])

    def guess_radii(
        self, region_at: Callable[[float], PaddedRegion], weights: Floats, intercepts: Floats
    ) -> Floats:
        """As if the sets grew steadily, at the pace at which they start."""
        regions = [region_at(_TINY), region_at(_SMALL)]
        sums = zip(weights, intercepts - self.rounding(weights), strict=True)
        return _SMALL * np.min([self._run(first_flips, regions, w, b) for w, b in sums], axis=0)

    def attacks(self, region: Region, w: Floats, b: float) -> Iterator[Floats]:
        """Only the columns go to their targets, since the sums cannot all move as they please."""
        rules, (X, _, low, high), columns = self._in_use([region.points, region], w)
        target = region.points.copy()
        target[:, columns] = lowest_points(X, low, high, rules, b)[:, rules.used[: len(columns)]]
        yield region.lowest(region.points - target, target)

    def soft_slopes(self, region: Region, X: Floats, w: Floats, blur: float) -> Floats | None:
        """Each condition becomes a logistic curve, and each rule the product of its curves."""
        from scipy.sparse import eye_array
        from scipy.special import expit, log_expit

        if (matrix := self.take(w != 0).directions) is None and region.is_box:
            return None
        rules, (at, _, low, high), columns = self._in_use([X, region], w)
        read, slopes = rules.used[rules.places], np.zeros(X.shape)
        with np.errstate(all="ignore"):  # an interval may have no length, or no end
            paces = rules.sides / (blur * (high - low))[:, read]
            depths = np.nan_to_num((at[:, read] - rules.cuts) * paces)
            values = np.exp(np.add.reduceat(log_expit(depths), rules.starts[:-1], axis=1))
            pulls = np.repeat(values * rules.weights, np.diff(rules.starts), axis=1)
            pulls = np.nan_to_num(pulls * expit(-depths) * paces, posinf=0, neginf=0)
        pulls = pulls @ eye_array(len(rules.used), format="csr")[rules.places]
        if matrix is not None:
            slopes = pulls[:, len(columns) :] @ matrix
        if matrix is not None and self.logged is not None:
            slopes[:, self.logged] /= np.where(X > 0, X, np.inf)[:, self.logged]
        slopes[:, columns] += pulls[:, : len(columns)]
        return slopes

    def terms(self, X: Floats, w: Floats) -> tuple[Floats, Any]:
        from scipy.sparse import csr_array, eye_array, vstack

        sources = eye_array(X.shape[1], format="csr")
        if self.directions is not None:
            inputs = X if self.logged is None else self.sums[0].apply(X)
            sizes = abs(self.directions) * abs(np.nan_to_num(inputs, neginf=0)).mean(axis=0)
            sizes += _TINY * (self.directions != 0)
            sources = vstack([sources, csr_array(sizes / (sizes.sum(axis=1)[:, None] + _TINY**2))])
        cells = np.repeat(np.arange(len(w)), self.counts), self.columns
        uses = csr_array((np.ones(len(self.columns)), cells), shape=(len(w), sources.shape[0]))
        return self.values(X, w) * w[w != 0], uses[np.flatnonzero(w)] @ sources

    @cached_property
    def _starts(self) -> Indices:
        return np.r_[0, np.cumsum(self.counts)]

    def _run(self, kernel: Any, places: Sequence[Place], w: Floats, *rest: float) -> np.ndarray:
        n = len(places[0] if isinstance(places[0], np.ndarray) else places[0].points)
        matrix = self.take(w != 0).directions
        if matrix is not None and len(blocks := Directions(matrix).blocks(n)) > 1:
            parts = ([_take(place, rows) for place in places] for rows in blocks)
            return np.concatenate([self._run(kernel, part, w, *rest) for part in parts])
        rules, ends, _ = self._in_use(places, w)
        work = len(places) * operations(len(ends[0]), rules)
        return interpreted_if_brief(kernel, work)(*ends, rules, *rest)

    def _in_use(
        self, places: Sequence[Place], w: Floats
    ) -> tuple[WeightedRules, list[Floats], Indices]:
        """The rules that have a weight; each place's low and high ends; and the columns in use."""
        rules = self.take(w != 0)
        used, spots = np.unique(rules.columns, return_inverse=True)
        columns = used if rules.directions is None else used[: -len(rules.directions)]
        ends = [plain(end) for place in places for end in rules._ends(place, columns)]
        read = (used if rules.directions is None else np.arange(len(used))).astype(np.intp)
        conditions = spots, rules.sides.astype(np.intp), rules.cuts.astype(np.float64)
        return WeightedRules(read, rules._starts, *conditions, w[w != 0]), ends, columns

    def _ends(self, place: Place, columns: Indices) -> Sequence[Floats]:
        """Those of these columns and then of the sums. With no sums, no column need be copied."""
        if self.directions is None:
            return (place, place) if isinstance(place, np.ndarray) else place.bounds
        sums = Directions(self.directions, self.logged)
        if isinstance(place, np.ndarray):
            return 2 * [plain(np.hstack([place[:, columns], sums.apply(place)]))]
        ends = zip(place.bounds, sums.bounds(place), strict=True)
        return [np.hstack([of_columns[:, columns], of_sums]) for of_columns, of_sums in ends]


def _take(place: Place, rows: Indices) -> Place:
    return place[rows] if isinstance(place, np.ndarray) else place.take(rows)


def plain(X: Floats) -> Floats:
    """One type of array, so that each kernel is compiled once."""
    return np.require(X, np.float64, ["C", "W"])
