"""From a path and a choice of columns to X, y and eps."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._data.recipe import Recipe
from .._data.typed import FileTable, TypedCells, place
from .._support.kinds import is_sparse
from .._support.types import Floats, Matrix
from .formats import open_table
from .labels import known_labels, new_labels, review_classes
from .matching import match_roles
from .measurements import Measurements, has_rows, measure
from .options import ColumnChoices, Dialect, Expected
from .roles import Roles, choose_roles
from .selection import Finder
from .text import log

_NO_CHOICE, _ANY_DIALECT = ColumnChoices(), Dialect()
_INDICATOR = "If a gap is itself telling, fit with --missing indicator."


@dataclass(frozen=True)
class FileData:
    """The usable rows of a file."""

    X: Matrix  # (n, p), dense or CSR; of objects, if some features are categorical
    y: Any  # (n,); None if no labels were asked for
    eps: Any  # a scalar, (n,), (1, p) or (n, p); None if there are no radii
    above: Floats | None  # (n, p), if the bars above differ from those below, which are ``eps``
    kept: np.ndarray  # for each row of the file, whether it is here
    lines: Sequence[int] | None  # for each row of the file, its line; None if it has no lines
    line_word: str  # "line", or "row" in a sheet
    copied: list[tuple[str, list[str]]]  # the name and every cell of each ``ColumnChoices.copy``
    typed: dict[str, Callable[[], TypedCells]]  # reads each of those columns in its own type
    groups: dict[str, list[int]]  # each of ``ColumnChoices.groups``, as indices into the features
    recipe: Recipe

    def place(self, row: int) -> str:
        """Where a user finds this row of X in the file."""
        return place(self.lines, np.flatnonzero(self.kept)[row], self.line_word)


def read_dataset(
    path: str | os.PathLike[str],
    columns: ColumnChoices = _NO_CHOICE,
    dialect: Dialect = _ANY_DIALECT,
) -> FileData:
    """Read a training file, as in ``read_dataset(path, ColumnChoices(label="kind", eps=0.1))``."""
    table = open_table(os.fspath(path), dialect, Expected(_names_in(columns)), None)
    roles = choose_roles(table, columns)
    found = measure(table, roles, columns, is_training=True)
    y = new_labels(table, _label_cells(table, roles), roles.label, dialect.exact_labels)
    box = "" if found.eps is None and not columns.eps else " --norm linf"
    kept = _usable_rows(table, dialect, found, f"pass --missing range{box}")
    data = _dataset(table, roles, found, y, kept, columns)
    header_known = table.names is not None or dialect.header == 0 or roles.label is None
    review_classes(table, data.y, np.flatnonzero(data.kept), header_known)
    return data


def read_for_model(
    path: str | os.PathLike[str],
    recipe: Recipe,
    classes: np.ndarray | None,
    columns: ColumnChoices = _NO_CHOICE,
    dialect: Dialect = _ANY_DIALECT,
) -> FileData:
    """Read a file as a model's training file was read; with its labels if given ``classes``."""
    expected = Expected([*_names_in(columns), str(recipe.label or "")], recipe.feature_names or ())
    if recipe.comment_header:  # words that may be prose confirm no other comment as a header
        expected = Expected(_names_in(columns), expected.features)
    table = open_table(os.fspath(path), dialect, expected, recipe)
    roles = match_roles(table, recipe, columns, labelled=classes is not None)
    found = measure(table, roles, columns, is_training=False)
    y = None
    if classes is not None:
        y = known_labels(table, _label_cells(table, roles), roles.label, classes)
    kept = _usable_rows(table, dialect, found, "fit the model with --missing range")
    return _dataset(table, roles, found, y, kept, columns)


def _names_in(columns: ColumnChoices) -> list[str]:
    specs = [columns.label, columns.eps_column, *columns.features, *columns.drop, *columns.copy]
    return [part for spec in specs if spec for part in (spec, *spec.split(","))]


def _label_cells(table: FileTable, roles: Roles) -> Any:
    if roles.label is None:
        return roles.own_labels
    cells = table.texts(roles.label)
    # Only marks that name this column: a 0 that is missing in the features may well be a class.
    marks = {mark for column, mark in roles.na_values if column == roles.label}
    return ["" if cell in marks else cell for cell in cells] if marks else cells


def _usable_rows(table: FileTable, dialect: Dialect, found: Measurements, keep: str) -> np.ndarray:
    """``keep`` is how a user keeps the rows that have missing cells."""
    kept = np.ones(table.n_rows, dtype=bool)
    if not table.faults:
        return kept
    kept[list(table.faults)] = False
    row = min(table.faults)
    first, count = table.faults[row], f"{len(table.faults):,} of {len(kept):,} rows"
    cure = ""
    if row in found.with_missing:
        cure = f" {_INDICATOR} To keep rows with missing cells, {keep}."
    if not kept.any():
        raise ValueError(f"{table.name}, {first}. No row can be used.{cure}")
    if not dialect.drop_bad_rows:
        raise ValueError(
            f"{table.name}, {first}. Mend the file, or pass --drop-bad-rows to leave out "
            f"{count}.{cure}"
        )
    log.warning(f"{table.name}: dropped {count}. The first is {first}.")
    return kept


def _dataset(
    table: FileTable,
    roles: Roles,
    found: Measurements,
    y: Any,
    kept: np.ndarray,
    columns: ColumnChoices,
) -> FileData:
    X, eps, above = found.X, columns.eps if found.eps is None else found.eps, found.above
    if not kept.all():
        X = X[np.flatnonzero(kept)]
        y, eps, above = (_of_rows(values, table, kept) for values in (y, eps, above))
    copied = []
    typed: dict[str, Callable[[], TypedCells]] = {}
    for column in Finder(table).many(columns.copy, "--copy") if columns.copy else ():
        name = table.names[column] if table.names else f"column_{column + 1}"
        copied.append((name, table.texts(column)))
        typed[name] = partial(table.typed, column)
    X = X if is_sparse(X) else np.ascontiguousarray(X)
    groups = {
        flag: Finder(table).among(roles.features, flag, specs)
        for flag, specs in columns.groups.items()
    }
    lines, recipe = (table.lines, table.line_word), roles.recipe(table)
    return FileData(X, y, eps, above, kept, *lines, copied, typed, groups, recipe)


def _of_rows(values: Any, table: FileTable, kept: np.ndarray) -> Any:
    return values[kept] if has_rows(values, table) else values
