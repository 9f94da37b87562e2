"""X as a Dask array: each pass is one task per block, merged in a tree on the workers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.task_spec import List, Task, TaskRef

from .._model.uncertainty import Uncertainty
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .containers import plain_block
from .rows import Rows, join, sample_ids, sum_of_squares
from .validation import computed, is_dask, is_sparse

T = TypeVar("T")

_WORKING_SET = 2**23  # entries of X that the driver asks for at a time: 64 MiB
_FAN_IN = 8
_ONLY_L2 = (
    "With a Dask X, eps must be ℓ2 radii: a scalar or one per row, with norm='l2'. For other sets, "
    "pass X.compute()."
)


def fetch_vectors(X: Matrix, y: Any, eps: Any, weights: Any, norm: str) -> tuple[Any, ...]:
    """Compute the vectors of length n together, with X's block lengths if those are unknown."""
    lengths = []
    if is_dask(X):
        if norm in ("linf", "l1") or any(k > 1 for k in getattr(eps, "shape", ())[1:]):
            raise ValueError(_ONLY_L2)
        if is_sparse(X._meta) or not isinstance(X._meta, np.ndarray):
            raise TypeError("A Dask X must have dense NumPy blocks. Pass X.compute().")
        X = X.rechunk({1: -1})
        if np.isnan(X.shape[0]):
            lengths = [dask.delayed(len)(block) for block in X.to_delayed().ravel()]
    y, eps, weights, *lengths = computed(y, eps, weights, *lengths)
    if lengths:
        if not sum(lengths):
            raise ValueError("X has no rows. Pass at least one.")
        X = da.Array(X.dask, X.name, (tuple(lengths), X.chunks[1]), meta=X._meta)
    return X, y, eps, weights


@dataclass(frozen=True)
class _Block:
    key: Any
    start: int
    stop: int
    chosen: Indices | None = None  # its rows that count; None for all


class DaskRows(Rows):
    """Nothing is persisted, so a lost worker costs only the blocks that it was reading."""

    streamed = True

    def __init__(self, graph: dict, blocks: list[_Block], p: int, sample: Indices) -> None:
        self._graph, self._blocks = graph, [block for block in blocks if block.stop > block.start]
        self.shape = self._blocks[-1].stop, p
        self.capacity = _capacity(p)
        self._sample_ids, self._sample = sample, np.empty((0, p))

    @staticmethod
    def for_problem(X: Matrix, signs: Floats, sets: Uncertainty, kept: Indices | None) -> DaskRows:
        if not sets.is_l2_radii:
            raise ValueError(_ONLY_L2)
        n, p = X.shape
        job = f"The driver's part in solving {n:,} × {p:,} data"
        require_memory(
            160.0 * n + 40.0 * p * min(n, _capacity(p)), job, "Use fewer rows or features."
        )
        (X,) = dask.optimize(X)
        edges = np.cumsum([0, *X.chunks[0]]).tolist()
        blocks = [_Block(keys[0], *edges[i : i + 2]) for i, keys in enumerate(X.__dask_keys__())]
        pool = signs if kept is None else signs[kept]
        ids = sample_ids(pool, min(_capacity(p), max(len(pool) // 8, 20 * p, 200)))
        return DaskRows(dict(X.__dask_graph__()), blocks, p, ids if kept is None else kept[ids])

    def fold(self, task: Callable[..., T], merge: Callable[[list[T]], T], *vectors: Any) -> T:
        jobs = [
            (block, partial(_call, task, [_Slice(v[block.start : block.stop]) for v in vectors]))
            for block in self._blocks
        ]
        return self._run(jobs, merge)

    def survey(self) -> None:
        """The sample is collected in the pass that validates."""
        jobs = [(block, partial(_survey, ids)) for block, ids in self._split(self._sample_ids)]
        result = self._run(jobs, _merge_surveys)
        if isinstance(result, ValueError):
            raise result
        squares, self._sample = result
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
            blocks.append(_Block(block.key, start, start + len(local), chosen))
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

    def _run(self, jobs: list[tuple[_Block, Any]], merge: Callable[[list[T]], T]) -> T:
        """A plain graph, since building it from one ``delayed`` a block is quadratic in them."""
        graph, token, level = dict(self._graph), uuid4().hex, 0
        keys: list[Any] = [(f"rmm-block-{token}", i) for i in range(len(jobs))]
        for key, (block, job) in zip(keys, jobs, strict=True):
            graph[key] = Task(key, partial(_on_block, job, block), TaskRef(block.key))
        while len(keys) > 1:
            groups = [keys[i : i + _FAN_IN] for i in range(0, len(keys), _FAN_IN)]
            keys, level = [(f"rmm-merge-{token}", level, i) for i in range(len(groups))], level + 1
            for key, group in zip(keys, groups, strict=True):
                graph[key] = Task(key, merge, List(*map(TaskRef, group)))
        # The vectors travel in the graph on purpose: scattered data die with their worker.
        return Delayed(keys[0], graph).compute()


class _Slice:
    """A block's part of a vector; a constant one travels as a single number."""

    def __init__(self, values: np.ndarray) -> None:
        self._shape = values.shape
        self._values = values[:1].copy() if values.strides[0] == 0 else values

    def get(self) -> np.ndarray:
        return np.broadcast_to(self._values, self._shape)


def _capacity(p: int) -> int:
    return max(_WORKING_SET // p, 4 * p)


def _on_block(job: Callable[..., T], block: _Block, data: Any) -> T:
    data = np.asarray(plain_block(data), dtype=np.float64)
    return job(data if block.chosen is None else data[block.chosen], block.start)


def _call(task: Callable[..., T], slices: list[_Slice], data: Floats, first_row: int) -> T:
    return task(data, first_row, *(part.get() for part in slices))


def _take(ids: Indices, data: Floats, first_row: int) -> Floats:
    return data[ids]


def _survey(ids: Indices, data: Floats, first_row: int) -> tuple[float, Floats] | ValueError:
    try:
        return sum_of_squares(data, first_row), data[ids]
    except ValueError as error:  # returned, so that the first bad row wins whichever block is first
        return error


def _merge_surveys(parts: list[Any]) -> Any:
    for part in parts:
        if isinstance(part, ValueError):
            return part
    return sum(part[0] for part in parts), join([part[1] for part in parts])
