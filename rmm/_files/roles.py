"""Give each column its part, from a user's choices."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._data.recipe import Clip, FixedBar, Recipe, bar_fields
from .._data.typed import FileTable
from .._support.text import listed
from .._support.types import Floats
from .bars import Bar, bars_in_use, find_bars, find_fixed_bars, warn_of_bars_as_features
from .options import ColumnChoices
from .selection import Finder
from .text import log

# What pandas, Dask and R call a saved row index that had no name.
_UNNAMED = re.compile(
    r"Unnamed: [\d.]+|__index_level_\d+__|__null_dask_index__|\.\.\.1|[Rr]ow[._]?names"
)
_SURELY_A_COUNT = 5  # rows


@dataclass
class Roles:
    """Columns by index from 0."""

    features: Sequence[int] = ()
    label: int | None = None
    eps_column: int | None = None
    bars: list[Bar] = field(default_factory=list)
    fixed_bars: list[FixedBar] = field(default_factory=list)
    categories: dict[int, list[Any]] = field(default_factory=dict)  # by feature; [] until fitted
    chose_bars: bool = False  # the user named the bars; else they are a model's, or there are none
    own_labels: Any = None
    own_radii: Floats | None = None
    label_array: str | None = None
    eps_array: str | None = None
    clip: Clip | None = None
    na_values: list[tuple[int | None, str]] = field(default_factory=list)  # None: every column
    units: dict[int, str] = field(default_factory=dict)  # that the features are wanted in

    def recipe(self, table: FileTable) -> Recipe:
        def key(column: int | None) -> Any:
            return None if column is None else table.key(column)

        is_all = table.names is None and self.features == range(table.width)
        return Recipe(
            n_columns=table.width,
            features=None if is_all else [key(column) for column in self.features],
            label=key(self.label),
            eps_column=key(self.eps_column),
            **bar_fields([(key(bar.column), key(bar.feature), bar.side) for bar in self.bars]),
            label_array=self.label_array,
            eps_array=self.eps_array,
            first_index=table.first_index,
            clip=self.clip,
            na_values=[(key(column), value) for column, value in self.na_values] or None,
            units={key(column): unit for column, unit in self.units.items()} or None,
            comment_header=table.names if table.names_are_a_guess else None,
            fixed_bars=self.fixed_bars or None,
            categories=self.categories or None,
        )


def choose_roles(table: FileTable, columns: ColumnChoices) -> Roles:
    """The parts for training."""
    finder, roles = Finder(table), Roles(clip=columns.clip)
    choose_label(finder, roles, columns.label)
    bars = choose_radii(finder, roles, columns)
    roles.features = choose_features(finder, roles, columns, bars)
    roles.bars = bars_in_use(finder, bars, roles.features, columns)
    if columns.categorical:
        chosen = finder.among(roles.features, "--categorical", columns.categorical)
        roles.categories = {at: [] for at in chosen}
    roles.fixed_bars = find_fixed_bars(finder, columns, roles.features, roles.categories)
    roles.na_values = choose_na_values(finder, columns)
    if table.names:
        for column in (*roles.features, roles.label, roles.eps_column):
            if column is not None:
                finder.named(table.names[column])  # a repeated name could not be found again
        roles.units = {at: table.units[at] for at in roles.features if at in table.units}
        warn_of_bars_as_features(table, roles.features, columns)
    return roles


def choose_label(finder: Finder, roles: Roles, spec: str | None) -> None:
    roles.own_labels = finder.table.own_labels(spec)
    if roles.own_labels is not None:
        roles.label_array = spec if finder.table.first_index is None else None
    elif spec is not None:
        roles.label = finder.one(spec, "--label")
    else:
        names = finder.table.names
        choices = listed(map(repr, names)) if names else "first, last or a position"
        raise ValueError(f"Say which column of {finder.table.name} is the --label: {choices}.")


def choose_radii(
    finder: Finder, roles: Roles, columns: ColumnChoices, usual_array: str | None = None
) -> list[Bar]:
    """Settle the column or array of radii, and return the bars of all columns."""
    if (columns.eps is not None) + bool(columns.eps_column) + columns.gives_bars > 1:
        raise ValueError("--eps, --eps-column and error bars are not allowed with each other.")
    if columns.eps is None and not columns.gives_bars:
        key = columns.eps_column or usual_array or "eps"
        roles.own_radii = finder.table.own_radii(key)
        if roles.own_radii is not None:
            roles.eps_array = key
        elif columns.eps_column:
            roles.eps_column = finder.one(columns.eps_column, "--eps-column")
            if roles.eps_column == roles.label:
                raise ValueError("--eps-column and --label are the same column. Change one.")
    roles.chose_bars = columns.gives_bars
    return find_bars(finder, columns)


def choose_features(
    finder: Finder, roles: Roles, columns: ColumnChoices, bars: list[Bar]
) -> Sequence[int]:
    table, dropped = finder.table, finder.many(columns.drop, "--drop")
    taken = {roles.label, roles.eps_column, *(bar.column for bar in bars), *dropped} - {None}
    if columns.features:
        wanted: Sequence[int] = finder.many(columns.features, "--features")
    else:
        wanted = range(table.width)
        orphans = {bar.column for bar in bars if bar.feature is None}
        for column, name in enumerate(table.names or ()):
            if column not in taken and _UNNAMED.fullmatch(name):
                log.warning(f"{table.name}: left out column {column + 1}, which has no name.")
                taken.add(column)
            elif column not in taken and _is_row_index(table, column, name):
                log.warning(
                    f"{table.name}: left out {name!r}, a saved row index. To use it, list it in "
                    "--features."
                )
                taken.add(column)
            elif column in orphans:
                log.warning(f"{table.name}: left out {name!r}, an error bar without a feature.")
    features = [column for column in wanted if column not in taken] if taken else wanted
    if not features:
        raise ValueError(f"{table.name} has no column left to be a feature.")
    return features


def _is_row_index(table: FileTable, column: int, name: str) -> bool:
    is_reset = name in ("index", "level_0") and _counts_rows(table, column)  # by reset_index
    return is_reset or name in table.row_index


def _counts_rows(table: FileTable, column: int) -> bool:
    start = table.cell(0, column)
    if start not in ("0", "1") or table.n_rows < _SURELY_A_COUNT:
        return False
    return table.texts(column) == [str(int(start) + row) for row in range(table.n_rows)]


def choose_na_values(finder: Finder, columns: ColumnChoices) -> list[tuple[int | None, str]]:
    pairs: list[tuple[int | None, str]] = []
    for spec in columns.na_values:
        where, _, values = spec.rpartition("=")
        places = finder.many([where], "--na-values") if where else [None]
        pairs += [(column, value.strip()) for column in places for value in values.split(",")]
    return pairs
