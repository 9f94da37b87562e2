"""Rules as the kernels take them. numba's caches name this module, and fail if it is moved."""

from typing import NamedTuple

from ..._support.types import Floats, Indices


class WeightedRules(NamedTuple):
    """The m rules that have a weight. Their c conditions use q of the columns."""

    used: Indices  # (q,): those columns
    starts: Indices  # (m + 1,): where each rule's conditions begin, and the last one's end
    places: Indices  # (c,): each condition's column, as a place in ``used``
    sides: Indices  # (c,): +1 for >, −1 for ≤
    cuts: Floats  # (c,)
    weights: Floats  # (m,)
