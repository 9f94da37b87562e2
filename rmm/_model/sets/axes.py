"""How a norm's unit ball is stretched into a row's set: the linear maps z ↦ L_i z."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from ..._rows.rows import ArrayRows, Rows
from ..._support.memory import require_memory
from ..._support.types import Floats, Indices
from .norm import Norm

_IN_CACHE = 2**15  # entries of a temporary array


class Axes(ABC):
    """m maps from k coordinates to the p features: m is 1 if ``shared``, and n if not."""

    shared: bool
    diagonal: bool  # whether the maps only scale each feature, by its error bar
    stretches = True

    @abstractmethod
    def pull(self, w: Floats) -> Floats:
        """Each L_iᵀw: shape (m, k). If w has a row for each of n rows, shape (n, k)."""

    @abstractmethod
    def push(self, z: Floats) -> Floats:
        """Each L_i z_i, for z of shape (1, k) or (n, k)."""

    @abstractmethod
    def least_moves(self, weights: Floats, target: Floats) -> Floats:
        """Short z_i with Σ weights_i L_i z_i = target, as far as the axes reach it."""

    @abstractmethod
    def widths(self, norm: Norm, p: int) -> Floats:
        """How far each stretched ball extends along each feature: broadcasts to (m, p)."""

    @abstractmethod
    def factors(self, p: int) -> Floats:
        """The L_iᵀ as one array of shape (m, k, p)."""

    @abstractmethod
    def operator(self, p: int) -> Any:
        """The L_iᵀ stacked into a sparse matrix of shape (m·k, p)."""

    @abstractmethod
    def take(self, rows: Any) -> Axes: ...

    @abstractmethod
    def rescaled(self, factors: Floats) -> Axes:
        """The axes once each feature is multiplied by its positive factor."""

    def columns(self, ids: Indices) -> Axes:
        """The axes with only these features kept. It is asked only of bars."""
        raise NotImplementedError

    @property
    @abstractmethod
    def is_zero(self) -> bool: ...

    @property
    def magnitudes(self) -> Axes:
        """The |L_i|, in which nothing cancels: they bound rounding errors."""
        return self

    @abstractmethod
    def total_push(self, z: Floats) -> Floats:
        """Σ L_i z_i, for z of shape (m, k)."""

    def reach(self, norm: Norm, w: Floats) -> Floats:
        """Each ‖L_iᵀw‖ in the dual norm: shape (m,)."""
        return norm.dual(self.pull(w))

    def total_width(self, norm: Norm, p: int, weights: Floats) -> Floats:
        """The weighted sum over rows of ``widths``: shape (1,) or (p,)."""
        widths = self.widths(norm, p)
        return weights.sum() * widths[0] if self.shared else weights @ widths

    def as_rows(self, norm: Norm, p: int) -> Rows:
        """``widths``, to be read a block at a time."""
        return ArrayRows(self.widths(norm, p))

    def held(self, rows: Indices) -> Axes:
        """``take``, in memory even if these axes are streamed."""
        return self.take(rows)

    def plainest(self) -> tuple[float | Floats, Axes]:
        """A factor for each row, and simpler axes, whose product these are."""
        return 1.0, self

    def movable(self, p: int) -> tuple[Axes, int]:
        """The axes on the first q features, past which nothing moves; and q."""
        return self, p


class _Diagonal(Axes):
    diagonal = True

    def __init__(self, bars: Floats) -> None:
        self.bars = bars  # broadcasts to (m, p)

    def pull(self, w: Floats) -> Floats:
        return self.bars * w

    def push(self, z: Floats) -> Floats:
        return self.bars * z

    def total_push(self, z: Floats) -> Floats:
        return np.einsum("ij,ij->j", self.bars, z)

    def least_moves(self, weights: Floats, target: Floats) -> Floats:
        capacity = weights.sum() * self.bars[0] if self.shared else weights @ self.bars
        return (target / np.where(capacity > 0, capacity, np.inf))[None]

    def take(self, rows: Any) -> Axes:
        return self if self.shared else type(self)(self.bars[rows])

    def rescaled(self, factors: Floats) -> Axes:
        return type(self)(self.bars * factors)

    def widths(self, norm: Norm, p: int) -> Floats:
        return self.bars * norm.axis_reach(p)

    def factors(self, p: int) -> Floats:
        job = f"A {p:,} × {p:,} matrix for each of {len(self.bars):,} sets"
        require_memory(8.0 * len(self.bars) * p * p, job, "Use fewer features.")
        return self.bars[:, :, None] * np.eye(p)

    def operator(self, p: int) -> Any:
        from scipy.sparse import csr_array

        entries = np.broadcast_to(self.bars, (len(self.bars), p)).ravel()
        cell = np.arange(len(entries))
        return csr_array((entries, (cell, cell % p)))


class SharedBars(_Diagonal):
    """One bar a feature or, with none given, no stretch at all."""

    shared = True

    def __init__(self, bars: Floats | None = None) -> None:
        self.bars = np.ones((1, 1)) if bars is None else bars.reshape(1, -1)
        self.stretches = bars is not None

    def columns(self, ids: Indices) -> Axes:
        return self if self.bars.size == 1 else SharedBars(self.bars[:, ids])

    @property
    def is_zero(self) -> bool:
        return self.stretches and not self.bars.any()

    def plainest(self) -> tuple[float | Floats, Axes]:
        alike = self.stretches and (self.bars == self.bars[0, 0]).all()
        return (self.bars[0, 0], UNSTRETCHED) if alike else (1.0, self)


UNSTRETCHED = SharedBars()


class CellBars(_Diagonal):
    """One bar a cell. They are read as X is, so that boxes never need them whole."""

    shared = False
    _last_reach: tuple[tuple[Norm, bytes], Floats] | None = None

    def __init__(self, bars: Floats | Rows) -> None:
        self.rows = bars if isinstance(bars, Rows) else ArrayRows(bars)

    @cached_property
    def bars(self) -> Floats:  # type: ignore[override]
        return self.rows.whole()

    def take(self, rows: Any) -> Axes:
        every = np.arange(self.rows.shape[0])
        if np.array_equal(ids := every[rows], every):  # as in the proof of a solve cut short
            return self
        return CellBars(self.rows.subset(ids) if len(ids) else np.zeros((0, self.rows.shape[1])))

    def held(self, rows: Indices) -> Axes:
        if not self.rows.streamed:
            return self.take(rows)
        increasing, places = np.unique(rows, return_inverse=True)
        return CellBars(self.rows.take(increasing)[places])

    def columns(self, ids: Indices) -> Axes:
        return CellBars(self.rows.columns(ids))

    @property
    def is_zero(self) -> bool:
        # Bars that are not in memory count as present, since looking would cost a pass.
        return isinstance(self.rows, ArrayRows) and not (self.bars[:8].any() or self.bars.any())

    def reach(self, norm: Norm, w: Floats) -> Floats:
        if norm.separable:
            return self.rows.dot(np.abs(w))
        last, key = self._last_reach, (norm, w.tobytes())  # a proof asks again for the same w
        if last is None or last[0] != key:
            blocks = np.array_split(self.bars, 1 + self.bars.size // _IN_CACHE)
            reach = np.concatenate([norm.dual(block * w) for block in blocks])
            last = self._last_reach = key, reach
        return last[1]

    def total_width(self, norm: Norm, p: int, weights: Floats) -> Floats:
        return self.rows.weighted_sum(weights) * norm.axis_reach(p)

    def as_rows(self, norm: Norm, p: int) -> Rows:
        return self.rows if norm.symmetric else super().as_rows(norm, p)

    def plainest(self) -> tuple[float | Floats, Axes]:
        if not isinstance(self.rows, ArrayRows):  # looking would cost a pass
            return 1.0, self
        if _same_along_rows(self.bars):
            return self.bars[:, 0], UNSTRETCHED
        return 1.0, SharedBars(self.bars[0]) if _same_along_rows(self.bars.T) else self


class LazyBars(_Diagonal):
    """One bar a cell, as a Dask array. Posing makes ``CellBars`` of them, in step with X's rows."""

    shared = is_zero = False


