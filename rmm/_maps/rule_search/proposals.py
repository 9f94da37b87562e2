"""Directions for one run of the search: lines that part the classes, and differences of columns."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from ..._model.sets import Region
from ..._support.types import Floats, Indices
from .ensemble import SearchSettings
from .lines import Line, StandardRows
from .thresholds import shortest

_CELLS, _MOST_ROWS, _LEAST_ROWS = 8_000_000, 10_000, 2000  # of the sample that lines are fitted to
_STEPS, _LOCAL_STEPS = 100, 30  # for the line of that whole sample, and for each of the others
_LOCAL_ROWS = 2000  # for each of the others
_MOST_CLUSTERS, _LEAST_IN_A_CLUSTER = 6, 40  # of each class
_ROUNDING = 0.05  # of a sum's standard deviation: what shortening its weights may change
_CORRELATED, _MOST_DIFFERENCES = 0.5, 30
_NARROW, _WIDE = 20, 100  # columns
_MOST_RANDOM, _ROWS_FOR_EACH = 60, 60  # directions drawn at random
_BLAS_LOCK = threading.Lock()  # the limit is the process's, so overlapping ones would outlast both


class Proposal(NamedTuple):
    """A weighted sum in the caller's units, and the line that it came from."""

    weights: Floats  # (p,)
    boundary: float  # the sum at which the line's score is 0
    margin: float  # how much more it is where that score is 1; it may be negative
    slack: float  # by how much a threshold may be moved, to be short


