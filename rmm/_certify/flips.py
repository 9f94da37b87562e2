"""The chance that each row's prediction changes under Gaussian errors."""

from __future__ import annotations

from functools import partial
from typing import Any

from .._data.arrays import row_index
from .._model.sets import Set
from .._rows.blocks import map_cells
from .._rows.partitions import empty_partition, frame_of
from .._support.kinds import is_dask, is_dask_frame
from .._support.types import Matrix
from . import black_box
from .black_box import Flips
from .chances import chances
from .fitted import FittedModel
from .inputs import check_multiple, read_inputs
from .model import read_model
from .noise import Draws, require_distribution
from .verdict_table import by_partition, label_index, partitions_suffice, travelling_index
from .verdicts import NO_NUMBERS


def flip_probability(
    model: Any,
    X: Any,
    eps: Any = None,
    *,
    norm: str | None = None,
    scale: float = 1,
    draws: int = 1000,
    confidence: float = 0.95,
    random_state: Any = 0,
) -> Any:
    """The chance that each row's prediction changes, if its errors are Gaussian.

    ``certify`` answers for the worst case within the bars. A random error often exceeds a 1σ bar,
    so a row that is ``safe`` may still be likely to flip.

    A bar, or a radius, is one standard deviation of each feature, independently, whatever the norm.
    An ``Ellipsoid`` is the covariance. A lopsided bar puts half of the chance on each side, and
    ``clip`` clips. Categories do not move. Where a cell is unbounded or has a range, a draw counts
    as a flip unless it is certified over that cell. Under ``Log``, a draw at zero or below
    is predicted as one just above zero.

    Parameters
    ----------
    model : as in ``robust_accuracy``, or any fitted classifier that has ``predict``
        One that ``rmm`` cannot certify, such as a pipeline or boosting, needs a finite eps. It is
        shown the moved rows of X, in which gaps and columns that hold no numbers are as they were.
    X, eps, norm, scale
        As in ``robust_accuracy``. ``Budget`` and ``Custom`` are no distribution, and are refused.
    draws : int, default=1000
        How many errors are drawn for each row. A two-class linear model needs none, if the sets
        are symmetric and unclipped: its chance is exact.
    confidence : float, default=0.95
        The probability with which ``flip_high`` is at least the true chance, for any one row.
    random_state : int, numpy Generator or None, default=0
        With one seed, a row gets the same draws whatever other rows come with it.

    Returns
    -------
    pandas.DataFrame, or a lazy Dask DataFrame if X is on Dask
        On X's index: ``prediction``; ``flip``, the chance that it changes; and ``flip_high``, an
        upper confidence bound on that chance, which equals ``flip`` where that is exact.

    Examples
    --------
    >>> import rmm
    >>> model = rmm.solve_max_margin([[1.0], [-1.0]], ["yes", "no"])
    >>> rmm.flip_probability(model, [[3.0], [-1.1]], eps=1.0).round(3)  # both rows are safe
      prediction   flip  flip_high
    0        yes  0.001      0.001
    1         no  0.136      0.136
    """
    try:
        model = read_model(model)
    except TypeError:
        if not hasattr(model, "predict"):
            raise
        if eps is None:
            raise ValueError(
                f"eps is None, and a {type(model).__name__} states no errors of its own. Pass the "
                "standard deviations of the columns of X as eps."
            ) from None
    if isinstance(eps, Set):
        require_distribution(eps)
    simulation = Draws.of(draws, confidence, random_state)
    return _flip_table(model, X, eps, norm=norm, scale=check_multiple(scale), draws=simulation)


def _flip_table(model: Any, X: Any, eps: Any, *, norm: Any, scale: float, draws: Draws) -> Any:
    is_ours = isinstance(model, FittedModel)
    labels = model.labels if is_ours else black_box.labels_of(model)
    table = partial(_table, label_index(labels).dtype if len(labels) or is_dask(X) else None)
    if is_ours:  # on Dask too, this refuses at once what does not fit the model
        _, rows, index, stated, _ = read_inputs(
            model, X, travelling_index(X), eps, norm, scale=scale
        )
        model.check_width(rows)
    if is_dask_frame(X) and partitions_suffice(X, eps):
        like = table(Flips(labels[:0], NO_NUMBERS, NO_NUMBERS), empty_partition(X).index)
        alone = partial(_flip_table, model, norm=norm, scale=scale, draws=draws)
        return by_partition(alone, X, eps, like)
    if is_ours:
        flips = _flips(model, rows, stated, draws)
    else:
        box, rows, index, stated = black_box.read_rows(model, X, travelling_index(X), eps, norm)
        flips = black_box.flips(box, rows, scale * stated, draws)
    return frame_of(table, flips, X, index if is_dask_frame(X) else row_index(X))


def _flips(fitted: FittedModel, X: Matrix, stated: Set, draws: Draws) -> Flips:
    predicted, flip, flip_high, _, _ = chances(fitted, X, stated, draws=draws, by_class=False)
    return Flips(map_cells(fitted.labels.take, predicted, fitted.labels.dtype), flip, flip_high)


def _table(label_type: Any, flips: Flips, index: Any) -> Any:
    import pandas as pd

    table = pd.DataFrame(flips._asdict(), index)
    return table if label_type is None else table.astype({"prediction": label_type})
