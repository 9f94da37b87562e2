"""What a Newton step needs of the data, gathered in one pass over X and its bars."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._model.problem import Problem
from ..._rows.rows import Rows, add, join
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
    rows, sets, bars = problem.rows, problem.sets, bars_of(problem)
    task = partial(_in_block, point=point, tangent=tangent, derivatives=derivatives)
    vectors: list[Any] = [problem.signs, problem.costs, sets.radii]
    if sets.shared:
        task = partial(task, bars=bars.whole())
    else:
        vectors.append(bars if bars.streamed else bars.whole())
    if product is None or rows.streamed:
        product, (reach, sums) = rows.dot_and(point.w, task, _merge, *vectors)
    else:
        reach, sums = rows.fold(task, _merge, product, *vectors)
    return product, sets.radii * (tangent.size if sets.shared else reach), Sums(*sums)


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


def _in_block(
    block: Matrix,
    first_row: int,
    product: Floats,
    signs: Floats,
    costs: Floats,
    radii: Floats,
    bars: Floats,
    *,
    point: Point,
    tangent: Tangent,
    derivatives: Derivatives,
) -> tuple[Floats, tuple]:
    per_cell = np.ndim(tangent.size) > 0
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
    imbalance = float(signed.sum())
    correlation = signed @ block - imbalance * point.centre
    total = float(alpha.sum())
    return sizes, Sums(correlation, extent, total, imbalance, gram[:-1, :-1], gram[-1, :-1])


def _merge(parts: list[tuple[Floats, tuple]]) -> tuple[Floats, tuple]:
    return join([part[0] for part in parts]), add([part[1] for part in parts])
