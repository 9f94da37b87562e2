"""Give each column of a file its part, from the flags."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._data.typed import TypedTable
from .._files.text import log
from .._support.text import listed
from .._table.pairing import Pair
from .bars import find_pairs, gives_bars
from .columns import many_columns, one_column

_SURELY_A_COUNT = 5  # rows


@dataclass
class Roles:
    """Columns by position from 0. An NPZ or LIBSVM file keeps labels and radii apart from them."""

    features: Sequence[int] = ()
    label: int | None = None
    radius: int | None = None
    groups: int | None = None
    pairs: list[Pair] = field(default_factory=list)
    labels_apart: Any = None
    radii_apart: Any = None
    eps_array: str | None = None  # the name of the latter
    na_values: dict[int | None, list[str]] = field(default_factory=dict)  # None: features and bars

    def radius_name(self, table: TypedTable) -> str | None:
        return table.key(self.radius) if self.radius is not None and table.names else None


def gives_uncertainty(args: Namespace) -> bool:
    return args.eps is not None or args.eps_column is not None or gives_bars(args)


def choose_label(table: TypedTable, roles: Roles, spec: str | None) -> None:
    roles.labels_apart = table.own_labels(spec)
    if roles.labels_apart is not None:
        return
    if spec is None:
        choices = listed(map(repr, table.names)) if table.names else "first, last or a position"
        raise ValueError(f"Say which column of {table.name} is the --label: {choices}.")
    roles.label = one_column(table, spec, "--label")


def choose_groups(table: TypedTable, roles: Roles, spec: str | None) -> None:
    if spec is not None:
        roles.groups = one_column(table, spec, "--groups")
        if roles.groups == roles.label:
            raise ValueError("--groups and --label are the same column. Change one.")


def choose_uncertainty(table: TypedTable, roles: Roles, args: Namespace, usual: str | None) -> None:
    """The bars, or the column or array of radii. ``usual`` names the array if no flag does."""
    if (args.eps is not None) + bool(args.eps_column) + gives_bars(args) > 1:
        raise ValueError("--eps, --eps-column and error bars are not allowed with each other.")
    roles.pairs = find_pairs(table, args)
    key = args.eps_column or (None if gives_uncertainty(args) else usual)
    roles.radii_apart = key and table.own_radii(key)
    if roles.radii_apart is not None:
        roles.eps_array = key
    elif args.eps_column:
        roles.radius = one_column(table, args.eps_column, "--eps-column")
        if roles.radius == roles.label:
            raise ValueError("--eps-column and --label are the same column. Change one.")


def choose_features(
    table: TypedTable, roles: Roles, wanted: Sequence[str] = (), drop: Sequence[str] = ()
) -> Sequence[int]:
    """The ``wanted`` columns, or else all that have no other part."""
    taken = {roles.label, roles.radius, roles.groups, *(pair.bar for pair in roles.pairs)} - {None}
    taken |= set(many_columns(table, drop, "--drop"))
    columns = many_columns(table, wanted, "--features") if wanted else range(table.width)
    orphans = {pair.bar for pair in roles.pairs if pair.feature is None}
    saved_index = set(table.saved_index)
    for column, name in enumerate(() if wanted else table.names or ()):
        if column not in taken and name.startswith("Unnamed: "):
            log.warning(f"{table.name}: left out column {column + 1}, which has no name.")
            taken.add(column)
        elif column not in taken and (column in saved_index or _counts_rows(table, column, name)):
            log.warning(
                f"{table.name}: left out {name!r}, a saved row index. To use it, list it in "
                "--features."
            )
            taken.add(column)
        elif column in orphans:
            log.warning(f"{table.name}: left out {name!r}, an error bar without a feature.")
    features = [column for column in columns if column not in taken] if taken else columns
    if not features:
        raise ValueError(f"{table.name} has no column left to be a feature.")
    return features


def choose_na_values(table: TypedTable, roles: Roles, args: Namespace) -> None:
    for spec in args.na_values:
        where, _, values = spec.rpartition("=")
        for column in many_columns(table, [where], "--na-values") if where else [None]:
            roles.na_values.setdefault(column, []).extend(map(str.strip, values.split(",")))


def _counts_rows(table: TypedTable, column: int, name: str) -> bool:
    """As the column does that pandas' ``reset_index`` adds."""
    if name not in ("index", "level_0") or table.n_rows < _SURELY_A_COUNT:
        return False
    counts = [str(row) for row in range(table.n_rows + 1)]
    return table.texts(column) in (counts[:-1], counts[1:])
