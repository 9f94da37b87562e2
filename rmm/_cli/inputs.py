"""From flags to a file's rows."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from .._io.model_file import recipe_of
from .._io.tables import Columns, Dataset, Dialect, read_dataset, read_for_model
from .._robustness.inputs import is_shared


def read_training_file(args: Namespace) -> Dataset:
    return read_dataset(args.file, _columns(args), _dialect(args))


def read_new_file(args: Namespace, model: Any, classes: np.ndarray | None) -> Dataset:
    """Its radii are those of the flags, else those that the model was fitted with."""
    recipe, columns = recipe_of(model), _columns(args)
    own = getattr(model, "eps", None)
    if columns.gives_radii or own is None or not is_shared(own) or not np.any(own):
        return read_for_model(args.file, recipe, classes, columns, _dialect(args))
    if not recipe.has_radii:
        columns = replace(columns, eps=own)
    data = read_for_model(args.file, recipe, classes, columns, _dialect(args))
    return replace(data, eps=own) if data.eps is None else data


def describe_radii(data: Dataset) -> str:
    recipe = data.recipe
    if data.eps is None:
        return "none"
    if recipe.error_columns:
        return f"error bars on {len(recipe.error_columns):,} of {recipe.n_features:,} features"
    if recipe.eps_column is not None:
        return f"a radius for each row, from column {recipe.eps_column!r}"
    if recipe.eps_array:
        return f"the array {recipe.eps_array!r}"
    return f"{np.ravel(data.eps)[0]:g}" if np.size(data.eps) == 1 else "a bar for each feature"


def describe_rows(data: Dataset) -> str:
    dropped = np.count_nonzero(~data.kept)
    return f"{data.X.shape[0]:,}" + (f" ({dropped:,} dropped)" if dropped else "")


def row_counts(data: Dataset) -> dict[str, int]:
    return {"rows": data.X.shape[0], "dropped_rows": int(np.count_nonzero(~data.kept))}


def _columns(args: Namespace) -> Columns:
    return Columns(
        label=args.label,
        features=args.features,
        drop=args.drop,
        eps=args.eps,
        eps_column=args.eps_column,
        error_suffixes=args.error_suffix,
        copy=getattr(args, "copy", ()),
    )


def _dialect(args: Namespace) -> Dialect:
    return Dialect(
        format=args.format,
        encoding=args.encoding,
        separator=args.separator,
        decimal=args.decimal,
        header=args.header,
        exact_labels=getattr(args, "exact_labels", False),
        drop_bad_rows=args.drop_bad_rows,
    )
