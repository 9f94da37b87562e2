"""A matrix that is zero but for one stretch of each row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .memory import require_memory
from .types import Floats


@dataclass(frozen=True, eq=False)
class TrimmedRows:
    """The weights of rules for pairs of classes, which would fill pairs² cells as an array.

    One row is given as an array. NumPy converts several, where it has to.
    """

    rows: list[tuple[int, Floats]]  # the column at which each stretch starts, and its values
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.width

    def __iter__(self) -> Iterator[Floats]:
        for start, values in self.rows:
            row = np.zeros(self.width)
            row[start : start + len(values)] = values
            yield row

    def __getitem__(self, index: Any) -> Any:
        ids = np.arange(len(self.rows))[index]
        chosen = TrimmedRows([self.rows[i] for i in np.ravel(ids)], self.width)
        return chosen if ids.ndim else next(iter(chosen))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        job = f"Weighing {self.width:,} rules for {len(self.rows):,} scores"
        require_memory(8.0 * len(self.rows) * self.width, job, "Fit fewer rules or classes.")
        matrix = np.zeros(self.shape)
        for row, (start, values) in zip(matrix, self.rows, strict=True):
            row[start : start + len(values)] = values
        return matrix
