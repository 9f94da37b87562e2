"""From the chosen columns to X and its radii or error bars."""

from typing import Any, NamedTuple

import numpy as np

from .._data.stated_columns import review_bars
from .._data.typed import FileTable
from .._support.kinds import is_sparse
from .._support.types import Floats, Matrix
from .bars import Bar
from .identifiers import warn_of_identifiers
from .labels import category_cells
from .options import ColumnChoices
from .roles import Roles
from .text import log
from .units import unit_factor
from .values import blame_cells, blame_outside, read_values, refuse_columns_without_numbers


class Measurements(NamedTuple):
    X: Matrix  # of objects, if some features are categorical
    eps: Any  # None if the file gives no radii
    above: Floats | None  # the bars above, if they differ from those below, which are ``eps``
    with_missing: set[int]  # the rows that were blamed for a missing feature or bar


def measure(
    table: FileTable, roles: Roles, columns: ColumnChoices, *, is_training: bool
) -> Measurements:
    """Read the numbers, and take out of ``roles`` the bars that turn out to have none."""
    p, bar_columns = len(roles.features), list(dict.fromkeys(bar.column for bar in roles.bars))
    keep_missing = columns.keep_missing
    extra = bar_columns + ([] if roles.eps_column is None else [roles.eps_column])
    values = read_values(table, [*roles.features, *extra] if extra else roles.features, roles)
    values = values.astype(np.float64) if roles.categories else values
    X = values[:, :p] if extra else values
    rest = values[:, p:].toarray() if is_sparse(values) else values[:, p:]
    cells = dict(zip(extra, rest.T, strict=True))
    categories = _read_categories(table, roles, X)
    # A later file's bar may be all gaps, as in a batch of one row, if the model can fill them.
    if roles.chose_bars or not keep_missing:
        _leave_out_empty_bars(table, roles, cells)
    used = list(dict.fromkeys(bar.column for bar in roles.bars))
    bars = rest[:, [extra.index(column) for column in used]]
    if is_training:
        ids = [] if columns.features else warn_of_identifiers(table, X, roles.features)
        refuse_columns_without_numbers(table, X, roles.features, ids)
        refuse_columns_without_numbers(table, bars, used, None)
    with_missing = blame_cells(table, X, roles.features, keep_missing)
    with_missing |= blame_cells(table, bars, used, keep_missing)
    if is_training and keep_missing and p > 1 and not is_sparse(X):
        # Such a row is usually a note, whose text must not become a class.
        for row in np.flatnonzero(np.isnan(X).all(axis=1)).tolist():
            table.blame(row, None, "every feature is missing")
    _convert_to_model_units(table, roles, X)
    for at in categories:
        X[:, at] = np.nan
    blame_outside(table, X, roles)
    _refuse_percentages(table, roles)
    recipe, key = roles.recipe(table), table.key
    review_bars(recipe, lambda fault: log.warning(f"{table.name}: {fault}"))
    sizes = {
        (key(bar.column), key(bar.feature or 0)): _distances(table, roles, bar, cells)
        for bar in roles.bars
    }
    if roles.bars or roles.fixed_bars:
        eps, above = recipe.sizes(X, sizes)
    else:
        eps, above = _radii(table, roles, cells), None
    if categories:
        X = X.astype(object)
        for at, own in categories.items():
            X[:, at] = own
    return Measurements(X, eps, above, with_missing)


def _read_categories(table: FileTable, roles: Roles, X: Matrix) -> dict[int, list[Any]]:
    """The cells of each categorical feature. In X, they become 0, or NaN if they are missing."""
    if roles.categories and is_sparse(X):
        raise ValueError(f"{table.name} is sparse, so it can have no categorical column.")
    found = {}
    for at, known in roles.categories.items():
        column = roles.features[at]
        marks = {mark for own, mark in roles.na_values if own in (None, column)}
        found[at] = category_cells(table.texts(column), marks, known)
        X[:, at] = [np.nan if cell is None else 0 for cell in found[at]]
    return found


