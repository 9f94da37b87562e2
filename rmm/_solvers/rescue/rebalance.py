"""Correct the multipliers so that their sum u meets the classifier's gradient to rounding error.

Under a large C or large columns, u is a small difference of huge terms. Multipliers that are right
to ten digits then prove nothing, though a change in their last digits would.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._certificate.constrained import dual_of
from ..._certificate.dual import Dual
from ..._certificate.verdict import Verdict
from ..._support.types import Floats

_ROUNDS = 4
_SPARE = 0.2  # of ``tol``, given up by each of the three ways of aiming inside
_MOST_WORK = 2e9  # multiplications in a round, which cannot be interrupted
_MOST_ENTRIES = 2**23  # of the rows in the proof, which are held dense


def rebalanced(verdict: Verdict) -> Iterator[Candidate]:
    """Better multipliers for the same classifier, by iterative refinement in compensated sums."""
    primal, dual, tol = verdict.primal, verdict.dual, verdict.tol
    (n, p), ids = dual.problem.shape, dual.ids
    multipliers = dual.multipliers
    entries = (len(ids) + p + (0 if multipliers is None else np.count_nonzero(multipliers))) * p
    if primal is None or not len(ids) or entries > _MOST_ENTRIES or entries * p > _MOST_WORK:
        return
    part, w = dual.problem.part(ids), primal.w
    value = primal.length**2 if part.loss.hard else primal.nominal
    # Aiming a little inside the sets and the ℓ1 threshold leaves them room to absorb rounding.
    spare, lasso = _SPARE * tol * value, part.penalty.lasso
    inside = 1 - spare / max(float(dual.weights @ part.sets.reach(w)), 2 * spare)
    lasso *= 1 - spare / max(lasso * float(np.abs(w).sum()), 2 * spare)
    penalty = replace(part.penalty, lasso=lasso)
    part = replace(part, sets=part.sets.scaled(inside), penalty=penalty)
    # Without a ridge, any excess of u costs its share of the whole objective.
    softness = penalty.ridge or (tol * penalty.lasso) ** 2 / value
    weights, moves = dual.weights, dual.moves
    if (weights == part.loss.most_alpha).any():  # such rows could take no part in a correction
        weights = weights * (1 - _SPARE * tol)
    for _ in range(_ROUNDS):
        dual = dual_of(part, np.arange(len(ids)), weights, w, moves, multipliers)
        (weights, multipliers), moves = _corrected(dual, w, softness), dual.sharp_moves
        yield Candidate.on_rows(ids, weights, inside * moves, n, multipliers)


def _corrected(dual: Dual, w: Floats, softness: float) -> tuple[Floats, Floats | None]:
    """α and λ after the balanced step δ of least Σ δ_i²/room_i + ‖what u misses by‖²/softness."""
    problem, penalty, u = dual.problem, dual.problem.penalty, dual.sharp_sum
    room = np.minimum(dual.weights, problem.loss.most_alpha - dual.weights)
    binding = (w != 0) | (penalty.excess(u) > 2 * dual.sharp.error)
    if not room.any() or not binding.any():
        return dual.weights, dual.multipliers
    missed = np.where(w != 0, u - penalty.ridge * w - penalty.lasso * np.sign(w), penalty.shrink(u))
    X = problem.rows.dense()
    signs, centre, multipliers = (
        problem.signs,
        X[room.argmax()] * problem.fit_intercept,
        dual.multipliers,
    )
    points = (signs[:, None] * (X - centre) - problem.sets.steps(dual.sharp_moves))[:, binding]
    if problem.constraints is not None and multipliers is not None:
        # A row that pulls is one more point, of such a size that its weight is the largest.
        pulling, linear = np.flatnonzero(multipliers), problem.constraints.on_moved(centre, 1.0)
        pulls = multipliers[pulling] / room.max()
        points = np.vstack([points, -pulls[:, None] * linear.A[pulling].toarray()[:, binding]])
        signs, room = (
            np.append(signs, -pulls * linear.a[pulling]),
            np.pad(room, (0, len(pulls)), "maximum"),
        )
    if problem.fit_intercept:
        points -= np.outer(signs, (room * signs) @ points / (room @ signs**2))
    root = np.sqrt(room)
    system = np.vstack([root[:, None] * points, np.sqrt(softness) * np.eye(points.shape[1])])
    sizes = np.linalg.norm(system, axis=0)
    shortest = np.linalg.lstsq((system / sizes).T, -missed[binding] / sizes)[0]
    step, more = np.split(root * shortest[: len(root)], [len(X)])
    if multipliers is not None:
        multipliers = multipliers + spread(pulling, pulls * more, len(multipliers))
    return dual.weights + step, multipliers
