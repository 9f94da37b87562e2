"""Read the file of ``rmm fit``: the table to fit, the settings that describe it, and its layout."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._data.header import Header, Schema
from .._data.typed import Fault, Selection, TypedTable
from .._files.options import Expected, FileLayout
from .._table.stating import Statement, errors_of, header_for, review_bars
from .advice import refuse_columns_without_numbers, warn_of_bars_as_features, warn_of_identifiers
from .bars import chosen_bars
from .columns import among
from .inputs import FileRows, open_file, read_rows
from .labels import new_labels, review_classes
from .roles import Roles


class TrainingFile(NamedTuple):
    rows: FileRows
    table: TypedTable  # the usable rows of the features and their bars
    stated: Statement
    layout: FileLayout


def read_training_file(args: Namespace) -> TrainingFile:
    file = open_file(args, Expected())
    roles = Roles(file, args, "eps")
    roles.choose_label(args.label)
    roles.choose_features(args.features, args.drop)
    columns, stated = _statement(file, args, roles)
    header = header_for(Selection(file, columns, None), stated)
    warn_of_bars_as_features(file, roles.features, args)
    header = replace(header, allows_missing=args.missing in ("range", "indicator"))
    # This reading only finds the bad rows. ``fit`` is given the others as the file has them.
    rows = read_rows(file, args, roles, header)
    X, faults = rows.X.values, rows.X.faults
    identifiers = [] if args.features else warn_of_identifiers(rows)
    refuse_columns_without_numbers(rows, columns, identifiers)
    if header.allows_missing and isinstance(X, np.ndarray) and X.shape[1] > 1:
        # Such a row is usually a note, whose text must not become a class.
        for row in np.flatnonzero(np.isnan(X).all(axis=1)).tolist():
            faults.setdefault(row, Fault(None, "every feature is missing"))
    y = new_labels(roles, faults, args.exact_labels)
    box = " --norm linf" if rows.X.has_bars or np.any(rows.eps) else ""
    rows = replace(rows, y=y).usable(args, f"pass --missing range{box}")
    args.table_for_messages = rows.features
    header_known = file.names is not None or args.header == 0 or roles.label is None
    review_classes(file, rows.y, np.flatnonzero(rows.kept), header_known)
    table = Selection(file, columns, None if rows.kept.all() else np.flatnonzero(rows.kept))
    return TrainingFile(rows, table, stated, _layout(file, args, roles))


def _statement(file: TypedTable, args: Namespace, roles: Roles) -> tuple[Sequence[int], Statement]:
    """The columns that ``fit`` is to see, and the flags as the settings that describe them."""
    features = roles.features
    categorical = among(file, features, args.categorical, "--categorical")
    schema = Schema(
        n_features=len(features),
        bars=chosen_bars(file, args, roles.pairs, features, categorical),
        radius=roles.radius_name,
    )
    names = tuple(file.key(column) for column in features) if file.names else None
    review_bars(header := Header(names, schema=schema))
    bars = [column for name in schema.bar_columns if (column := file.find(name)) is not None]
    columns = [*features, *bars] if bars else features
    na_values: Any = {
        "*" if column is None else file.key(column) if names else columns.index(column): marks
        for column, marks in roles.na_values.items()
        if column is None or column in columns
    }
    return columns, Statement(
        errors=errors_of(header),
        categorical_features=[names[at] if names else at for at in categorical] or None,
        clip=args.clip,
        na_values=na_values["*"] if list(na_values) == ["*"] else na_values or None,
    )


def _layout(file: TypedTable, args: Namespace, roles: Roles) -> FileLayout:
    has_positions = not file.names and roles.features != range(file.width)
    apart = [at for at in (roles.label, None if file.names else roles.radius) if at is not None]
    return FileLayout(
        n_columns=file.width,
        features=[file.key(column) for column in roles.features] if has_positions else None,
        label=None if roles.label is None else file.key(roles.label),
        groups=None if roles.groups is None else file.key(roles.groups),
        radius=None if roles.radius is None or file.names else file.key(roles.radius),
        na_values=tuple(
            (file.key(at), mark) for at in apart for mark in roles.na_values.get(at, ())
        ),
        label_array=args.label if roles.label is None and file.first_index is None else None,
        eps_array=roles.eps_array,
        first_index=file.first_index,
        keep_nines=args.keep_nines,
        comment_header=file.names if file.names_are_a_guess else None,
    )
