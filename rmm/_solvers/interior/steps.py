"""Mehrotra's predictor–corrector steps along the central path of a conic form."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._support.budget import Budget
from ..._support.types import Floats
from . import cone_kernels as cones
from .conic_form import ConicForm

_MOST_ITERATIONS = 200
_TO_BOUNDARY = 0.99  # the share of the longest possible step that is taken
_SHORT_STEP = 0.1  # a corrected step below this was misled by its second-order term
_NO_STEP = 1e-8  # one step as short as this shows that the factorisation has broken down
_JAMMED = 0.4  # ten steps in a row that sum to less than this are getting nowhere
_MOST_REFINEMENTS = 3
# Shares of a direction's energy: a correction this small ends the refinement, or is only noise.
_REFINED, _NOISE = 1e-12, 1e-22


class PrimalDual(NamedTuple):
    x: Floats
    z: Floats
    duality: float  # s·z, which is the duality gap once the iterate is feasible


def iterates(form: ConicForm, room: float, budget: Budget) -> Iterator[PrimalDual]:
    """From the starting point on, until the steps break down or the caller has seen enough."""
    x, s, z = form.start(room)
    steps: deque[float] = deque([1.0], maxlen=10)
    flat, dim = form.flat, form.dim
    # Each product s∘z keeps its starting share, so rows of any cost begin on the central path.
    shares = np.concatenate([s[:flat] * z[:flat], s[flat::dim] * z[flat::dim]]) / (s @ z)
    for _ in range(_MOST_ITERATIONS):
        duality = float(s @ z)
        form.linearise(x, z)
        yield PrimalDual(x, z, duality)
        if budget.exhausted or not duality > 0:
            return
        budget.spend()
        try:
            newton = _Newton(form, x, s, z)
        except np.linalg.LinAlgError:
            return
        _, ds, dz, step = newton.direction(-z, refinements=0)
        step = min(1.0, step)
        centring = min(1.0, max(0.0, float((s + step * ds) @ (z + step * dz)) / duality)) ** 3
        aim = cones.corrector(newton.q, newton.k, s, z, ds, dz, centring * duality * shares, dim)
        dx, ds, dz, step = newton.direction(aim)
        if step < _SHORT_STEP:  # just recentre
            aim = cones.corrector(newton.q, newton.k, s, z, 0 * s, 0 * z, duality * shares / 2, dim)
            dx, ds, dz, step = newton.direction(aim)
        steps.append(step := min(1.0, _TO_BOUNDARY * step))
        if not (step > _NO_STEP and sum(steps) > _JAMMED and np.isfinite(dx @ dx + ds @ dz)):
            return
        x, s, z = x + step * dx, s + step * ds, z + step * dz


class _Newton:
    """The Newton system at one iterate."""

    def __init__(self, form: ConicForm, x: Floats, s: Floats, z: Floats) -> None:
        self._form, self._s, self._z = form, s, z
        self.q, self.k = cones.scaling(s, z, form.flat, form.dim)
        self._solve = form.newton_system(self.q, self.k)
        self._gradient = form.P * x + form.c
        self._drift = form.apply(x) - form.h - s
        self._weighted_drift = self._weigh(self._drift)

    def direction(
        self, aim: Floats, refinements: int = _MOST_REFINEMENTS
    ) -> tuple[Floats, Floats, Floats, float]:
        """(dx, ds, dz) with dz = aim − W⁻²ds, and the longest step along them."""
        form, dz = self._form, aim - self._weighted_drift
        residual = form.adjoint(self._z + dz) - self._gradient
        dx = self._solve(residual)
        moved = form.apply(dx)
        ds, dz, first = self._drift + moved, dz - self._weigh(moved), abs(float(dx @ residual))
        for _ in range(refinements):
            residual = form.adjoint(self._z + dz) - self._gradient - form.P * dx
            change = self._solve(residual)
            energy = abs(float(change @ residual))
            if not _NOISE * first < energy < first:
                break
            moved = form.apply(change)
            dx, ds, dz = dx + change, ds + moved, dz - self._weigh(moved)
            if energy < _REFINED * first:
                break
        step = min(
            cones.longest_step(self._s, ds, form.flat, form.dim),
            cones.longest_step(self._z, dz, form.flat, form.dim),
        )
        return dx, ds, dz, step

    def _weigh(self, vector: Floats) -> Floats:
        return cones.weigh(self.q, self.k, vector, self._form.flat, self._form.dim)
