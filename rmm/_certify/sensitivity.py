"""What each column's error can take from one row's lead, and how far its bar must shrink."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias, cast

import numpy as np

from .._maps import Chain, Identity
from .._maps.bases.base import AdditiveBasis
from .._model.sets import Box, Set
from .._model.sets.spelling import Bars
from .._model.sets.unknown import PartlyKnown, closed_and_sides
from .._support.types import Floats, Indices
from .fitted import FittedModel, Leads
from .roots import largest_multiples
from .surroundings import Surroundings
from .verdicts import margins

# The row's margin as each of some columns, alone, has its bar multiplied by its own factor.
Margin: TypeAlias = Callable[[Indices, Floats], Floats]

_CELLS = 2**20  # in one batch of copies of the row
_TINY = 2.0**-200  # a factor that removes a finite bar, and leaves an infinite one
_SLACK = 5e-7  # off a factor, so that the caller's own rounding cannot undo it


def at_risk(around: Surroundings, w: Floats) -> Floats:
    """The most that a weighted sum can fall as each column moves alone, over all its range."""
    if _is_additive(around.chain):
        return _falls(around, w[None])[0]
    p, sources = around.X.shape[1], around.chain.sources
    chain, row, stated = around.chain.encoded(around.X, around.stated)
    point, (low, high) = chain.filled(row), chain.head(0).region(row, stated).bounds
    still = Surroundings(chain, point, Box(0.0), np.zeros_like(around.slack), around.is_blank)
    score = chain.basis.least(still.region(), w[None])[0, 0]
    falls = np.zeros(p)
    for columns in _batches(around, around.chain.columns_used(around.X, w)):
        alone = columns[:, None] == sources
        box = Box(np.where(alone, point - low, 0.0), np.where(alone, high - point, 0.0))
        region = still.repeated(len(columns), box).region()
        least = chain.basis.least(region, w[None])[:, 0]
        falls[columns] = np.where(region.exact.is_still, 0.0, np.maximum(score - least, 0.0))
    return falls


def bars_needed(fitted: FittedModel, around: Surroundings, leads: Leads, is_safe: bool) -> Floats:
    """The largest factor on each column's bar at which the row is safe; NaN if there is none."""
    chain, p = fitted.chain, around.X.shape[1]
    needed = np.full(p, np.nan)
    if (stated := _with_bars(around.stated, chain.filled(around.X))) is None or around.is_blank[0]:
        return needed
    if is_safe:
        return np.ones(p)
    around = replace(around, stated=stated)
    columns = chain.columns_used(around.X, abs(leads.weights).max(axis=0))
    least = fitted.least(around.region(), leads)[0]
    if np.isneginf(least).any() and _is_additive(chain):  # only an unbounded column can mend that
        columns = np.flatnonzero(np.isinf(_falls(around, leads.weights)).any(axis=0))
        columns = columns if len(columns) == 1 else columns[:0]
    elif (order := _order_of_falls(around)) is not None:
        needed[columns] = _factors(_by_falls(fitted, around, leads, order), columns)
        return needed
    for batch in _batches(around, columns):
        needed[batch] = _factors(partial(_by_copies, fitted, around, leads), batch)
    return needed


def _factors(margin: Margin, columns: Indices) -> Floats:
    at_zero = margin(columns, np.full(len(columns), _TINY))
    largest = largest_multiples(lambda places, factors: margin(columns[places], factors), at_zero)
    return np.where(at_zero > 0, np.minimum(largest, 1) * (1 - _SLACK), np.nan)


def _by_copies(
    fitted: FittedModel, around: Surroundings, leads: Leads, columns: Indices, factors: Floats
) -> Floats:
    """A ``Margin`` for any model, from a copy of the row for each column."""
    scale = np.where(columns[:, None] == np.arange(around.X.shape[1]), factors[:, None], 1.0)
    copies = around.repeated(len(columns), _rescaled(around.stated, scale))
    return margins(fitted, copies, leads, fitted.scores(around.X).repeat(len(columns), axis=0))


