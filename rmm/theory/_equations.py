"""The equations of docs/reference/limit-equations.md. Each gives θ and the margin."""

from __future__ import annotations

import numpy as np
from scipy.optimize import brentq, minimize_scalar, root

from .._support.errors import SolverError
from .._support.types import Floats
from ._population import Population


def least_shortfall(population: Population, margin: float) -> tuple[float, float]:
    """The least F(g, θ) at the margin g, and its θ. F has one minimum, as the program is convex."""

    def shortfall(u: float) -> float:
        cos, sin = _direction(u)
        return population.moments(margin + population.radii, cos, sin).square / sin**2

    best = minimize_scalar(shortfall, bounds=(-30, 30), options={"xatol": 1e-9})
    return float(best.fun), _angle(best.x)


def hard_margin(population: Population, ratio: float) -> tuple[float, float]:
    """For a ratio n/p below the capacity."""

    def excess(margin: float) -> float:
        return np.cbrt(ratio * least_shortfall(population, margin)[0]) - 1  # nearly straight

    # No margin exceeds the length of the mean of y·x.
    margin = brentq(excess, 0, 2 * np.hypot(population.mean_position, ratio**-0.5), xtol=1e-14)
    return least_shortfall(population, margin)[1], margin


def soft_margin(population: Population, ratio: float, cost: float) -> tuple[float, float]:
    """Follow the solution as c = C × p grows from where it has a closed form."""
    length = np.hypot(population.mean_position, ratio**-0.5)
    if length <= population.mean_radius:
        return np.pi / 2, np.inf
    # While c is so small that every row lies inside the margin, D = t and w is the class mean.
    growth = ratio * (length - population.mean_radius)  # r/c
    goal = np.log(cost)
    at = min(goal, np.log(0.05 / (growth * (1 + np.abs(population.shifts).max()))))
    u = -np.arcsinh(population.mean_position * np.sqrt(ratio))
    point = np.array([at + np.log(growth), u, at + np.log(growth / (ratio * length))])
    slope, step = np.array([1.0, 0.0, 1.0]), 1.0
    while at < goal:
        to = min(at + step, goal)
        guess = point + (to - at) * slope
        attempt = root(_residuals, np.ones(3), (guess, population, ratio, to), tol=1e-11)
        if np.abs(attempt.fun).max() < 1e-9 and np.abs(attempt.x - 1).max() < 2:
            reached = guess + attempt.x - 1
            point, slope, at, step = reached, (reached - point) / (to - at), to, 2 * step
        elif (step := (to - at) / 3) < 1e-4:
            raise SolverError(
                f"The equations could not be solved beyond Cp = {np.exp(at):.3g}. Lower Cp, or "
                "pass None for the hard margin."
            )
    return _angle(point[1]), np.exp(-point[0])


@np.errstate(all="ignore")  # a wild trial is rejected by its residuals
def _residuals(
    change: Floats, guess: Floats, population: Population, ratio: float, log_cost: float
) -> list[float]:
    """The three equations in (log r, u, log t). MINPACK sizes its steps by ``change``, from 1."""
    log_r, u, log_t = guess + change - 1
    r, t, (cos, sin) = np.exp(log_r), np.exp(log_t), _direction(u)
    D = population.moments(1 + population.radii * r, r * cos, r * sin, t)
    A = 1 - ratio * D.inside
    return [
        np.log(ratio * D.square / (r * sin) ** 2),
        A * cos - ratio * D.along / r,
        A - np.exp(log_t - log_cost) - ratio * D.radial / r,
    ]


def _direction(u: float) -> tuple[float, float]:
    """cos θ and sin θ from u = log tan(θ/2), which has no ends and keeps small angles' digits."""
    return -np.tanh(u), 1 / np.cosh(u)


def _angle(u: float) -> float:
    return 2 * np.arctan(np.exp(u))