def propose(
    region: Region,
    y: Indices,
    costs: Floats,
    settings: SearchSettings,
    random: np.random.Generator,
) -> list[Proposal]:
    """The first is the line of all the rows. It alone may have fewer than two columns."""
    signs, max_columns = settings.signs, settings.max_columns
    size = np.clip(_CELLS // len(signs), _LEAST_ROWS, _MOST_ROWS)
    sample, costs = _drawn(y, costs, size, random)
    rows = StandardRows.of(region.take(sample), y[sample], costs, signs, settings.left_out)
    # This line may become the whole model, so if it is long it keeps more digits.
    rounding = _ROUNDING if max_columns == 2 else _ROUNDING / 5
    with _BLAS_LOCK, _blas().limit(limits=1):
        first, *others = rows.line(max_columns, _STEPS), *_other_lines(rows, max_columns, random)
    proposals = [_shortened(first, rows, rounding)]
    for line in others:
        weights = (proposal := _shortened(line, rows, _ROUNDING)).weights
        is_monotone = not (weights * signs).min() < 0 < (weights * signs).max()
        is_new = not any(np.array_equal(weights, earlier.weights) for earlier in proposals)
        if np.count_nonzero(weights) > 1 and is_monotone and is_new:
            proposals.append(proposal)
    return proposals


@cache
def _blas() -> ThreadpoolController:
    """NumPy and SciPy each have a BLAS. Called in turn, their threads fight for the cores."""
    return ThreadpoolController().select(user_api="blas")


def _other_lines(
    rows: StandardRows, max_columns: int, random: np.random.Generator
) -> Iterator[Line]:
    """A class may be several clumps, so each cluster of one is parted from each of the other."""

    def between(is_member: np.ndarray, reach: float = 1.0) -> Line:
        members, costs = _drawn(rows.y, rows.costs * is_member, _LOCAL_ROWS, random)
        costs /= np.bincount(is_positive := rows.y[members] > 0, costs)[1 * is_positive]
        costs *= len(members) / 2
        return rows.part(members, costs).line(max_columns, _LOCAL_STEPS, reach)

    # Sets that leave the first line nothing to say may still leave a threshold something.
    yield between(np.ones(len(rows.y), dtype=bool), reach=0.5)
    if rows.order == 1 and rows.extents.any() and len(rows.scales) > _WIDE:
        return  # a box takes its toll on every column of a sum, so rules do better without
    X, p = rows.centres, len(rows.scales)
    if p <= _WIDE:
        covariance = X.T * rows.costs @ X / rows.costs.sum()
        yield from _differences(covariance, rows.scales)
    if p <= _NARROW:
        # Colours vary far less than magnitudes do, and matter more. So the rows are whitened, as
        # far as their errors allow.
        noise = np.diag(np.median(rows.extents, axis=0) ** 2 + 1e-3)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance + noise))
        X = X @ whitening.T
        # With so few columns, random directions come near any that the lines miss.
        count = min(_MOST_RANDOM, len(X) // _ROWS_FOR_EACH) if max_columns >= p else 0
        for w in random.normal(size=(count, p)) @ whitening * np.isfinite(rows.scales):
            yield Line(w, np.zeros(p))
    most = _MOST_CLUSTERS if max_columns > 2 else 2  # pairs of columns soon repeat
    clusters = [_clusters(X, rows.y == sign, most, random) for sign in (1, -1)]
    for first, second in product(*clusters):
        yield between(first | second)


def _differences(covariance: Floats, scales: Floats) -> Iterator[Line]:
    """Of the most correlated columns. Those of like scale are taken to be in one unit."""
    correlations, p = np.triu(covariance, 1).round(6), len(scales)
    strongest = np.argsort(-abs(correlations), axis=None, kind="stable")
    for place in strongest[: min(2 * p, _MOST_DIFFERENCES)]:
        if _CORRELATED < abs(correlation := correlations.flat[place]) < 1:
            pair, w = list(divmod(place, p)), np.zeros(p)
            ratio = scales[pair[1]] / scales[pair[0]]
            for factor in (1, ratio) if 0.5 < ratio < 2 else (1,):
                w[pair] = 1, -np.sign(correlation) * factor
                yield Line(w.copy(), np.zeros(p))


def _clusters(
    X: Floats, is_member: np.ndarray, most: int, random: np.random.Generator
) -> list[np.ndarray]:
    """A mask for each cluster of the members, by Lloyd's algorithm."""
    members = X[is_member]
    count = np.clip(len(members) // _LEAST_IN_A_CLUSTER, 1, most)
    centres = members[random.choice(len(members), count, replace=False)]
    for _ in range(10):
        nearest = (members @ centres.T - np.vecdot(centres, centres) / 2).round(9).argmax(axis=1)
        belongs = nearest == np.unique(nearest)[:, None]
        centres = belongs @ members / belongs.sum(axis=1, keepdims=True)
    masks = np.zeros((len(belongs), len(X)), dtype=bool)
    masks[:, is_member] = belongs
    return list(masks)


def _drawn(
    y: Indices, costs: Floats, size: int, random: np.random.Generator
) -> tuple[Indices, Floats]:
    """Up to ``size`` rows of positive cost, half from each class, with costs that stand for all."""
    rows, scaled = [], []
    for sign in (1, -1):
        members = np.flatnonzero((y == sign) & (costs > 0))
        rows.append(random.permutation(members)[: size // 2])
        scaled.append(costs[rows[-1]] * costs[members].sum() / costs[rows[-1]].sum())
    return np.concatenate(rows), np.concatenate(scaled)


def _shortened(line: Line, rows: StandardRows, rounding: float) -> Proposal:
    """With a weight of 1 for one column, and short decimals or zeros for the others."""
    w, weights = line.w, np.zeros(len(line.w))
    spread = np.std(rows.centres[:: 1 + len(rows.y) // 500] @ w)
    slack = rounding * max(spread, 1e-3 * abs(w).max())
    if not len(used := np.flatnonzero(abs(w) > slack / np.sqrt(len(w)))):
        return Proposal(weights, 0.0, 0.0, 0.0)
    chief = used[0] if len(used) == 2 else (abs(w) / abs(w).max()).round(9).argmax()
    unit, scales = w[chief] / rows.scales[chief], rows.scales[used]
    exact, slacks = w[used] / scales / unit, slack / np.sqrt(len(used)) / scales / abs(unit)
    weights[used], weights[chief] = shortest(exact - 2 * slacks, exact + 2 * slacks), 1
    pivot = rows.means[used] + scales * line.pivot[used]
    return Proposal(weights, float(weights[used] @ pivot), 1 / unit, slack / abs(unit))
