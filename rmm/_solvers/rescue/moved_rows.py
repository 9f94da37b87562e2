"""X with each column shifted and scaled: a copy in memory, and a view if X is streamed."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ..._data.rows import ArrayRows, Rows
from ..._support.types import Floats, Indices, Matrix

T = TypeVar("T")


def moved(rows: Rows, centre: Floats, factors: Floats) -> Rows:
    """(X − centre) ⊙ factors. In sparse X, only a column without zeros may have a centre."""
    if rows.streamed:
        return _MovedRows(rows, partial(_move, centre, factors))
    if not rows.sparse:
        return ArrayRows(_move(centre, factors, rows.whole()))
    X = rows.whole().copy()
    X.sum_duplicates()
    X.data = _move(centre[X.indices], factors[X.indices], X.data)
    return ArrayRows(X)


class _MovedRows(Rows):
    streamed = True

    def __init__(self, rows: Rows, move: Callable[[Matrix], Matrix]) -> None:
        self._rows, self._move = rows, move
        self.shape, self.capacity = rows.shape, rows.capacity

    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        return self._rows.fold(partial(_on_moved, task, self._move), merge, *vectors)

    def take(self, ids: Indices) -> Matrix:
        return self._move(self._rows.take(ids))

    def sample(self, signs: Floats, count: int) -> tuple[Indices, Matrix]:
        ids, block = self._rows.sample(signs, count)
        return ids, self._move(block)

    def subset(self, ids: Indices) -> Rows:
        return _MovedRows(self._rows.subset(ids), self._move)

    def whole(self) -> Matrix:
        return self._move(self._rows.whole())


def _move(centre: Floats, factors: Floats, block: Matrix) -> Matrix:
    return (block - centre) * factors


def _on_moved(
    task: Callable[..., T], move: Callable[[Matrix], Matrix], block: Matrix, *rest: Any
) -> T:
    return task(move(block), *rest)
