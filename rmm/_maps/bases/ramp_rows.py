"""The matrix of all ramps, worked out as it is read. Only the ends of the intervals are stored."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._rows.rows import ArrayRows, Rows
from ..._support.jit import inner_kernel, kernel
from ..._support.memory import require_memory
from ..._support.messages import Message, Option
from ..._support.types import Floats, Indices

T = TypeVar("T")

_BLOCK = 2**21  # entries that a pass forms at a time


class _Ramps(NamedTuple):
    """m of the ramps, on n rows, as the kernels take them."""

    low: Floats  # (p, n)
    high: Floats  # (p, n)
    sign: float
    sources: Indices  # (m,): each ramp's column
    starts: Floats  # (m,): the knot at which it begins to rise
    heights: Floats  # (m,): half of its rise


class RampRows(Rows):
    """(φ(high) + sign × φ(low))/2: the midpoints of the boxes if sign is 1, their bars if −1.

    ``low`` and ``high`` have shape (p, n), and are on the scale on which the knots are 0, 1, ….
    """

    def __init__(self, low: Floats, high: Floats, n_ramps: Indices, sign: float) -> None:
        self._low, self._high, self._sign = low, high, sign
        self._sources = np.repeat(np.arange(len(n_ramps)), n_ramps)
        firsts = np.cumsum(n_ramps) - n_ramps
        self._starts = np.arange(len(self._sources), dtype=np.float64) - firsts[self._sources]
        self._heights = 0.5 / np.sqrt(n_ramps)[self._sources]
        self.shape = low.shape[1], len(self._sources)
        # A column's ramps have a length of at most 1, so no pass is needed to bound the norms.
        self._keep_norms(float(low.size), float(len(low)))

    def survey(self) -> None:
        """Every entry lies between 0 and 1."""

    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        n, step, parts = self.shape[0], max(64, _BLOCK // self.shape[1]), []
        for start in range(0, n, step):
            block = self.take(np.arange(start, min(n, start + step)))
            parts.append(task(block, start, *(v[start : start + step] for v in vectors)))
            if len(parts) == 4:  # p × p sums must not pile up
                parts = [merge(parts)]
        return merge(parts)

    def take(self, ids: Indices) -> Floats:
        return self.subset(ids).whole()

    def subset(self, ids: Indices) -> RampRows:
        rows = copy.copy(self)
        rows._low, rows._high = self._low.take(ids, axis=1), self._high.take(ids, axis=1)
        rows.shape, rows._last_dot = (len(ids), self.shape[1]), None
        return rows

    def columns(self, ids: Indices) -> Rows:
        return ArrayRows(self._formed(ids))

    def whole(self) -> Floats:
        return self._formed(np.arange(self.shape[1]))

    def weighted_sum(self, weights: Floats) -> Floats:
        if weights.ndim == 2:
            return np.array([self.weighted_sum(column) for column in weights.T])
        ids = np.flatnonzero(weights)
        return _sums(self._ramps(slice(None)), ids, np.asarray(weights[ids], dtype=np.float64))

    def _product(self, w: Floats) -> Floats:
        ids = np.flatnonzero(w)
        return _scores(self._ramps(ids), w[ids])

    def _formed(self, ids: Indices) -> Floats:
        job = f"Forming {len(ids):,} ramps for {self.shape[0]:,} rows"
        cure = Message("Lower ", Option("n_ramps"), ", or use fewer columns.")
        require_memory(8.0 * len(ids) * self.shape[0], job, cure)
        out = np.empty((self.shape[0], len(ids)))
        _form(self._ramps(ids), out)
        return out

    def _ramps(self, ids: Indices | slice) -> _Ramps:
        ramps = self._sources[ids], self._starts[ids], self._heights[ids]
        return _Ramps(self._low, self._high, self._sign, *ramps)


@inner_kernel
def _rise(low: float, high: float, sign: float, start: float) -> float:
    return min(max(high - start, 0.0), 1.0) + sign * min(max(low - start, 0.0), 1.0)


@kernel
def _form(ramps: _Ramps, out: Floats) -> None:
    """Write the matrix into ``out``, of shape (n, m)."""
    low, high, sign, sources, starts, heights = ramps
    for i in range(low.shape[1]):
        for c in range(len(sources)):
            out[i, c] = heights[c] * _rise(low[sources[c], i], high[sources[c], i], sign, starts[c])


@kernel
def _scores(ramps: _Ramps, w: Floats) -> Floats:
    """The matrix times w, of shape (m,): shape (n,)."""
    low, high, sign, sources, starts, heights = ramps
    scores = np.zeros(low.shape[1])
    for c in range(len(sources)):
        lows, highs, start, factor = low[sources[c]], high[sources[c]], starts[c], heights[c] * w[c]
        for i in range(len(scores)):
            scores[i] += factor * _rise(lows[i], highs[i], sign, start)
    return scores


@kernel
def _sums(ramps: _Ramps, ids: Indices, weights: Floats) -> Floats:
    """The sum of the rows ``ids``, each times its weight: shape (m,).

    Their ends are gathered once for all of a column's ramps.
    """
    low, high, sign, sources, starts, heights = ramps
    sums, lows, highs = np.zeros(len(sources)), np.empty(len(ids)), np.empty(len(ids))
    for c in range(len(sources)):
        if c == 0 or sources[c] != sources[c - 1]:
            from_low, from_high = low[sources[c]], high[sources[c]]
            for i in range(len(ids)):
                lows[i], highs[i] = from_low[np.uintp(ids[i])], from_high[np.uintp(ids[i])]
        start, total = starts[c], 0.0
        for i in range(len(weights)):
            total += weights[i] * _rise(lows[i], highs[i], sign, start)
        sums[c] = heights[c] * total
    return sums
