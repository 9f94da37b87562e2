"""Messages that carry their row, their column and their cure as data.

Python counts rows from 0 and takes keywords; the command line counts a file's lines and takes
flags. A ``Message`` is the text for Python, and keeps its parts for another front end to word.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class Cell(NamedTuple):
    """A place in the caller's table. Either part may be absent."""

    row: int | None = None  # from 0
    column: Any = None  # a feature's position from 0, or a column's name

    def __str__(self) -> str:
        row = [] if self.row is None else [f"row {self.row}"]
        return ", ".join(row if self.column is None else [*row, f"column {self.column!r}"])


class Option(NamedTuple):
    """A keyword of the estimators and solvers, perhaps with the value that it has or needs."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        shown = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return self.name if self.value is ... else f"{self.name}={shown}"


class Message(str):
    """Text, cells, options and other messages, joined. Any exception or warning can hold one.

    >>> Message("X is NaN in ", Cell(3, 1), ". Pass ", Option("missing", "range"), ".")
    'X is NaN in row 3, column 1. Pass missing="range".'
    """

    parts: tuple[Any, ...]

    def __new__(cls, *parts: Any) -> Message:
        """An exception or a warning among the parts stands for its own message."""
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in _parts_of(part))
        return message

    def worded(self, cell: Callable[[Cell], str], option: Callable[[Option], str]) -> str:
        """The text, with another front end's words for cells and options."""
        words: dict[type, Any] = {Cell: cell, Option: option}
        return "".join(words.get(type(part), str)(part) for part in self.parts)


def _parts_of(part: Any) -> tuple[Any, ...]:
    if isinstance(part, Exception) and len(part.args) == 1:
        part = part.args[0]
    return part.parts if isinstance(part, Message) else (part,)
