"""The model that a step minimises: a quadratic, plus a kink at zero in some coordinates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..._model.problem import Problem
from ..._support.types import Floats, Indices
from .curvature import Curvature

_MOST_FACES = 30  # the step descends wherever the search stops
_MOST_HALVINGS = 6  # before settling for the first coordinate that reaches zero


@dataclass(frozen=True)
class Kinks:
    """Each coordinate's cost for a unit above zero and for one below; inf forbids that side."""

    above: Floats
    below: Floats

    @staticmethod
    def of(problem: Problem, extent: Floats) -> Kinks:
        """In (w, b): the ℓ1 penalty, the signs, and the reach of boxes, given Σ α_i e_i."""
        penalty = problem.penalty
        above, below = sides = np.zeros((2, problem.shape[1] + 1))
        sides[:, :-1] = penalty.lasso + extent * problem.sets.is_separable
        if penalty.signs is not None:
            above[:-1][penalty.signs < 0] = below[:-1][penalty.signs > 0] = np.inf
        sides[:, -1] = 0.0 if problem.fit_intercept else np.inf
        return Kinks(above, below)

    def stop(self, x: Floats, to: Floats) -> bool:
        """Whether going beyond ``to`` could undo a zero, or give a weight a forbidden sign."""
        costs = self.above + self.below
        return bool(
            (((costs > 0) & (to == 0) & (x != 0)) | ((costs == np.inf) & (abs(to) < abs(x)))).any()
        )

    def take(self, ids: Indices) -> Kinks:
        return Kinks(self.above[ids], self.below[ids])

    def slopes(self, x: Floats) -> Floats:
        return np.where(x > 0, self.above, np.where(x < 0, -self.below, 0.0))

    def change(self, x: Floats, to: Floats) -> float:
        """The change in cost, summed so that a short step keeps its digits."""
        new = self.slopes(to)
        return float(new @ (to - x) + (new - self.slopes(x)) @ x)

    def steepest(self, x: Floats, gradient: Floats) -> Floats:
        """The shortest subgradient, given the gradient of the smooth part."""
        at_zero = np.minimum(gradient + self.above, 0) + np.maximum(gradient - self.below, 0)
        return np.where(x == 0, at_zero, gradient + self.slopes(x))


def minimise(
    curvature: Curvature, start: Floats, gradient: Floats, kinks: Kinks, accuracy: float
) -> Floats:
    """Solve on one orthant's face after another. What leaves a face is exactly zero."""
    x, kinked = start, kinks.above + kinks.below > 0
    if (np.minimum(kinks.above, kinks.below)[kinked] == np.inf).all():  # as an absent intercept is
        return x + curvature.solve(np.flatnonzero(~kinked), -gradient, accuracy)
    goal, entering = 0.0, kinked
    for _ in range(_MOST_FACES):
        steepest = kinks.steepest(x, gradient)
        size = float(steepest @ (steepest / curvature.diagonal))
        goal = goal or accuracy**2 * size
        if not size > goal:
            break
        free = ~kinked | (x != 0) | (entering & (steepest != 0))
        sides = np.where(x == 0, -np.sign(steepest), np.sign(x)) * kinked
        d = curvature.solve(np.flatnonzero(free), -steepest, float(np.sqrt(goal / size)))
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = np.where(sides * d < 0, np.abs(x) / np.abs(d), np.inf)
        # Coordinates enter only at a face's optimum, which rules out zigzags.
        entering = kinked & (crossing.min() > 1)
        if lower := _projected_search(curvature, x, gradient, kinks, d, crossing):
            x, gradient = lower
        elif crossing.all():
            break
        else:  # again, without those that would enter on the wrong side
            entering = free & (crossing > 0)
    return x


def _projected_search(
    curvature: Curvature, x: Floats, gradient: Floats, kinks: Kinks, d: Floats, crossing: Floats
) -> tuple[Floats, Floats] | None:
    """A lower point along d, with each coordinate held at zero from its ``crossing`` on."""
    first = float(crossing.min(initial=1.0))
    lengths = [t for t in 0.5 ** np.arange(_MOST_HALVINGS) if t > first]
    for length in [*lengths, first] if first else lengths[:2]:
        to = np.where(crossing <= length, 0.0, x + length * d)
        image = curvature.times(to - x)
        if (gradient + image / 2) @ (to - x) + kinks.change(x, to) < 0:
            return to, gradient + image
    return None
