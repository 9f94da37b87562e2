"""The models that judge a file's rows: the stored one, or under --cv a refit for each fold."""

import copy
import sys
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from .._certify.folds import Folds, cross_validated
from .._certify.groups import group_codes
from .._certify.inputs import read_inputs, states_errors
from .._certify.model import read_model
from .._certify.refitting import require_refittable
from .._data.typed import MatrixTable
from .._model.sets import Box
from .._table.values import marks_of
from .inputs import FileRows
from .new_file import finds_radii, layout_of


def folds_of(args: Namespace, model: Any, data: FileRows) -> Folds:
    fitted, n, norm = read_model(model), len(data.y), args.norm
    if is_exact := not data.is_uncertain:  # limits and gaps may still leave cells open
        data, norm = replace(data, eps=Box(0.0)), None
    sets = data.sets(norm, fitted.norm)
    if not args.cv:
        classes, truth = fitted.classes_for(data.y, n), fitted.class_indices(data.y, n)
        whole = read_inputs(fitted, data.X, None, sets, None)
        return Folds(classes, truth, group_codes(data.groups, n), np.zeros(n, np.intp), [whole])
    require_refittable(model)
    layout = layout_of(model)
    if data.roles.groups is None and layout.groups is not None:
        raise ValueError(
            f"The model was fitted with --groups {layout.groups}, which {args.file} lacks. Name "
            "the column that has its groups with --groups."
        )
    if data.roles.groups in data.roles.features:
        raise ValueError(
            f"--groups {args.groups} is one of the model's features, by which it could tell the "
            f"groups apart. Fit again with --groups {args.groups}."
        )
    # A model with one eps for all rows is trained with it, whatever the flags certify against.
    has_constant = states_errors(fitted) or model._file_layout is not None
    is_constant = has_constant and not finds_radii(fitted.header, layout)
    training = replace(data, scale=1.0, eps=fitted.eps if is_constant or is_exact else data.eps)
    return cross_validated(
        *_on_the_features(model, data),
        data.y,
        sets,
        norm=None,
        scale=1,
        cv=args.cv,
        groups=data.groups,
        n_jobs=args.jobs,
        training_eps=training.sets(None, fitted.norm),
    )


def _on_the_features(model: Any, data: FileRows) -> tuple[Any, Any]:
    """The estimator and its table, once the bars, the units and the clip have been read.

    Categories are left as the file has them, so that each fold knows only those that it saw.
    """
    import pandas as pd

    names, categorical = data.header.names, list(data.schema.categories)
    table: Any = MatrixTable(None, list(names) if names else None, data.X.values)
    if categorical:
        titles = names or [str(data.file.key(column)) for column in data.roles.features]
        table = pd.DataFrame(data.X.values, columns=titles)
        for at in categorical:
            table.isetitem(at, np.array(data.features.cells(at).tolist(), dtype=object))
    marks = {at: list(marks) for at in categorical if (marks := marks_of(data.schema, at))}
    settings = {"categorical_features": categorical or None, "na_values": marks or None}
    unread = {"errors": None, "clip": None, "progress": sys.stderr.isatty()}
    return copy.copy(model).set_params(**settings, **unread), table
