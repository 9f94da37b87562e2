"""A verdict for each row."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .._data.containers import row_index
from .._model.sets import Set
from .._support.kinds import is_dask, is_dask_frame
from .._support.types import Floats, Matrix
from .fitted import FittedModel
from .inputs import is_shared, read_inputs
from .verdicts import on_rows, radii


def certify(model: Any, X: Any, eps: Any = None, *, norm: str | None = None) -> Any:
    """Each row's prediction, and whether any allowed move can change it.

    It is exact where ``robust_accuracy`` is. Elsewhere a row that is called safe is safe, and
    another may be.

    Parameters
    ----------
    model, X, eps, norm
        As in ``robust_accuracy``.

    Returns
    -------
    pandas.DataFrame, or a lazy Dask DataFrame if X is on Dask
        On X's index: ``prediction``; ``safe``; and ``multiple``, how many times larger the errors
        would have to be to change the prediction, which is above 1 just if the row is safe. With
        two classes, ``score_low`` and ``score_high`` bound the score less the threshold, which is
        our estimators' ``decision_function``. Plain weights predict -1 or 1.

    Examples
    --------
    >>> import rmm
    >>> model = rmm.solve_max_margin([[1.0], [-1.0]], ["yes", "no"])
    >>> rmm.certify(model, [[3.0], [-0.5]], eps=1.0).round(3)
      prediction   safe  multiple  score_low  score_high
    0        yes   True       3.0        2.0         4.0
    1         no  False       0.5       -1.5         0.5
    """
    # Labels are read in one graph with X, so an index that travels as they do stays in step.
    index = X.index.to_series() if is_dask_frame(X) else None
    fitted, rows, index, stated, _ = read_inputs(model, X, index, eps, norm)
    classes = np.array([-1, 1]) if fitted.classes is None else fitted.classes
    width = 4 if fitted.n_classes == 2 else 2
    if not is_dask(rows):
        return _frame(on_rows(_verdicts, fitted, rows, stated, width), row_index(X), classes)
    import dask
    import dask.dataframe as dd

    meta = _frame(np.empty((0, width)), None if index is None else X._meta.index, classes)
    if index is not None and _needs_no_count(X, eps):
        fitted.scores(rows)  # refuses a wrong number of features now; reads nothing
        bound = partial(_partition, model, norm, meta)
        if is_dask_frame(eps):
            return X.map_partitions(bound, eps, meta=meta, align_dataframes=False)
        return X.map_partitions(partial(bound, eps=eps), meta=meta)
    found = on_rows(_verdicts, fitted, rows, stated, width)
    if index is None:
        return dd.from_dask_array(found).map_partitions(_numbered, classes, meta=meta)
    blocks, labels = (each.to_delayed(optimize_graph=False).ravel() for each in (found, index))
    parts = [
        dask.delayed(_frame)(block, own, classes, meta.index)
        for block, own in zip(blocks, labels, strict=True)
    ]
    return dd.from_delayed(parts, meta, X.divisions if X.known_divisions else None)


def score_bounds(fitted: FittedModel, X: Matrix, stated: Set) -> Floats:
    """The least and the greatest score over each row's set, of two classes: shape (n, 2)."""
    region = fitted.chain.region(X, fitted.chain.complete(stated, X))
    low, high = fitted.least(region, *fitted.lead(1, 0)), -fitted.least(region, *fitted.lead(0, 1))
    return np.column_stack([low, high + 0.0])  # which turns -0.0 into 0.0


def _verdicts(fitted: FittedModel, X: Matrix, stated: Set) -> Floats:
    found = radii(fitted, X, stated)
    return np.hstack([found, score_bounds(fitted, X, stated)]) if fitted.n_classes == 2 else found


def _frame(found: Floats, index: Any, classes: np.ndarray, like: Any = None) -> Any:
    import pandas as pd

    labels = pd.Index(classes.tolist() if classes.dtype.kind in "OS" else classes)
    columns = {"prediction": labels.array.take(found[:, 0].astype(np.intp))}
    columns |= {"safe": found[:, 1] > 1, "multiple": found[:, 1]}
    columns |= zip(("score_low", "score_high"), found.T[2:], strict=False)
    if like is not None:
        index = pd.Index(index, dtype=like.dtype, name=like.name)
    return pd.DataFrame(columns, index=index)


def _needs_no_count(frame: Any, eps: Any) -> bool:
    """Whether each partition can be certified alone, with no pass to line its rows up with eps."""
    if not is_dask_frame(eps):
        return eps is None or is_shared(eps)
    from .._rows.dask_steps import reordering_steps

    return frame.divisions == eps.divisions and not reordering_steps(frame)


def _partition(model: Any, norm: str | None, empty: Any, rows: Any, eps: Any) -> Any:
    try:
        return certify(model, rows, eps, norm=norm) if len(rows) else empty
    except ValueError as error:
        raise ValueError(f"Counting rows within one Dask partition: {error}") from None


def _numbered(found: Any, classes: np.ndarray) -> Any:
    return _frame(found.to_numpy(), found.index, classes)
