"""A verdict for each row."""

from __future__ import annotations

from collections.abc import Callable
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

    Safe within 1σ bars does not mean that a flip is unlikely, since random errors often exceed
    their bars. ``flip_probability`` gives that chance.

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
    inputs = read_inputs(model, X, travelling_index(X), eps, norm, scale=scale)
    fitted, table = inputs.fitted, partial(verdict_table, inputs.fitted.labels)
    if is_dask_frame(X) and partitions_suffice(X, eps):
        fitted.check_width(inputs.X)
        like = table(_no_rows(fitted), empty_partition(X).index)
        return by_partition(partial(certify, fitted, norm=norm, scale=scale), X, eps, like)
    results = verdict_columns(fitted, inputs.X, inputs.sets)
    return frame_of(table, results, X, inputs.y if is_dask_frame(X) else row_index(X))


def travelling_index(X: Any) -> Any:
    """The index of a Dask frame, to be read as y is: in one graph with X, so that they agree."""
    return row_labels(X) if is_dask_frame(X) else None


def partitions_suffice(frame: Any, eps: Any) -> bool:
    """Whether each partition can be judged alone, with no pass to line its rows up with eps."""
    return are_partitioned_alike(frame, eps) or is_shared(eps)


def by_partition(judge: Callable[..., Any], frame: Any, eps: Any, like: Any) -> Any:
    """``judge(partition, its eps)``, lazily. ``like`` is its table for no rows."""
    if are_partitioned_alike(frame, eps):
        return map_partitions(judge, frame, eps, like=like)
    return map_partitions(partial(judge, eps=eps), frame, like=like)


def verdict_columns(fitted: FittedModel, X: Matrix, stated: Set) -> Multiples | _BoundedMultiples:
    """Lazy if X is."""
    job: Any = _bounded_multiples if fitted.n_classes == 2 else certified_multiples
    return on_rows(job, fitted, X, stated, like=_no_rows(fitted))


def _no_rows(fitted: FittedModel) -> Multiples | _BoundedMultiples:
    if fitted.n_classes == 2:
        return _BoundedMultiples(NO_CLASSES, NO_NUMBERS, NO_NUMBERS, NO_NUMBERS)
    return Multiples(NO_CLASSES, NO_NUMBERS)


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


def verdict_table(classes: np.ndarray, results: Multiples | _BoundedMultiples, index: Any) -> Any:
    import pandas as pd

    numbers = results._asdict()
    prediction = label_index(classes).array.take(numbers.pop("predicted"))
    return pd.DataFrame({"prediction": prediction, "safe": results.multiple > 1, **numbers}, index)


def label_index(classes: np.ndarray) -> Any:
    """The classes in the type that pandas has for them."""
    import pandas as pd

    return pd.Index(classes.tolist() if classes.dtype.kind in "OS" else classes)
