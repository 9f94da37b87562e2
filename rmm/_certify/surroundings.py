"""Rows with their sets, rounded outwards: a set that comes within rounding of a boundary meets it.

Rounding has two parts. What is in proportion to a bar is covered by growing the set. What is in
proportion to the row's own values is each cell's *slack*, which no multiple of the set changes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._maps import Chain
from .._maps.bases.padded import PaddedRegion
from .._model.sets import Box, Set
from .._support.kinds import is_sparse
from .._support.types import Floats, Indices, Matrix, sum_error

_LEAST_GROWTH = 2.0**-40  # it also covers bars that mostly cancel, as correlated ones may
_VAST = 2.0**200  # a multiple at which any bar changes its value


def roundoff(chain: Chain) -> float:
    """A bound on the error of a weighted sum, for the size of its terms.

    Near a boundary, what the set takes from the sum is at most that size again: hence the 2.
    """
    return 2 * sum_error(max(chain.n_features, chain.n_columns))


def growth(chain: Chain) -> float:
    """The factor by which every set is grown."""
    return 1 + _LEAST_GROWTH + roundoff(chain)


def take_rows(X: Matrix, rows: Indices) -> Matrix:
    """``X[rows]``, but several times as fast where the rows are short."""
    return X[rows] if is_sparse(X) or not X.flags.c_contiguous else X.take(rows, axis=0)


@dataclass(frozen=True, eq=False)
class Surroundings:
    chain: Chain
    X: Matrix
    stated: Set  # complete
    slack: Matrix  # (n, chain.n_columns)
    is_blank: np.ndarray  # (n,): whether none of the row's features is known

    @staticmethod
    def of(chain: Chain, X: Matrix, stated: Set) -> Surroundings:
        """For rows in memory, and their ``complete`` sets."""
        sizes = chain.region(X, Box(0.0)).sizes if chain.transforms else abs(chain.apply(X))
        slack = np.float64(roundoff(chain)) * sizes
        if chain.basis.only_compares and not chain.transforms:  # an exact cell meets no arithmetic
            slack = slack * np.less(*chain.region(X, stated, np.full(X.shape[0], _VAST)).bounds)
        return Surroundings(chain, X, stated._rounded_out(), slack, chain.blank_rows(X))

    def __getitem__(self, rows: Indices) -> Surroundings:
        """The rows with these increasing indices."""
        if len(rows) == len(self.is_blank):
            return self
        X, slack = take_rows(self.X, rows), take_rows(self.slack, rows)
        return Surroundings(self.chain, X, self.stated[rows], slack, self.is_blank[rows])

    def repeated(self, count: int, stated: Set) -> Surroundings:
        """Copies of a single dense row, with other sets."""
        X, slack = (np.repeat(row, count, axis=0) for row in (self.X, self.slack))
        return replace(self, X=X, stated=stated, slack=slack, is_blank=self.is_blank.repeat(count))

    def region(self, multiples: Floats | float = 1.0) -> PaddedRegion:
        """Where the rows may lie as they reach the basis, in sets so many times larger."""
        grown = np.full(len(self.is_blank), growth(self.chain)) * multiples
        region = self.chain.region(self.X, self.stated, grown)
        return PaddedRegion(region, self.slack, roundoff(self.chain))
