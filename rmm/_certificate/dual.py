"""The dual side of a certificate: d(α), the least ‖Σ α_i y_i (x_i + z_i)‖ over allowed moves."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .._data.rows import ArrayRows
from .._data.validation import is_sparse
from .._model.problem import Problem
from .._model.uncertainty import NORM_ORDER, Uncertainty
from .._support.types import ROUNDOFF, Floats, Indices, Matrix
from .candidate import spread

_GATHER = 2**22  # entries; up to here, copying the rows in play beats a pass over X


class Dual:
    """Weights on some rows, made dual feasible, and what they prove on the problem's own data.

    ``moves`` (a z_i for each id) and the worst case against ``w`` are tried only for sets in which
    the best move has no closed form. Any move within the sets gives a valid bound.
    """

    def __init__(
        self,
        problem: Problem,
        ids: Indices,
        weights: Floats,
        w: Floats | None = None,
        moves: Floats | None = None,
    ) -> None:
        self.ids = ids
        self.weights = _feasible(problem, ids, weights)
        self.total = float(self.weights.sum())
        self.sets = problem.sets.take(ids)
        signed = self.weights * problem.signs[ids]
        n, p = problem.shape
        self._rows = problem.rows
        if 8 * len(ids) <= n and 0 < len(ids) * p <= _GATHER:
            self._rows, self._local = ArrayRows(problem.rows.take(ids)), np.arange(len(ids))
        else:
            self._local = ids
        self._v = self._rows.weighted_sum(self._spread(signed))
        self.moves, push = self._best_push(w, moves)
        self._residual = self._v - push
        self.distance = float(np.linalg.norm(self._residual))

    @property
    def precision(self) -> float:
        """Four times the standard bound on the relative error of a sum of this many products.

        The solver's weights, the judge's sum, their normalising and ``verify`` may each add one.
        """
        return 4 * (len(self.ids) + 4) * ROUNDOFF

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats, float]:
        return self._rows.fold(_sizes, _merge_sizes, self._spread(self.weights))

    @property
    def terms(self) -> Floats:
        """Σ α_i (|x_i| + e_i): the size of what is summed, and so of its rounding error."""
        return self._sizes[0] + self.sets.total_extent(self.weights)

    def allowance(self, unperturbed: bool = False) -> Floats:
        """How far from zero rounding may leave each coordinate of the sum.

        Neither a huge column nor a huge row of tiny weight may loosen the test of the others.
        """
        _, by_column, by_row = self._sizes
        sizes = np.minimum(self.total * by_column, by_row)
        return self.precision * (
            sizes + (0 if unperturbed else self.sets.total_extent(self.weights))
        )

    def is_witness(self, unperturbed: bool = False, share: float = 1.0) -> bool:
        """Whether d(α) = 0 but for this share of the rounding allowance."""
        residual = self._v if unperturbed else self._residual
        return self.total > 0 and bool(
            (np.abs(residual) <= share * self.allowance(unperturbed)).all()
        )

    @property
    def margin_bound(self) -> float:
        """No margin exceeds this, rounding allowed for."""
        rounding = float(np.linalg.norm(self.allowance()))
        return (self.distance + rounding) / self.total if self.total > 0 else np.inf

    def _spread(self, values: Floats) -> Floats:
        return spread(self._local, values, self._rows.shape[0])

    def _best_push(self, w: Floats | None, moves: Floats | None) -> tuple[Floats, Floats]:
        """The moves z that cancel most of v = Σ α_i y_i x_i, and their sum Σ α_i e_i ⊙ z_i."""
        if not needs_moves(self.sets):
            extent = self.sets.total_extent(self.weights)
            z = nearest_move(self.sets.norm, extent, self._v)
            return z[None], extent * z
        shares = self.weights[:, None] * self.sets.extents()
        options = [self.sets.worst_moves(self._v if w is None else w)]
        if moves is not None:
            options.append(_into_ball(self.sets.norm, np.nan_to_num(moves)))
        pushes = [(z, np.einsum("ij,ij->j", shares, z)) for z in options]
        z, push = min(pushes, key=lambda pair: float(np.linalg.norm(self._v - pair[1])))
        return _absorb(self.sets.norm, shares, z, self._v - push) or (z, push)


def needs_moves(sets: Uncertainty) -> bool:
    """Whether a proof must spell out its moves: per-cell ellipsoids and ℓ1 bars."""
    return sets.per_cell and sets.norm != "linf"


def _absorb(norm: str, shares: Floats, z: Floats, residual: Floats) -> tuple[Floats, Floats] | None:
    """Cancel the residual exactly with the room that the moves have left, if that is enough."""
    room = np.maximum(0, 1 - np.linalg.norm(z, NORM_ORDER[norm], axis=1))
    capacity = room @ shares
    step = residual / np.where(capacity > 0, capacity, np.inf)
    with np.errstate(over="ignore"):
        if not 0 < np.linalg.norm(step, NORM_ORDER[norm]) <= 1:
            return None
    z = z + room[:, None] * step
    return z, np.einsum("ij,ij->j", shares, z)


def _feasible(problem: Problem, ids: Indices, weights: Floats) -> Floats:
    """Restore 0 ≤ α ≤ C and, under an intercept, y·α = 0."""
    weights = np.where(np.isfinite(weights) & (weights > 0), weights, 0.0)
    if problem.costs is not None:
        weights = np.minimum(weights, problem.costs[ids])
    if problem.fit_intercept:
        positive = problem.signs[ids] > 0
        plus, minus = weights[positive].sum(), weights[~positive].sum()
        if plus != minus:
            weights[positive == (plus > minus)] *= min(plus, minus) / max(plus, minus)
    return weights


def nearest_move(norm: str, extent: Floats, v: Floats) -> Floats:
    """The z in the unit ball for which extent ⊙ z is nearest to v."""
    if len(extent) == 1 and norm == "l2":
        reach = max(float(np.linalg.norm(v)), extent[0])
        return v / reach if reach > 0 else v
    extent = np.broadcast_to(extent, v.shape)
    z = np.zeros_like(v)
    free = (extent > 1e-100 * np.abs(v)) & (v != 0)
    e, size = extent[free], np.abs(v[free])
    z[free] = size / e
    if norm != "linf" and np.linalg.norm(z, NORM_ORDER[norm]) > 1:
        unit = e.max()
        z[free] = (_onto_ellipsoid if norm == "l2" else _onto_diamond)(e / unit, size / unit)
    return _into_ball(norm, np.copysign(z, v))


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


def _onto_diamond(e: Floats, size: Floats) -> Floats:
    """z = max(0, e·size − λ)/e² with Σz = 1, found by sorting the breakpoints in λ."""
    order = np.argsort(-e * size)
    levels = (np.cumsum((size / e)[order]) - 1) / np.cumsum(e[order] ** -2.0)
    z = np.maximum(0, e * size - levels.max()) / (e * e)
    if z.any():  # the thinnest axis in use has lost most digits, and moves the point least
        z[np.argmin(np.where(z > 0, e, np.inf))] += 1 - z.sum()
    return z


def _into_ball(norm: str, z: Floats) -> Floats:
    if norm == "linf":
        return np.clip(z, -1, 1)
    return z / np.maximum(1, np.linalg.norm(z, NORM_ORDER[norm], axis=-1, keepdims=True))


def _sizes(block: Matrix, first_row: int, weights: Floats) -> tuple[Floats, Floats, float]:
    """Over the weighted rows: Σ α_i |x_i|, each column's largest entry, and Σ α_i ‖x_i‖∞."""
    ids, p = np.flatnonzero(weights), block.shape[1]
    step = len(weights) if is_sparse(block) else 1 + 2**18 // p
    sizes = np.zeros(p), np.zeros(p), 0.0
    for start in range(0, len(ids), step):
        alpha, size = weights[ids[start : start + step]], abs(block[ids[start : start + step]])
        by_column, by_row = size.max(axis=0), size.max(axis=1)
        if is_sparse(size):
            by_column, by_row = by_column.toarray().ravel(), by_row.toarray().ravel()
        sizes = _merge_sizes([sizes, (alpha @ size, by_column, float(alpha @ by_row))])
    return sizes


def _merge_sizes(parts: list[tuple[Floats, Floats, float]]) -> tuple[Floats, Floats, float]:
    sums, maxima, totals = zip(*parts, strict=True)
    return np.sum(sums, axis=0), np.max(maxima, axis=0), sum(totals)
