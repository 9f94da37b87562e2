"""How a problem changes with the multiple k of its sets."""

from __future__ import annotations

import numpy as np

from ..._model.posing import PosedProblem
from ..._model.problem import Problem
from ..._model.sets import Set
from ..._solvers.reductions.scaling import without_large_offset
from ..._support.kinds import is_sparse
from ..._support.types import Floats, Matrix
from .unlimited import survives_any_scale, survives_endless_moves


class Growth:
    """Sets whose reach is k times that at k = 1."""

    first = 0.0  # the multiple from which the search starts

    @staticmethod
    def of(posed: PosedProblem) -> Growth:
        return Growth(posed) if posed.lopsided is None else _Lopsided(posed, *posed.lopsided)

    def __init__(self, posed: PosedProblem) -> None:
        self._problem = _centred(posed.problem)

    def at(self, scale: float) -> Problem:
        return self._problem.with_eps_times(scale)

    def rates(self, scale: float, w: Floats) -> Floats:
        """A bound on how fast each row's margin falls with k, from this scale on."""
        return self._problem.sets.reach(w)

    def is_unlimited(self) -> bool:
        return survives_any_scale(self._problem)


class _Lopsided(Growth):
    """Intervals whose two sides grow at their own rates, each until it is clipped."""

    first = 1e-100  # not 0, since an infinite bar has its full size at any multiple above that
    _STEP = 1e-6

    def __init__(self, posed: PosedProblem, stated: Set, X: Matrix) -> None:
        self._posed, self._stated, self._X = posed, stated, X

    def at(self, scale: float) -> Problem:
        return _centred(self._posed.with_eps_times(scale).problem)

    def rates(self, scale: float, w: Floats) -> Floats:
        """A side's growth only slows, so its rate just before this scale bounds all later ones."""
        step = self._STEP * scale
        now, before = ((k * self._stated)._moves(self._X) for k in (scale, scale - step))
        down, up = (
            np.broadcast_to((a - b) / step, self._X.shape) for a, b in zip(now, before, strict=True)
        )
        rising, falling = np.maximum(w, 0), np.maximum(-w, 0)
        positive, kept = self._posed.whole.signs > 0, self._posed.kept
        rates = np.where(positive, down @ rising + up @ falling, up @ rising + down @ falling)
        return rates if kept is None else rates[kept]

    def is_unlimited(self) -> bool:
        far, further = ((k * self._stated)._moves(self._X) for k in (1e50, 2e50))
        down, up = (np.where(a == b, a, np.inf) for a, b in zip(far, further, strict=True))
        X = self._X.toarray() if is_sparse(self._X) else self._X
        return survives_endless_moves(self._posed.problem, X, down, up)


def _centred(problem: Problem) -> Problem:
    dense = not problem.rows.sparse and not problem.rows.streamed
    may_move = problem.fit_intercept and dense and problem.constraints is None
    return without_large_offset(problem) if may_move else problem
