"""The allowed moves that cancel most of v = Σ α_i y_i x_i."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._model.penalty import Penalty
from .._model.sets import Uncertainty
from .._rows.rows import ArrayRows
from .._support.types import ROUNDOFF, Floats
from .compensated import column_sums

_ROUNDINGS = 6  # in a bar, its product with a radius, a weight and a move, and in summing those


class SummedMoves(NamedTuple):
    """Moves within the sets, and their weighted sum."""

    moves: Floats  # (len(weights), k), or (1, k) if one serves all
    total: Floats  # (p,)
    gross: Floats  # the size of its terms
    precision: float  # its error relative to ``gross``, if it was summed precisely


def best_moves(
    sets: Uncertainty,
    penalty: Penalty,
    weights: Floats,
    v: Floats,
    w: Floats | None,
    proposed: Floats | None,
    precise: bool,
) -> SummedMoves:
    """In closed form where there is one; else the better of w's worst case and those proposed."""
    precision = _ROUNDINGS * ROUNDOFF + (0 if sets.is_separable else sets.precision)
    if not sets.needs_moves:
        if sets.is_zero:
            return SummedMoves((zero := np.zeros(len(v)))[None], zero, zero, precision)
        # The weighted sum of the sets is one more like them, onto which v is projected.
        extent = _total_extent(sets, weights) if precise else sets.total_extent(weights)
        z = sets.norm.nearest(extent, penalty.shrink(v))
        total = extent * z
        return SummedMoves(z[None], total, np.abs(total), precision)
    options = []
    if sets.norm.has_formula:
        options.append(sets.worst_moves(penalty.shrink(v) if w is None else w))
    none = np.zeros((1, sets.axes.pull(v).shape[1]))
    if proposed is not None and proposed.shape[1:] == none.shape[1:]:
        options.append(sets.norm.into_ball(np.nan_to_num(proposed, posinf=0.0, neginf=0.0)))
    left = [(z, penalty.shrink(v - sets.total_step(weights, z))) for z in options or [none]]
    z, rest = min(left, key=lambda pair: float(pair[1] @ pair[1]))
    z = _absorb(sets, weights, z, rest)
    if precise:
        total = column_sums(ArrayRows(sets.steps(z)), weights).total if len(weights) else 0 * v
    else:
        total = sets.total_step(weights, z)
    gross = sets.magnitudes.total_step(weights, np.abs(z))
    return SummedMoves(z, total, gross, precision)


def _total_extent(sets: Uncertainty, weights: Floats) -> Floats:
    if not len(weights):
        return sets.total_extent(weights)
    if sets.shared:
        return math.fsum(weights * sets.radii) * sets.axes.widths(sets.norm, sets.n_features)[0]
    return column_sums(sets.axes.as_rows(sets.norm, sets.n_features), weights * sets.radii).total


def _absorb(sets: Uncertainty, weights: Floats, z: Floats, rest: Floats) -> Floats:
    """Cancel what is left, with the moves' spare room, if that is enough.

    Flat sets, such as those of a singular covariance, reach only a part of it. Aiming at that part
    may lengthen the whole, and then the moves stay as they are.
    """
    room = np.maximum(0, 1 - sets.norm.length(z))
    if not room.any() or not rest.any():
        return z
    with np.errstate(over="ignore"):
        step = sets.axes.least_moves(weights * sets.radii * room, rest)
        if not np.isfinite(step).all() or not sets.norm.length(step).max() <= 1:
            return z
        step = room[:, None] * step
        left = rest - sets.total_step(weights, step)
        return z + step if left @ left <= rest @ rest else z
