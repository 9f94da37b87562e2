"""Rows that belong together, such as one patient's visits, and folds that keep them so."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from .._data.alignment import check_row_order
from .._data.arrays import row_index
from .._data.containers import container_of
from .._data.gate import label_column
from .._rows.dask_order import PERSIST
from .._rows.dask_steps import reordering_steps
from .._support.kinds import is_a, is_dask_frame
from .._support.messages import Cell, Message, Option
from .._support.types import Indices


def read_groups(X: Any, groups: Any) -> Any:
    """Each row's group. ``groups`` may be the name of a column of X."""
    if isinstance(groups, str):
        if not ((is_a(X, "pandas", "DataFrame") or is_dask_frame(X)) and groups in X.columns):
            raise ValueError(
                f"groups is {groups!r}, but X is no pandas table with such a column. Pass each "
                "row's group as an array, and leave it out of X."
            )
        groups = X[groups]
    if groups is not None and (reordering_steps(X) or reordering_steps(groups)):
        raise ValueError(f"Dask may put X and groups in different orders. {PERSIST}")
    check_row_order(row_index(groups), row_index(X), "groups")
    return groups


def without_groups(X: Any, groups: Any) -> Any:
    """A table in memory, without any column that holds the groups."""
    if groups is None or (container := container_of(X)) is None:
        return X
    table, values = container.typed(), np.ravel(label_column(groups))
    copies = [at for at in range(table.width) if np.array_equal(table.cells(at), values)]
    if copies and not is_a(X, "pandas", "DataFrame"):
        raise ValueError(
            f"The {table.title(copies[0])} of X holds the groups, so it must not be a feature. "
            "Leave it out of X."
        )
    return X.drop(columns=X.columns[copies]) if copies else X


def group_codes(groups: Any, n: int) -> Indices | None:
    """Each row's group, counted from 0 in sorted order. The groups are in memory."""
    import pandas as pd

    if groups is None:
        return None
    column = label_column(groups)
    values = np.asarray(column)
    if values.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"groups has shape {values.shape}, but X has {n} rows. Pass one group for each row."
        )
    codes = pd.factorize(values.ravel(), sort=True)[0]
    if np.ma.isMaskedArray(column):
        codes[np.ma.getmaskarray(column).ravel()] = -1
    if codes.min() < 0:
        cure = ". Give that row a group, which may be its own, or drop it."
        raise ValueError(Message("The group is missing in ", Cell(int(codes.argmin())), cure))
    if not codes.any():
        raise ValueError(Message("Every row is in one group. Leave out ", Option("groups"), "."))
    return np.asarray(codes, dtype=np.intp)


def splitter(cv: Any, groups: Any, *, shuffle: bool = False) -> Any:
    """scikit-learn's splitter. A number of folds is stratified, and keeps any groups whole."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

    cv = 5 if cv is None else cv
    if not isinstance(cv, Integral):
        return check_cv(cv)
    if groups is not None and (count := len(np.unique(groups))) < int(cv):
        fault = f"{cv} folds need at least {cv} groups, but there are {count}. Lower "
        raise ValueError(Message(fault, Option("cv"), "."))
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    return kind(cv, shuffle=shuffle, random_state=0 if shuffle else None)
