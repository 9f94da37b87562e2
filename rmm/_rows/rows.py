"""All that solvers and the judge ask of X, built on one pass over blocks of rows."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np

from .._support.kinds import is_sparse
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .finite import check_finite

T = TypeVar("T")

_CONVERT_WHOLE = 2**23  # entries; a larger X of another dtype is converted a block at a time
_GATHER = 2**22  # entries, the most that ``gathers`` lets be copied
_STRETCH = 2**19  # entries whose squares are summed together: the fewer, the tighter ``longest`` is
_BLOCK = 2**17  # entries in such a block, which then stays in cache


class Rows(ABC):
    """A matrix that is read a block of rows at a time."""

    shape: tuple[int, int]
    streamed = False  # whether a pass is costly and the whole matrix out of reach
    capacity = 0  # if streamed, how many rows may be held at a time
    sparse = False
    _norms: tuple[float, float] | None = None  # ``size`` and ``longest``
    _last_dot: tuple[bytes, Floats] | None = None

    @abstractmethod
    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        """One pass: merge, in row order, each ``task(block, first_row, *slices of vectors)``.

        Blocks are float64. ``merge`` may be applied to its own results.
        """

    @abstractmethod
    def take(self, ids: Indices) -> Matrix:
        """A float64 copy of the rows with these increasing indices."""

    @abstractmethod
    def subset(self, ids: Indices) -> Rows:
        """The same kind of matrix, with only the rows with these increasing indices."""

    def surveyed_subset(self, ids: Indices) -> Rows:
        """``subset``, which inherits the bounds on its size and so needs no pass of its own."""
        rows = self.subset(ids)
        rows._norms = self._surveyed()
        return rows

    def columns(self, ids: Indices) -> Rows:
        """A copy of these columns, held in memory."""
        return ArrayRows(self.fold(lambda block, _: _columns(block, ids), join))

    @abstractmethod
    def whole(self) -> Matrix:
        """All of X in float64, dense or CSR. Not to be written to."""

    def dense(self) -> Floats:
        """``whole``, as a dense array."""
        return self.whole().toarray() if self.sparse else self.whole()

    def survey(self) -> None:
        """Check that every entry is finite, and of a size whose square is too."""
        self._accept_size(*self.fold(squares_in, merge_each(sum, max)))

    @property
    def size(self) -> float:
        """A bound on the Frobenius norm."""
        return self._surveyed()[0]

    @property
    def longest(self) -> float:
        """A bound on the length of every row."""
        return self._surveyed()[1]

    @property
    def width(self) -> int:
        """The most products that are summed in a row's score."""
        return self.shape[1]

    @property
    def entries(self) -> int:
        """How many numbers a pass reads."""
        return int(self.whole().nnz) if self.sparse else self.shape[0] * self.shape[1]

    def gathers(self, count: int) -> bool:
        """Whether copying out this many rows beats a pass over them all."""
        return 8 * count <= self.shape[0] and 0 < count * self.width <= _GATHER

    def _surveyed(self) -> tuple[float, float]:
        if self._norms is None:
            self._keep_norms(*self.fold(squares_in, merge_each(sum, max)))
        assert self._norms is not None
        return self._norms

    def _keep_norms(self, squares: float, most: float) -> None:
        self._norms = math.sqrt(squares), math.sqrt(most)

    def _accept_size(self, squares: float, most: float) -> None:
        """``most`` is the largest sum of squares in any one stretch of rows."""
        if squares > 1e280 or 0 < squares < 1e-280:
            raise ValueError(
                f"X's entries are too {'large' if squares > 1 else 'small'} to be squared in "
                "float64. Multiply X and eps by one number that brings them nearer to 1."
            )
        self._keep_norms(squares, most)

    def sample(self, signs: Floats, count: int) -> tuple[Indices, Matrix]:
        """About ``count`` rows spread over X, both classes among them."""
        ids = sample_ids(signs, count)
        return ids, self.take(ids)

    def dot(self, w: Floats) -> Floats:
        """X·w, not to be written to. Asking again for the last w costs no pass."""
        last, key = self._last_dot, w.tobytes()  # read once, since threads may share these rows
        if last is None or last[0] != key:
            last = self._last_dot = key, self._product(w)
        return last[1]

    def _product(self, w: Floats) -> Floats:
        return self.fold(lambda block, _: block @ w, join)

    def dot_and(
        self, w: Floats, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any
    ) -> tuple[Floats, T]:
        """X·w and, in the same pass, a fold of ``task(block, first_row, block·w, *slices)``."""

        def both(block: Matrix, first_row: int, *slices: Any) -> tuple[Floats, T]:
            product = block @ w
            return product, task(block, first_row, product, *slices)

        product, result = self.fold(both, merge_each(join, merge), *vectors)
        self._last_dot = w.tobytes(), product
        return product, result

    def weighted_sum(self, weights: Floats) -> Floats:
        """Xᵀ·weights for weights of shape (n,), or its transpose for several, of shape (n, k)."""
        return self.fold(lambda block, _, part: part.T @ block, partial(reduce, np.add), weights)


