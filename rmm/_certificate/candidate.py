"""What solvers hand to the judge."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support.types import Floats, Indices


@dataclass(frozen=True)
class Candidate:
    """A proposal, trusted in nothing. Under the hard margin alone, only directions matter."""

    w: Floats | None  # None when only non-existence is claimed
    alpha: Floats  # (n,)
    moves: Floats | None = None  # (n, k) or (1, k): the z_i, if the sets need them spelled out
    interior: bool = False  # whether multipliers that should be zero are merely small
    multipliers: Floats | None = None  # (k,): the λ of any linear constraints, on the scale of α

    @staticmethod
    def on_rows(
        ids: Indices,
        weights: Floats,
        moves: Floats | None,
        n: int,
        multipliers: Floats | None = None,
    ) -> Candidate:
        """A proof without a classifier, from the weights and moves of some of the n rows."""
        if moves is not None and len(moves) != 1:
            moves, given = np.zeros((n, moves.shape[1])), moves
            moves[ids] = given
        return Candidate(None, spread(ids, weights, n), moves, multipliers=multipliers)

    def for_objective_times(self, factor: float) -> Candidate:
        multipliers = None if self.multipliers is None else factor * self.multipliers
        return replace(self, alpha=factor * self.alpha, multipliers=multipliers)

    def moves_of(self, ids: Indices) -> Floats | None:
        return self.moves if self.moves is None or len(self.moves) == 1 else self.moves[ids]


def spread(ids: Indices, values: Floats, n: int) -> Floats:
    """A vector of length n that sums these values at these indices, and is zero elsewhere."""
    sums: Any = np.bincount(ids, values, n) if len(ids) else np.zeros(n)  # floats, given weights
    return sums