class Factors(Axes):
    """Any linear maps, such as the square roots of covariance matrices."""

    diagonal = False

    def __init__(self, transposed: Floats) -> None:
        self._maps = np.ascontiguousarray(transposed)  # (m, k, p)
        self.shared = len(transposed) == 1

    def pull(self, w: Floats) -> Floats:
        if w.ndim == 2:
            return (self._maps @ w[:, :, None])[:, :, 0]
        return (self._maps.reshape(-1, len(w)) @ w).reshape(self._maps.shape[:2])

    def push(self, z: Floats) -> Floats:
        return z @ self._maps[0] if self.shared else (z[:, None] @ self._maps)[:, 0]

    def total_push(self, z: Floats) -> Floats:
        return z.ravel() @ self._maps.reshape(z.size, -1)

    def least_moves(self, weights: Floats, target: Floats) -> Floats:
        weights = weights.sum(keepdims=True) if self.shared else weights
        stacked = (np.sqrt(weights)[:, None, None] * self._maps).reshape(-1, len(target))
        sizes = np.linalg.norm(stacked, axis=0)
        sizes[sizes == 0] = 1
        stacked /= sizes
        return self.pull(np.linalg.lstsq(stacked.T @ stacked, target / sizes)[0] / sizes)

    def widths(self, norm: Norm, p: int) -> Floats:
        m, k, _ = self._maps.shape
        return norm.dual(self._maps.transpose(0, 2, 1).reshape(m * p, k)).reshape(m, p)

    def factors(self, p: int) -> Floats:
        return self._maps

    def operator(self, p: int) -> Any:
        from scipy.sparse import csr_array

        return csr_array(self._maps.reshape(-1, p))

    def take(self, rows: Any) -> Axes:
        return self if self.shared else Factors(self._maps[rows])

    def rescaled(self, factors: Floats) -> Axes:
        return Factors(self._maps * factors)

    @property
    def is_zero(self) -> bool:
        return not self._maps.any()

    @cached_property
    def magnitudes(self) -> Axes:
        return Factors(np.abs(self._maps))


