"""What a Newton step needs of the data, gathered in one pass over X and its bars."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._model.problem import Problem
from ..._rows.rows import Rows, join, merge_each
from ..._support.kinds import is_sparse
from ..._support.types import Floats, Indices, Matrix
from ..reductions.scaling import centre_of

Derivatives: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]  # −ℓ′ and ℓ″ of some margins

_IN_CACHE = 2**15  # entries of a Gram matrix's rows that are prepared at a time


@dataclass(frozen=True)
class Point:
    """A classifier. Its intercept is for rows measured from ``centre``, which keeps digits."""

    w: Floats
    b: float
    centre: Floats

    @staticmethod
    def of(problem: Problem, w: Floats, offset: float) -> Point:
        """The classifier x·w + offset."""
        centre = np.zeros(len(w))
        if problem.fit_intercept:
            rows = problem.rows.sample(problem.signs, 31)[1]
            centre = rows.mean(axis=0) if is_sparse(rows) else centre_of(rows)
        return Point(w, offset + float(centre @ w), centre)

    @property
    def offset(self) -> float:
        return self.b - float(self.centre @ self.w)

    def moved(self, dw: Floats, db: float, length: float) -> Point:
        return replace(self, w=self.w + length * dw, b=self.b + length * db)


@dataclass(frozen=True)
class Tangent:
    """The reach at one w. Row i's gradient is e_i ⊙ move."""

    size: float | Floats  # the reach is radii × size or, for per-cell boxes, radii × (bars·size)
    move: Floats
    bend: Floats  # the diagonal of the Hessian, per unit of extent

    @staticmethod
    def at(problem: Problem, w: Floats) -> Tangent:
        """For boxes and ℓ2 sets. On a kink it is flat."""
        sets, flat = problem.sets, np.zeros(len(w))
        if not sets.shared:
            return Tangent(np.abs(w), np.sign(w), flat)
        size = float(sets.axes.reach(sets.norm, w)[0])
        bend = flat if sets.is_separable or not size else flat + bars_of(problem).whole()[0] / size
        return Tangent(size, sets.worst_moves(w)[0], bend)


class Sums(NamedTuple):
    """Over all rows, with α = −Cℓ′."""

    correlation: Floats  # Σ α y (x − centre)
    extent: Floats  # Σ α e
    total: float  # Σ α
    imbalance: float  # Σ α y
    gram: Floats | None  # Σ Cℓ″ ∇m ∇mᵀ, in (w, b)
    drift: Floats | None = None  # Σ Cℓ″ (1 − ∇m·(w, b)) ∇m


def bars_of(problem: Problem) -> Rows:
    """The e_i before their radii: one row for all, or one for each."""
    return problem.sets.axes.as_rows(problem.sets.norm, problem.shape[1])


def sweep(
    problem: Problem,
    point: Point,
    tangent: Tangent,
    derivatives: Derivatives,
    product: Floats | None = None,
) -> tuple[Floats, Floats, Sums]:
    """X·w, unless it is given; each row's reach; and the sums."""
    rows, sets, all_bars = problem.rows, problem.sets, bars_of(problem)
    per_cell, shared_bars = not sets.shared, [all_bars.whole()] if sets.shared else []

    def in_block(block: Matrix, first_row: int, product: Floats, *slices: Any) -> tuple:
        signs, costs, radii, bars = *slices, *shared_bars
        sizes = bars @ tangent.size if per_cell else np.array([tangent.size])
        slopes, curvatures = derivatives(signs * (product + point.offset) - radii * sizes)
        ids = np.flatnonzero(curvatures > 0)
        weights, signed_radii = costs[ids] * curvatures[ids], radii[ids] * signs[ids]
        linear = sizes[ids] if per_cell else (bars[0] * tangent.move) @ point.w
        short = signs[ids] - (product[ids] + point.offset) + signed_radii * linear
        gram = gram_of(block, ids, weights, signed_radii, bars, tangent.move, point.centre, short)

        alpha = costs * slopes
        signed = alpha * signs
        extent = (alpha * radii) @ bars if per_cell else (alpha @ radii) * bars[0]
        total, imbalance = float(alpha.sum()), float(signed.sum())
        correlation = signed @ block - imbalance * point.centre
        return sizes, correlation, extent, total, imbalance, gram[:-1, :-1], gram[-1, :-1]

    merge = merge_each(join, *[sum] * len(Sums._fields))
    vectors: list[Any] = [problem.signs, problem.costs, sets.radii]
    if per_cell:
        vectors.append(all_bars if all_bars.streamed else all_bars.whole())
    if product is None or rows.streamed:
        product, (sizes, *sums) = rows.dot_and(point.w, in_block, merge, *vectors)
    else:
        sizes, *sums = rows.fold(in_block, merge, product, *vectors)
    return product, sets.radii * (sizes if per_cell else tangent.size), Sums(*sums)


def gram_of(
    block: Matrix,
    ids: Indices,
    weights: Floats,
    signed_radii: Floats,
    bars: Floats,
    move: Floats,
    centre: Floats,
    *more: Floats,
) -> Floats:
    """Σ weight a aᵀ over these rows, for a = (x − centre − lean × bars ⊙ move, 1) = y∇m.

    Each of ``more`` has one further entry of a for each row.
    """
    p, k = len(centre), len(centre) + 1 + len(more)
    gram, step = np.zeros((k, k)), max(_IN_CACHE // p, min(4 * p, 1024))
    for start in range(0, len(ids), step):
        near, span = ids[start : start + step], slice(start, start + step)
        lifted = np.empty((len(near), k))
        lifted[:, p] = 1
        for j, column in enumerate(more, p + 1):
            lifted[:, j] = column[span]
        moves = signed_radii[span, None] * ((bars if len(bars) == 1 else bars[near]) * move)
        moves += centre
        rows = block[near]
        np.subtract(rows.toarray() if is_sparse(rows) else rows, moves, out=lifted[:, :p])
        lifted *= np.sqrt(weights[span])[:, None]
        gram += lifted.T @ lifted
    return gram
