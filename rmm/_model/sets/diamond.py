"""The ℓ1 norm: a budget of error that the features share."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._support.types import Floats
from .norm import Bound, Norm, on_free_axes


class Diamond(Norm):
    name, label, order, projects = "l1", "ℓ1", 1.0, True

    def length(self, z: Floats) -> Floats:
        return np.abs(z).sum(axis=-1)

    def dual(self, v: Floats) -> Floats:
        return np.abs(v).max(axis=-1)

    def steepest(self, v: Floats) -> Floats:
        moves, largest = np.zeros_like(v), (np.arange(len(v)), np.abs(v).argmax(axis=1))
        moves[largest] = np.sign(v[largest])
        return moves

    def dual_expression(self, v: Any) -> Any:
        import cvxpy as cp

        return cp.max(cp.abs(v), axis=1)

    def nearest(self, extent: Floats, v: Floats) -> Floats:
        return on_free_axes(_onto_diamond, self, extent, v)

    def bound(self, v: Any, t: Any) -> Bound:
        import cvxpy as cp

        level = cp.reshape(t, (v.shape[0], 1), order="C") @ np.ones((1, v.shape[1]))
        upper, lower = v <= level, -v <= level
        return Bound([upper, lower], lambda: upper.dual_value - lower.dual_value)


def _onto_diamond(e: Floats, size: Floats) -> Floats:
    """z = max(0, e·size − λ)/e² with Σz = 1, found by sorting the breakpoints in λ."""
    order = np.argsort(-e * size)
    levels = (np.cumsum((size / e)[order]) - 1) / np.cumsum(e[order] ** -2.0)
    z = np.maximum(0, e * size - levels.max()) / (e * e)
    if z.any():  # the thinnest axis in use has lost most digits, and moves the point least
        z[np.argmin(np.where(z > 0, e, np.inf))] += 1 - z.sum()
    return z
