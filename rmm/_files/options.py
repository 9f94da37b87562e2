"""What is known of a file before it is read."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from .._data.cells import is_number, loose


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How a file is written. Whatever is None is worked out from its content."""

    format: str | None = None
    table: str | None = None  # a sheet's or table's name, or its position from 1
    encoding: str | None = None
    separator: str | None = None  # " " stands for any run of white space
    decimal: str | None = None
    header: int | None = None  # the line that has the names; 0 if none has
    first_index: int | None = None  # of a LIBSVM file


class Expected(NamedTuple):
    """What the file should have, which helps to find its header and to choose its table."""

    typed: Collection[str] = ()  # names from the user, so a number among them may be a position
    features: Collection[str] = ()  # names that are known to be names
    width: int = 0  # of a LIBSVM file, which does not show it; 0 if it is not known
    first_index: int | None = None  # of that file's features

    @property
    def words(self) -> set[str]:
        """The names of either kind that are not numbers, spelt loosely."""
        return {loose(name) for name in (*self.typed, *self.features) if not is_number(name)}


@dataclass(frozen=True, kw_only=True)
class FileLayout:
    """Where a training file had what is no feature. ``rmm fit`` keeps it, for later files.

    A column is its name or, if the file had no names, its position from 1.
    """

    n_columns: int
    features: list[int] | None = None  # None: they have names, or are all the columns
    label: str | int | None = None  # None: kept apart from the columns, or not known
    groups: str | int | None = None  # of --groups
    radius: int | None = None  # one that has a name is the model's ``errors``
    na_values: tuple[tuple[str | int, str], ...] = ()  # what means missing in those two columns
    label_array: str | None = None  # in an NPZ file
    eps_array: str | None = None
    first_index: int | None = None  # of a LIBSVM file
    keep_nines: bool = False  # whether 999 is a measurement
    comment_header: list[str] | None = None  # every name, if they came from a doubtful comment
