"""Why one row has its prediction, and which measurement puts that in doubt."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._maps.chain import dense
from .._model.sets import Box, Set
from .._model.sets.spelling import Bars
from .._model.sets.streamed import in_memory
from .._rows import computed
from .._support.types import Floats, Indices
from .fitted import FittedModel
from .inputs import column_names, read_inputs
from .model import read_model
from .roots import largest_multiples
from .verdicts import margins, radii

if TYPE_CHECKING:
    import pandas as pd

_CELLS = 2**20  # in one batch of copies of the row
_TINY = 2.0**-200  # a factor that removes a finite bar, and leaves an infinite one
_SLACK = 5e-7  # off a factor, so that the caller's own rounding cannot undo it


@dataclass(frozen=True, eq=False)
class Explanation:
    table: pd.DataFrame
    fitted: FittedModel
    values: Floats  # of the row, with NaN where one is missing
    prediction: Any
    rival: Any  # the closest other class
    favoured: Any  # whichever of the two a positive contribution speaks for
    multiple: float  # as in ``certify``

    def meaning(self, show: Callable[[Any], str]) -> str:
        other = self.rival if self.favoured == self.prediction else self.prediction
        return f"above 0 favours {show(self.favoured)} over {show(other)}"


def explain(model: Any, X: Any, eps: Any = None, *, norm: str | None = None) -> pd.DataFrame:
    """What each column adds to one row's score, what its error can take, and what would cure that.

    Parameters
    ----------
    model, eps, norm
        As in ``robust_accuracy``.
    X : array-like or sparse matrix of shape (1, p)
        One row, such as ``table.iloc[[7]]``.

    Returns
    -------
    pandas.DataFrame
        A line for each column, then one named "intercept", which includes the threshold.

        ``contribution`` sums to ``decision_function``; with more than two classes, to the lead of
        the prediction over its closest rival. A term on several columns is shared equally.

        ``at_risk`` is what that column's error alone can take from the prediction's lead.

        ``bar_needed`` is the largest factor on that column's bar alone at which the row is safe,
        to within 1e-6, and 1 if it is safe already. It is NaN if no factor will do, or if the set
        has no bar for each column, as a ball or a correlated ellipsoid has not.

    Examples
    --------
    >>> import pandas as pd, rmm
    >>> star = pd.DataFrame({"parallax": [2.0], "motion": [1.0]})
    >>> rmm.explain(([1.0, -1.0], 0.5), star, [[2.0, 0.25]], norm="linf").round(3)
               contribution  at_risk  bar_needed
    parallax            2.0     2.00       0.625
    motion             -1.0     0.25         NaN
    intercept           0.5     0.00         NaN
    """
    return explanation(read_model(model), X, eps, norm).table


def explanation(fitted: FittedModel, X: Any, eps: Any, norm: str | None) -> Explanation:
    import pandas as pd

    if isinstance(X, pd.Series):
        raise ValueError("X is a Series. Pass a table of one row, as X.iloc[[i]] is.")
    inputs = read_inputs(fitted, X, None, eps, norm)
    row = inputs.X
    if row.shape[0] == 1 or np.isnan(row.shape[0]):
        (row,) = computed(row)
    if row.shape[0] != 1:
        raise ValueError(
            f"explain takes one row, but X has {row.shape[0]}. Pass X[[i]] or X.iloc[[i]], with "
            "that row's eps. For a verdict on every row, use rmm.certify."
        )
    chain, row, stated = fitted.chain, dense(row), in_memory(inputs.sets)
    (leader,), (multiple,) = radii(fitted, row, stated)
    stated = chain.complete(stated, row)
    leads = [(rival, w, b, chain.contributions(row, w)[0]) for rival, w, b in fitted.leads(leader)]
    rival, w, b, parts = min(leads, key=lambda lead: lead[2] + lead[3].sum())
    at_risk, needed = _at_risk(fitted, row, stated, w), np.full(len(parts), np.nan)
    if (bars := _with_bars(stated, chain.filled(row))) is not None and multiple > 1:
        needed[:] = 1.0
    elif bars is not None:
        columns = np.arange(len(parts))
        if chain.is_empty:  # a bar then gives back no more than it can take alone
            columns = columns[at_risk >= -fitted.least(chain.region(row, stated), w, b)]
        needed[columns] = _in_batches(lambda some: _factors(fitted, row, bars, some), columns, row)
    sign = -1 if fitted.n_classes == 2 and leader == 0 else 1
    table = {
        "contribution": sign * np.append(parts, b) + 0.0,
        "at_risk": np.append(at_risk, 0.0),
        "bar_needed": np.append(needed, np.nan),
    }
    frame = pd.DataFrame(table, index=[*column_names(fitted, X), "intercept"])
    labels = fitted.labels.tolist()
    classes = labels[leader], labels[rival], labels[leader if sign > 0 else rival]
    return Explanation(frame, fitted, row[0], *classes, float(multiple))


def _at_risk(fitted: FittedModel, row: Floats, stated: Set, w: Floats) -> Floats:
    """The most that a weighted sum can fall as each column moves alone, over all its range."""
    every, encoding = np.arange(row.shape[1]), fitted.chain.encoding
    sources = every if encoding is None else encoding.sources
    chain, row, stated = fitted.chain.encoded(row, stated)
    point = chain.filled(row)
    low, high = chain.head(0).region(row, stated).bounds
    down, up = point - low, high - point
    if fitted.chain.is_empty:
        return abs(w) * np.select([w > 0, w < 0], [down[0], up[0]])
    still = chain.basis.scores(chain.apply(row), w[None])[0, 0]

    def falls(columns: Indices) -> Floats:
        alone = columns[:, None] == sources
        box = Box(np.where(alone, down, 0.0), np.where(alone, up, 0.0))
        region = chain.region(np.repeat(point, len(columns), axis=0), box)
        return np.where(region.is_still, 0.0, np.maximum(still - chain.basis.least(region, w), 0.0))

    return _in_batches(falls, every, row)


def _with_bars(stated: Set, point: Floats) -> Set | None:
    """The same set, in a form whose sizes can be changed cell by cell; None if it has none."""
    if isinstance(stated, Box):
        return stated
    sets = stated._region(point).bars
    if sets and (sets.axes.stretches or sets.is_separable or sets.is_zero or point.size == 1):
        return Bars(sets.extents(), sets.norm)
    return None


def _factors(fitted: FittedModel, row: Floats, stated: Set, columns: Indices) -> Floats:
    """For a row that is not safe, the largest factor on each column's bar at which it is."""
    scores = fitted.scores(row)

    def margin(which: Indices, factors: Floats) -> Floats:
        scale = np.where(columns[which, None] == np.arange(row.shape[1]), factors[:, None], 1.0)
        sets = stated._resized({name: scale * bars for name, bars in stated._sizes.items()})
        rows, repeated = (np.repeat(line, len(which), axis=0) for line in (row, scores))
        return margins(fitted, rows, sets, repeated)

    at_zero = margin(np.arange(len(columns)), np.full(len(columns), _TINY))
    largest = np.minimum(largest_multiples(margin, at_zero), 1) * (1 - _SLACK)
    return np.where(at_zero > 0, largest, np.nan)


def _in_batches(function: Callable[[Indices], Floats], columns: Indices, row: Floats) -> Floats:
    size = max(_CELLS // row.size, 1)
    starts = range(0, len(columns), size)
    return np.concatenate([[], *(function(columns[start : start + size]) for start in starts)])
