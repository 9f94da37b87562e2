"""The radii of a linear model under sets that keep their shape: a lead over its reach.

The rows are first brought down to a few columns, and meet their sets after that. On Dask, this
saves the pass that would line X up with eps.
"""

from __future__ import annotations

import numpy as np

from .._maps.bases.identity import reaches
from .._maps.bases.padded import PaddedRegion
from .._model.sets import CentredSets, Set, Uncertainty
from .._support.kinds import is_sparse
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel, rows_by_class
from .surroundings import growth, roundoff

_IN_CACHE = 2**15  # cells


def has_ratios(fitted: FittedModel, stated: Set) -> bool:
    """Whether every lead falls in proportion to the set."""
    return fitted.chain.is_empty and stated._proportional


def summaries(fitted: FittedModel, X: Matrix) -> Floats:
    """All that ``ratios`` needs of each row: shape (n, n_classes + 1).

    First comes the predicted class. With two classes, the score and a bound on its rounding
    follow. With more, the class's ``lead_when_still`` does, and then its leads, rounded down.
    """
    scores = fitted.scores(X)
    table = np.empty((len(scores), fitted.n_classes + 1), order="F")
    if fitted.n_classes == 2:
        leads = fitted.leads(1)
        sizes = _sizes(X, leads.gross_weights[0]) + leads.gross_intercepts
        table[:, 0], table[:, 1] = scores[:, 1] > scores[:, 0], scores[:, 1]
        table[:, 2] = roundoff(fitted.chain) * sizes
        return table
    table[:, 0] = predicted = scores.argmax(axis=1)
    for leader, rows in rows_by_class(predicted):
        points = X[rows].astype(np.float64, copy=False)
        still = CentredSets(points, Uncertainty.none(points.shape))
        region = PaddedRegion(still, roundoff(fitted.chain) * abs(points))
        table[rows, 1] = fitted.lead_when_still(region, scores[rows])
        table[rows, 2:] = fitted.least(region, fitted.leads(leader))
    return table


def ratios(fitted: FittedModel, table: Floats, stated: Set) -> tuple[Indices, Floats]:
    """The predicted class and the radius of each row, from its ``summaries``."""
    if fitted.n_classes == 2:
        return ratios_and_bounds(fitted, table, stated)[:2]
    sets, predicted = _grown(fitted, len(table), stated), table[:, 0].astype(np.intp)
    multiple = np.empty(len(table))
    for leader, rows in rows_by_class(predicted):
        reach = reaches(sets.take(rows), fitted.leads(leader).weights)
        multiple[rows] = _ratio(table[rows, 2:], reach).min(axis=1)
    if len(beaten := np.flatnonzero((multiple == 0) & (table[:, 1] > 0))):
        multiple[beaten[CentredSets(table[beaten], sets.take(beaten)).is_still]] = np.inf
    return predicted, multiple


def ratios_and_bounds(
    fitted: FittedModel, table: Floats, stated: Set
) -> tuple[Indices, Floats, Floats, Floats]:
    """``ratios`` for two classes, and then the least and the greatest score."""
    predicted, score, error = table.T
    reach = _grown(fitted, len(table), stated).reach(fitted.weights[0])
    multiple = _ratio(abs(score) - error, reach)
    return predicted.astype(np.intp), multiple, score - error - reach, score + error + reach


def _grown(fitted: FittedModel, n: int, stated: Set) -> Uncertainty:
    sets = stated._about(np.broadcast_to(0.0, (n, fitted.chain.n_features))).sets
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
