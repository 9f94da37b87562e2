"""X or its bars on Dask: each pass is one task per block, merged in a tree on the workers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar
from uuid import uuid4

import dask
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .dask_order import check_fingerprint, fingerprint, floats, is_pinned
from .dask_vectors import Slice, travelling
from .rows import Rows, join, merge_each, sample_ids, squares_in

T = TypeVar("T")

_WORKING_SET = 2**23  # entries of X that the driver asks for at a time: 64 MiB
_FAN_IN = 8


@dataclass(frozen=True)
class _Block:
    key: Any
    start: int
    stop: int
    chosen: Indices | None = None  # its rows that count; None for all
    mark: Floats | None = None  # its fingerprint, once the survey has taken it


class DaskRows(Rows):
    """Nothing is persisted, so a lost worker costs only the blocks that it was reading."""

    streamed = True
    _last_sum: tuple[Floats, Floats] | None = None

    def __init__(self, graph: dict, blocks: list[_Block], p: int, sample: Indices) -> None:
        self._graph, self._blocks = graph, [block for block in blocks if block.stop > block.start]
        self.shape = blocks[-1].stop, p
        self.capacity = _capacity(p)
        self._sample_ids, self._sample = sample, np.empty((0, p))
        self._last_taken = sample[:0], self._sample

    @staticmethod
    def of(*arrays: Matrix) -> list[DaskRows]:
        """Arrays of one known shape, cut alike and in one graph, so that one pass can read all."""
        chunks = arrays[0].chunks[0], -1
        arrays = tuple(array.rechunk(chunks) for array in arrays)
        keys = [[key for (key,) in array.__dask_keys__()] for array in arrays]
        # ``dask.optimize`` would give each array its own copy of a source that they share.
        merged = HighLevelGraph.merge(*(array.__dask_graph__() for array in arrays))
        graph = dict(arrays[0].__dask_optimize__(merged, keys))
        spans = list(pairwise(np.cumsum([0, *chunks[0]]).tolist()))
        blocks = [
            [_Block(key, *span) for key, span in zip(parts, spans, strict=True)] for parts in keys
        ]
        return [
            DaskRows(graph, parts, arrays[0].shape[1], np.empty(0, np.intp)) for parts in blocks
        ]

    @staticmethod
    def for_problem(arrays: list[Matrix], signs: Floats, kept: Indices | None) -> list[DaskRows]:
        """X, then any bars. One pass validates them, and collects a sample and the fingerprints."""
        n, p = arrays[0].shape
        job = f"The driver's part in solving {n:,} × {p:,} data"
        held = len(arrays) * p * min(n, _capacity(p))
        require_memory(160.0 * n + 40.0 * held, job, "Use fewer rows or features.")
        pool = signs if kept is None else signs[kept]
        ids = sample_ids(pool, min(_capacity(p), max(len(pool) // 8, 20 * p, 200)))
        ids, tables = ids if kept is None else kept[ids], DaskRows.of(*arrays)
        surveys = [
            rows._pass([(b, partial(_survey, at)) for b, at in rows._split(ids)], _merge_surveys)
            for rows in tables
        ]
        results = dask.compute(*surveys)
        for rows, array, result in zip(tables, arrays, results, strict=True):
            rows._sample_ids = ids
            rows._keep_survey(result, is_pinned(array))
        tables[0]._accept_size(*results[0][0])
        return tables

    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        """A vector may also be rows that were made, and cut into subsets, together with these."""
        spans = [(block.start, block.stop) for block in self._blocks]
        held = iter(travelling([v for v in vectors if not isinstance(v, DaskRows)], spans))
        slices = [
            list(map(_as_slice, v._blocks)) if isinstance(v, DaskRows) else next(held)
            for v in vectors
        ]
        return self._pass([(block, task) for block in self._blocks], merge, slices).compute()

    def weighted_sum(self, weights: Floats) -> Floats:
        """Asking again for the last weights costs no pass."""
        if not self._blocks:
            return np.zeros((*weights.shape[1:], self.shape[1]))
        last = self._last_sum
        if last is None or not np.array_equal(last[0], weights):
            last = self._last_sum = weights.copy(), super().weighted_sum(weights)
        return last[1].copy()

    def _keep_survey(self, result: Any, pinned: bool) -> None:
        """A ``pinned`` graph checks its blocks' fingerprints itself."""
        if isinstance(result, ValueError):
            raise result
        squares, self._sample, marks = result
        for i, (block, mark) in enumerate(zip(self._blocks, marks, strict=True)):
            if mark[0] != block.stop - block.start:
                raise ValueError(
                    f"The block of X at row {block.start} has {mark[0]:.0f} rows, not the "
                    f"{block.stop - block.start} that its chunks state. Correct the chunks."
                )
            self._blocks[i] = block if pinned else replace(block, mark=mark)
        self._keep_norms(*squares)

    def sample(self, signs: Floats, count: int) -> tuple[Indices, Matrix]:
        return self._sample_ids, self._sample

    def take(self, ids: Indices) -> Matrix:
        """Rows of the sample, or of the last few that were taken, cost no pass."""
        for known, rows in ((self._sample_ids, self._sample), self._last_taken):
            at = np.searchsorted(known, ids)
            if (at < len(known)).all() and np.array_equal(known[at], ids):
                return rows[at]
        jobs = [(block, partial(_take, local)) for block, local in self._split(ids) if len(local)]
        rows = self._pass(jobs, join).compute()
        if 8 * len(ids) <= self.capacity:
            self._last_taken = ids.copy(), rows.copy()
        return rows

    def subset(self, ids: Indices) -> Rows:
        blocks, start = [], 0
        for block, local in self._split(ids):
            chosen: Indices | None = block.chosen
            if len(local) < block.stop - block.start:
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

    def _pass(
        self, jobs: list[tuple[_Block, Any]], merge: Callable[..., Any], slices: Sequence[Any] = ()
    ) -> Delayed:
        """A plain graph, since building it from one ``delayed`` a block is quadratic in them."""
        graph, token, level = dict(self._graph), uuid4().hex, 0
        keys: list[Any] = [(f"rmm-block-{token}", i) for i in range(len(jobs))]
        for key, (block, job), *arguments in zip(keys, jobs, *slices, strict=True):
            graph[key] = Task(key, partial(_on_block, job, block), TaskRef(block.key), *arguments)
        while len(keys) > 1:
            groups = [keys[i : i + _FAN_IN] for i in range(0, len(keys), _FAN_IN)]
            keys, level = [(f"rmm-merge-{token}", level, i) for i in range(len(groups))], level + 1
            for key, group in zip(keys, groups, strict=True):
                graph[key] = Task(key, merge, List(*map(TaskRef, group)))
        return Delayed(keys[0], graph)


def _capacity(p: int) -> int:
    return max(_WORKING_SET // p, 4 * p)


def _read(block: _Block, data: Any) -> Floats:
    data = floats(data)
    if block.mark is not None:
        check_fingerprint(data, block.mark)
    return data if block.chosen is None else data[block.chosen]


def _as_slice(block: _Block) -> Task:
    return Task(None, lambda data: Slice(_read(block, data)), TaskRef(block.key))


def _on_block(job: Callable[..., T], block: _Block, data: Any, *slices: Slice) -> T:
    return job(_read(block, data), block.start, *(part.get() for part in slices))


def _take(ids: Indices, data: Floats, first_row: int) -> Floats:
    return data[ids]


def _survey(ids: Indices, data: Floats, first_row: int) -> Any:
    try:
        return squares_in(data, first_row), data[ids[ids < len(data)]], fingerprint(data)[None]
    except ValueError as error:  # returned, so that the first bad row wins whichever block is first
        return error


def _merge_surveys(parts: list[Any]) -> Any:
    for part in parts:
        if isinstance(part, ValueError):
            return part
    return merge_each(merge_each(sum, max), join, join)(parts)
