"""What a model remembers of the table that it was fitted on, so that later ones are read alike."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .cells import element_name, loose
from .labelled import LabelledArray

BOTH, BELOW, ABOVE = "both", "below", "above"


@dataclass(frozen=True)
class Bar:
    """One error bar of one feature: a column, a percentage, a constant, or part of its cell."""

    feature: int  # counted among the features, from 0
    side: str = BOTH
    column: str | None = None
    size: float = 0.0  # if there is no column
    is_percent: bool = False
    in_cell: bool = False  # as in 4.5 ± 0.9


@dataclass(frozen=True)
class FrameColumn:
    """How a DataFrame holds a feature, which a rule must know to be evaluated on that frame."""

    feature: int
    label: str | int
    # "plain" cells are float64, int64 or the model's own categories. An "integer" may overflow,
    # "text" must be converted or stripped, and any "other" number may be pandas' NA.
    kind: Literal["plain", "integer", "float32", "text", "other"] = "plain"


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The part that each column plays. A model that has one reads its tables by name."""

    n_features: int
    bars: tuple[Bar, ...] = ()
    radius: str | None = None  # a column with each row's radius, in place of bars
    bar_units: dict[str, str] = field(default_factory=dict)  # of those columns, in training
    clip: tuple[float | None, float | None] | None = None
    categories: dict[int, list[Any]] = field(default_factory=dict)  # by feature
    # Each is a value that means missing, in a feature, in a named column of bars, or in all.
    na_values: tuple[tuple[int | str | None, str], ...] = ()

    @property
    def bar_columns(self) -> list[str]:
        """The columns that a table needs, besides its features, to be certified."""
        names = (*(bar.column for bar in self.bars), self.radius)
        return [name for name in dict.fromkeys(names) if name is not None]

    def bar_unit(self, name: str) -> str | None:
        """The unit that a column of bars had in training, under any spelling of its name."""
        alike = (unit for known, unit in self.bar_units.items() if loose(known) == loose(name))
        return self.bar_units.get(name) or next(alike, None)

    @property
    def varies_by_row(self) -> bool:
        """Whether any bar is other than a constant."""
        return bool(self.bar_columns) or any(bar.is_percent or bar.in_cell for bar in self.bars)

    @property
    def is_asymmetric(self) -> bool:
        return any(bar.side != BOTH for bar in self.bars)


@dataclass(frozen=True)
class Header:
    """The features' names and units. Units are text, so a stored model opens without astropy."""

    names: tuple[str, ...] | None = None
    units: tuple[str | None, ...] | None = None  # one for each feature, or one for all
    schema: Schema | None = None
    same_names: bool = False  # whether X must have these very names; if not, none may have moved
    allows_missing: bool = False
    frame_columns: tuple[FrameColumn, ...] = ()  # under rules, those that are out of the ordinary

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "schema" not in state:  # up to release 0.3
            names = state["names"] and tuple(todays_names(state["names"]))
            state = {"names": names, "units": state["units"]}
        vars(self).update(state)

    @staticmethod
    def of(X: LabelledArray) -> Header:
        units = X.units and tuple(None if unit is None else str(unit) for unit in X.units)
        return Header(X.names, units)

    @property
    def table_schema(self) -> Schema:
        """The schema, where the header is known to have one."""
        assert self.schema is not None
        return self.schema

    @property
    def states_errors(self) -> bool:
        """Whether the model finds each row's error bars in its table."""
        return self.schema is not None and (
            bool(self.schema.bars) or self.schema.radius is not None
        )

    def name(self, column: int) -> str:
        return str(self.names[column]) if self.names else f"feature {column}"

    def unit(self, column: int) -> str:
        """Empty if the column has none."""
        return (self.units[column % len(self.units)] or "") if self.units else ""


def todays_names(names: Iterable[str]) -> list[str]:
    """Python once called the first element of a vector column flux[0]. It is now flux_1."""
    names = list(names)
    renamed = [element_name(name) for name in names]
    return renamed if len(set(renamed)) == len(set(names)) else names


def header_of(model: Any) -> Header:
    """Our own models have a ``_header``; other libraries' have at most feature names."""
    header = getattr(model, "_header", Header())
    names = getattr(model, "feature_names_in_", None)
    return header if names is None else replace(header, names=tuple(names), same_names=True)
