"""Take a nearly optimal soft-margin point under ℓ2 radii to rounding error."""

from collections.abc import Iterator

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem

_SPARE_ROWS = 200  # on the hinge, beyond 3p: with more, polishing costs more than it saves
_DAMPING = 1e-13  # of the diagonal: just above its rounding error


def can_polish(problem: Problem) -> bool:
    return problem.is_round and not problem.loss.hard and not problem.loss.smooth


def polished(problem: Problem, candidate: Candidate, verdict: Verdict) -> Iterator[Candidate]:
    """Newton's method on the optimality conditions, with each row kept on its side of the hinge.

    The conditions are eq. (20), y·α = 0, and a margin of 1 for the rows with 0 < α < C.
    """
    costs, (_, p) = problem.costs, problem.shape
    if verdict.w is None or not verdict.w @ verdict.w > 0:
        return
    X, signs, radii = problem.rows.whole(), problem.signs, problem.sets.radii
    w, b = verdict.w, verdict.b
    excess = problem.margins(w, b) - 1
    outside = candidate.alpha < excess * np.minimum(costs, candidate.alpha.max())
    inside = costs - candidate.alpha < -excess * costs
    free = np.flatnonzero(~outside & ~inside)
    if len(free) > 3 * p + _SPARE_ROWS:
        return
    alpha = np.where(outside, 0.0, np.where(inside, costs, candidate.alpha))
    rows = signs[free, None] * X[free]
    system = np.zeros((p + 1 + len(free),) * 2)
    for _ in range(2):
        length = float(np.linalg.norm(w))
        unit, shrink = w / length, float(radii @ alpha) / length
        slopes = np.column_stack(
            [rows - np.outer(radii[free], unit), signs[free] * problem.fit_intercept]
        )
        system[:p, :p] = (1 + shrink) * np.eye(p) - shrink * np.outer(unit, unit)
        system[p + 1 :, : p + 1], system[: p + 1, p + 1 :] = -slopes, -slopes.T
        # A touch of damping picks the nearest α where tied rows leave it undetermined.
        tail = np.arange(p, len(system))
        system[tail, tail] = _DAMPING * np.append(
            1.0, -(slopes**2).sum(axis=1) / (1 + shrink) - 1e-99
        )
        residual = np.concatenate(
            [
                (alpha * signs) @ X - (1 + shrink) * w,
                [alpha @ signs * problem.fit_intercept],
                rows @ w + signs[free] * b - radii[free] * length - 1,
            ]
        )
        try:
            change = np.linalg.solve(system, residual)
        except np.linalg.LinAlgError:
            return
        w, b = w + change[:p], b + change[p]
        alpha[free] += change[p + 1 :]
        if not w @ w > 0:
            return
    yield Candidate(w, alpha)
