"""Make a Dask frame, a partition at a time, from other frames or from lazy arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from .._support.kinds import is_dask, is_dask_frame
from .._support.messages import Message
from .blocks import empty_block
from .dask_order import PERSIST
from .dask_steps import reordering_steps


def empty_partition(frame: Any) -> Any:
    """A pandas table with no rows, and with the columns, types and index of a Dask frame."""
    import dask.dataframe as dd

    return dd.utils.make_meta(frame)


def row_labels(frame: Any) -> Any:
    """The index as a series. Dask's optimiser fails on ``frame.index`` beside a Parquet frame."""
    return frame.map_partitions(_index_as_series)


def _index_as_series(partition: Any) -> Any:
    return partition.index.to_series()


def are_partitioned_alike(frame: Any, other: Any) -> bool:
    """Whether two Dask frames can be read side by side, with no pass to line their rows up."""
    are_frames = is_dask_frame(frame) and is_dask_frame(other)
    return are_frames and frame.divisions == other.divisions and not reordering_steps(frame)


def map_partitions(job: Callable[..., Any], frame: Any, *others: Any, like: Any) -> Any:
    """``job(partition, *the others' partitions)``, lazily. ``like`` is its table for no rows."""
    on_partition = partial(_on_partition, job, like)
    return frame.map_partitions(on_partition, *others, meta=like, align_dataframes=False)


def map_partitions_with_blocks(job: Callable[[Any, Any], Any], frame: Any, array: Any) -> Any:
    """``job(partition, block)``, lazily, for an array that was made from this very frame."""
    import dask.dataframe as dd

    if reordering_steps(frame):  # the array and the frame are two readings of it
        raise ValueError(f"Dask may change the order of the rows of X. {PERSIST}")
    like = job(empty_partition(frame), np.empty((0, array.shape[1])))
    # Not from_delayed, parts of whose graph Dask's optimiser loses if the result is read again.
    return frame.map_partitions(
        _with_block,
        dd.from_dask_array(array),
        job,
        meta=like,
        align_dataframes=False,
        enforce_metadata=False,
    )


def _with_block(partition: Any, block: Any, job: Callable[[Any, Any], Any]) -> Any:
    return job(partition, np.asarray(block))


def frame_of(build: Callable[[Any, Any], Any], results: Any, X: Any, index: Any) -> Any:
    """``build(results, index)``, a pandas table, or a lazy one if the results are lazy.

    ``results`` is a named tuple of vectors, from ``map_rows``. For a Dask frame X, ``index`` is an
    array that was read in one graph with X. The rows of a Dask array are numbered.
    """
    if not is_dask(results[0]):
        return build(results, index)
    import dask
    import dask.dataframe as dd
    import pandas as pd

    lengths, divisions = results[0].chunks[0], None
    if is_dask_frame(X):
        labels, empty_index = _blocks(index), empty_partition(X).index
        divisions = X.divisions if X.known_divisions else None
    elif np.isnan(sum(lengths)):  # each partition then counts from 0
        labels, empty_index = [None] * len(lengths), pd.RangeIndex(0)
    else:
        starts = np.cumsum([0, *lengths]).tolist()
        labels, empty_index = [pd.RangeIndex(*span) for span in pairwise(starts)], pd.RangeIndex(0)
        divisions = (*starts[:-1], starts[-1] - 1) if all(lengths) else None
    record = type(results)

    def partition(labels: Any, *fields: Any) -> Any:
        if labels is not None:
            labels = pd.Index(labels, dtype=empty_index.dtype, name=empty_index.name)
        return build(record(*fields), labels)

    columns = zip(labels, *map(_blocks, results), strict=True)
    like = partition(empty_index, *map(empty_block, results))
    return dd.from_delayed([dask.delayed(partition)(*part) for part in columns], like, divisions)


def _blocks(array: Any) -> Any:
    """Not optimised, so that arrays which share a source still do."""
    return array.to_delayed(optimize_graph=False).ravel()


def _on_partition(job: Callable[..., Any], like: Any, partition: Any, *others: Any) -> Any:
    try:
        return job(partition, *others) if len(partition) else like
    except ValueError as error:
        raise ValueError(Message("Counting rows within one Dask partition: ", error)) from None
