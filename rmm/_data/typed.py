"""What every format is read into: columns, with a way to say where a fault lies."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._support.kinds import is_sparse
from .._support.text import listed
from .._support.types import Floats, Matrix
from .cells import clean, is_missing, is_number

MAX_FEATURES = 10_000_000
_SHOWN = 40  # characters of a cell that a message quotes
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,30})")
_CODE = re.compile(r"0[0-9]+|[+-]?[0-9]{16,}")  # as a float, it would lose zeros or digits


class TypedCells(NamedTuple):
    """A whole column, to be written out again."""

    cells: np.ma.MaskedArray  # of the column's own type
    unit: str | None = None


class FileTable(ABC):
    """Rows and columns of a file, and in ``faults`` the first thing wrong with each row."""

    first_index: int | None = None  # of a LIBSVM file's features
    ends_empty = False  # no header tells if an empty last cell is a column or a stray separator
    names_are_a_guess = False  # they come from a comment, which may be prose
    names_are_numbered = False  # each has a comment of its own, as SExtractor writes them
    row_index: Collection[str] = ()  # the columns that the file itself calls its index
    percentages: Collection[int] = ()  # the columns that a sheet shows with a % sign
    line_word = "line"  # what the user's own program calls an entry of ``lines``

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
        self.units: dict[int, str] = {}  # of the columns that declare one

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Matrix:
        """Shape (n, len(columns)), dense or CSR: NaN if missing, infinite if not a number."""

    @abstractmethod
    def cell(self, row: int, column: int) -> str:
        """One cell as it is written."""

    @abstractmethod
    def texts(self, column: int) -> list[str]:
        """A column's cells as they are written."""

    def typed(self, column: int) -> TypedCells:
        return TypedCells(self._typed(column), self.units.get(column))

    def _typed(self, column: int) -> np.ma.MaskedArray:
        """The cells as integers or floats, where that changes none of them; else as text."""
        texts = self.texts(column)
        gaps = np.array([is_missing(text) for text in texts])
        filled = ["0" if gap else text for text, gap in zip(texts, gaps, strict=True)]
        if not gaps.all() and all(_INTEGER.fullmatch(text) for text in filled):
            for dtype in (np.int64, np.uint64):
                with suppress(OverflowError):
                    return np.ma.MaskedArray(np.array(list(map(int, filled)), dtype), gaps)
        elif all(is_number(text) and not _CODE.fullmatch(text) for text in filled):
            numbers = self.numbers([column])
            numbers = (numbers.toarray() if is_sparse(numbers) else numbers)[:, 0]
            if (gaps | np.isfinite(numbers)).all():
                return np.ma.MaskedArray(numbers, gaps)
        return np.ma.MaskedArray(texts, [not text for text in texts])

    def own_labels(self, key: str | None) -> Any:
        """The labels, if this format keeps them apart from the columns."""
        return None

    def own_radii(self, key: str | None) -> Floats | None:
        """The radii, if this format keeps them apart from the columns."""
        return None

    def describe(self, cell: str) -> str:
        """Why this cell gave no finite number."""
        text = clean(cell)
        if is_missing(text):
            return f"the value is missing ({text!r})" if text else "the cell is empty"
        return f"{quoted(text)} is not a finite number"

    def place(self, row: int, column: int | None = None) -> str:
        within = "" if column is None else f", {self.title(column)}"
        return place(self.lines, row, self.line_word) + within

    def title(self, column: int) -> str:
        return f"column {column + 1}" + (f" ({self.names[column]!r})" if self.names else "")

    def key(self, column: int) -> Any:
        """The column as a recipe stores it: its name, or else its position from 1."""
        return self.names[column] if self.names else column + 1

    def listed(self, columns: Iterable[int]) -> str:
        return listed(repr(self.key(column)) for column in columns)

    def blame(self, row: int, column: int | None, fault: str) -> None:
        if row not in self.faults:
            self.faults[int(row)] = f"{self.place(row, column)}: {fault}"


class MatrixTable(FileTable):
    """A table whose cells are numbers already."""

    def __init__(
        self, name: str, names: list[str] | None, matrix: Matrix, lines: Sequence[int] | None
    ) -> None:
        super().__init__(name, names, matrix.shape, lines)
        self.matrix = matrix

    def numbers(self, columns: Sequence[int]) -> Matrix:
        return self.matrix if columns == range(self.width) else self.matrix[:, list(columns)]

    def cell(self, row: int, column: int) -> str:
        return str(self.matrix[row, column]).removesuffix(".0")

    def texts(self, column: int) -> list[str]:
        values = self.matrix[:, [column]]
        values = values.toarray() if is_sparse(values) else values
        return [str(value).removesuffix(".0") for value in values.ravel().tolist()]

    def describe(self, cell: str) -> str:
        return f"{cell} is not a finite number"


def place(lines: Sequence[int] | None, row: int, word: str) -> str:
    return f"row {row + 1}" if lines is None else f"{word} {lines[row]}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= _SHOWN else text[:_SHOWN] + "...")
