"""Read the data that an estimator is given, and check them as scikit-learn expects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._certify.inputs import is_shared, shape_of, states_error
from .._data.gate import Admitted
from .._data.header import Header
from .._data.labelled import LabelledArray
from .._data.numbers import AS_CATEGORIES, as_labelled
from .._data.typed import TypedTable
from .._data.validation import as_text, check_labels, check_weights
from .._maps.choices import Rules, check_maps
from .._model.sets import Set, chosen
from .._model.sets.streamed import in_step_with
from .._model.streamable import check_streamable
from .._support.kinds import is_dask
from .._support.messages import Message, Option
from .._table.frames import frame_columns
from .._table.inputs import learn_header, plain_numbers, read_table
from .._table.stating import Statement
from .._table.suspects import warn_of_suspects
from .design import fills, is_pairwise
from .early import check_memory, check_not_selecting, check_plain_array
from .multiclass import check_class_count
from .training import TrainingSet, check_class_weight, check_not_bars, check_threshold


def read_training_set(model: Any, X: Any, y: Any, sample_weight: Any, eps: Any) -> TrainingSet:
    if y is None:
        raise ValueError(
            f"{type(model).__name__} requires y to be passed, but the target y is None."
        )
    check_not_bars(sample_weight)
    check_memory(model, X)
    model._eps_replaced = eps is not None and states_error(model.eps)
    given, (X, header) = X, _learn_header(model, X, eps)
    if from_constructor := eps is None and not header.states_errors:
        eps = model.eps
    if eps is None and from_constructor:
        raise TypeError("eps is None. Pass a radius, an array of them, or 0 for exact data.")
    table, y, stated, sample_weight = read_table(
        Admitted(X, y, eps, sample_weight),
        header,
        norm=chosen(model.norm),
        default_norm=model.norm,
        training=True,
        check=partial(check_values, model),
    )
    check_memory(model, table.values)
    check_not_selecting(header)
    if table.names and not isinstance(given, TypedTable):  # the command line has its own words
        warn_of_suspects(table, header)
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
    is_uncertain = len(classes) > 2 and _is_uncertain(model, X, stated, header)
    pairwise = is_pairwise(model, len(classes), is_uncertain)
    check_class_count(len(classes), pairwise)
    check_class_weight(model.class_weight, classes)
    check_threshold(model.threshold, len(classes))
    weights = None if sample_weight is None else check_weights(sample_weight, n)
    # Otherwise the sets are checked later, once cells are filled and categories encoded.
    if not fills(model) and not (header.schema and header.schema.categories):
        stated._check(X)
    whole = None if header.schema is None else given
    header = replace(Header.of(table), schema=header.schema)
    if any(isinstance(choice, Rules) for choice in check_maps(model.features)):
        header = replace(header, frame_columns=frame_columns(given, header))
    return TrainingSet(X, labels, stated, weights, header, pairwise, whole)


def check_features(model: Any, X: Any, *, reset: bool) -> LabelledArray:
    """X's record, once scikit-learn has set or checked the names and the number of features."""
    table = as_labelled(X)
    if len(table.shape) == 2 and table.shape[1]:
        # Labels that are no text cannot be held against a model that has no names.
        is_named = reset or hasattr(model, "feature_names_in_") or table.names == table.columns
        validate_data(model, _stand_in(table, is_named), reset=reset, skip_check_array=True)
    return replace(table, values=check_values(model, table.values))


def are_constants(errors: Any) -> bool:
    """Whether ``errors`` names neither a column nor a percentage, which a sparse X cannot have."""
    if not isinstance(errors, Mapping):
        return errors is None
    return not any(isinstance(bar, str) for bars in errors.values() for bar in np.ravel(bars))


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


def _is_uncertain(model: Any, X: Any, stated: Set, header: Header) -> bool:
    """Whether any uncertainty was stated. Bars on Dask count unread, which saves a pass."""
    if header.states_errors or any(is_dask(table.values) for table in stated._tables.values()):
        return True
    return not stated._is_zero or (model.missing == "range" and bool(np.isnan(X.sum())))


def _learn_header(model: Any, X: Any, eps: Any) -> tuple[Any, Header]:
    """X, and what it and the settings say of its columns. ``eps`` is the argument of ``fit``."""
    settings = Statement(*(getattr(model, name) for name in Statement._fields))
    if settings.is_empty and not isinstance(X, TypedTable):
        numbers = X if is_dask(X) else plain_numbers(X, Header())
        if numbers is not None:
            return numbers, Header()
    check_plain_array(model, X)
    header = learn_header(X, settings, needs_bars=eps is None)
    if header.states_errors and states_error(model.eps):
        raise ValueError(
            Message(
                "The error bars and ",
                Option("eps"),
                " both say how far the rows may move. ",
                "Leave ",
                Option("eps"),
                " at 0, and give ",
                Option("errors"),
                " a constant for any column that needs one.",
            )
        )
    is_a_set = isinstance(model.eps if eps is None else eps, Set)
    if model.clip is not None and (is_a_set or model.norm == "l1"):
        other = "a set, which has its own shape" if is_a_set else Option("norm", "l1")
        raise ValueError(
            Message(Option("clip"), " makes a box, so it cannot go with ", other, ". Choose one.")
        )
    return X, replace(header, allows_missing=fills(model))


def _stand_in(X: LabelledArray, is_named: bool) -> Any:
    """A table of one row with the columns of X, in a container that scikit-learn knows."""
    row = np.zeros((1, X.shape[1]))
    if X.names is None or not is_named:
        return row
    import pandas as pd

    return pd.DataFrame(row, columns=list(X.names))
