"""From a path and a choice of columns to X, y and eps."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._data.validation import is_sparse
from ..._support.types import Floats, Matrix
from .header import Expected
from .labels import known_labels, new_labels, review_classes
from .libsvm import LibsvmTable, looks_like_libsvm
from .npz import NpzTable
from .options import Columns, Dialect
from .recipe import Recipe
from .roles import Roles, choose_roles, match_roles
from .selection import Finder
from .table import Table, place
from .text import log, read_bytes, split_lines

_NO_CHOICE, _ANY_DIALECT = Columns(), Dialect()


@dataclass(frozen=True)
class Dataset:
    """The usable rows of a file."""

    X: Matrix  # (n, p), dense or CSR
    y: Any  # (n,); None if no labels were asked for
    eps: float | Floats | None  # a scalar, (n,), (1, p) or (n, p); None if there are no radii
    kept: np.ndarray  # for each row of the file, whether it is here
    lines: Sequence[int] | None  # for each row of the file, its line; None if it has no lines
    copied: list[tuple[str, list[str]]]  # the name and every cell of each ``Columns.copy``
    recipe: Recipe

    def place(self, row: int) -> str:
        """Where a user finds the file's row of this index."""
        return place(self.lines, row)


def read_dataset(
    path: str | os.PathLike[str], columns: Columns = _NO_CHOICE, dialect: Dialect = _ANY_DIALECT
) -> Dataset:
    """Read a training file, as in ``read_dataset(path, Columns(label="kind", eps=0.1))``."""
    table = _open(path, dialect, Expected(_names_in(columns)), None)
    roles = choose_roles(table, columns)
    X, eps = _read_numbers(table, roles, columns.eps)
    y = new_labels(table, _label_cells(table, roles), roles.label, dialect.exact_labels)
    data = _without_faults(table, roles, X, y, eps, columns, dialect)
    header_known = table.names is not None or dialect.header == 0 or roles.label is None
    review_classes(table, data.y, np.flatnonzero(data.kept), header_known)
    return data


def read_for_model(
    path: str | os.PathLike[str],
    recipe: Recipe,
    classes: np.ndarray | None,
    columns: Columns = _NO_CHOICE,
    dialect: Dialect = _ANY_DIALECT,
) -> Dataset:
    """Read a file as a model's training file was read; with its labels if given ``classes``."""
    expected = Expected([*_names_in(columns), str(recipe.label or "")], recipe.feature_names or ())
    table = _open(path, dialect, expected, recipe)
    roles = match_roles(table, recipe, columns, labelled=classes is not None)
    X, eps = _read_numbers(table, roles, columns.eps)
    y = None
    if classes is not None:
        y = known_labels(table, _label_cells(table, roles), roles.label, classes)
    return _without_faults(table, roles, X, y, eps, columns, dialect)


def _names_in(columns: Columns) -> list[str]:
    specs = [columns.label, columns.eps_column, *columns.features, *columns.drop, *columns.copy]
    return [part for spec in specs if spec for part in (spec, *spec.split(","))]


def _open(
    path: str | os.PathLike[str], dialect: Dialect, expected: Expected, recipe: Recipe | None
) -> Table:
    path = os.fspath(path)
    name = "standard input" if path == "-" else path
    data = read_bytes(path, name)
    if dialect.format == "npz" or (dialect.format is None and data.startswith(b"PK\x03\x04")):
        return NpzTable(data, name)
    lines = split_lines(data, name, dialect.encoding)
    del data
    if dialect.format == "libsvm" or (dialect.format is None and looks_like_libsvm(lines)):
        if recipe is None:
            return LibsvmTable(lines, name, None, 0)
        width = recipe.n_features if recipe.first_index is None else recipe.n_columns
        return LibsvmTable(lines, name, recipe.first_index, width)
    from .delimited import DelimitedTable  # only this format needs pandas

    return DelimitedTable(lines, name, dialect, expected)


def _label_cells(table: Table, roles: Roles) -> Any:
    return roles.own_labels if roles.label is None else table.texts(roles.label)


def _read_numbers(table: Table, roles: Roles, radius: float | None) -> tuple[Matrix, Any]:
    p = len(roles.features)
    extra = [bar for bars in roles.bars.values() for bar in bars]
    extra += [] if roles.eps_column is None else [roles.eps_column]
    values = table.numbers([*roles.features, *extra] if extra else roles.features)
    X = values[:, :p] if extra else values
    if roles.bars:
        eps = np.zeros(X.shape)
        places = {column: at for at, column in enumerate([*roles.features, *extra])}
        for feature, bars in roles.bars.items():
            eps[:, places[feature]] = np.abs(values[:, [places[bar] for bar in bars]]).max(axis=1)
        return X, eps
    if roles.eps_column is not None:
        eps = (values[:, p:].toarray() if is_sparse(values) else values[:, p:]).ravel()
    elif roles.own_radii is not None:
        eps = roles.own_radii
        if eps.ndim == 2 and eps.shape[1] > 1:
            eps = eps[:, list(roles.features)]
    else:
        return X, radius
    bad = ~((eps >= 0) & (eps < np.inf))
    if bad.any() and not _has_rows(eps, table):
        raise ValueError(f"{table.name}: {roles.eps_array} must be finite and not negative.")
    for spot in np.argwhere(bad):
        table.blame(spot[0], roles.eps_column, f"{eps[tuple(spot)]:g} cannot be a radius")
    return X, float(eps) if eps.ndim == 0 else eps


def _has_rows(eps: Any, table: Table) -> bool:
    return np.shape(eps)[:1] == (table.n_rows,)


def _without_faults(
    table: Table, roles: Roles, X: Matrix, y: Any, eps: Any, columns: Columns, dialect: Dialect
) -> Dataset:
    kept = np.ones(table.n_rows, dtype=bool)
    if table.faults:
        kept[list(table.faults)] = False
        first = table.faults[min(table.faults)]
        count = f"{len(table.faults):,} of {len(kept):,} rows"
        if not kept.any():
            raise ValueError(f"{table.name}, {first}. No row can be used.")
        if not dialect.drop_bad_rows:
            raise ValueError(
                f"{table.name}, {first}. Mend the file, or pass --drop-bad-rows to leave out "
                f"{count}."
            )
        log.warning(f"{table.name}: dropped {count}. The first is {first}.")
        X = X[np.flatnonzero(kept)]
        y = None if y is None else y[kept]
        eps = eps[kept] if _has_rows(eps, table) else eps
    copied = [
        (table.names[column] if table.names else f"column_{column + 1}", table.texts(column))
        for column in (Finder(table).many(columns.copy, "--copy") if columns.copy else ())
    ]
    X = X if is_sparse(X) else np.ascontiguousarray(X)
    return Dataset(X, y, eps, kept, table.lines, copied, roles.recipe(table))
