"""Give each column its part: from a user's choices, or from a model's recipe."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._support.types import Floats
from .cells import loose
from .labels import listed
from .options import Columns
from .recipe import Recipe
from .selection import Finder
from .table import Table
from .text import log

_UNNAMED = re.compile(r"Unnamed: \d+")
_BAR_NAME = re.compile(r"(.+?)(_?(?:err|error|sigma|unc)\d?)", re.IGNORECASE)


@dataclass
class Roles:
    """Columns by index from 0."""

    features: Sequence[int] = ()
    label: int | None = None
    eps_column: int | None = None
    bars: dict[int, list[int]] = field(default_factory=dict)  # by feature
    own_labels: Any = None
    own_radii: Floats | None = None
    label_array: str | None = None
    eps_array: str | None = None

    def recipe(self, table: Table) -> Recipe:
        def key(column: int | None) -> Any:
            return None if column is None else table.names[column] if table.names else column + 1

        is_all = table.names is None and self.features == range(table.width)
        return Recipe(
            n_columns=table.width,
            features=None if is_all else [key(column) for column in self.features],
            label=key(self.label),
            eps_column=key(self.eps_column),
            error_columns={key(at): list(map(key, bars)) for at, bars in self.bars.items()},
            label_array=self.label_array,
            eps_array=self.eps_array,
            first_index=table.first_index,
        )


def choose_roles(table: Table, columns: Columns) -> Roles:
    """The parts for training."""
    finder, roles = Finder(table), Roles()
    _choose_label(finder, roles, columns.label)
    owners = _choose_radii(finder, roles, columns)
    roles.features = _choose_features(finder, roles, columns, owners)
    _attach_bars(table, roles, owners)
    if table.names:
        for column in (*roles.features, roles.label, roles.eps_column):
            if column is not None:
                finder.named(table.names[column])  # a repeated name could not be found again
        _warn_of_bars_as_features(table.names, roles)
    return roles


def match_roles(table: Table, recipe: Recipe, columns: Columns, labelled: bool) -> Roles:
    """The parts that a model expects; what ``columns`` says goes before its recipe."""
    finder, roles = Finder(table), Roles()
    by_name = bool(table.names and recipe.feature_names)
    unlabelled = not labelled and columns.label is None and _lacks_label(table, recipe, columns)

    def locate(key: str | int | None) -> int | None:
        if isinstance(key, str):
            return finder.named(key)
        if key is None or (table.first_index is None) != (recipe.first_index is None):
            return None
        if table.width == recipe.n_columns or table.first_index is not None:
            return key - 1
        if unlabelled and isinstance(recipe.label, int):
            return None if key == recipe.label else key - 1 - (key > recipe.label)
        return None

    if columns.label is None and table.first_index is None:
        roles.label = locate(recipe.label)
    if roles.label is None and (labelled or columns.label):
        if columns.label is None and isinstance(recipe.label, str) and table.names:
            raise ValueError(f"{finder.absent(recipe.label)} Name the labels with --label.")
        _choose_label(finder, roles, columns.label or recipe.label_array)
    owners = _choose_radii(finder, roles, columns, recipe.eps_array)
    stored_radii = locate(recipe.eps_column)

    if columns.features or (columns.drop and not by_name):
        roles.features = _choose_features(finder, roles, columns, owners)
    elif by_name:
        roles.features = _by_name(finder, recipe.feature_names or [])
    else:
        roles.features = _by_position(finder, roles, recipe, locate, owners)
    if len(roles.features) != recipe.n_features:
        raise ValueError(
            f"{table.name} has {len(roles.features)} columns that could be features, but the model "
            f"takes {recipe.n_features}. Choose them with --features, --drop or --label."
        )
    _attach_bars(table, roles, owners)
    if not columns.gives_radii:
        roles.eps_column = stored_radii
        roles.bars = _stored_bars(finder, roles, recipe)
    return roles


def _lacks_label(table: Table, recipe: Recipe, columns: Columns) -> bool:
    """Whether a file matched by position is one column short, which is taken to be the label."""
    if not isinstance(recipe.label, int) or table.width != recipe.n_columns - 1:
        return False
    if table.ends_empty and recipe.label != recipe.n_columns and not columns.features:
        raise ValueError(
            f"{table.name}, {table.place(0)}, column {recipe.n_columns} is empty: either its "
            "values or the labels are missing. Fill it in, or list the columns with --features."
        )
    if table.width > recipe.n_features:
        log.warning(
            f"{table.name} has one column fewer than the training file, so it is read as that "
            f"file without its label, column {recipe.label}. If it has labels, pass --label."
        )
    return True


def _choose_label(finder: Finder, roles: Roles, spec: str | None) -> None:
    roles.own_labels = finder.table.own_labels(spec)
    if roles.own_labels is not None:
        roles.label_array = spec if finder.table.first_index is None else None
    elif spec is not None:
        roles.label = finder.one(spec, "--label")
    else:
        names = finder.table.names
        choices = listed([repr(name) for name in names]) if names else "first, last or a position"
        raise ValueError(f"Say which column of {finder.table.name} is the --label: {choices}.")


def _choose_radii(
    finder: Finder, roles: Roles, columns: Columns, usual_array: str | None = None
) -> dict[int, int | None]:
    if (columns.eps is not None) + bool(columns.eps_column) + bool(columns.error_suffixes) > 1:
        raise ValueError("Give only one of --eps, --eps-column and --error-suffix.")
    if columns.eps is None and not columns.error_suffixes:
        key = columns.eps_column or usual_array or "eps"
        roles.own_radii = finder.table.own_radii(key)
        if roles.own_radii is not None:
            roles.eps_array = key
        elif columns.eps_column:
            roles.eps_column = finder.one(columns.eps_column, "--eps-column")
            if roles.eps_column == roles.label:
                raise ValueError("--eps-column and --label are the same column. Change one.")
    return finder.error_bars(columns.error_suffixes)


def _choose_features(
    finder: Finder, roles: Roles, columns: Columns, owners: dict[int, int | None]
) -> Sequence[int]:
    table = finder.table
    taken = {roles.label, roles.eps_column, *owners, *finder.many(columns.drop, "--drop")} - {None}
    if columns.features:
        wanted: Sequence[int] = finder.many(columns.features, "--features")
    else:
        wanted = range(table.width)
        for column, name in enumerate(table.names or ()):
            if column not in taken and _UNNAMED.fullmatch(name):  # mostly a saved row index
                log.warning(f"{table.name}: left out column {column + 1}, which has no name.")
                taken.add(column)
            elif column in owners and owners[column] is None:
                log.warning(f"{table.name}: left out {name!r}, an error bar without a feature.")
    features = [column for column in wanted if column not in taken] if taken else wanted
    if not features:
        raise ValueError(f"{table.name} has no column left to be a feature.")
    return features


def _by_name(finder: Finder, names: list[str]) -> list[int]:
    found = {name: finder.named(name) for name in names}
    if absent := [name for name, column in found.items() if column is None]:
        others = f" Nor has it {listed([repr(name) for name in absent[1:]])}." if absent[1:] else ""
        raise ValueError(
            f"{finder.absent(absent[0])}{others} If the model's features go by other names here, "
            "list them in its order with --features."
        )
    if len(set(found.values())) < len(found):
        raise ValueError(
            f"The model has features whose names differ only in case or spacing, and "
            f"{finder.table.name} lacks one of them. Use the names of the training file."
        )
    return [column for column in found.values() if column is not None]


def _by_position(
    finder: Finder, roles: Roles, recipe: Recipe, locate: Any, owners: dict[int, int | None]
) -> Sequence[int]:
    table = finder.table
    if recipe.feature_names:
        log.warning(f"{table.name} has no names, so its columns are taken in the model's order.")
    elif recipe.features:
        found = [locate(key) for key in recipe.features]
        if None not in found and roles.label not in found:
            return found
    if table.first_index is not None and table.width > recipe.n_features:
        log.warning(
            f"{table.name}: features past {table.title(recipe.n_features - 1)} have no weight in "
            "the model, and are ignored."
        )
        return range(recipe.n_features)
    return _choose_features(finder, roles, Columns(), owners)


def _attach_bars(table: Table, roles: Roles, owners: dict[int, int | None]) -> None:
    features = set(roles.features) if owners else set()
    for column, owner in sorted(owners.items()):
        if owner is not None and owner in features:
            roles.bars.setdefault(owner, []).append(column)
    if owners and not roles.bars:
        raise ValueError(f"{table.name}: none of the chosen features has an error bar.")


def _stored_bars(finder: Finder, roles: Roles, recipe: Recipe) -> dict[int, list[int]]:
    """All of the recipe's error bars or none: a part of them would certify too much."""
    places = dict(zip(recipe.feature_names or (), roles.features, strict=False))
    found = {bar: finder.named(bar) for bars in recipe.error_columns.values() for bar in bars}
    if absent := [repr(bar) for bar, column in found.items() if column is None]:
        log.warning(f"{finder.table.name} lacks the error bars {listed(absent)}.")
        return {}
    return {
        places[feature]: [column for bar in bars if (column := found[bar]) is not None]
        for feature, bars in recipe.error_columns.items()
    }


def _warn_of_bars_as_features(names: list[str], roles: Roles) -> None:
    known = set(map(loose, names))
    for column in roles.features:
        if (match := _BAR_NAME.fullmatch(names[column])) and loose(match[1]) in known:
            log.warning(
                f"{match[0]!r} is used as a feature. If it is an error bar, pass "
                f"--error-suffix {match[2]}."
            )
            return