class ArrayRows(Rows):
    """A dense array of any real dtype and layout, or a CSR array."""

    def __init__(self, X: Matrix) -> None:
        self.shape = X.shape
        self.sparse = is_sparse(X)
        self._ready = self.sparse or (X.dtype == np.float64 and X.flags.forc and X.flags.aligned)
        if not self._ready and X.size <= _CONVERT_WHOLE:
            X, self._ready = X.astype(np.float64), True
        self._X = X

    @cached_property
    def width(self) -> int:
        return int(np.diff(self._X.indptr).max()) if self.sparse else self.shape[1]

    def _product(self, w: Floats) -> Floats:
        return self._X.dot(w) if self._ready else super()._product(w)

    def weighted_sum(self, weights: Floats) -> Floats:
        if weights.ndim == 2 and self._ready:  # BLAS is slow on a matrix of so few columns
            return np.array([column @ self._X for column in weights.T])
        return super().weighted_sum(weights)

    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        if self._ready:
            return task(self._X, 0, *vectors)
        parts: list[T] = []
        step = max(16, _BLOCK // self.shape[1])
        for start in range(0, self.shape[0], step):
            block = self._X[start : start + step].astype(np.float64)
            parts.append(task(block, start, *(v[start : start + step] for v in vectors)))
            if len(parts) == 64:  # p × p sums must not pile up
                parts = [merge(parts)]
        return merge(parts)

    def take(self, ids: Indices) -> Matrix:
        block = rows_of(self._X, ids)
        return block if self.sparse else np.ascontiguousarray(block, dtype=np.float64)

    def subset(self, ids: Indices) -> Rows:
        if not self.sparse:
            job = f"Copying the {len(ids):,} rows of X that have a positive weight"
            require_memory(len(ids) * self.shape[1] * self._X.itemsize, job, "Use a Dask array.")
        return ArrayRows(rows_of(self._X, ids))

    def whole(self) -> Matrix:
        return self._X if self._ready else self._X.astype(np.float64)


def rows_of(X: Matrix, rows: Any) -> Matrix:
    """``X[rows]``, by way of ``take`` where that applies, since it is several times as fast."""
    are_indices = isinstance(rows, np.ndarray) and rows.dtype.kind == "i"
    if are_indices and type(X) is np.ndarray and X.flags.c_contiguous:
        return X.take(rows, axis=0)
    return X[rows]


def sample_ids(signs: Floats, count: int) -> Indices:
    """One row from each of ``count`` equal stretches, always the same, plus one of each class."""
    n = len(signs)
    if count >= n:
        return np.arange(n)
    spots = (np.arange(count) + np.random.default_rng(0).random(count)) * (n / count)
    ids = np.minimum(spots.astype(np.intp), n - 1)
    if np.ptp(signs[ids]) == 0:
        ids = np.sort(np.append(ids, np.argmax(signs != signs[ids[0]])))
    return ids[np.diff(ids, prepend=-1) > 0]


def sum_of_squares(block: Matrix, first_row: int) -> float:
    """Σ x², which is finite only if every entry is: so validation is one BLAS call."""
    entries = block.data if is_sparse(block) else block.ravel(order="K")
    squares = float(np.vdot(entries, entries))  # which, unlike @, does not warn of overflow
    if not squares < np.inf:
        check_finite(block, "X", first_row)
    return 5e-324 if squares == 0 and entries.any() else squares


def squares_in(block: Matrix, first_row: int) -> tuple[float, float]:
    """Σ x², and the most that any stretch of whole rows adds to it."""
    step = 1 + _STRETCH // block.shape[1]
    if block.shape[0] <= step or is_sparse(block) or not block.flags.c_contiguous:
        return (total := sum_of_squares(block, first_row)), total
    parts = [sum_of_squares(block[i : i + step], first_row + i) for i in range(0, len(block), step)]
    return sum(parts), max(parts)


def join(parts: list[Any]) -> Any:
    """Merge the blocks' results by putting them end to end."""
    return np.concatenate(parts)


def merge_each(*merges: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    """Merge the blocks' results, which are tuples, with one function for each entry."""
    return lambda parts: tuple(merge([part[i] for part in parts]) for i, merge in enumerate(merges))


def _columns(block: Matrix, ids: Indices) -> Matrix:
    return block[:, ids] if is_sparse(block) else block.take(ids, axis=1)
