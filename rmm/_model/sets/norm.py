"""The shape of a set: a norm, whose unit ball every row's set is a stretched copy of."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._support.types import Floats


class Bound(NamedTuple):
    """cvxpy constraints, and how to read their multipliers once the model is solved."""

    constraints: list[Any]
    multipliers: Callable[[], Floats]  # shape (m, k): each row's move, times its weight


class Norm(ABC):
    """Arrays of shape (m, k) are m vectors. Only the four abstract methods are required."""

    name: str  # as in ``Solution.norm``
    label: str  # for messages and axis labels
    order: float | None = None  # q, for an ℓq norm
    budget: float | None = None  # k, if the unit ball is the part of the cube with ‖z‖₁ ≤ k
    separable = False  # whether coordinates move independently, so that the reach is linear in |w|
    projects = False  # whether ``nearest`` is implemented
    has_formula = True  # whether ``steepest`` is cheap and needs no solver

    @property
    def symmetric(self) -> bool:
        """Whether it is known to ignore the signs and order of entries, and is 1 on each axis."""
        return bool(self.order or self.budget)

    @abstractmethod
    def length(self, z: Floats) -> Floats:
        """The norm of each row."""

    @abstractmethod
    def dual(self, v: Floats) -> Floats:
        """The dual norm of each row: the largest z·v over the unit ball."""

    @abstractmethod
    def steepest(self, v: Floats) -> Floats:
        """For each row, a z in the unit ball that attains ``dual(v)``; zero where v is."""

    @abstractmethod
    def dual_expression(self, v: Any) -> Any:
        """``dual`` in cvxpy, from shape (m, k) to (m,)."""

    def nearest(self, extent: Floats, v: Floats) -> Floats:
        """The z in the unit ball for which extent ⊙ z is nearest to the vector v."""
        raise NotImplementedError

    def into_ball(self, z: Floats) -> Floats:
        """Each row, pulled back to the unit ball if it lies outside."""
        return z / np.maximum(1, self.length(z))[:, None]

    def axis_reach(self, k: int) -> Floats:
        """How far the unit ball extends along each of k axes: shape (k,), or (1,) if all alike."""
        return np.ones(1)

    def bound(self, v: Any, t: Any) -> Bound:
        """``dual(v) <= t`` in cvxpy, for v of shape (m, k)."""
        import cvxpy as cp

        copy = cp.Variable(v.shape)
        tie = v == copy
        return Bound([tie, self.dual_expression(copy) <= t], lambda: np.array(tie.dual_value))


def on_free_axes(
    project: Callable[[Floats, Floats], Floats], norm: Norm, extent: Floats, v: Floats
) -> Floats:
    """``nearest``, from a projection of positive vectors that lie outside the stretched ball."""
    extent, z = np.broadcast_to(extent, v.shape), np.zeros_like(v)
    free = (extent > 1e-100 * np.abs(v)) & (v != 0)
    e, size = extent[free], np.abs(v[free])
    z[free] = size / e
    if norm.length(z[None])[0] > 1:
        z[free] = project(e / e.max(), size / e.max())
    return norm.into_ball(np.copysign(z, v)[None])[0]
