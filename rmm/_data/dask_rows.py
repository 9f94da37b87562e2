"""X as a Dask array: each pass is one task per block, merged in a tree on the workers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import dask
import numpy as np
from dask.delayed import Delayed
from dask.task_spec import List, Task, TaskRef

from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .dask_order import check_fingerprint, fingerprint, floats, in_step, is_pinned
from .dask_vectors import Slice, travelling
from .rows import Rows, join, sample_ids, sum_of_squares
from .validation import is_dask, is_sparse

T = TypeVar("T")

_WORKING_SET = 2**23  # entries of X that the driver asks for at a time: 64 MiB
_FAN_IN = 8
_ONLY_L2 = (
    "With a Dask X, eps must be ℓ2 radii: a scalar or one per row, with norm='l2'. For other sets, "
    "pass X.compute()."
)


def fetch_vectors(X: Matrix, y: Any, eps: Any, weights: Any, norm: str) -> tuple[Any, ...]:
    """X with known block lengths, and the vectors of length n in memory."""
    if is_dask(X):
        if norm in ("linf", "l1") or any(k > 1 for k in getattr(eps, "shape", ())[1:]):
            raise ValueError(_ONLY_L2)
        if is_sparse(X._meta) or not isinstance(X._meta, np.ndarray):
            raise TypeError("A Dask X must have dense NumPy blocks. Pass X.compute().")
    return in_step(X, y, eps, weights)


@dataclass(frozen=True)
class _Block:
    key: Any
    start: int
    stop: int
    chosen: Indices | None = None  # its rows that count; None for all
    mark: Floats | None = None  # its fingerprint, once ``survey`` has taken it


class DaskRows(Rows):
    """Nothing is persisted, so a lost worker costs only the blocks that it was reading."""

    streamed = True
    _pinned = False  # whether the graph checks its blocks' fingerprints itself

    def __init__(self, graph: dict, blocks: list[_Block], p: int, sample: Indices) -> None:
        self._graph, self._blocks = graph, [block for block in blocks if block.stop > block.start]
        self.shape = self._blocks[-1].stop, p
        self.capacity = _capacity(p)
        self._sample_ids, self._sample = sample, np.empty((0, p))

    @staticmethod
    def for_problem(X: Matrix, signs: Floats, kept: Indices | None) -> DaskRows:
        n, p = X.shape
        job = f"The driver's part in solving {n:,} × {p:,} data"
        require_memory(
            160.0 * n + 40.0 * p * min(n, _capacity(p)), job, "Use fewer rows or features."
        )
        pinned, (X,) = is_pinned(X), dask.optimize(X)
        edges = np.cumsum([0, *X.chunks[0]]).tolist()
        blocks = [_Block(keys[0], *edges[i : i + 2]) for i, keys in enumerate(X.__dask_keys__())]
        pool = signs if kept is None else signs[kept]
        ids = sample_ids(pool, min(_capacity(p), max(len(pool) // 8, 20 * p, 200)))
        rows = DaskRows(dict(X.__dask_graph__()), blocks, p, ids if kept is None else kept[ids])
        rows._pinned = pinned
        return rows

    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        slices = travelling(vectors, [(block.start, block.stop) for block in self._blocks])
        return self._run([(block, partial(_call, task)) for block in self._blocks], merge, slices)

    def survey(self) -> None:
        """The sample and the fingerprints are collected in the pass that validates."""
        jobs = [(block, partial(_survey, ids)) for block, ids in self._split(self._sample_ids)]
        result = self._run(jobs, _merge_surveys)
        if isinstance(result, ValueError):
            raise result
        squares, self._sample, marks = result
        for i, (block, mark) in enumerate(zip(self._blocks, marks, strict=True)):
            if mark[0] != block.stop - block.start:
                raise ValueError(
                    f"The block of X at row {block.start} has {mark[0]:.0f} rows, not the "
                    f"{block.stop - block.start} that its chunks state. Correct the chunks."
                )
            self._blocks[i] = block if self._pinned else replace(block, mark=mark)
        self._accept_size(squares)

    def sample(self, signs: Floats, count: int) -> tuple[Indices, Matrix]:
        return self._sample_ids, self._sample

    def take(self, ids: Indices) -> Matrix:
        at = np.searchsorted(self._sample_ids, ids).clip(max=len(self._sample_ids) - 1)
        if np.array_equal(self._sample_ids[at], ids):
            return self._sample[at]
        jobs = [(block, partial(_take, local)) for block, local in self._split(ids) if len(local)]
        return self._run(jobs, join)

    def subset(self, ids: Indices) -> Rows:
        blocks, start = [], 0
        for block, local in self._split(ids):
            chosen = local if block.chosen is None else block.chosen[local]
            blocks.append(_Block(block.key, start, start + len(local), chosen, block.mark))
            start += len(local)
        _, sampled, held = np.intersect1d(ids, self._sample_ids, True, return_indices=True)
        rows = DaskRows(self._graph, blocks, self.shape[1], sampled)
        rows._sample = self._sample[held]
        return rows

    def whole(self) -> Matrix:
        raise TypeError("A Dask X is never held whole. Pass X.compute().")

    def _split(self, ids: Indices) -> list[tuple[_Block, Indices]]:
        parts = np.split(ids, np.searchsorted(ids, [block.stop for block in self._blocks[:-1]]))
        return [
            (block, part - block.start) for block, part in zip(self._blocks, parts, strict=True)
        ]

    def _run(
        self, jobs: list[tuple[_Block, Any]], merge: Callable[[list[T]], T], slices: Any = None
    ) -> T:
        """A plain graph, since building it from one ``delayed`` a block is quadratic in them."""
        graph, token, level = dict(self._graph), uuid4().hex, 0
        keys: list[Any] = [(f"rmm-block-{token}", i) for i in range(len(jobs))]
        for key, (block, job), own in zip(keys, jobs, slices or [()] * len(jobs), strict=True):
            graph[key] = Task(key, partial(_on_block, job, block), TaskRef(block.key), *own)
        while len(keys) > 1:
            groups = [keys[i : i + _FAN_IN] for i in range(0, len(keys), _FAN_IN)]
            keys, level = [(f"rmm-merge-{token}", level, i) for i in range(len(groups))], level + 1
            for key, group in zip(keys, groups, strict=True):
                graph[key] = Task(key, merge, List(*map(TaskRef, group)))
        return Delayed(keys[0], graph).compute()


def _capacity(p: int) -> int:
    return max(_WORKING_SET // p, 4 * p)


def _on_block(job: Callable[..., T], block: _Block, data: Any, *slices: Slice) -> T:
    data = floats(data)
    if block.mark is not None:
        check_fingerprint(data, block.mark)
    return job(data if block.chosen is None else data[block.chosen], block.start, *slices)


def _call(task: Callable[..., T], data: Floats, first_row: int, *slices: Slice) -> T:
    return task(data, first_row, *(part.get() for part in slices))


def _take(ids: Indices, data: Floats, first_row: int) -> Floats:
    return data[ids]


def _survey(ids: Indices, data: Floats, first_row: int) -> Any:
    try:
        return sum_of_squares(data, first_row), data[ids[ids < len(data)]], [fingerprint(data)]
    except ValueError as error:  # returned, so that the first bad row wins whichever block is first
        return error


def _merge_surveys(parts: list[Any]) -> Any:
    for part in parts:
        if isinstance(part, ValueError):
            return part
    squares, samples, marks = zip(*parts, strict=True)
    return sum(squares), join(list(samples)), [mark for own in marks for mark in own]
