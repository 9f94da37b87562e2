"""Advice on a training file's columns, in the flags that act on it."""

import re
import shlex
from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from .._data.cells import is_missing, is_number
from .._data.typed import TypedTable
from .._files.text import log
from .._support.kinds import is_sparse
from .._support.text import listed
from .._table.suspects import identifiers, named_like_bars
from .._table.values import marks_of, read_column
from .inputs import FileRows

_FEW = 60  # distinct values, up to which a column of text is offered as categories


def warn_of_bars_as_features(file: TypedTable, features: Sequence[int], args: Namespace) -> None:
    """One warning for each pattern that would pair features with other columns."""
    instead = " in place of --eps" if args.eps is not None else ""
    instead = " in place of --eps-column" if args.eps_column else instead
    for (feature, bar, side), columns in named_like_bars(file, features).items():
        pattern, suffix = shlex.quote(f"{feature}={bar}"), bar.removeprefix("*")
        is_suffix = feature == "*" and re.fullmatch(r"\w+", suffix)
        short = f" (or --error-suffix {suffix})" if is_suffix else ""
        lopsided = side and (
            f" If they are one side of lopsided bars, pass --errors-{side} {pattern} instead, "
            "with the flag for the other side."
        )
        log.warning(
            f"Used as features, but named like error bars: {file.listed(columns)}. If they are "
            f"bars, pass --errors {pattern}{short}{instead}.{lopsided}"
        )


def warn_of_identifiers(rows: FileRows) -> list[int]:
    """Returns those columns."""
    file, features = rows.file, rows.roles.features
    suspects = identifiers(rows.X.values, rows.header)
    for at, why in suspects.items():
        name = repr(file.key(features[at])) if file.names else file.title(features[at])
        log.warning(
            f"{file.name}: {name} {why}, so it looks like an ID. If it is no feature, --drop it."
        )
    return [features[at] for at in suspects]


def refuse_columns_without_numbers(rows: FileRows, columns: Sequence[int], ids: list[int]) -> None:
    """No dropping of rows would help these, so name them all, with the flag that does.

    ``columns`` are the features and then the bars, and ``ids`` the features that look like IDs.
    """
    file, X, p = rows.file, rows.X.values, rows.X.shape[1]
    row = next((row for row in range(file.n_rows) if row not in file.faults), None)
    if is_sparse(X) or file.n_rows < 2 or row is None:
        return
    barren = {columns[at]: X[:, at] for at in np.flatnonzero(~np.isfinite(X).any(axis=0)).tolist()}
    if len(rows.X.faults) == file.n_rows:  # as a column of bars that are words would make it
        for bar in columns[p:]:
            cells = read_column(file, bar, marks_of(rows.schema, file.key(bar)))
            barren |= {} if np.isfinite(cells).any() else {bar: cells}
    # Numbers that are there, but have the other decimal mark, are faults of their rows.
    useless = [
        column
        for column, cells in barren.items()
        if np.isnan(cells).all() or not any(map(is_number, file.texts(column)))
    ]
    if not useless:
        return
    few = [column for column in useless if column in columns[:p] and _has_few_values(file, column)]
    rest = sorted({*useless, *ids} - {*few})
    flags = [_flag(file, *pair) for pair in (("--categorical", few), ("--drop", rest)) if pair[1]]
    first, *others = useless
    reason = file.fault(row, first, barren[first][row]).reason
    nor = f" Nor have {listed(map(file.title, others))}." if others else ""
    raise ValueError(
        f"{file.name}, {file.place(row, first)}: {reason}, and the column has no number at all."
        f"{nor} Pass {' '.join(flags)} or list the columns to use with --features."
    )


def _has_few_values(file: TypedTable, column: int) -> bool:
    cells = [cell for cell in file.texts(column) if not is_missing(cell)]
    return 2 <= len(set(cells)) <= min(_FEW, len(cells) / 2)


def _flag(file: TypedTable, flag: str, columns: list[int]) -> str:
    keys = [str(file.key(column)) for column in columns]
    if file.names and not all(key.isidentifier() for key in keys):
        keys = [f"@{column + 1}" for column in columns]  # a name may read as a list or a pattern
    return f"{flag} {shlex.quote(','.join(keys))}"
