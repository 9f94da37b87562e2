"""The radii of a linear model under sets that keep their shape: a lead over its reach.

The rows are first brought down to a few columns, and meet their sets after that. On Dask, this
saves the pass that would line X up with eps.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._maps.bases.identity import reaches
from .._maps.bases.padded import PaddedRegion
from .._model.sets import CentredSets, Set, Uncertainty
from .._support.kinds import is_sparse
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel, rows_by_class, winners
from .surroundings import growth, roundoff

_IN_CACHE = 2**15  # cells


class Multiples(NamedTuple):
    predicted: Indices  # (n,): the class
    multiple: Floats  # (n,): how many times the row's set it is proved to hold over


def has_ratios(fitted: FittedModel, stated: Set) -> bool:
    """Whether every lead falls in proportion to the set."""
    return fitted.chain.is_empty and stated._proportional


def summaries(fitted: FittedModel, X: Matrix) -> Floats:
    """All that ``ratios`` needs of each row: shape (n, n_classes + 2).

    First comes the predicted class. If the leads are differences of scores, a bound on the rounding
    of their terms follows, and then the scores. If not, ``lead_when_still`` does, and then the lead
    over each class, rounded down.
    """
    scores, unit = fitted.scores(X), roundoff(fitted.chain)
    table = np.empty((len(scores), fitted.n_classes + 2), order="F")
    table[:, 0], table[:, 2:] = (predicted := winners(scores)), scores
    if fitted.leads_decide:
        table[:, 1] = 2 * unit * _sizes(X, abs(fitted.weights).max(axis=0))
        return table
    for leader, rows in rows_by_class(predicted):
        points, leads = X[rows].astype(np.float64, copy=False), fitted.leads(leader)
        still = CentredSets(points, Uncertainty.none(points.shape))
        region = PaddedRegion(still, unit * abs(points), unit)
        table[rows, 1] = fitted.lead_when_still(region, scores[rows])
        table.T[np.ix_(2 + leads.rivals, rows)] = fitted.least(region, leads).T
    return table


def ratios(fitted: FittedModel, table: Floats, stated: Set) -> Multiples:
    """The predicted class and the radius of each row, from its ``summaries``."""
    if fitted.n_classes == 2:
        return Multiples(*ratios_and_bounds(fitted, table, stated)[:2])
    sets, predicted = _grown(fitted, len(table), stated), table[:, 0].astype(np.intp)
    multiple = np.empty(len(table))
    for leader, rows in rows_by_class(predicted):
        leads, columns = fitted.leads(leader), table.T.take(rows, axis=1)
        least = columns[2 + leads.rivals]
        if fitted.leads_decide:
            least += roundoff(fitted.chain) * leads.gross_intercepts[:, None]
            least = columns[2 + leader] - columns[1] - least
        multiple[rows] = _ratio(least, reaches(sets.take(rows), leads.weights).T).min(axis=0)
    if not fitted.leads_decide:
        beaten = np.flatnonzero((multiple == 0) & (table[:, 1] > 0))
        multiple[beaten[CentredSets(table[beaten], sets.take(beaten)).is_still]] = np.inf
    return Multiples(predicted, multiple)


def ratios_and_bounds(
    fitted: FittedModel, table: Floats, stated: Set
) -> tuple[Indices, Floats, Floats, Floats]:
    """``ratios`` for two classes, and then the least and the greatest score."""
    predicted, error, _, score = table.T
    error = error + roundoff(fitted.chain) * fitted.leads(1).gross_intercepts
    reach = _grown(fitted, len(table), stated).reach(fitted.weights[0])
    multiple = _ratio(abs(score) - error, reach)
    return predicted.astype(np.intp), multiple, score - error - reach, score + error + reach


def _grown(fitted: FittedModel, n: int, stated: Set) -> Uncertainty:
    sets = stated._rounded_out()._about(np.broadcast_to(0.0, (n, fitted.chain.n_features))).sets
    return sets.scaled(growth(fitted.chain))


def _ratio(lead: Floats, reach: Floats) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return np.divide(lead, reach, out=np.zeros_like(lead), where=lead > 0)


def _sizes(X: Matrix, w: Floats) -> Floats:
    """|X| @ w, with no copy of a dense X."""
    if is_sparse(X):
        return abs(X) @ w
    step = max(_IN_CACHE // X.shape[1], 1)
    blocks = (np.abs(X[at : at + step], dtype=np.float64) for at in range(0, len(X), step))
    return np.concatenate([[], *(block @ w for block in blocks)])
