"""The typed table: what every file and every container is read into. It knows nothing of models."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from .._support.kinds import is_sparse
from .._support.memory import require_memory
from .._support.text import listed, text_of
from .._support.types import Indices, Matrix
from .cells import CONTROLS, clean, is_missing, loose, quoted, to_numbers

# What pandas, Dask and R call a saved row index that had no name.
_INDEX = re.compile(
    r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__|\.\.\.1|[Rr]ow[._]?names"
)


class Fault(NamedTuple):
    """Why a row cannot be used."""

    column: int | None  # None if no one cell is to blame
    reason: str
    kind: str = "other"  # or "missing", "infinite", or "text" for words where a number belongs


class Vector(NamedTuple):
    """An array in each row, whose elements are neighbouring columns."""

    first: int
    shape: tuple[int, ...]

    @property
    def columns(self) -> range:
        return range(self.first, self.first + math.prod(self.shape))


class TypedTable(ABC):
    """Columns that each have a name, a unit and cells of their own type.

    Rows and columns are given by position from 0. A file's are shown from 1, as editors do.
    """

    index: Any = None  # the rows' labels, as a pandas Index
    column_labels: Sequence[Any] | None = None  # as given, which need not be text
    index_columns: Collection[str] = ()  # the columns that the table itself calls its index
    categorical: Collection[int] = ()  # the columns whose type says so
    # Only a file can say the following.
    decimal: str | None = None  # the decimal mark, if it is known
    line_word = "line"  # what the user's own program calls an entry of ``lines``
    first_index: int | None = None  # of a LIBSVM file's features
    ends_empty = False  # no header tells if an empty last cell is a column or a stray separator
    names_are_a_guess = False  # they come from a comment, which may be prose
    names_are_numbered = False  # each has a comment of its own, as SExtractor writes them
    percentages: Collection[int] = ()  # the columns that a sheet shows with a % sign

    def __init__(
        self,
        file: str | None,
        names: list[str] | None,
        shape: tuple[int, int],
        lines: Sequence[int] | None = None,
    ) -> None:
        self.name, self.is_file = file or "X", file is not None
        self.names, self.lines = names, lines
        self.n_rows, self.width = shape
        self.units: dict[int, Any] = {}  # of the columns that declare one
        self.vectors: dict[str, Vector] = {}  # by name: those that were spread over columns
        self.faults: dict[int, Fault] = {}  # by row: those that could not be cut into cells

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Matrix:
        """Shape (n, len(columns)), dense or CSR: NaN if missing, infinite if not a number.

        It may be the table's own memory, so it is not to be written to.
        """

    @abstractmethod
    def cells(self, column: int) -> np.ma.MaskedArray:
        """Shape (n,), in the column's own type, with its nulls masked."""

    def texts(self, column: int) -> list[str]:
        """A column's cells as they are written; a null is empty."""
        return _texts(self.cells(column))

    def text(self, row: int, column: int) -> str:
        return _texts(self.cells(column)[row : row + 1])[0]

    def rewrite(self, column: int, texts: list[str]) -> None:
        """Put other text in a column's cells, if the table can hold text."""
        raise NotImplementedError

    def own_labels(self, key: str | None) -> Any:
        """The labels, if this format keeps them apart from the columns."""
        return None

    def own_radii(self, key: str | None) -> Any:
        """The radii, if this format keeps them apart from the columns."""
        return None

    def find(self, name: str) -> int | None:
        """The column of this name; failing that, of this name in another case or spacing."""
        exact, alike = self._by_name
        columns = exact.get(name) or alike.get(loose(clean(name)), [])
        if len(columns) > 1:
            first, second = (column + self.is_file for column in columns[:2])
            raise ValueError(
                f"{self.name}: columns {first} and {second} are both named {name!r}. Rename one."
            )
        return columns[0] if columns else None

    @property
    def saved_index(self) -> list[int]:
        """The columns that hold a row index which a program saved, and so are no features."""
        names = enumerate(self.names or ())
        return [at for at, name in names if name in self.index_columns or _INDEX.fullmatch(name)]

    def has(self, name: str) -> bool:
        """Whether any column has this name, in any case or spacing."""
        return loose(name) in self._by_name[1]

    @cached_property
    def _by_name(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact, alike = defaultdict(list), defaultdict(list)
        for column, name in enumerate(self.names or ()):
            exact[name].append(column)
            alike[loose(name)].append(column)
        return dict(exact), dict(alike)

    def fault(self, row: int, column: int, value: float) -> Fault:
        """Why this cell gave ``value``, which is not finite."""
        text = self.text(row, column)
        if not np.isnan(value):
            is_infinite = text.lower().lstrip("+-") in ("inf", "infinity")
            kind = "infinite" if is_infinite else "text"
            return Fault(column, f"{quoted(text)} is not a finite number", kind)
        if not is_missing(text):
            return Fault(column, f"{quoted(text)} stands for a missing value", "missing")
        empty = "the cell is empty" if self.is_file else "the value is missing (NaN)"
        return Fault(column, f"the value is missing ({text!r})" if text else empty, "missing")

    def place(self, row: int, column: int | None = None) -> str:
        """Where the user finds a row or a cell."""
        within = "" if column is None else f", {self.title(column)}"
        if self.lines is None:
            return f"row {row + self.is_file}{within}"
        return f"{self.line_word} {self.lines[row]}{within}"

    def title(self, column: int) -> str:
        if self.is_file and self.names:
            return f"column {column + 1} ({self.names[column]!r})"
        return f"column {self.key(column)!r}"

    def key(self, column: int) -> Any:
        """The column's name, or else its position as the user counts."""
        return self.names[column] if self.names else column + self.is_file

    def listed(self, columns: Iterable[int]) -> str:
        return listed(repr(self.key(column)) for column in columns)


class Column(NamedTuple):
    name: str | None
    load: Callable[[], np.ma.MaskedArray]  # shape (n,); called only for a column that is used
    unit: Any = None
    written_as_text: bool = False  # so a float32 0.1 is the digits 0.1
    vector: tuple[str, tuple[int, ...]] | None = None  # the name and shape of which it is a part


class ColumnTable(TypedTable):
    """Masked cells and NaN are missing. A column of text may still spell numbers."""

    def __init__(self, file: str | None, columns: Sequence[Column], n_rows: int) -> None:
        names = [column.name for column in columns if column.name is not None]
        if file is not None:
            names = [_text(name) or f"Unnamed: {at}" for at, name in enumerate(names)]
        super().__init__(file, names or None, (n_rows, len(columns)))
        self.units = {at: column.unit for at, column in enumerate(columns) if column.unit}
        for at, column in enumerate(columns):
            if column.vector:
                self.vectors.setdefault(column.vector[0], Vector(at, column.vector[1]))
        self._columns, self._load = columns, cache(lambda at: columns[at].load())
        self._rewritten: dict[int, np.ma.MaskedArray] = {}

    def numbers(self, columns: Sequence[int]) -> Matrix:
        job = f"Holding {len(columns):,} columns of {self.name}"
        require_memory(16.0 * self.n_rows * len(columns), job, "Use fewer, or a Dask array.")
        values = np.empty((self.n_rows, len(columns)))
        for at, column in enumerate(columns):
            cells = self.cells(column)
            if cells.dtype.kind not in "biuf":
                values[:, at] = to_numbers(self.texts(column))
                continue
            if self._columns[column].written_as_text and cells.dtype in (np.float16, np.float32):
                cells = np.ma.array(cells.astype(str))
            values[:, at] = np.ma.filled(cells.astype(np.float64), np.nan)
        return values

    def cells(self, column: int) -> np.ma.MaskedArray:
        return self._rewritten[column] if column in self._rewritten else self._load(column)

    def rewrite(self, column: int, texts: list[str]) -> None:
        self._rewritten[column] = np.ma.MaskedArray(np.array(texts, object), [not t for t in texts])


class MatrixTable(TypedTable):
    """A table whose cells are numbers already, dense or CSR."""

    def __init__(
        self,
        file: str | None,
        names: list[str] | None,
        matrix: Matrix,
        lines: Sequence[int] | None = None,
    ) -> None:
        super().__init__(file, names, matrix.shape, lines)
        self.matrix = matrix

    def numbers(self, columns: Sequence[int]) -> Matrix:
        return self.matrix if columns == range(self.width) else self.matrix[:, list(columns)]

    def cells(self, column: int) -> np.ma.MaskedArray:
        values = self.matrix[:, [column]]
        return np.ma.MaskedArray((values.toarray() if is_sparse(values) else values).ravel())

    def text(self, row: int, column: int) -> str:
        return str(self.matrix[row, column]).removesuffix(".0")


class Selection(TypedTable):
    """Some rows and columns of another table. Messages still name their places in that one."""

    def __init__(self, whole: TypedTable, columns: Sequence[int], rows: Indices | None) -> None:
        names = whole.names and [whole.names[column] for column in columns]
        n_rows = whole.n_rows if rows is None else len(rows)
        super().__init__(whole.name if whole.is_file else None, names, (n_rows, len(columns)))
        self._whole, self._columns, self._rows = whole, columns, rows
        if whole.units or whole.percentages:
            self.units = {at: whole.units[c] for at, c in enumerate(columns) if c in whole.units}
            self.percentages = {at for at, c in enumerate(columns) if c in whole.percentages}

    @property
    def decimal(self) -> str | None:  # type: ignore[override]
        return self._whole.decimal

    def numbers(self, columns: Sequence[int]) -> Matrix:
        is_all = columns == range(self.width)
        values = self._whole.numbers(
            self._columns if is_all else [self._columns[at] for at in columns]
        )
        return values if self._rows is None else values[self._rows]

    def cells(self, column: int) -> np.ma.MaskedArray:
        cells = self._whole.cells(self._columns[column])
        return cells if self._rows is None else cells[self._rows]

    def place(self, row: int, column: int | None = None) -> str:
        row = row if self._rows is None else self._rows[row]
        return self._whole.place(row, None if column is None else self._columns[column])

    def title(self, column: int) -> str:
        return self._whole.title(self._columns[column])

    def key(self, column: int) -> Any:
        return self._whole.key(self._columns[column])


def _texts(cells: np.ma.MaskedArray) -> list[str]:
    if cells.dtype.kind == "f":  # as short as the column's own precision allows
        digits = cells.data.astype(str).tolist()
        texts = ["" if text == "nan" else text.removesuffix(".0") for text in digits]
    else:  # as Python's objects, NumPy's finest times would be plain integers
        values = (cells.data.astype(str) if cells.dtype.kind in "mM" else cells.data).tolist()
        texts = list(map(_text, values))
    nulls = np.ma.getmaskarray(cells).tolist()
    return ["" if is_null else text for text, is_null in zip(texts, nulls, strict=True)]


def _text(value: Any) -> str:
    return clean(CONTROLS.sub(" ", text_of(value)))
