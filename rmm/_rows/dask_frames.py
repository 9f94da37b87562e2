"""Turn Dask frames into arrays that still share their source.

Converted one by one, ``df[features]`` and ``df["label"]`` each get a private copy of every step
before them, and two copies of a shuffle do not give the same order.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
from dask.base import tokenize
from dask.task_spec import Task, TaskRef

from .dask_steps import reordering_steps

ToBlock = Callable[[Any], np.ndarray]  # from a pandas partition to its block


def as_arrays(frames: list[Any], readers: Sequence[ToBlock]) -> list[Any]:
    """An array for each frame. Those that are partitioned and ordered alike share one graph."""
    kinds = [(frame.npartitions, frozenset(reordering_steps(frame))) for frame in frames]
    arrays = {}
    for kind in set(kinds):
        group = [i for i, other in enumerate(kinds) if other == kind]
        bundles = dd.map_partitions(
            _bundle,
            *(frames[i] for i in group),
            meta=(None, object),
            enforce_metadata=False,
            transform_divisions=False,
            align_dataframes=False,
        )
        # Dask's optimiser may split a shuffle in two, so as to move fewer columns through each.
        parts = bundles.to_delayed(optimize_graph=not kind[1])
        for place, i in enumerate(group):
            arrays[i] = _unbundled(parts, place, frames[i], readers[i])
    return [arrays[i] for i in range(len(frames))]


def _bundle(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _unbundled(parts: list[Any], place: int, frame: Any, read: ToBlock) -> Any:
    name = f"rmm-frame-{tokenize(parts[0].key, place, read)}"
    graph = dict(parts[0].__dask_graph__())  # every part has the whole frame's graph
    for number, part in enumerate(parts):
        key = (name, number, 0)[: 1 + frame.ndim]
        graph[key] = Task(key, _read, TaskRef(part.key), place, read)
    meta = read(dd.utils.make_meta(frame))
    return da.Array(
        graph, name, ((np.nan,) * len(parts), *((k,) for k in meta.shape[1:])), meta=meta
    )


def _read(bundle: tuple[Any, ...], place: int, read: ToBlock) -> np.ndarray:
    return read(bundle[place])
