"""A model's scores, taken apart into one function of each feature."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from .._maps.bases.base import AdditiveBasis
from .._rows import computed
from .._support.kinds import is_sparse
from .._support.types import Floats
from .fitted import FittedModel
from .formulas import formulas
from .inputs import feature_matrix

_POINTS = 200  # on each curve, besides its corners


@dataclass(frozen=True, eq=False)
class Effect:
    name: str
    unit: str
    grid: Floats  # (m,), in the feature's own units
    curves: Floats  # (k, m): for each row of the weights, what ``explain`` calls the contribution
    seen: Floats | None  # the feature's values in X
    importance: float  # the largest standard deviation of any curve, over those rows
    levels: list[str] | None = None  # for categories: the name of each point of the grid


def effects(fitted: FittedModel, X: Any = None, most: int | None = None) -> list[Effect]:
    """Every feature's effect, or the ``most`` largest, the most important first.

    The features are the caller's columns, or those that the last ``Linear`` before ``Ramps`` or
    ``Log`` makes. Without X, the rows seen are taken to be spread evenly over the knots.
    """
    chain, basis = fitted.chain, cast(AdditiveBasis, fitted.chain.basis)
    before, after = chain.head(chain.n_mixed), chain.transforms[chain.n_mixed :]
    names, is_straight = before.names(fitted.header.names), not after and not basis.saturates
    labels = formulas(replace(fitted, chain=before)) if fitted.header.units else None
    values = None
    if X is not None:
        (X,) = computed(feature_matrix(fitted, X))
        fitted.scores(X)  # refuses what prediction would
        values = X if before.is_empty else before.apply(X)
    drawn, columns = [], np.arange(before.width)
    if is_straight:  # straight lines are ranked at once, since a sparse X may have millions
        sizes = abs(fitted.weights).max(axis=0) * (1.0 if values is None else _spreads(values))
        columns = np.argsort(-sizes, kind="stable")[:most]
    if chain.encoding is not None:
        drawn = list(_of_zero_one(fitted, before.zero_one, values))
        columns = np.flatnonzero(~before.zero_one)
    for column in columns.tolist():
        name = names[column] if names else f"feature {column}"
        unit = labels[column].unit if labels else ""
        seen = None if values is None else _column(values, column)
        corners = basis.corners(column)
        for transform in reversed(after):
            corners = None if corners is None else transform.undone(corners, column)
        if (spread := corners if seen is None else seen) is None:
            spread = np.array([-1.0, 1.0] if is_straight else [0.5, 2.0])
        grid = np.quantile(spread, np.linspace(0, 1, _POINTS))
        grid = np.unique(grid if corners is None else np.concatenate([grid, corners]))
        at_rows, curves = (_curves(after, basis, column, x, fitted.weights) for x in (spread, grid))
        drawn.append(Effect(name, unit, grid, curves, seen, float(at_rows.std(axis=1).max())))
    return sorted(drawn, key=lambda effect: -effect.importance)[:most]


def count_effects(fitted: FittedModel) -> int:
    """How many ``effects`` there are in all."""
    chain, encoding = fitted.chain, fitted.chain.encoding
    of_zero_one = 0 if encoding is None else len(np.unique(encoding.sources[encoding.is_zero_one]))
    return int((~chain.zero_one).sum()) + of_zero_one


def _of_zero_one(fitted: FittedModel, zero_one: np.ndarray, values: Any) -> Iterator[Effect]:
    """One effect for all the 0/1 features of each of the caller's columns."""
    encoding, basis = fitted.chain.encoding, cast(AdditiveBasis, fitted.chain.basis)
    assert encoding is not None
    sources = encoding.sources[encoding.is_zero_one]
    all_conditions = encoding.conditions[encoding.is_zero_one]
    for source in np.unique(sources).tolist():
        columns = np.flatnonzero(zero_one)[sources == source]
        conditions = all_conditions[sources == source].tolist()
        steps = [_curves((), basis, at, np.array([0.0, 1.0]), fitted.weights) for at in columns]
        curves = np.column_stack([np.diff(step) for step in steps])
        shares = np.full(len(columns), 0.5) if values is None else values[:, columns].mean(axis=0)
        name = fitted.header.name(source)
        levels = [text.removeprefix("== ").removeprefix("is ").strip("'") for text in conditions]
        if not encoding.is_zero_one[source]:  # a number's indicator
            name, levels = f"{name} is missing", ["no", "yes"]
            curves, shares = np.pad(curves, ((0, 0), (1, 0))), np.r_[1 - shares, shares]
        shares = shares / (shares.sum() or 1)
        deviations = curves - (curves @ shares)[:, None]
        spread, grid = np.sqrt(deviations**2 @ shares).max(), np.arange(len(levels), dtype=float)
        yield Effect(name, "", grid, curves, None, float(spread), levels)


def _spreads(X: Any) -> Floats:
    if not is_sparse(X):
        return X.std(axis=0, dtype=np.float64)
    from sklearn.utils.sparsefuncs import mean_variance_axis

    return np.sqrt(mean_variance_axis(X.astype(np.float64, copy=False), axis=0)[1])


def _column(X: Any, column: int) -> Floats:
    values = X[:, [column]]
    return np.ravel(values.toarray() if is_sparse(values) else values).astype(np.float64)


def _curves(after: Any, basis: AdditiveBasis, column: int, x: Floats, weights: Floats) -> Floats:
    for transform in after:
        x = transform.on_column(x, column)
    return np.array([basis.effect(x, column, w) for w in weights])
