"""A model's terms as a table, in the caller's names and units."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._maps.bases import Basis, RampBasis, RuleBasis
from .._support.errors import warn
from .._support.text import listed
from .._support.types import Floats, Indices
from .conditions import Condition, expression, needed
from .fitted import FittedModel
from .formulas import Formula, formulas, transformed
from .model import read_model
from .spelling import BY_LABEL, Spelling

if TYPE_CHECKING:
    import pandas as pd

_MOST_DRAWN = 5  # columns of a sum


def terms(model: Any) -> pd.DataFrame:
    """The terms whose sum is a model's score, the most important first, and then its intercept.

    For ``Rules``, each term is an expression that ``DataFrame.eval`` and ``DataFrame.query`` take
    on your table, such as ``(chol > 300 or chol.isna()) and sex == 'f'``. ``decision_function``, or
    with more classes each pair's score, is the intercept plus the weights of the rules that a row
    meets. No condition of a rule is implied by its others. A rule is as important as the standard
    deviation of what it adds on the training rows.

    A name that is no identifier stands between backticks, and so does the position of a column
    that has no name. If pandas cannot spell a name at all, the term has ``@table.get(name)``, with
    a warning: call your DataFrame ``table``.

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
        ``score`` says which class or pair a term belongs to, and ``max_rules`` bounds the list of
        each. If the model knows its columns' units, ``units`` gives those of each term.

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
    fitted = read_model(model)
    table, spelling = term_table(fitted), Spelling(fitted)
    if isinstance(fitted.chain.basis, RuleBasis) and BY_LABEL in (text := " ".join(table["term"])):
        for column in map(spelling.column, range(fitted.chain.n_features)):
            if column.startswith(BY_LABEL) and column in text:
                warn(
                    f"pandas cannot spell a column's name, so the rules have {column}. To evaluate "
                    "them, call your DataFrame table. Or rename that column, and fit again."
                )
    return table


def term_table(fitted: FittedModel, most: int | None = None) -> pd.DataFrame:
    """As ``terms``. A plot asks for the ``most`` important rules, and gets long sums by number."""
    import pandas as pd

    basis, spelling, lines = fitted.chain.basis, Spelling(fitted), []
    columns = formulas(fitted, spelling if isinstance(basis, RuleBasis) else None)
    if isinstance(basis, RuleBasis) and basis.sums:
        columns += transformed(columns, basis.sums, spelling, clipped=True)
    if most is not None:
        long = [at for at, column in enumerate(columns) if len(column.sources) > _MOST_DRAWN]
        for number, at in enumerate(long, 1):
            text = f"[sum {number}, of {len(columns[at].sources)} columns]"
            columns[at] = replace(columns[at], text=text)
    for name, w, b in zip(fitted.row_names(), fitted.weights, fitted.intercepts, strict=True):
        intercept = {"term": "intercept", "weight": b}
        if isinstance(basis, RuleBasis):
            rules = _ranked(basis, w)[:most]
            of_terms = [_rule_line(basis, rule, w, columns, spelling) for rule in rules]
            intercept["rows"] = _training_rows(basis, w)
        else:
            of_terms = _column_lines(basis, columns, w)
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


def _column_lines(basis: Basis, columns: list[Formula], w: Floats) -> list[dict[str, Any]]:
    if isinstance(basis, RampBasis):
        curves, w = list(basis.curves(w)), np.zeros(len(columns))
        for column, _, values in curves:
            w[column] = np.ptp(values)
    order = np.argsort(-abs(w), kind="stable")
    return [{"term": columns[j].text, "weight": w[j], "units": columns[j].unit} for j in order]


def _ranked(basis: RuleBasis, w: Floats) -> Indices:
    """The rules that have a weight, the most important first."""
    used = np.flatnonzero(w)
    spreads = abs(w[used]) * np.sqrt(basis.shares[used] * (1 - basis.shares[used]))
    # In single precision, so that rules which tie are not ordered by a solver's rounding.
    return used[np.argsort(-spreads.astype(np.float32), kind="stable")]


def _rule_line(
    basis: RuleBasis, rule: int, w: Floats, columns: list[Formula], spelling: Spelling
) -> dict[str, Any]:
    stored = [Condition(columns[at], side, cut) for at, side, cut in basis.conditions(rule)]
    conditions, header = needed(stored, spelling), spelling.fitted.header
    names_by_unit = defaultdict(list)
    for at in sorted({at for condition in conditions for at in condition.formula.sources}):
        names_by_unit[header.unit(at)].append(header.name(at))
    units = "; ".join(f"{listed(names)}: {unit}" for unit, names in names_by_unit.items() if unit)
    text = expression(conditions, spelling)
    return {"term": text, "weight": w[rule], "rows": basis.rows[rule], "units": units}


def _training_rows(basis: RuleBasis, w: Floats) -> int | None:
    met = np.flatnonzero((w != 0) & (basis.rows > 0))
    return round(basis.rows[met[0]] / basis.shares[met[0]]) if len(met) else None
