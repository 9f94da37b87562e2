"""Read the data that an estimator is given, and check them as scikit-learn expects."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._certify.inputs import is_shared, shape_of
from .._data.header import Header
from .._data.labelled import LabelledArray
from .._data.numbers import AS_CATEGORIES, as_labelled
from .._data.typed import TypedTable
from .._data.validation import as_text, check_labels, check_weights
from .._maps.choices import check_maps
from .._model.sets import Set, as_set, chosen
from .._model.sets.streamed import in_memory, in_step_with
from .._model.streamable import check_streamable
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .._table.inputs import learn_header, read_table
from .._table.stating import Statement
from .design import fills, is_pairwise
from .multiclass import check_class_count
from .training import TrainingSet, check_class_weight, check_not_bars, check_threshold


def read_training_set(model: Any, X: Any, y: Any, sample_weight: Any, eps: Any) -> TrainingSet:
    if y is None:
        raise ValueError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )
    check_not_bars(sample_weight)
    given, header = X, _learn_header(model, X, eps)
    has_errors = header.states_errors
    from_constructor, bars_replaced = (
        eps is None and not has_errors,
        has_errors and eps is not None,
    )
    eps = model.eps if from_constructor else eps
    if eps is None and not has_errors:
        raise TypeError("eps is None. Pass a radius, an array of them, or 0 for exact data.")
    norms = {"norm": chosen(model.norm), "default_norm": model.norm}
    table, y, stated, sample_weight = read_table(
        X, y, eps, sample_weight, header, check=partial(check_values, model), **norms
    )
    check_features(model, table, reset=True)
    X = table.values
    if is_dask(X) and (check_maps(model.features) or fills(model)):
        raise ValueError(
            'features, missing="range" and "indicator" are not available on Dask. Fit on a '
            "sample in memory; that model can predict and certify on Dask."
        )
    check_streamable(X, stated, vars(model))
    X, y, sample_weight, stated = in_step_with(X, y, sample_weight, stated)
    column_or_1d(y, warn=True)
    n = X.shape[0]
    labels = check_labels(y, n)
    check_classification_targets(as_text(labels))
    if from_constructor and not is_shared(eps) and len(stated) != n:
        raise ValueError(
            f"The constructor's eps has shape {shape_of(stated)}, but X has {n} rows. Pass "
            "per-row and per-cell eps to fit, so that folds slice them; for a bar per "
            "feature, use eps.reshape(1, -1)."
        )
    classes = np.unique(labels)
    check_class_count(len(classes), is_pairwise(model))
    check_class_weight(model.class_weight, classes)
    check_threshold(model.threshold, len(classes))
    weights = None if sample_weight is None else check_weights(sample_weight, n)
    # Otherwise the sets are checked later, once cells are filled and categories encoded.
    if not fills(model) and not (header.schema and header.schema.categories):
        stated._check(X)
    whole = None if header.schema is None else given
    header = replace(Header.of(table), schema=header.schema)
    return TrainingSet(X, labels, stated, weights, header, whole, bars_replaced)


def check_features(model: Any, X: Any, *, reset: bool) -> LabelledArray:
    """X's record, once scikit-learn has set or checked the names and the number of features."""
    table = as_labelled(X)
    if len(table.shape) == 2 and table.shape[1]:
        validate_data(model, _stand_in(table), reset=reset, skip_check_array=True)
    return replace(table, values=check_values(model, table.values))


def check_values(model: Any, X: Any) -> Any:
    """Refuse in scikit-learn's words. NaN is left to later checks, which name the row."""
    if is_dask(X):
        return X
    try:
        return check_array(
            X, accept_sparse="csr", ensure_all_finite=False, estimator=model, input_name="X"
        )
    except ValueError as error:
        if "string" in str(error):
            raise ValueError(f"{error}. {AS_CATEGORIES}") from None
        raise


def _learn_header(model: Any, X: Any, eps: Any) -> Header:
    """What the settings say of X's columns. ``eps`` is the argument of ``fit``."""
    stated = Statement(*(getattr(model, name) for name in Statement._fields))
    if stated.is_empty and not isinstance(X, TypedTable):
        return Header()
    header = learn_header(X, stated, needs_bars=eps is None)
    has_eps = model.eps is not None and not in_memory(as_set(model.eps, None))._is_zero
    if header.states_errors and has_eps:
        raise ValueError(
            "errors and the constructor's eps both say how far the rows may move. Leave eps "
            "at 0, and give errors a constant for any column that needs one."
        )
    is_a_set = isinstance(model.eps if eps is None else eps, Set)
    if model.clip is not None and (is_a_set or model.norm == "l1"):
        other = "a set, which has its own shape" if is_a_set else Option("norm", "l1")
        raise ValueError(
            Message(Option("clip"), " makes a box, so it cannot go with ", other, ". Choose one.")
        )
    return replace(header, allows_missing=fills(model))


def _stand_in(X: LabelledArray) -> Any:
    """A table of one row with the columns of X, in a container that scikit-learn knows."""
    row = np.zeros((1, X.shape[1]))
    if X.columns is None:
        return row
    import pandas as pd

    return pd.DataFrame(row, columns=list(X.columns))
