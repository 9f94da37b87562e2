"""A model's terms as a table, in the caller's names and units."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._maps import Label
from .._maps.bases import RampBasis, RuleBasis
from .._support.types import Floats
from .fitted import FittedModel
from .model import read_model

if TYPE_CHECKING:
    import pandas as pd


def terms(model: Any) -> pd.DataFrame:
    """The terms whose sum is a model's score, the most important first, and then its intercept.

    For ``Rules``, ``decision_function`` is the intercept plus the weights of the rules that a row
    meets, and the thresholds are exactly the model's. A rule is as important as the standard
    deviation of what it adds on the training rows. A missing number counts as its column's
    training median.

    A linear model has a line for each column or category, with its coefficient, in order of size,
    which depends on the units; ``rmm.plotting.plot_effects`` ranks them on data. Under ``Ramps``, a
    column's weight is the range of its function, which that plot draws.

    Parameters
    ----------
    model : fitted estimator, or anything else that ``rmm.robust_accuracy`` takes

    Returns
    -------
    DataFrame
        ``term`` and ``weight``. The intercept has ``threshold`` taken off. Rules also have
        ``rows``, the number of training rows that meet them. With more than two classes,
        ``score`` says which class or pair a term belongs to. If the model knows its columns'
        units, ``units`` gives those of each term.

    Examples
    --------
    >>> import numpy as np, pandas as pd, rmm
    >>> X = pd.DataFrame(np.indices((10, 10)).reshape(2, -1).T, columns=["a", "b"])
    >>> rules = rmm.features.Rules(max_rules=1)
    >>> rmm.terms(rmm.RMClassifier(features=rules).fit(X, (X.a > 4) & (X.b < 6))).round(2)
                       term  weight  rows
    0  a > 4.5 and b <= 5.5     2.0    30
    1             intercept    -1.0   100
    """
    import pandas as pd

    fitted = read_model(model)
    labels, lines = column_labels(fitted), []
    for name, w, b in zip(fitted.row_names(), fitted.weights, fitted.intercepts, strict=True):
        of_terms, rest = _lines(fitted, labels, w)
        intercept = {"term": "intercept", "weight": b} | rest
        lines += [{"score": name} | line for line in (*of_terms, intercept)]
    table = pd.DataFrame(lines)
    shown = ["score"] if fitted.n_classes > 2 else []
    shown += ["term", "weight"]
    if "rows" in table:
        table["rows"] = table["rows"].astype("Int64")
        shown.append("rows")
    if "units" in table and (units := table["units"].astype(object).fillna("")).any():
        table["units"] = units
        shown.append("units")
    return table[shown]


def column_labels(fitted: FittedModel) -> list[Label]:
    """Of the columns that reach the basis."""
    header, columns = fitted.header, range(fitted.chain.n_features)
    labels = [Label(header.name(column), header.unit(column) or None) for column in columns]
    for step in fitted.chain.steps:
        labels = step.labels(labels)
    return labels


def _lines(
    fitted: FittedModel, labels: list[Label], w: Floats
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """One score's terms, and what else its intercept's line has."""
    basis = fitted.chain.basis
    if isinstance(basis, RuleBasis):
        return _rule_lines(basis, labels, w)
    if isinstance(basis, RampBasis):
        curves, w = list(basis.curves(w)), np.zeros(len(labels))
        for column, _, values in curves:
            w[column] = np.ptp(values)
    order = np.argsort(-abs(w), kind="stable")
    return [{"term": labels[j].text, "weight": w[j], "units": labels[j].unit} for j in order], {}


def _rule_lines(
    basis: RuleBasis, labels: list[Label], w: Floats
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    lines, used = [], np.flatnonzero(w)
    spreads = abs(w[used]) * np.sqrt(basis.shares[used] * (1 - basis.shares[used]))
    # In single precision, so that rules which tie are not ordered by a solver's rounding.
    for rule in used[np.argsort(-spreads.astype(np.float32), kind="stable")]:
        conditions = [(labels[j], side, cut) for j, side, cut in basis.conditions(rule)]
        text = " and ".join(label.condition(side, cut) for label, side, cut in conditions)
        units = {f"{label.text}: {label.unit}": None for label, _, _ in conditions if label.unit}
        line = {"term": text, "weight": w[rule], "rows": basis.rows[rule]}
        lines.append(line | {"units": ", ".join(units)})
    met = used[basis.rows[used] > 0]
    return lines, {"rows": round(basis.rows[met[0]] / basis.shares[met[0]]) if len(met) else None}
