"""Why one row has its prediction, and which measurement puts that in doubt."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._maps.chain import dense
from .._model.sets.streamed import in_memory
from .._rows import computed
from .._support.types import Floats
from .fitted import FittedModel
from .inputs import column_names, read_inputs
from .model import read_model
from .sensitivity import at_risk, bars_needed
from .verdicts import certified_multiples, surroundings

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Explanation:
    table: pd.DataFrame
    fitted: FittedModel
    values: Floats  # of the row, with NaN where one is missing
    prediction: Any
    rival: Any  # the closest other class
    favoured: Any  # whichever of the two a positive contribution speaks for
    multiple: float  # as in ``certify``

    @property
    def is_safe(self) -> bool:
        return self.multiple > 1

    def meaning(self, show: Callable[[Any], str]) -> str:
        other = self.rival if self.favoured == self.prediction else self.prediction
        return f"above 0 favours {show(self.favoured)} over {show(other)}"


def explain(
    model: Any, X: Any, eps: Any = None, *, norm: str | None = None, scale: float = 1
) -> pd.DataFrame:
    """What each column adds to one row's score, what its error can take, and what would cure that.

    Parameters
    ----------
    model, eps, norm, scale
        As in ``robust_accuracy``.
    X : array-like or sparse matrix of shape (1, p)
        One row, such as ``table.iloc[[7]]``.

    Returns
    -------
    pandas.DataFrame
        A line for each column, then one named "intercept", which includes the threshold.

        ``contribution`` sums to ``decision_function``; with more than two classes, to the lead of
        the prediction over its closest rival. A term on several columns is shared equally. A
        weighted sum in a rule counts as one column, and splits its share by ``|weight × value|``.

        ``at_risk`` is what that column's error alone can take from the prediction's lead. It may
        be infinite, where a cell is unbounded.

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
    return explanation(read_model(model), X, eps, norm, scale).table


def explanation(
    fitted: FittedModel, X: Any, eps: Any, norm: str | None, scale: float = 1
) -> Explanation:
    import pandas as pd

    if isinstance(X, pd.Series):
        raise ValueError("X is a Series. Pass a table of one row, as X.iloc[[i]] is.")
    inputs = read_inputs(fitted, X, None, eps, norm, scale=scale)
    row = inputs.X
    if row.shape[0] == 1 or np.isnan(row.shape[0]):
        (row,) = computed(row)
    if row.shape[0] != 1:
        raise ValueError(
            f"explain takes one row, but X has {row.shape[0]}. Pass X[[i]] or X.iloc[[i]], with "
            "that row's eps. For a verdict on every row, use rmm.certify."
        )
    chain, row, stated = fitted.chain, dense(row), in_memory(inputs.sets)
    (leader,), (multiple,) = certified_multiples(fitted, row, stated)
    leads, around = fitted.leads(leader), surroundings(fitted, row, stated)
    closest = (chain.basis.scores(chain.apply(row), leads.weights)[0] + leads.intercepts).argmin()
    rival, w, b = leads.rivals[closest], leads.weights[closest], leads.intercepts[closest]
    parts, needed = chain.contributions(row, w)[0], bars_needed(fitted, around, leads, multiple > 1)
    sign = -1 if fitted.n_classes == 2 and leader == 0 else 1
    table = {
        "contribution": sign * np.append(parts, b) + 0.0,
        "at_risk": np.append(at_risk(around, w), 0.0),
        "bar_needed": np.append(needed, np.nan),
    }
    frame = pd.DataFrame(table, index=[*column_names(fitted, X), "intercept"])
    labels = fitted.labels.tolist()
    classes = labels[leader], labels[rival], labels[leader if sign > 0 else rival]
    return Explanation(frame, fitted, row[0], *classes, float(multiple))
