"""For each row, its predicted class and how far its set can grow before that may change."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._maps.chain import dense
from .._model.sets import Region, Set
from .._model.sets.streamed import map_sets
from .._rows.blocks import Result
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel, rows_by_class, score_leads
from .roots import largest_multiples

_TIE = 1e-12

# The parts of a result for no rows, which tell ``on_rows`` their types.
NO_CLASSES, NO_FLAGS, NO_NUMBERS = np.empty(0, np.intp), np.empty(0, bool), np.empty(0)


class Verdicts(NamedTuple):
    predicted: Indices  # (n,): the class
    safe: np.ndarray  # (n,): whether it is proved to hold over the row's set


class Radii(NamedTuple):
    predicted: Indices  # (n,): the class
    multiple: Floats  # (n,): how many times the row's set it is proved to hold over


class ScoreBounds(NamedTuple):
    """The least and the greatest score over each row's set, in a model of two classes."""

    low: Floats
    high: Floats


def on_rows(
    job: Callable[..., Result], fitted: FittedModel, X: Matrix, *per_row: Any, like: Result
) -> Result:
    """``job(fitted, X, its sets, any other tables)``, lazily if X is lazy: see ``map_rows``."""
    fitted.check_width(X)
    return map_sets(partial(job, fitted), X, *per_row, like=like, finite=fitted.needs_finite_rows)


def radii(fitted: FittedModel, X: Matrix, stated: Set) -> Radii:
    """Lazy if X is, as ``verdicts`` is."""
    like = Radii(NO_CLASSES, NO_NUMBERS)
    if not _has_ratios(fitted, stated):
        return on_rows(_searched_radii, fitted, X, stated, like=like)
    p = fitted.chain.n_features
    return map_sets(partial(_ratios, fitted), fitted.scores(X), stated, like=like, n_features=p)


def verdicts(fitted: FittedModel, X: Matrix, stated: Set) -> Verdicts:
    """Quicker than ``radii``, where those take a search."""
    if not _has_ratios(fitted, stated):
        return on_rows(_bounded_verdicts, fitted, X, stated, like=Verdicts(NO_CLASSES, NO_FLAGS))
    predicted, multiple = radii(fitted, X, stated)
    return Verdicts(predicted, multiple > 1)


def score_bounds(fitted: FittedModel, X: Matrix, stated: Set) -> ScoreBounds:
    """Of rows in memory."""
    region = fitted.chain.region(X, fitted.chain.complete(stated, X))
    low, high = fitted.least(region, *fitted.lead(1, 0)), -fitted.least(region, *fitted.lead(0, 1))
    return ScoreBounds(low, high + 0.0)  # which turns -0.0 into 0.0


def checked(fitted: FittedModel, X: Matrix, stated: Set) -> Set:
    """The sets with their bars complete. Faults are named here, by the caller's row numbers."""
    stated = fitted.chain.complete(stated, X)
    fitted.chain.require_bounded(fitted.chain.region(X, stated))
    return stated


def _has_ratios(fitted: FittedModel, stated: Set) -> bool:
    """Whether every lead falls in proportion to the set, so that a radius is a ratio."""
    return fitted.chain.is_empty and fitted.leads_decide and stated._proportional


def _ratios(fitted: FittedModel, scores: Floats, stated: Set) -> Radii:
    sets = stated._about(np.broadcast_to(0.0, (len(scores), fitted.chain.n_features))).sets
    predicted, multiple = scores.argmax(axis=1), np.full(len(scores), np.inf)
    for leader, rows in rows_by_class(predicted):
        part = sets.take(rows)
        for rival, w, _ in fitted.leads(leader):
            lead = scores[rows, leader] - scores[rows, rival]
            with np.errstate(divide="ignore", over="ignore"):
                ratio = np.divide(lead, part.reach(w), out=np.zeros_like(lead), where=lead > 0)
            multiple[rows] = np.minimum(multiple[rows], ratio)
    if fitted.n_classes > 2:  # a class with a constant score ties with others' support rows
        multiple[abs(multiple - 1) < _TIE] = 1
    return Radii(predicted, multiple)


def _bounded_verdicts(fitted: FittedModel, X: Matrix, stated: Set) -> Verdicts:
    scores = fitted.scores(X)
    safe = margins(fitted, X, checked(fitted, X, stated), scores) > 0
    return Verdicts(scores.argmax(axis=1), safe)


def margins(
    fitted: FittedModel, X: Matrix, stated: Set, scores: Floats, multiples: Floats | None = None
) -> Floats:
    """Positive where a prediction is proved to hold: the least of its leads over the row's set.

    The sets are ``checked``. A row that cannot move needs only its score to be the highest.
    """
    predicted = scores.argmax(axis=1)
    leads = score_leads(scores, predicted)
    for leader, rows in rows_by_class(predicted):
        region = fitted.chain.region(
            X[rows], stated[rows], None if multiples is None else multiples[rows]
        )
        least = fitted.least_leads(region, leader).min(axis=1)
        if not fitted.leads_decide:
            least = np.where(region.is_still, leads[rows], least)
        leads[rows] = np.where(leads[rows] > 0, least, 0.0)
    return leads


def _searched_radii(fitted: FittedModel, X: Matrix, stated: Set) -> Radii:
    scores, stated = fitted.scores(X), fitted.chain.complete(stated, X)
    stated._check(X if fitted.chain.is_empty else fitted.chain.filled(dense(X)))
    predicted = scores.argmax(axis=1)

    def margin(rows: Indices, multiples: Floats) -> Floats:
        return margins(fitted, X[rows], stated[rows], scores[rows], multiples)

    at_zero = score_leads(scores, predicted)
    if not fitted.leads_decide:  # a class's score is then its least lead
        at_zero = np.where(scores.max(axis=1) > 0, scores.max(axis=1), at_zero)
    guesses = _guesses(fitted, X, stated, predicted)
    return Radii(predicted, largest_multiples(margin, at_zero, guesses))


def _guesses(fitted: FittedModel, X: Matrix, stated: Set, predicted: Indices) -> Floats | None:
    """Guesses at the radii, for a basis whose margins fall in steps and so mislead the secant."""
    guesses = np.empty(len(predicted))
    for leader, rows in rows_by_class(predicted):
        region_at = partial(_scaled_region, fitted, X[rows], stated[rows])
        leads = [(w, b) for _, w, b in fitted.leads(leader)]
        if (guessed := fitted.chain.basis.guess_radii(region_at, leads)) is None:
            return None
        guesses[rows] = guessed
    return guesses


def _scaled_region(fitted: FittedModel, X: Matrix, stated: Set, multiple: float) -> Region:
    return fitted.chain.region(X, multiple * stated)
