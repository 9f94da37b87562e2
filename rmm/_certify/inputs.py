"""The caller's data on its way to a fitted model, and back."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

from .._data.gate import Admitted, for_prediction
from .._data.header import Schema
from .._data.numbers import as_labelled
from .._data.validation import check_real
from .._model.sets import Set, as_set
from .._model.sets.streamed import in_memory
from .._support.errors import warn
from .._support.kinds import is_a
from .._support.messages import Message, Option
from .._support.types import Matrix
from .._table.inputs import read_features, read_table
from .._table.writing_back import written_back
from .fitted import FittedModel
from .model import read_model


class Inputs(NamedTuple):
    """A model, and the caller's data in step with each other. What was lazy is still lazy."""

    fitted: FittedModel
    X: Matrix
    y: Any
    sets: Set
    sample_weight: Any


def read_inputs(
    model: Any,
    X: Any,
    y: Any,
    eps: Any,
    norm: str | None,
    sample_weight: Any = None,
    *,
    scale: float = 1,
    training: bool = False,
) -> Inputs:
    """If eps is None, the sets are those that the model states."""
    fitted, scale = read_model(model), check_multiple(scale)
    has_eps = eps is None and states_errors(fitted) and not fitted.header.states_errors
    table, y, sets, sample_weight = read_table(
        Admitted(X, y, eps, sample_weight),
        fitted.header,
        norm=norm,
        default_norm=fitted.norm,
        default_eps=fitted.eps if has_eps else None,
        training=training,
    )
    if not training:
        warn_of_bare_number(fitted, eps)
    return Inputs(fitted, table.values, y, scale * sets, sample_weight)


def check_multiple(scale: Any) -> float:
    if not 0 <= (multiple := check_real(scale, "scale", "a number such as 2")) < float("inf"):
        raise ValueError(f"scale must be finite, and zero or above, such as 2, not {scale}.")
    return multiple


def warn_of_bare_number(fitted: FittedModel, eps: Any) -> None:
    """Someone who writes eps=2 for a model that has error bars usually means two sigma."""
    if isinstance(eps, Real) and eps and fitted.header.states_errors:
        fault = " replaces the model's error bars by one radius. To multiply the bars, pass "
        warn(Message(Option("eps", eps), fault, Option("scale", eps), " in its place."))


def feature_matrix(fitted: FittedModel, X: Any) -> Matrix:
    """The features alone, in the model's units."""
    return for_prediction(read_features(X, fitted.header).X, fitted.header)


def as_given(moved: Matrix, X: Any, fitted: FittedModel) -> Any:
    """Moved features in a table like the caller's X."""
    header = fitted.header
    if header.schema is not None:
        return written_back(moved, X, header)
    if is_a(X, "pandas", "DataFrame"):
        import pandas as pd

        if any(dtype.kind not in "biuf" for dtype in X.dtypes):  # its limits had it read by name
            schema = Schema(n_features=fitted.chain.n_features)
            return written_back(moved, X, replace(header, schema=schema))
        return pd.DataFrame(moved, index=X.index, columns=X.columns)
    return moved


def column_names(fitted: FittedModel, X: Any) -> Any:
    """The model's names for its features, or else X's, or else their positions."""
    p = fitted.chain.n_features
    names = fitted.header.names or read_features(X, fitted.header).X.columns
    return names if names and len(names) == p else range(p)


def categories_of(fitted: FittedModel, column: int) -> list[Any] | None:
    """What each code of a categorical feature stands for; None for a number."""
    schema = fitted.header.schema
    return schema.categories.get(column) if schema else None


def states_errors(fitted: FittedModel) -> bool:
    """Whether the model itself says how far new rows may move."""
    if fitted.header.states_errors:
        return True
    return fitted.eps is not None and is_shared(fitted.eps) and states_error(fitted.eps)


def states_error(eps: Any) -> bool:
    """Whether eps lets any row move."""
    return eps is not None and not in_memory(as_set(eps, None))._is_zero


def shape_of(eps: Any) -> tuple[Any, ...]:
    """The shape, with NaN for a length that Dask does not know. Computes nothing."""
    return eps.shape if isinstance(eps, Set) else as_labelled(eps, "eps").shape


def is_shared(eps: Any) -> bool:
    """Whether eps is the same for every row: a scalar, of shape (1, p), or a set of one row."""
    shape = shape_of(eps)
    return not shape or (shape[0] == 1 and (len(shape) > 1 or isinstance(eps, Set)))
