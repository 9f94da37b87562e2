"""What solvers hand to the judge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._model.problem import Problem
from .._support.budget import Budget
from .._support.types import Floats, Indices


@dataclass(frozen=True)
class Candidate:
    """A proposal, trusted in nothing. Under the hard margin only directions matter."""

    w: Floats | None  # None when only non-existence is claimed
    alpha: Floats  # (n,)
    moves: Floats | None = None  # (n, p): the z_i, for sets whose best z has no closed form
    interior: bool = False  # whether multipliers that should be zero are merely small


def spread(ids: Indices, values: Floats, n: int) -> Floats:
    """A vector of length n that sums these values at these indices, and is zero elsewhere."""
    return np.asarray(np.bincount(ids, values, n), dtype=np.float64)


# A solver proposes ever better candidates, until the judge is content or it has no more.
Solver: TypeAlias = Callable[[Problem, float, Budget], Iterator[Candidate]]
