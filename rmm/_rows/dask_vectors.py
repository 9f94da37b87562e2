"""Send each block its part of the driver's vectors.

They travel as tasks' arguments, never scattered, since scattered data die with their worker.
"""

from __future__ import annotations

from typing import Any

import dask
import numpy as np
from dask.task_spec import Task

# A cluster warns of a graph above 10 MB, so more than half of that is sent ahead, in pieces.
_MOST_BYTES = 5 * 10**6


class Slice:
    """A block's part of a vector; a constant one travels as a single number."""

    def __init__(self, values: np.ndarray) -> None:
        self._shape = values.shape
        self._values = values[:1].copy() if values.strides[0] == 0 else values

    def get(self) -> np.ndarray:
        return np.broadcast_to(self._values, self._shape)


def travelling(vectors: list[np.ndarray], spans: list[tuple[int, int]]) -> list[list[Any]]:
    """For each vector, a task argument for each span of rows, which arrives as a ``Slice``."""
    large = sum(vector.nbytes for vector in vectors if vector.strides[0]) > _MOST_BYTES
    client = _client() if large else None
    return [[_argument(vector[start:stop], client) for start, stop in spans] for vector in vectors]


def _client() -> Any:
    scheduler = dask.config.get("scheduler", None)
    if scheduler in ("dask.distributed", "distributed"):
        from distributed import get_client

        return get_client()
    return scheduler if hasattr(scheduler, "scheduler_info") else None


def _argument(values: np.ndarray, client: Any) -> Any:
    if client is None or values.strides[0] == 0:
        return Slice(values)
    pieces = np.array_split(values, 1 + values.nbytes // _MOST_BYTES)
    return Task(None, _joined, *(client.submit(np.asarray, piece, pure=False) for piece in pieces))


def _joined(*pieces: np.ndarray) -> Slice:
    return Slice(np.concatenate(pieces))
