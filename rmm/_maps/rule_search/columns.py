"""What one run of the search may set thresholds on: the columns, and weighted sums of them."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from ..._model.sets import Region
from ..._support.types import Floats, Indices
from ..bases.directions import Directions, summands
from ..bases.rules import RuleBasis, plain
from .ensemble import SearchSettings
from .kernels import Bins, binned
from .proposals import Proposal, propose
from .thresholds import choose_cuts, cut_near, off_the_grid

_MOST_REPEATS = 12  # of each sum in the pool
_DIGITS = 13  # of a sum's terms, to which the search knows its ends
_CUTS, _CUT_ROWS = 120, 1500  # of a sum, and the rows from which they are chosen


@dataclass(frozen=True, eq=False)
class Columns:
    bins: Bins
    cuts: list[Floats]  # of each column, and then of each sum
    directions: Floats | None = None  # (k, p)
    logged: Indices | None = None
    line: LineRules | None = None

    @staticmethod
    def of(
        bins: np.ndarray, y: np.ndarray, cuts: Floats, signs: Floats, fit_intercept: bool
    ) -> Columns:
        by_row = np.array(bins)
        by_row[y < 0] = by_row[y < 0, :, ::-1]
        by_column = np.ascontiguousarray(by_row.transpose(1, 2, 0))
        n_cuts, pool = np.isfinite(cuts).sum(axis=1), np.arange(len(cuts))
        y = y.astype(np.float32)
        return Columns(Bins(by_row, by_column, y, n_cuts, signs, pool, fit_intercept), list(cuts))

    def with_sums(
        self, region: Region, settings: SearchSettings, costs: Floats, seed: int
    ) -> Columns:
        """The sums are fitted to the rows of positive cost alone, so the others can judge them."""
        own, y, p = self.bins, self.bins.y.astype(np.intp), len(self.cuts)
        if len(np.unique(y[costs > 0])) < 2:
            return self
        inputs = summands(region, settings.logged)
        proposals = propose(inputs, y, costs, settings, np.random.default_rng(seed))
        line = LineRules.of(proposals[0], region, y, settings)
        if not (proposals := [new for new in proposals if np.count_nonzero(new.weights) > 1]):
            return replace(self, line=line)
        directions = Directions(np.array([new.weights for new in proposals]), settings.logged)
        some = np.flatnonzero(costs)[:: 1 + np.count_nonzero(costs) // _CUT_ROWS]
        sizes = abs(directions.matrix) @ abs(region.points[some]).max(axis=0) + 1e-100
        factors = 10.0 ** (_DIGITS - np.ceil(np.log10(sizes)))

        def ends_of(rows: Indices) -> tuple[Floats, Floats]:
            """Rounded, so that ends which tie in decimals do so in any BLAS."""
            with np.errstate(over="ignore"):
                low, high = (np.rint(end * factors) for end in directions.bounds(region.take(rows)))
            return low / factors, high / factors

        points, ends = directions.apply(region.points[some]), ends_of(some)
        # On rows that a line separates, no quantile need fall in the gap. So its own cut is added.
        boundaries = [
            cut_near(new.boundary, new.slack, column)
            for new, column in zip(proposals, np.vstack(ends).T, strict=True)
        ]
        cuts = np.c_[choose_cuts(points, ends, y[some], slice(None), _CUTS), boundaries]
        cuts = np.sort([*map(off_the_grid, cuts, points.T, sizes)])

        def bins_of(rows: Indices) -> np.ndarray:
            low, high = ends_of(rows)
            return binned(plain(low), plain(high), cuts)

        with ThreadPoolExecutor(2) as threads:
            bins = np.concatenate(list(threads.map(bins_of, directions.blocks(len(y)))))
        signs = np.sign(directions.matrix @ own.signs)
        sums = Columns.of(bins, y, cuts, signs, own.fit_intercept).bins
        # Among many columns, the sums are drawn more often, or they would seldom be tried.
        repeats = np.clip(p // len(proposals), 1, _MOST_REPEATS)
        joined = own._replace(
            by_row=np.concatenate([own.by_row, sums.by_row], axis=1),
            by_column=np.concatenate([own.by_column, sums.by_column]),
            n_cuts=np.r_[own.n_cuts, sums.n_cuts],
            signs=np.r_[own.signs, signs],
            pool=np.r_[own.pool, np.tile(p + sums.pool, repeats)],
        )
        return Columns(joined, [*self.cuts, *cuts], directions.matrix, settings.logged, line)

    def as_basis(self, rules: np.ndarray) -> RuleBasis:
        """Of two conditions on one side of a column, only the stricter is kept."""
        conditions = []
        for rule in rules.tolist():
            strictest: dict[tuple[int, int], float] = {}
            for column, side, cut in sorted(slot for slot in rule if slot[0] >= 0):
                if side == 0 or (column, -1) not in strictest:
                    strictest[column, 1 - 2 * side] = self.cuts[column][cut]
            conditions.append([(*key, cut) for key, cut in strictest.items()])
        basis = RuleBasis.of(conditions, self.directions, self.logged)
        return basis.take(np.ones(len(rules), dtype=bool))  # which drops the unused sums


@dataclass(frozen=True, eq=False)
class LineRules:
    """A line as rules: thresholds on its sum, at its boundary and at its two margins."""

    basis: RuleBasis
    votes: Indices
    errors: np.ndarray  # (n,): whether a row's set reaches the wrong side of the boundary

    @staticmethod
    def of(
        line: Proposal, region: Region, y: np.ndarray, settings: SearchSettings
    ) -> LineRules | None:
        """None if it certifies no row of some class."""
        if not len(used := np.flatnonzero(line.weights)):
            return None
        sums, side = Directions(line.weights[None], settings.logged), int(np.sign(line.margin))
        low, high = (end[:, 0] for end in sums.bounds(region))
        cuts = [
            cut_near(line.boundary + score * line.margin, line.slack, np.r_[low, high])
            for score in (0, 1, -1)
        ]
        errors = np.where(y * side > 0, low <= cuts[0], high > cuts[0])
        if errors[y > 0].all() or errors[y < 0].all():
            return None
        is_logged = settings.logged is not None and used[0] in settings.logged
        column = used[0] if len(used) == 1 and not is_logged else len(line.weights)
        # Without an intercept, each side of the boundary needs a rule of its own.
        steps = [
            (1, cuts[0]),
            *[(-1, cuts[0])] * (not settings.fit_intercept),
            (1, cuts[1]),
            (-1, cuts[2]),
        ]
        steps = steps[: settings.max_rules]
        rules = [[(column, vote * side, cut)] for vote, cut in steps]
        votes = np.array([vote for vote, _ in steps])
        return LineRules(RuleBasis.of(rules, sums.matrix, sums.logged), votes, errors)
