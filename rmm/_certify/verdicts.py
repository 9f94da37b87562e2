"""For each row, its predicted class and how far its set can grow before that may change."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._maps.chain import dense
from .._model.sets import Set
from .._model.sets.streamed import map_sets
from .._rows import map_rows
from .._rows.blocks import Result
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel, Leads, in_pieces, rows_by_class, score_leads, winners
from .ratios import Multiples, has_ratios, ratios, summaries
from .roots import largest_multiples
from .surroundings import Surroundings, take_rows

# The parts of a result for no rows, which tell ``on_rows`` their types.
NO_CLASSES, NO_FLAGS, NO_NUMBERS = np.empty(0, np.intp), np.empty(0, bool), np.empty(0)


class Verdicts(NamedTuple):
    predicted: Indices  # (n,): the class
    safe: np.ndarray  # (n,): whether it is proved to hold over the row's set


class ScoreBounds(NamedTuple):
    """The least and the greatest score over each row's set, in a model of two classes."""

    low: Floats
    high: Floats


def on_rows(
    job: Callable[..., Result], fitted: FittedModel, X: Matrix, *per_row: Any, like: Result
) -> Result:
    """``job(fitted, X, its sets, any other tables)``, lazily if X is lazy: see ``map_rows``."""
    fitted.check_width(X)
    piecewise = partial(in_pieces, fitted.chain, partial(job, fitted))
    return map_sets(piecewise, X, *per_row, like=like, finite=fitted.needs_finite_rows)


def certified_multiples(fitted: FittedModel, X: Matrix, stated: Set) -> Multiples:
    """Lazy if X is, as ``verdicts`` is."""
    like = Multiples(NO_CLASSES, NO_NUMBERS)
    if not has_ratios(fitted, stated):
        return on_rows(_searched_multiples, fitted, X, stated, like=like)
    fitted.check_width(X)
    no_rows = np.empty((0, fitted.n_classes + 2))
    table = map_rows(partial(summaries, fitted), X, like=no_rows, finite=True)
    job, p = partial(ratios, fitted), fitted.chain.n_features
    return map_sets(job, table, stated, like=like, n_features=p)


def verdicts(fitted: FittedModel, X: Matrix, stated: Set) -> Verdicts:
    """Quicker than ``certified_multiples``, where those take a search."""
    if not has_ratios(fitted, stated):
        return on_rows(_bounded_verdicts, fitted, X, stated, like=Verdicts(NO_CLASSES, NO_FLAGS))
    predicted, multiple = certified_multiples(fitted, X, stated)
    return Verdicts(predicted, multiple > 1)


def score_bounds(fitted: FittedModel, X: Matrix, stated: Set) -> ScoreBounds:
    """Of rows in memory."""
    return bounds_in(fitted, Surroundings.of(fitted.chain, X, fitted.chain.complete(stated, X)))


def bounds_in(fitted: FittedModel, around: Surroundings) -> ScoreBounds:
    """Nothing is claimed of a row that has no known feature."""
    region = around.region()
    low, negated_high = (
        np.where(around.is_blank, -np.inf, fitted.least(region, fitted.leads(leader))[:, 0])
        for leader in (1, 0)
    )
    return ScoreBounds(low, 0.0 - negated_high)  # which, unlike a bare minus, gives no -0.0


def checked(fitted: FittedModel, X: Matrix, stated: Set) -> Set:
    """The sets with their bars complete. Faults are named here, by the caller's row numbers."""
    stated = fitted.chain.complete(stated, X)
    fitted.chain.require_bounded(fitted.chain.region(X, stated))
    return stated


def surroundings(fitted: FittedModel, X: Matrix, stated: Set) -> Surroundings:
    """For ``search_radii``, which can take sets that have no end."""
    stated = fitted.chain.complete(stated, X)
    stated._check(X if fitted.chain.is_empty else fitted.chain.filled(dense(X)))
    return Surroundings.of(fitted.chain, X, stated)


def margins(
    fitted: FittedModel,
    around: Surroundings,
    leads: Leads,
    scores: Floats,
    multiples: Floats | float = 1.0,
) -> Floats:
    """Positive where a prediction is proved to hold: the least of its leads over the row's set.

    The rows are all predicted as the class whose leads these are.
    """
    region = around.region(multiples)
    least = fitted.least(region, leads).min(axis=1)
    if not fitted.leads_decide and (least <= 0).any():
        is_excused = (least <= 0) & region.exact.is_still
        if fitted.chain.basis.only_compares:  # a move below a float's last bit can pass a cut
            is_excused[is_excused] = ~region.slack[is_excused].any(axis=1)
        if is_excused.any():
            least = np.where(is_excused, fitted.lead_when_still(region, scores), least)
    return np.where(around.is_blank, 0.0, least)


def search_radii(fitted: FittedModel, around: Surroundings, scores: Floats) -> Multiples:
    predicted, multiple = scores.argmax(axis=1), np.empty(len(scores))
    at_zero = score_leads(scores, predicted)
    if not fitted.leads_decide:  # a class's score is then its least lead
        at_zero = np.where(scores.max(axis=1) > 0, scores.max(axis=1), at_zero)
    at_zero[around.is_blank] = 0
    for leader, rows in rows_by_class(predicted):
        of_class = around[rows], fitted.leads(leader), scores[rows], at_zero[rows]
        multiple[rows] = _search_class(fitted, *of_class)
    return Multiples(predicted, multiple)


def _search_class(
    fitted: FittedModel, around: Surroundings, leads: Leads, scores: Floats, at_zero: Floats
) -> Floats:
    def margin(rows: Indices, multiples: Floats) -> Floats:
        return margins(fitted, around[rows], leads, scores[rows], multiples)

    guesses = fitted.chain.basis.guess_radii(around.region, leads.weights, leads.intercepts)
    return largest_multiples(margin, at_zero, guesses)


def _searched_multiples(fitted: FittedModel, X: Matrix, stated: Set) -> Multiples:
    scores = fitted.scores(X)
    return search_radii(fitted, surroundings(fitted, X, stated), scores)


def _bounded_verdicts(fitted: FittedModel, X: Matrix, stated: Set) -> Verdicts:
    scores, stated = fitted.scores(X), checked(fitted, X, stated)
    safe = score_leads(scores, predicted := winners(scores)) > 0
    for leader, rows in rows_by_class(predicted):
        around = Surroundings.of(fitted.chain, take_rows(X, rows), stated[rows])
        safe[rows] &= margins(fitted, around, fitted.leads(leader), take_rows(scores, rows)) > 0
    return Verdicts(predicted, safe)
