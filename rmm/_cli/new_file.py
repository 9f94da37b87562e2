"""Read a file for a stored model, as its training file was read."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._certify.chances import count_open_rows
from .._certify.fitted import FittedModel
from .._certify.inputs import Inputs, states_errors, warn_of_bare_number
from .._certify.model import read_model
from .._data.header import Bar, Header, Schema
from .._data.typed import Fault
from .._files.options import Expected, FileLayout
from .._files.text import log
from .._model.sets import Set
from .._table.inputs import own_eps
from .._table.stating import review_bars
from .bars import chosen_bars, gives_bars
from .inputs import RADIUS_FLAGS, FileRows, open_file, read_rows
from .labels import known_labels
from .matching import match_roles
from .roles import gives_uncertainty


def read_new_file(args: Namespace, model: Any, *, labelled: bool) -> FileRows:
    """The radii are those of the flags, else those that the model states."""
    fitted = read_model(model)
    header, layout, p = fitted.header, layout_of(model), fitted.chain.n_features
    schema = header.schema or Schema(n_features=p)
    # Names that the training file had in a comment may be prose, so no such label is sought.
    label = "" if layout.comment_header else str(layout.label or "")
    width = p if layout.first_index is None else layout.n_columns
    file = open_file(args, Expected([label], header.names or (), width, layout.first_index))
    has_own = not (gives_uncertainty(args) or header.states_errors) and states_errors(fitted)
    default_eps = fitted.eps if has_own else None
    looks_for_radii = not gives_uncertainty(args) and (
        default_eps is None or finds_radii(header, layout)
    )
    header = replace(header, schema=schema)
    roles = match_roles(file, args, header, layout, labelled, looks_for_radii)

    def key(column: int | None) -> Any:
        if column in roles.features:
            return roles.features.index(column)
        return None if column is None else str(file.key(column))

    marks = [(key(column), mark) for column, marks in roles.na_values.items() for mark in marks]
    schema = replace(schema, clip=args.clip or schema.clip, na_values=(*schema.na_values, *marks))
    if gives_uncertainty(args):
        bars = chosen_bars(file, args, roles.pairs, roles.features, schema.categories)
        if gives_bars(args):
            bars += _bars_of_the_others(fitted, schema, layout, {bar.feature for bar in bars})
        schema = replace(schema, bars=bars, radius=roles.radius_name)
        review_bars(replace(header, schema=schema))
    args.keep_nines |= layout.keep_nines
    rows = read_rows(file, args, roles, replace(header, schema=schema))
    if rows.eps is None:
        rows = replace(rows, eps=own_eps(rows.X, default_eps))
    if fitted.chain.transforms and isinstance(rows.X.values, np.ndarray):
        for row, at in np.argwhere(fitted.chain.outside_domain(rows.X.values)).tolist():
            reason = f"{rows.X.values[row, at]:g} has no logarithm"
            rows.X.faults.setdefault(row, Fault(roles.features[at], reason))
    if isinstance(rows.eps, Set) and args.clip:
        raise ValueError(f"The model's own set cannot be clipped anew. Add {RADIUS_FLAGS}.")
    if labelled:
        rows = replace(rows, y=known_labels(roles, fitted.classes, rows.X.faults))
    rows = rows.usable(args, "fit the model with --missing range")
    if args.scale != 1 and not rows.is_uncertain:
        raise ValueError(f"--scale has no bars or radii to multiply. Pass {RADIUS_FLAGS}.")
    warn_of_bare_number(fitted, args.eps)
    args.table_for_messages = rows.features
    return replace(rows, scale=args.scale)


def _bars_of_the_others(
    fitted: FittedModel, schema: Schema, layout: FileLayout, named: set[int]
) -> tuple[Bar, ...]:
    """A flag overrides only the features that it names. The others keep what the model states."""
    p = schema.n_features
    others = [at for at in range(p) if at not in named and at not in schema.categories]
    if not others or not (states_errors(fitted) or finds_radii(fitted.header, layout)):
        return ()
    if schema.radius is not None:
        return tuple(Bar(at, column=schema.radius) for at in others)
    if schema.bars:
        return tuple(bar for bar in schema.bars if bar.feature not in named)
    if isinstance(fitted.eps, Set) or finds_radii(fitted.header, layout):
        raise ValueError(
            "These flags give bars to only some features, and the model's own set or radii cannot "
            "be kept for the others. Give every feature a bar, such as 0 if it is exact."
        )
    sizes = np.broadcast_to(fitted.eps, (1, p))[0].tolist()
    return tuple(Bar(at, size=sizes[at]) for at in others)


def read_to_certify(args: Namespace, model: Any, *, labelled: bool, needs_radii: bool) -> FileRows:
    """A file must have radii if the model was fitted with columns of them."""
    rows = read_new_file(args, model, labelled=labelled)
    if not rows.is_uncertain and (needs_radii or finds_radii(rows.header, layout_of(model))):
        raise ValueError(
            f"There are no radii to certify {args.file} against. Add the columns that the model "
            f"was fitted with, or pass {RADIUS_FLAGS}."
        )
    return rows


def layout_of(model: Any) -> FileLayout:
    """A model that was fitted in Python knows only its features."""
    layout = getattr(model, "_file_layout", None)
    return layout or FileLayout(n_columns=read_model(model).chain.n_features)


def finds_radii(header: Header, layout: FileLayout) -> bool:
    """Whether the model finds its radii or bars in each file."""
    return header.states_errors or layout.radius is not None or layout.eps_array is not None


def warn_of_open_rows(parts: Sequence[Inputs]) -> None:
    """Their flips are worst cases, and a few of them can outweigh all the others in a mean."""
    if count := sum(
        count_open_rows(part.fitted, part.X, part.sets)
        for part in parts
        if isinstance(part.X, np.ndarray)
    ):
        log.warning(
            f"{count:,} of the rows have a cell that is unknown, such as a value with a blank bar. "
            "A draw there counts as a flip unless it is certified over that cell, so their figures "
            "are worst cases. Fill in those bars, or leave those rows out, to get estimates."
        )
