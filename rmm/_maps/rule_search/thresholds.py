"""The thresholds that rules may use: short decimals between the ends of the rows' intervals."""

from __future__ import annotations

import numpy as np

from ..._support.types import Floats, Indices

# Tall data gain from fine cuts, and images lose nothing by coarse ones. A bin must fit in a byte.
_CUTS_IN_ALL, _LEAST_CUTS, _MOST_CUTS = 20_000, 24, 200
_BY_ROOT = 3  # cuts for each √(distinct ends): finer ones would only fit noise, with more digits
_RANKS = 2000  # of a class's distinct ends, which is enough to place the cuts
_SAME, _SAME_IN_FLOAT32 = 1e-13, 2e-7  # numbers that are relatively this close differ by rounding
_GROWN = 1e-11  # of a column's range: more than a certificate adds to a bar for rounding


def choose_cuts(
    points: Floats,
    bounds: tuple[Floats, Floats],
    classes: Indices,
    counted: np.ndarray | slice,
    most: int = 0,
) -> Floats:
    """A row for each column: its cuts, rising, and then infinities."""
    n, p = points.shape
    rows = np.arange(n)[counted]
    most = most or int(np.clip(_CUTS_IN_ALL // p, _LEAST_CUTS, _MOST_CUTS))
    by_class = [rows[classes[rows] == label] for label in np.unique(classes[rows])]
    cuts, (low, high) = np.full((p, most), np.inf), bounds
    for column in range(p):
        seen = points[rows, column]
        ends = np.array([low[:, column], high[:, column]]).clip(seen.min(), seen.max())
        with np.errstate(over="ignore"):
            same = _SAME_IN_FLOAT32 if (seen.astype(np.float32) == seen).all() else _SAME
        ends_by_class = [np.unique(ends[:, members]) for members in by_class]
        chosen = _clear_of(_column_cuts(ends_by_class, most, same), np.unique(seen))
        distinct = np.unique(np.concatenate([*ends_by_class, seen]))
        chosen = _clear_of_rounding(chosen, distinct, is_exact=bool((ends[0] == ends[1]).all()))
        cuts[column, : len(chosen)] = chosen
    return cuts


def cut_near(value: float, slack: float, ends: Floats) -> float:
    """A short decimal within the slack of a value, with no end between them."""
    left, right = (
        ends[ends <= value].max(initial=value - slack),
        ends[ends > value].min(initial=value + slack),
    )
    return shortest(np.array([left]), np.array([right]))[0] if left < right else value


def off_the_grid(cuts: Floats, sums: Floats, size: float) -> Floats:
    """Sums of rounded data lie on a grid of decimals. A cut on that grid moves half a step up.

    Otherwise the rounding of terms of this size, as by float32, would decide a row's side.
    """
    slack = _SAME_IN_FLOAT32 * size
    for digits in range(int(-np.log10(20 * slack)) + 1):
        if (abs(sums - sums.round(digits)) <= slack).all():
            moved = (cuts.round(digits) + 0.5 / 10.0**digits).round(digits + 1)
            return np.where(np.isclose(cuts, cuts.round(digits), 0, slack), moved, cuts)
    return cuts


def _column_cuts(by_class: list[Floats], most: int, same: float) -> Floats:
    """In every gap if there are few, and otherwise at quantiles in which each class has one say."""
    ends = np.unique(np.concatenate(by_class))
    gaps = np.flatnonzero(np.diff(ends) > same * abs(ends[1:]))
    left, right = ends[gaps], ends[gaps + 1]
    most = min(most, max(_LEAST_CUTS, int(_BY_ROOT * len(gaps) ** 0.5)))
    if len(gaps) > most:
        ranks = np.arange(_RANKS)
        pooled = np.sort([values[ranks * len(values) // _RANKS] for values in by_class], axis=None)
        # A cut may go anywhere in the middle half of its share of the ranks, to be short.
        levels = (np.arange(most) + np.array([[0.25], [0.75]])) / most
        first, last = np.searchsorted(left, pooled[(levels * len(pooled)).astype(np.intp)])
        first, last = np.minimum([first, last], len(gaps) - 1)
        left, right = left[first], right[last]
    return np.unique(shortest(left, right))


def _clear_of(cuts: Floats, values: Floats) -> Floats:
    """Move each cut that lies on a recorded value into the gap above, unless float32 holds it.

    Otherwise that value would be on one side of the cut in float32, and on the other in float64.
    """
    slack = _SAME_IN_FLOAT32 * abs(cuts)
    first, past = np.searchsorted(values, [cuts - slack, cuts + slack])
    with np.errstate(over="ignore"):
        moves = (past == first + 1) & (past < len(values)) & (cuts.astype(np.float32) != cuts)
    cuts[moves] = shortest(values[first[moves]], values[past[moves]])
    return np.unique(cuts)


def _clear_of_rounding(cuts: Floats, ends: Floats, is_exact: bool) -> Floats:
    """Move each cut that lies on an end into the gap above, where it parts the rows as before.

    A set that ends within rounding of a cut is not certified, and a short decimal often is an end:
    every black pixel reaches just 0.3. Only an exact value that is the cut itself may stay on it.
    """
    slack = _SAME * abs(ends).max() + _GROWN * np.ptp(ends)
    first, past = np.searchsorted(ends, cuts - slack), np.searchsorted(ends, cuts + slack, "right")
    moves = (past > first) & (past < len(ends))
    if is_exact:
        moves[moves] = (ends[first[moves]] != cuts[moves]) | (past > first + 1)[moves]
    cuts[moves] = shortest(ends[past[moves] - 1], ends[past[moves]])
    return np.unique(cuts)


def shortest(left: Floats, right: Floats) -> Floats:
    """The decimal of fewest digits in the middle half of each interval."""
    slacks = right / 4 - left / 4
    places = -np.floor(np.log10(2 * slacks)).astype(int)
    decimals = []
    for middle, slack, place in zip(
        (left / 2 + right / 2).tolist(), slacks.tolist(), places.tolist(), strict=True
    ):
        coarse = round(middle, place - 1)
        decimals.append(coarse if abs(coarse - middle) <= slack else round(middle, place))
    return np.array(decimals) + 0.0
