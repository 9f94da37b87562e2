"""The ℓ2 norm: the paper's balls and, once stretched, ellipsoids."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._support.types import ROUNDOFF, Floats, length_of
from .norm import Bound, Norm, on_free_axes


class Euclidean(Norm):
    name, label, order, projects = "l2", "ℓ2", 2.0, True

    def length(self, z: Floats) -> Floats:
        return np.sqrt(np.vecdot(z, z))

    def dual(self, v: Floats) -> Floats:
        return self.length(v)

    def steepest(self, v: Floats) -> Floats:
        length = self.length(v)
        return v / np.where(length > 0, length, 1.0)[:, None]

    def dual_expression(self, v: Any) -> Any:
        import cvxpy as cp

        return cp.norm(v, 2, axis=1)

    def nearest(self, extent: Floats, v: Floats) -> Floats:
        if len(extent) > 1:
            return on_free_axes(_onto_ellipsoid, self, extent, v)
        reach = max(length_of(v), extent.item())
        return v / reach if reach > 0 else v

    def bound(self, v: Any, t: Any) -> Bound:
        import cvxpy as cp

        cones = cp.SOC(t, v.T)
        return Bound([cones], lambda: -np.reshape(cones.dual_value[1], v.shape[::-1]).T)


def _onto_ellipsoid(e: Floats, size: Floats) -> Floats:
    """z = e·size/(e² + λ) with ‖z‖ = 1. Newton's method on 1/‖z‖ rises to λ without overshoot."""
    multiplier = max(0.0, float((e * (size - e)).max()))
    for _ in range(100):
        z = e * size / (e * e + multiplier)
        length = float(np.linalg.norm(z))
        if length <= 1 + 4 * ROUNDOFF:
            break
        multiplier += (length - 1) * length**2 / float(z @ (z / (e * e + multiplier)))
    return z