class Leading(Axes):
    """Other axes on the first q features. The rest are exact, and cost a row's set nothing."""

    diagonal = False

    def __init__(self, inner: Axes, q: int, p: int) -> None:
        self._inner, self._q, self._p, self.shared = inner, q, p, inner.shared

    def _padded(self, array: Floats) -> Floats:
        array = np.broadcast_to(array, (*array.shape[:-1], self._q))
        job = f"Holding the sets of {len(array):,} rows with all {self._p:,} features"
        require_memory(8.0 * array.size / self._q * self._p, job, "Merge the rare categories.")
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, self._p - self._q)])

    def pull(self, w: Floats) -> Floats:
        return self._inner.pull(w[..., : self._q])

    def push(self, z: Floats) -> Floats:
        return self._padded(self._inner.push(z))

    def total_push(self, z: Floats) -> Floats:
        return self._padded(self._inner.total_push(z))

    def least_moves(self, weights: Floats, target: Floats) -> Floats:
        return self._inner.least_moves(weights, target[: self._q])

    def widths(self, norm: Norm, p: int) -> Floats:
        return self._padded(self._inner.widths(norm, self._q))

    def total_width(self, norm: Norm, p: int, weights: Floats) -> Floats:
        return self._padded(self._inner.total_width(norm, self._q, weights))

    def factors(self, p: int) -> Floats:
        return self._padded(self._inner.factors(self._q))

    def operator(self, p: int) -> Any:
        matrix = self._inner.operator(self._q)
        matrix.resize((matrix.shape[0], p))
        return matrix

    def movable(self, p: int) -> tuple[Axes, int]:
        return self._inner, self._q

    def take(self, rows: Any) -> Axes:
        return Leading(self._inner.take(rows), self._q, self._p)

    def rescaled(self, factors: Floats) -> Axes:
        return Leading(self._inner.rescaled(factors[: self._q]), self._q, self._p)

    @property
    def is_zero(self) -> bool:
        return self._inner.is_zero

    @property
    def magnitudes(self) -> Axes:
        return Leading(self._inner.magnitudes, self._q, self._p)


def _same_along_rows(table: Floats) -> bool:
    """A glance at one corner usually spares reading the whole table."""
    return all((part == part[:, :1]).all() for part in (table[:8, :8], table))
