"""What a user can say about a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._data.cells import is_number, loose
from .._data.recipe import Clip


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
    exact_labels: bool = False
    drop_bad_rows: bool = False


@dataclass(frozen=True, kw_only=True)
class ColumnChoices:
    """Which columns play which part, each given by name or by position from 1."""

    label: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    eps: float | None = None
    eps_column: str | None = None
    error_suffixes: Sequence[str] = ()
    errors: Sequence[str] = ()  # each FEATURE=BAR, with a pattern, a percentage or a constant
    errors_below: Sequence[str] = ()
    errors_above: Sequence[str] = ()
    categorical: Sequence[str] = ()
    clip: Clip | None = None  # the range that every feature must lie in
    na_values: Sequence[str] = ()  # each VALUE,VALUE or COLUMNS=VALUE,VALUE
    keep_missing: bool = False  # a missing feature or bar becomes NaN, and is no fault
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of features, by flag
    any_names: bool = False  # a file that has none of the model's names is matched by position
    copy: Sequence[str] = ()  # handed back as they are

    @property
    def gives_bars(self) -> bool:
        return bool(self.error_suffixes or self.errors or self.errors_below or self.errors_above)

    @property
    def gives_radii(self) -> bool:
        return self.eps is not None or self.eps_column is not None or self.gives_bars


class Expected(NamedTuple):
    """Names that a file's header may have."""

    typed: Collection[str] = ()  # by the user, so a number among them may be a position
    features: Collection[str] = ()  # of a model

    @property
    def words(self) -> set[str]:
        """Those of either kind that are not numbers, spelt loosely."""
        return {loose(name) for name in (*self.typed, *self.features) if not is_number(name)}