def _by_falls(fitted: FittedModel, around: Surroundings, leads: Leads, order: float) -> Margin:
    """A ``Margin`` where the set takes from each lead a norm of what each column takes alone.

    One copy of the row then serves all columns, so the cost is in proportion to their number.
    """
    region, falls = around.region(), _falls(around, leads.weights)
    is_tied = np.ones(falls.shape[1], dtype=bool)
    if region.exact.ball is not None:  # a loose cell is no part of the ball
        extents = np.broadcast_to(region.exact.ball[1], around.slack.shape)
        is_tied = np.isfinite(extents[0, : len(is_tied)])
    others = _norms_without_each(falls := falls * is_tied, order)
    whole = _norm_of_two(others[:, :1], falls[:, :1], order)
    # The falls are rounded too, so the error is taken off once more.
    room = (fitted.least(region, leads) - fitted.error(region, leads)).T + whole

    def margin(columns: Indices, factors: Floats) -> Floats:
        scale = np.ones(around.X.shape)
        scale[0, columns] = factors
        shrunk = _falls(replace(around, stated=_rescaled(around.stated, scale)), leads.weights)
        taken = _norm_of_two(others[:, columns], (shrunk * is_tied)[:, columns], order)
        return (room - taken).min(axis=0)

    return margin


def _order_of_falls(around: Surroundings) -> float | None:
    """That of the norm in which the columns' falls add up; None if they do not."""
    chain, region = around.chain, around.region().exact
    if _is_additive(chain) and region.is_box:
        return 1.0
    if chain.transforms or not isinstance(chain.basis, Identity) or region.ball is None:
        return None
    if around.stated._norm.budget:  # its ball only holds it
        return None
    return np.inf if (order := region.ball[0]) == 1 else order / (order - 1)


def _norms_without_each(values: Floats, order: float) -> Floats:
    """For each entry, the norm of the others in its row. Sums from both ends do not cancel."""
    add, power = (np.maximum, 1.0) if order == np.inf else (np.add, order)
    unit = np.maximum(values.max(axis=1, keepdims=True), _TINY)  # so that no power overflows
    powers = np.pad((values / unit) ** power, ((0, 0), (1, 1)))
    before, after = add.accumulate(powers, axis=1), add.accumulate(powers[:, ::-1], axis=1)
    return unit * add(before[:, :-2], after[:, ::-1][:, 2:]) ** (1 / power)


def _norm_of_two(first: Floats, second: Floats, order: float) -> Floats:
    unit = np.maximum(np.maximum(first, second), _TINY)
    return unit * np.linalg.norm([first / unit, second / unit], order, axis=0)


def _is_additive(chain: Chain) -> bool:
    """Whether the score is a sum of one function of each of the caller's columns."""
    return isinstance(chain.basis, AdditiveBasis) and not chain.n_mixed


def _falls(around: Surroundings, weights: Floats) -> Floats:
    """``at_risk`` for each of k sums of an additive model: shape (k, p)."""
    chain, falls = around.chain, np.zeros((len(weights), around.X.shape[1]))
    region = chain.region(around.X, around.stated)
    for by_column, w in zip(falls, weights, strict=True):
        # A row has one category, so only the largest fall among a column's 0/1 features counts.
        np.maximum.at(
            by_column, chain.sources, cast(AdditiveBasis, chain.basis).falls(region, w)[0]
        )
    return falls


def _with_bars(stated: Set, point: Floats) -> Set | None:
    """The same set, in a form whose sizes can be changed cell by cell; None if it has none."""
    closed, sides = closed_and_sides(stated)
    if isinstance(closed, Box):
        return stated
    sets = closed._region(point).bars
    if not (sets and (sets.axes.stretches or sets.is_separable or sets.is_zero or point.size == 1)):
        return None
    bars = Bars(sets.extents(), sets.norm)
    return PartlyKnown(bars, sides, stated._ends) if isinstance(stated, PartlyKnown) else bars


def _rescaled(stated: Set, scale: Floats) -> Set:
    """The sets with each bar multiplied by its factor. An open side stays open."""
    sizes = closed_and_sides(stated)[0]._sizes
    return stated._resized({name: scale * bars for name, bars in sizes.items()})


def _batches(around: Surroundings, columns: Indices) -> list[Indices]:
    size = max(_CELLS // max(around.X.size, around.slack.size), 1)
    return [columns[start : start + size] for start in range(0, len(columns), size)]
