"""A verdict for each row."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import row_index
from .._model.sets import Set
from .._rows.partitions import (
    are_partitioned_alike,
    empty_partition,
    frame_of,
    map_partitions,
    row_labels,
)
from .._support.kinds import is_dask_frame
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel
from .inputs import is_shared, read_inputs
from .ratios import Multiples, has_ratios, ratios_and_bounds, summaries
from .verdicts import (
    NO_CLASSES,
    NO_NUMBERS,
    bounds_in,
    certified_multiples,
    on_rows,
    search_radii,
    surroundings,
)


class _BoundedMultiples(NamedTuple):
    """``Multiples`` and ``ScoreBounds``, under the names of the table's columns."""

    predicted: Indices
    multiple: Floats
    score_low: Floats
    score_high: Floats


def certify(
    model: Any, X: Any, eps: Any = None, *, norm: str | None = None, scale: float = 1
) -> Any:
    """Each row's prediction, and whether any allowed move can change it.

    It is exact where ``robust_accuracy`` is. Elsewhere a row that is called safe is safe, and
    another may be. A row is never safe if its set comes within rounding of the boundary, or if
    none of its features is known.

    Parameters
    ----------
    model, X, eps, norm, scale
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
    is_frame = is_dask_frame(X)
    inputs = read_inputs(model, X, row_labels(X) if is_frame else None, eps, norm, scale=scale)
    fitted = inputs.fitted
    job: Any = certified_multiples
    like: Any = Multiples(NO_CLASSES, NO_NUMBERS)
    if fitted.n_classes == 2:
        job, like = (
            _bounded_multiples,
            _BoundedMultiples(NO_CLASSES, NO_NUMBERS, NO_NUMBERS, NO_NUMBERS),
        )
    table = partial(_table, fitted.labels)
    # Where each partition can be certified alone, no pass is needed to line its rows up with eps.
    if is_frame and ((has_bars := are_partitioned_alike(X, eps)) or is_shared(eps)):
        fitted.check_width(inputs.X)
        empty = table(like, empty_partition(X).index)
        alone = partial(certify, fitted, norm=norm, scale=scale)
        if has_bars:
            return map_partitions(alone, X, eps, like=empty)
        return map_partitions(partial(alone, eps=eps), X, like=empty)
    results = on_rows(job, fitted, inputs.X, inputs.sets, like=like)
    return frame_of(table, results, X, inputs.y if is_frame else row_index(X))


def _bounded_multiples(fitted: FittedModel, X: Matrix, stated: Set) -> _BoundedMultiples:
    if has_ratios(fitted, stated):
        return _BoundedMultiples(*ratios_and_bounds(fitted, summaries(fitted, X), stated))
    scores, around = fitted.scores(X), surroundings(fitted, X, stated)
    predicted, multiple = search_radii(fitted, around, scores)
    low, high = bounds_in(fitted, around)
    # The two sum in different orders, so a last bit could make them disagree. Doubt then wins.
    is_safe = (multiple > 1) & ((low > 0) | (high < 0))
    multiple = np.where(is_safe, multiple, np.minimum(multiple, 1))
    low, high = np.where(is_safe, (low, high), (np.minimum(low, 0), np.maximum(high, 0)))
    return _BoundedMultiples(predicted, multiple, low, high)


def _table(classes: np.ndarray, results: Multiples | _BoundedMultiples, index: Any) -> Any:
    import pandas as pd

    labels = pd.Index(classes.tolist() if classes.dtype.kind in "OS" else classes)
    numbers = results._asdict()
    prediction = labels.array.take(numbers.pop("predicted"))
    return pd.DataFrame({"prediction": prediction, "safe": results.multiple > 1, **numbers}, index)