def has_rows(eps: Any, table: FileTable) -> bool:
    return np.shape(eps)[:1] == (table.n_rows,)


def _leave_out_empty_bars(table: FileTable, roles: Roles, cells: dict[int, Floats]) -> None:
    empty = [bar for bar in roles.bars if np.isnan(cells[bar.column]).all()]
    if not empty:
        return
    names = table.listed(dict.fromkeys(bar.column for bar in empty))
    if not roles.chose_bars:  # the rest alone would certify too much
        log.warning(f"{table.name} lacks the error bars {names}: their columns are empty.")
        roles.bars, roles.fixed_bars = [], []
        return
    log.warning(f"{table.name}: no values in {names}. A feature without a bar is taken as exact.")
    roles.bars = [bar for bar in roles.bars if bar not in empty]


def _refuse_percentages(table: FileTable, roles: Roles) -> None:
    """On a feature that is a percentage too, a bar of 5% is five points, and is read so."""
    pairs = [(bar.column, bar.feature) for bar in roles.bars]
    if roles.eps_column in table.percentages:
        pairs += [(roles.eps_column or 0, feature) for feature in roles.features]
    for bar, feature in pairs:
        if bar in table.percentages and feature not in table.percentages:
            raise ValueError(
                f"{table.name}: {table.title(bar)} is shown as a percentage, but "
                f"{table.title(feature or 0)} is not. If it is a share of the value, multiply the "
                "two in a new column; if not, format it as a plain number."
            )


def _convert_to_model_units(table: FileTable, roles: Roles, X: Matrix) -> None:
    for at, column in enumerate(roles.features if roles.units else ()):
        wanted = roles.units.get(column)
        factor = unit_factor(table, column, wanted, is_bar=False)
        units = f"{table.name}: {table.title(column)} is in {table.units.get(column)}"
        if factor is None:
            raise ValueError(f"{units}, but the model takes {wanted}. Convert the column.")
        if factor != 1:
            log.warning(f"{units}, and is converted to the model's {wanted}.")
            X[:, at] *= factor


def _distances(table: FileTable, roles: Roles, bar: Bar, cells: dict[int, Floats]) -> Floats:
    """A column of bars or radii, in the unit in which the model has the feature."""
    feature = roles.features[0] if bar.feature is None else bar.feature
    beside = table.units.get(feature)
    wanted = roles.units.get(feature, beside)
    column = bar.column if bar.column in table.units else feature  # else it is in the feature's
    factor = unit_factor(table, column, wanted, is_bar=column == bar.column)
    units = f"{table.name}: {table.title(bar.column)} is in {table.units.get(column)}"
    if factor is None:
        cure = f", or pass --drop @{bar.column + 1} to do without it" if roles.chose_bars else ""
        raise ValueError(
            f"{units}, which cannot be converted to the unit of {table.title(feature)}, "
            f"{wanted or 'none'}. Convert the column{cure}."
        )
    if factor != 1:
        log.warning(f"{units}, and is converted to {wanted}.")
    return cells[bar.column] * factor


def _radii(table: FileTable, roles: Roles, cells: dict[int, Floats]) -> Any:
    if roles.eps_column is not None:
        eps = cells[roles.eps_column]
        blame_cells(table, eps[:, None], [roles.eps_column], keep_missing=False)
        if table.units and len({roles.units.get(column) for column in roles.features}) == 1:
            eps = _distances(table, roles, Bar(roles.eps_column, None), cells)
    elif roles.own_radii is not None:
        eps = roles.own_radii
        if eps.ndim == 2 and eps.shape[1] > 1:
            eps = eps[:, list(roles.features)]
    else:
        return None
    bad = ~((eps >= 0) & (eps < np.inf))
    if bad.any() and not has_rows(eps, table):
        raise ValueError(f"{table.name}: {roles.eps_array} must be finite and not negative.")
    for spot in np.argwhere(bad):
        table.blame(spot[0], roles.eps_column, f"{eps[tuple(spot)]:g} cannot be a radius")
    return float(eps) if eps.ndim == 0 else eps
