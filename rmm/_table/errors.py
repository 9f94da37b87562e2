"""What is wrong with a table, as data. Python raises these, and the command line rewords them."""

from typing import Any

import numpy as np

from .._data.numbers import AS_CATEGORIES
from .._data.typed import Fault, TypedTable
from .._support.messages import Message, Option


class TableError(ValueError):
    """``row`` is a position from 0 and ``column`` a name or a position. Either may be None."""

    row: int | None = None
    column: Any = None
    problem: str
    cure: str

    def __init__(self, problem: str, cure: str = "", **place: Any) -> None:
        super().__init__(Message(problem, " ", cure) if cure else problem)
        self.__dict__.update(place, problem=problem, cure=cure)  # pickle restores __dict__


class NotANumberError(TableError, TypeError):
    """A cell has text where a number belongs."""


class UnstatedError(TableError, TypeError):
    """Nobody has said how far these rows may move: an argument is missing, or a column is."""


class BarUnitError(TableError):
    """A column of bars has a unit that cannot be converted to its feature's."""


_FOR_A_GAP = Message(
    "Drop that row, fill in the value, or fit with ",
    *(Option("missing", "range"), " or ", Option("missing", "indicator"), "."),
)


def first_fault(table: TypedTable, faults: dict[int, Fault]) -> TableError:
    row = min(faults)
    column, reason, kind = faults[row]
    cure = _FOR_A_GAP if kind == "missing" else "Mend that cell, or drop its row."
    if kind == "text" and column is not None and np.isinf(table.numbers([column])).mean() >= 0.5:
        cure = Message(cure, " ", AS_CATEGORIES)
    return (NotANumberError if kind == "text" else TableError)(
        Message(f"{table.name}, {table.place(row, column)}: ", reason, "."),
        cure,
        row=row,
        column=None if column is None else table.key(column),
    )
