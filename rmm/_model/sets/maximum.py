"""The ℓ∞ norm, whose balls are boxes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._support.types import Floats
from .norm import Norm


class Maximum(Norm):
    name, label, order, separable, projects = "linf", "ℓ∞", np.inf, True, True

    def length(self, z: Floats) -> Floats:
        return np.abs(z).max(axis=-1)

    def dual(self, v: Floats) -> Floats:
        return np.abs(v).sum(axis=-1)

    def steepest(self, v: Floats) -> Floats:
        return np.sign(v)

    def dual_expression(self, v: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.abs(v), axis=1)

    def nearest(self, extent: Floats, v: Floats) -> Floats:
        return np.clip(v, -extent, extent) / np.where(extent > 0, extent, 1.0)

    def into_ball(self, z: Floats) -> Floats:
        return np.clip(z, -1, 1)
