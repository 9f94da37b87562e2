"""An exact active-set solver for the hard margin under ℓ2 radii, fed rows a batch at a time."""

from __future__ import annotations

import numpy as np

from ..._certificate.candidate import Candidate, spread
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..._support.types import Floats, Indices
from ..reductions.scaling import centre_of
from . import pivot_kernels as kernels

_POOL = 64  # rows checked at each pivot; the whole batch is checked only between pools
_MOST_IDLE = 30  # pools without a lower margin, after which rounding is taken to be cycling
_FINEST = 1e-13  # of the margin: a shortfall that float64 can still show
_WORK_PER_CALL = 2e8  # multiplications between checks of the clock and of Ctrl-C


class ActiveSet:
    """The optimum over the rows seen so far. Its factors carry over from batch to batch."""

    _A: Floats  # the rows that are held, as ``_load`` leaves them
    _eps: Floats
    _ids: Indices

    def __init__(self, shape: tuple[int, int], fit_intercept: bool) -> None:
        n, self._p = shape
        self._intercept = fit_intercept
        width = self._p + fit_intercept
        room = min(n, width) + 1
        need = 8.0 * room * (2 * width + room)
        require_memory(need, "The active set's factorisation", "Use fewer rows or features.")
        self._local = np.zeros(room, dtype=np.intp)  # the support, as rows of the current batch
        self._alpha = np.zeros(room)
        self._u = np.zeros(width)
        Q, R = np.empty((room, width)), np.empty((room, room))
        P, work = np.empty((3, room)), np.empty((3, room))
        self._support = Q, R, P, self._local, self._alpha, self._u, work  # a ``kernels.Support``
        self._size = 0
        self._centre, self._lift = np.zeros(self._p), 1.0
        self.margin = np.inf  # of the support; no classifier does better
        self._least, self._idle = np.inf, 0
        self.slack = 0.0  # a shortfall below this is rounding error
        self.stuck = False  # no margin is left, or no progress can be made

    @property
    def w(self) -> Floats:
        return self._u[: self._p].copy()

    @property
    def b(self) -> float:
        return float(self._u[-1] * self._lift - self._centre @ self.w) if self._intercept else 0.0

    def candidate(self, n: int, w: Floats | None) -> Candidate:
        support = self._ids[self._local[: self._size]]
        alpha = spread(support, self._alpha[: self._size], n)
        return Candidate(self.w if w is None and self.margin > 0 else w, alpha)

    def absorb(self, batch: Problem, ids: Indices, budget: Budget) -> None:
        """Solve over the present support and a batch, whose rows are known by ``ids``."""
        self._load(batch, ids)
        A, eps = self._A, self._eps
        held = (A, eps, self._intercept), self._support
        while not self.stuck and (self._size == 0 or not budget.exhausted):
            slack = self.slack
            if self._size == 0:
                pool = self._first_pool(batch)
            else:
                shortfall = self.margin - (A.dot(self._u) - eps)
                shortfall[self._local[: self._size]] = 0
                (pool,) = (shortfall > slack).nonzero()
                if not len(pool):
                    return
                if len(pool) > _POOL:
                    pool = pool[np.argpartition(-shortfall[pool], _POOL)[:_POOL]]
                    # Rows outside the pool deserve a turn before it is worked to exhaustion.
                    slack = max(slack, 0.5 * float(shortfall[pool].min()))
            most = budget.allow(1 + int(_WORK_PER_CALL / (4 * A.shape[1] * (self._size + 100))))
            state, self._size, self.margin, pivots = kernels.pivot(
                held, self._size, self.margin, pool, slack, most
            )
            budget.spend(pivots)
            self.stuck = state in (kernels.NO_MARGIN, kernels.STALLED)
            if state != kernels.NO_MARGIN:
                self.margin, noise = kernels.refine(held, self._size, self.margin)
                self.slack = max(4 * noise + _FINEST * self.margin, 2 * slack * (pivots == 0))
                self._idle = 0 if self.margin < self._least else self._idle + 1
                self._least = min(self._least, self.margin)
                self.stuck |= not self.margin > 0 or self._idle > _MOST_IDLE

    def _load(self, batch: Problem, ids: Indices) -> None:
        """The support's rows, then the batch's: centred, signed and, for an intercept, lifted."""
        X, k = batch.rows.dense(), self._size
        A = np.empty((k + len(X), len(self._u)))
        if self._intercept and not k:
            self._centre = centre_of(X)
        kernels.signed_rows(X, self._centre, batch.signs, A[k:])
        if self._intercept:
            if not k:
                few = A[:: 1 + len(A) // 32, :-1]
                sizes = np.sort(np.sqrt(np.vecdot(few, few)))
                self._lift = float(sizes[len(sizes) * 7 // 8]) / 2 or float(sizes[-1]) or 1.0
            A[k:, -1] = self._lift * batch.signs
        eps = batch.sets.radii.copy()
        if k:
            held = self._local[:k]
            A[:k], eps = self._A[held], np.concatenate([self._eps[held], eps])
            ids = np.concatenate([self._ids[held], ids])
            self._local[:k] = np.arange(k)
        self._A, self._eps, self._ids = A, eps, ids

    def _first_pool(self, batch: Problem) -> Indices:
        """The rows nearest to the boundary of the class means, led by the starters."""
        margins = np.empty(len(self._eps))
        kernels.first_margins(self._A, self._eps, self._p, margins)
        order = margins.argsort()
        if self._intercept:
            other = int(np.argmax(batch.signs[order] != batch.signs[order[0]]))
            order[[1, other]] = order[[other, 1]]
        return order[: 2 * _POOL]
