"""From flags to a file's rows."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from .._certify.inputs import eps_of_bars, is_shared
from .._certify.model import read_model
from .._data.gate import TableBars
from .._files import ColumnChoices, Dialect, FileData, read_dataset, read_for_model
from .._model.sets import Set
from .._model.solution import Solution
from .._store import recipe_of
from .._support.kinds import is_sparse

_GROUPS = ("log", "increasing", "decreasing")  # flags that name some of the features
RADIUS_FLAGS = "--eps, --eps-column or --errors"


def read_training_file(args: Namespace) -> FileData:
    """Its eps is ready for an estimator: a ``Box`` if the bars are lopsided or clipped."""
    _check_box(args)
    columns = _columns(args, getattr(args, "missing", None))
    return _with_box(read_dataset(args.file, columns, _dialect(args)), args)


def read_new_file(args: Namespace, model: Any, classes: np.ndarray | None) -> FileData:
    """Its radii are those of the flags, else those that the model was fitted with."""
    _check_box(args)
    recipe, columns = recipe_of(model), _columns(args, getattr(model, "missing", None))
    columns = replace(columns, any_names=isinstance(model, Solution))  # as its ``predict`` allows
    own = None if columns.gives_radii else _own_eps(model)
    if own is not None and not recipe.has_radii:
        columns = replace(columns, eps=0.0)  # so that an archive's own radii are passed over
    data = read_for_model(args.file, recipe, classes, columns, _dialect(args))
    if own is not None and (data.eps is None or not recipe.has_radii):
        data = replace(data, eps=own)
    return _with_box(data, args)


def read_to_certify(args: Namespace, model: Any, classes: Any, *, needs_radii: bool) -> FileData:
    """A file must have radii if the model was fitted with columns of them."""
    data = read_new_file(args, model, classes)
    if data.eps is None and (needs_radii or recipe_of(model).has_radii):
        raise ValueError(
            f"There are no radii to certify {args.file} against. Add the columns that the model "
            f"was fitted with, or pass {RADIUS_FLAGS}."
        )
    return data


def classes_of(model: Any) -> np.ndarray:
    return read_model(model).classes


def named_rows(data: FileData) -> Any:
    """X under the features' names, if they have any, so that the library's messages use them."""
    names = data.recipe.feature_names
    if names is None or is_sparse(data.X):
        return data.X
    import pandas as pd

    return pd.DataFrame(data.X, columns=names, copy=False)


def is_box(args: Namespace) -> bool:
    """Whether the flags describe a set that only a box can be."""
    return bool(args.clip or args.errors_below)


def _own_eps(model: Any) -> Any:
    """The constructor's eps, if it holds for any row and is not zero."""
    eps = getattr(model, "eps", None)
    if eps is None or not is_shared(eps):
        return None
    return eps if isinstance(eps, Set) or np.any(eps) else None


def _check_box(args: Namespace) -> None:
    if is_box(args) and getattr(args, "norm", None) not in (None, "linf"):
        raise ValueError("--clip, --errors-below and --errors-above make a box. Leave out --norm.")


def _with_box(data: FileData, args: Namespace) -> FileData:
    if isinstance(data.eps, Set) and args.clip:
        raise ValueError(f"The model's own set cannot be clipped anew. Add {RADIUS_FLAGS}.")
    if data.eps is None or isinstance(data.eps, Set):
        return data
    norm = "linf" if data.above is not None else getattr(args, "norm", None)
    eps = eps_of_bars(TableBars(data.eps, data.above), data.recipe, norm, "l2")
    return replace(data, eps=eps, above=None)


def describe_radii(data: FileData) -> str:
    recipe, eps = data.recipe, data.eps
    if eps is None:
        return "none"
    if barred := recipe.barred:
        kind = "asymmetric error bars" if recipe.is_asymmetric else "error bars"
        return f"{kind} on {len(barred):,} of {recipe.n_features:,} features"
    if recipe.eps_column is not None:
        return f"a radius for each row, from column {recipe.eps_column!r}"
    if recipe.eps_array:
        return f"the array {recipe.eps_array!r}"
    if isinstance(eps, Set):
        return " ".join(repr(eps).split())
    return f"{np.ravel(eps)[0]:g}" if np.size(eps) == 1 else "a bar for each feature"


def describe_rows(data: FileData) -> str:
    dropped = np.count_nonzero(~data.kept)
    return f"{data.X.shape[0]:,}" + (f" ({dropped:,} dropped)" if dropped else "")


def row_counts(data: FileData) -> dict[str, int]:
    return {"rows": data.X.shape[0], "dropped_rows": int(np.count_nonzero(~data.kept))}


def _columns(args: Namespace, missing: str | None) -> ColumnChoices:
    return ColumnChoices(
        label=args.label,
        features=args.features,
        drop=args.drop,
        eps=args.eps,
        eps_column=args.eps_column,
        error_suffixes=args.error_suffix,
        errors=args.errors,
        errors_below=args.errors_below,
        errors_above=args.errors_above,
        clip=args.clip,
        na_values=args.na_values,
        keep_missing=missing in ("range", "indicator"),
        categorical=getattr(args, "categorical", ()),
        groups={f"--{name}": specs for name in _GROUPS if (specs := getattr(args, name, ()))},
        copy=getattr(args, "copy", ()),
    )


def _dialect(args: Namespace) -> Dialect:
    return Dialect(
        format=args.format,
        table=args.table,
        first_index=args.first_index,
        encoding=args.encoding,
        separator=args.separator,
        decimal=args.decimal,
        header=args.header,
        exact_labels=getattr(args, "exact_labels", False),
        drop_bad_rows=args.drop_bad_rows,
    )
