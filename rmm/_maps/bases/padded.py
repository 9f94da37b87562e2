"""A region as certificates read it: with room for the rounding of every cell."""

from __future__ import annotations

from functools import cached_property

from ..._model.sets import Region
from ..._support.types import Floats, Indices, Matrix


class PaddedRegion:
    """The sets of ``exact``, in which each cell may be off by its ``slack`` besides."""

    def __init__(self, exact: Region, slack: Matrix, roundoff: float) -> None:
        self.exact, self.points = exact, exact.points
        self.slack = slack  # (n, p), and sparse if the rows are
        self.roundoff = roundoff  # the error of a weighted sum, for the size of its terms

    def take(self, rows: Indices) -> PaddedRegion:
        return PaddedRegion(self.exact.take(rows), self.slack[rows], self.roundoff)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        low, high = self.exact.bounds
        return low - self.slack, high + self.slack
