"""Expectations over the rows: T = S + shift along the true direction, and a normal Z across it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from .._data.validation import check_real, real_array
from .._support.types import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_EDGES = np.linspace(-12, 12, 17)  # of the panels in S, whose density is below 1e-31 outside
_AROUND = np.array([-32.0, -16, -8, -4, -2, 0, 2, 4, 8, 16, 32])  # a bend, in units of its width
_LARGEST = 1e3


class Moments(NamedTuple):
    """Of D = clip(h, 0, t), where e is the radius."""

    inside: float  # P(0 < h < t)
    square: float  # E[D²]
    along: float  # E[D T]
    radial: float  # E[D e]


class Population:
    """The kinds of row, each once, as columns of shape (k, 1)."""

    def __init__(self, radii: Any, shifts: Any, signal: Any) -> None:
        radii, shifts = _checked(radii, "radii", 0), _checked(shifts, "shifts", -_LARGEST)
        if radii.ndim and shifts.ndim and len(radii) != len(shifts):
            raise ValueError(
                f"radii lists {len(radii)} kinds of row, but shifts lists {len(shifts)}. Give them "
                "one length, or pass a scalar."
            )
        self.signal = check_real(signal, "signal", "one number from 0 to inf")
        if not self.signal >= 0:
            raise ValueError(f"signal must be a number from 0 to inf, not {signal}.")
        pairs = np.column_stack(np.broadcast_arrays(radii, shifts))
        kinds, counts = np.unique(pairs, axis=0, return_counts=True)
        self.radii, self.shifts = kinds[:, :1], kinds[:, 1:]
        self._shares = counts[:, None] / len(pairs)
        edges = np.union1d(_EDGES, _AROUND / max(self.signal, 4))
        self._edges = np.tile(edges[edges >= 0] if signal == np.inf else edges, (len(kinds), 1))
        T, weights = self._quadrature([])
        self.mean_position = float((weights * T).sum())
        self.mean_radius = float((self._shares * self.radii).sum())

    def moments(self, level: Floats, m: float, tau: float, t: float = np.inf) -> Moments:
        """For h = level − m T − τ Z, with a level for each kind. Z is integrated in closed form."""
        ends = [end for end in (0.0, t) if end < np.inf and m]
        T, weights = self._quadrature([(level - end + tau * _AROUND) / m for end in ends])
        mean = level - m * T
        t = min(t, max(float(mean.max()), 0.0) + 40 * tau)  # h never gets further than this
        low, high = -mean / tau, (t - mean) / tau
        above = ndtr(-high)
        inside, at_low, at_high = ndtr(-low) - above, _density(low), _density(high)
        first = mean * inside + tau * (at_low - at_high)
        square = mean * first + tau * (tau * inside - t * at_high) + t * t * above
        D = first + t * above
        return Moments(
            *(float(np.vdot(weights, f)) for f in (inside, square, D * T, D * self.radii))
        )

    def _quadrature(self, cuts: list[Floats]) -> tuple[Floats, Floats]:
        """Values of T and their weights: Gauss–Legendre panels, also cut at these values of T."""
        edges = np.hstack([self._edges, *(cut - self.shifts for cut in cuts)])
        edges = np.sort(edges.clip(self._edges[0, 0], self._edges[0, -1]))
        half = np.diff(edges)[:, :, None] / 2
        S = (edges[:, :-1, None] + half * (1 + _NODES)).reshape(len(edges), -1)
        weights = 2 * self._shares * (half * _WEIGHTS).reshape(S.shape) * _density(S)
        if self.signal < np.inf:
            weights *= expit(self.signal * S)
        return S + self.shifts, weights


def _density(z: Floats) -> Floats:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def _checked(given: Any, name: str, least: float) -> Floats:
    values = real_array(given, name).astype(np.float64)
    if values.ndim > 1 or not values.size:
        raise ValueError(
            f"{name} has shape {values.shape}. Pass a scalar, or one value for each kind of row."
        )
    if (wrong := values[~((least <= values) & (values <= _LARGEST))]).size:
        raise ValueError(f"{name} must lie from {least:g} to {_LARGEST:g}, but holds {wrong[0]:g}.")
    return values
