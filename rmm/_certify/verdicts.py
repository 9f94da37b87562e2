"""For each row, its predicted class and how far its set can grow before that may change."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._maps import RuleBasis
from .._maps.chain import dense
from .._model.sets import Set, Uncertainty
from .._support.kinds import is_dask
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel, by_held_class, score_leads
from .inputs import in_memory, map_rows
from .roots import largest_multiples

_TINY, _SMALL = 2.0**-200, 2.0**-8  # multiples at which sets have no size, and few have met a clip
_TIE = 1e-12


def radii(fitted: FittedModel, X: Matrix, stated: Set) -> Any:
    """Shape (n, 2): the class, and the radius in multiples of the set. Lazy if X is on Dask."""
    if not _has_ratios(fitted, stated):
        return on_rows(_search, fitted, X, stated, width=2)

    def on_scores(scores: Floats, own: Set, first_row: int = 0) -> Floats:
        shape = len(scores), fitted.chain.n_features
        return _ratios(fitted, scores, own._about(np.broadcast_to(0.0, shape)).sets)

    scores = fitted.scores(X)
    if is_dask(scores):
        return map_rows(on_scores, scores, stated, width=2, n_features=fitted.chain.n_features)
    return on_scores(scores, in_memory(stated))


def holds_at(fitted: FittedModel, X: Matrix, stated: Set, multiples: Any) -> Any:
    """Shape (n, 1 + m): the class, then a number above 0 for each multiple at which it holds."""
    multiples = np.asarray(multiples, dtype=np.float64)
    if _has_ratios(fitted, stated):
        return radii(fitted, X, stated)[:, [0, *[1] * len(multiples)]] - np.r_[0, multiples]

    def on_block(fitted: FittedModel, X: Matrix, stated: Set) -> Floats:
        scores = fitted.scores(X)
        found = [margins(fitted, X, checked(fitted, X, k * stated), scores) for k in multiples]
        return np.column_stack([scores.argmax(axis=1), *found])

    return on_rows(on_block, fitted, X, stated, width=1 + len(multiples))


def checked(fitted: FittedModel, X: Matrix, stated: Set) -> Set:
    """The sets with their bars complete. Faults are named here, by the caller's row numbers."""
    stated = fitted.chain.complete(stated, X)
    fitted.chain.require_bounded(fitted.chain.region(X, stated))
    return stated


def _has_ratios(fitted: FittedModel, stated: Set) -> bool:
    """Whether every lead falls in proportion to the set, so that a radius is a ratio."""
    return fitted.chain.is_empty and fitted.leads_decide and stated._proportional


def on_rows(function: Any, fitted: FittedModel, X: Matrix, stated: Set, width: int) -> Any:
    if not is_dask(X):
        return function(fitted, X, in_memory(stated))
    fitted.scores(X)  # refuses a wrong number of features now; reads nothing
    finite = fitted.chain.fill is None
    return map_rows(
        lambda block, own, _: function(fitted, block, own), X, stated, width=width, finite=finite
    )


def _ratios(fitted: FittedModel, scores: Floats, sets: Uncertainty) -> Floats:
    predicted, found = scores.argmax(axis=1), np.full(len(scores), np.inf)
    for own, rows in by_held_class(predicted):
        part = sets.take(rows)
        for rival, w, _ in fitted.leads(own):
            lead = scores[rows, own] - scores[rows, rival]
            with np.errstate(divide="ignore", over="ignore"):
                ratio = np.divide(lead, part.reach(w), out=np.zeros_like(lead), where=lead > 0)
            found[rows] = np.minimum(found[rows], ratio)
    if fitted.n_classes > 2:  # a class with a constant score ties with others' support rows
        found[abs(found - 1) < _TIE] = 1
    return np.column_stack([predicted, found])


def margins(
    fitted: FittedModel, X: Matrix, stated: Set, scores: Floats, multiples: Floats | None = None
) -> Floats:
    """Positive where a prediction is proved to hold: the least of its leads over the row's set.

    The sets are ``checked``. A row that cannot move needs only its score to be the highest.
    """
    predicted = scores.argmax(axis=1)
    found = score_leads(scores, predicted)
    for own, rows in by_held_class(predicted):
        region = fitted.chain.region(
            X[rows], stated[rows], None if multiples is None else multiples[rows]
        )
        least = fitted.least_leads(region, own).min(axis=1)
        if not fitted.leads_decide:
            least = np.where(region.is_still, found[rows], least)
        found[rows] = np.where(found[rows] > 0, least, 0.0)
    return found


def _search(fitted: FittedModel, X: Matrix, stated: Set) -> Floats:
    scores, stated = fitted.scores(X), fitted.chain.complete(stated, X)
    stated._check(X if fitted.chain.is_empty else fitted.chain.filled(dense(X)))
    predicted = scores.argmax(axis=1)

    def margin(rows: Indices, multiples: Floats) -> Floats:
        return margins(fitted, X[rows], stated[rows], scores[rows], multiples)

    at_zero = score_leads(scores, predicted)
    if not fitted.leads_decide:  # a class's score is then its least lead
        at_zero = np.where(scores.max(axis=1) > 0, scores.max(axis=1), at_zero)
    guesses = _guesses(fitted, X, stated, predicted)
    return np.column_stack([predicted, largest_multiples(margin, at_zero, guesses)])


def _guesses(fitted: FittedModel, X: Matrix, stated: Set, predicted: Indices) -> Floats | None:
    """At the radii, where the margins fall in steps."""
    if not isinstance(basis := fitted.chain.basis, RuleBasis):
        return None
    guesses = np.empty(len(predicted))
    for own, rows in by_held_class(predicted):
        start, later = (fitted.chain.region(X[rows], k * stated[rows]) for k in (_TINY, _SMALL))
        flips = [basis.first_flips(start, later, w, b) for _, w, b in fitted.leads(own)]
        guesses[rows] = _SMALL * np.min(flips, axis=0)
    return guesses
