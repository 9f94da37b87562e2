"""What every format is read into: columns, with a way to say where a fault lies."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._data.validation import is_sparse
from ..._support.types import Floats, Matrix

MAX_FEATURES = 10_000_000


def place(lines: Sequence[int] | None, row: int) -> str:
    return f"row {row + 1}" if lines is None else f"line {lines[row]}"


class Table(ABC):
    """Rows and columns of a file. Reading cells adds to ``faults``, the first for each row."""

    first_index: int | None = None  # of a LIBSVM file's features
    ends_empty = False  # no header tells if an empty last cell is a column or a stray separator

    def __init__(
        self,
        name: str,
        names: list[str] | None,
        shape: tuple[int, int],
        lines: Sequence[int] | None,
    ) -> None:
        self.name, self.names, self.lines = name, names, lines
        self.n_rows, self.width = shape
        self.faults: dict[int, str] = {}

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Matrix:
        """Shape (n, len(columns)), dense or CSR. Only rows in ``faults`` are not finite."""

    @abstractmethod
    def texts(self, column: int) -> list[str]:
        """A column's cells as they are written."""

    def own_labels(self, key: str | None) -> Any:
        """The labels, if this format keeps them apart from the columns."""
        return None

    def own_radii(self, key: str | None) -> Floats | None:
        """The radii, if this format keeps them apart from the columns."""
        return None

    def place(self, row: int) -> str:
        return place(self.lines, row)

    def title(self, column: int) -> str:
        return f"column {column + 1}" + (f" ({self.names[column]!r})" if self.names else "")

    def blame(self, row: int, column: int | None, fault: str) -> None:
        if row not in self.faults:
            where = "" if column is None else f", {self.title(column)}"
            self.faults[int(row)] = f"{self.place(row)}{where}: {fault}"


class MatrixTable(Table):
    """A table whose cells are numbers already."""

    def __init__(
        self, name: str, names: list[str] | None, matrix: Matrix, lines: Sequence[int] | None
    ) -> None:
        super().__init__(name, names, matrix.shape, lines)
        self.matrix = matrix

    def numbers(self, columns: Sequence[int]) -> Matrix:
        X = self.matrix if columns == range(self.width) else self.matrix[:, list(columns)]
        if is_sparse(X):
            spots = np.flatnonzero(~np.isfinite(X.data))
            rows, within = np.searchsorted(X.indptr, spots, "right") - 1, X.indices[spots]
        else:
            rows, within = np.nonzero(~np.isfinite(X))
        for first in np.unique(rows, return_index=True)[1]:
            row, at = rows[first], within[first]
            self.blame(row, columns[at], f"{X[row, at]} is not a finite number")
        return X

    def texts(self, column: int) -> list[str]:
        values = self.matrix[:, [column]]
        values = values.toarray() if is_sparse(values) else values
        return [str(value).removesuffix(".0") for value in values.ravel().tolist()]
