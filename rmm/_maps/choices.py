"""The maps as the caller states them. They are estimators only so that searches can set them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._data.numbers import as_labelled
from .._data.validation import check_count, check_matrix, real_array
from .._model.sets import Region
from .._rows.finite import check_finite
from .._support.messages import Message, Option
from .._support.public import public
from .._support.types import Floats
from .bases import RampBasis
from .chain import Chain, Map, Sample, dense
from .rule_search.lines import can_be_summed
from .rule_search.trainer import PendingRules
from .transforms import LinearTransform, LogTransform, Names

_READABLE = 50  # rules: someone will read so few, so their sums are kept short


@public("rmm.features")
class Ramps(Map, BaseEstimator):
    """An additive model: the score is a sum of one piecewise-linear function of each column.

    Columns need no scaling, and their units change nothing. Each function is flat beyond its
    outer knots, so a bar may be infinite. ``Ramps`` comes last in a list of maps.

    Certificates are exact under boxes, and lower bounds under other sets. Training replaces any
    other set by the least box about it, so it makes no use of an ``Ellipsoid``'s correlations,
    unless ``Linear`` comes first.

    Parameters
    ----------
    n_ramps : int, default=8
        The most linear pieces that a function has. The limits on the pieces that are really made
        are 1,000 a column and 2,000,000 in all.
    knots : {"quantile", "balanced"} or dict, default="quantile"
        Where the pieces meet. "quantile" takes quantiles of the distinct ends of the training
        rows' error bars. "balanced" gives each class the same say in them, which a rare class
        needs. A dict from a column's name or position to its knots gives those outright, in the
        column's own units even after ``Log``; the other columns get quantiles.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[0.0], [1.0], [2.0], [3.0], [4.0], [5.0]], ["out", "out", "in", "in", "out", "out"]
    >>> model = rmm.RMClassifier(C=100, eps=0.2, features=rmm.features.Ramps()).fit(X, y)
    >>> model.predict([[0.5], [2.5], [9.0]]).tolist()  # no straight line does this
    ['out', 'in', 'out']
    """

    _is_basis = True

    knots: Any = "quantile"  # for pickles of release 0.2

    def __init__(self, n_ramps: int = 8, *, knots: Any = "quantile") -> None:
        check_count(n_ramps, "n_ramps")
        self.n_ramps = n_ramps
        self.knots = knots

    def _extend(self, chain: Chain, sample: Sample) -> tuple[Chain, Region]:
        groups, given = None, {}
        if isinstance(self.knots, Mapping):
            given = dict(_own_knots(*item, chain, sample.names) for item in self.knots.items())
        elif not isinstance(self.knots, str) or self.knots not in ("quantile", "balanced"):
            raise ValueError(
                'knots must be "quantile", "balanced" or a dict from a column to its knots, not '
                f"{self.knots!r}."
            )
        elif self.knots == "balanced":
            groups = sample.classes[sample.counted]
        n_ramps = check_count(self.n_ramps, "n_ramps")
        basis = RampBasis.fit(sample.region, sample.counted, n_ramps, groups, given)
        return replace(chain, basis=basis), sample.region


@public("rmm.features")
class Rules(Map, BaseEstimator):
    """A score that is a weighted sum of rules, such as ``u - 1.2 * g > 0.6 and r <= 19``.

    Each condition is a threshold on a column, or on a weighted sum of columns that the search
    learns: a *direction*. Rules express interactions between columns, and need no scaling.
    ``rmm.terms`` prints them. They come last in a list of maps, and need a finite C.

    They are found by a heuristic search, which stops early if held-out training rows show that more
    rules do harm, and returns a line if those rows show that rules do no better. ``status_`` and
    ``verify`` prove the weights optimal for the rules that were found. The objective also charges
    3C for each unit of a rule's weight.

    A missing cell, an infinite bar and a clipped box are all intervals, and need nothing special.
    The range of each column and of each sum over a row's set is exact, so the shape of a ball and
    an ``Ellipsoid``'s correlations count. Certificates take each rule at its worst, and so are
    lower bounds.

    Parameters
    ----------
    max_rules : int, default=500
        The most rules with a non-zero weight, for each pair of classes or each class. Ten fit in a
        paper. The limit is 10,000.
    max_depth : int, default=6
        The most thresholds in a rule. The limit is 32.
    max_columns : int or "auto", default="auto"
        The most columns in one condition. 1 allows no sums. "auto" is 2 for up to 50 rules, which
        someone will read, and has no limit above that. After ``Log``, a sum is one of logarithms.
    random_state : int, RandomState or None, default=0
        Seeds the search. The same integer finds the same rules on any number of cores, and on
        another processor or BLAS unless a rounding happens to fall the other way. The weights
        agree as far as ``tol`` fixes them, so a rule of negligible weight may come or go.

    Examples
    --------
    >>> import numpy as np, rmm
    >>> X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    >>> y = X[:, 0] * X[:, 1] > 0  # no sum of one function of each column does this
    >>> model = rmm.RMClassifier(features=rmm.features.Rules(), eps=0.02, norm="linf").fit(X, y)
    >>> model.predict([[0.5, 0.5], [-0.5, 0.5], [-0.5, -0.5]]).tolist()
    [True, False, True]
    """

    _is_basis = True

    max_columns: Any = 1  # for pickles of release 0.3, whose rules had no directions

    def __init__(
        self,
        max_rules: int = 500,
        max_depth: int = 6,
        *,
        max_columns: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self.max_rules = max_rules
        self.max_depth = max_depth
        self.max_columns = max_columns
        self.random_state = random_state
        self._check()

    def _check(self) -> None:
        for name, most in (("max_rules", 10_000), ("max_depth", 32)):
            if (value := check_count(getattr(self, name), name)) > most:
                fault = f" is {value:,}, and the limit is {most:,}. Lower it."
                raise ValueError(Message(Option(name), fault))
        if not isinstance(self.max_columns, str):
            check_count(self.max_columns, "max_columns")
        elif self.max_columns != "auto":
            fault = f' must be "auto" or a whole number, not {self.max_columns!r}.'
            raise ValueError(Message(Option("max_columns"), fault))

    def _extend(self, chain: Chain, sample: Sample) -> tuple[Chain, Region]:
        """A threshold on one logarithm is kept in the column's units. Only sums need logarithms."""
        self._check()
        p, most = chain.n_columns, self.max_columns
        if most == "auto":
            most = 2 if self.max_rules <= _READABLE else p
        # A short sum is to be read, and a category reads best as a condition of its own.
        left_out = ~can_be_summed(sample.region.points) | (chain.zero_one & (most < p))
        last = chain.transforms[chain.n_mixed :]
        logs = [step.columns for step in last if isinstance(step, LogTransform)]
        pending = PendingRules.of([], logged=np.unique(np.concatenate(logs)) if logs else None)
        settings = {"max_columns": min(most, p), "left_out": np.flatnonzero(left_out)}
        pending = replace(pending, **self.get_params() | settings)
        chain = replace(chain.head(chain.n_mixed), basis=pending)
        return chain, chain.region(sample.X, sample.stated)


@public("rmm.features")
class Linear(Map, BaseEstimator):
    """New features that are weighted sums of the columns, such as colours from magnitudes.

    Errors are carried exactly: two features that share a column share its error.

    Parameters
    ----------
    matrix : array-like or DataFrame of shape (m, p)
        A row for each new feature. A DataFrame's index names the new features. Its columns are
        matched to those of X by name, and it may leave out any that it does not use.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[20.0, 19.0], [15.0, 14.0], [20.0, 21.0], [15.0, 16.0]], [1, 1, 0, 0]
    >>> colour = rmm.features.Linear([[1, -1]])
    >>> rmm.RMClassifier(C=None, features=colour).fit(X, y).coef_.round(4)  # on the columns of X
    array([[ 1., -1.]])
    """

    def __init__(self, matrix: Any) -> None:
        _check_matrix(matrix)
        self.matrix = matrix

    def _extend(self, chain: Chain, sample: Sample) -> tuple[Chain, Region]:
        values, table = _check_matrix(self.matrix), as_labelled(self.matrix, "matrix")
        if table.names and (names := sample.names and sample.names[: chain.n_own]):
            values = values @ np.eye(len(names))[_find(table.names, names, "Linear's matrix")]
        named = table.index is not None and all(isinstance(name, str) for name in table.index)
        outputs = np.array(table.index, dtype=str) if named else None
        if chain.encoding is not None:
            values, outputs = _passing_by(chain, sample.names, values, outputs)
        return chain.then(LinearTransform(values, outputs), sample.region)


@public("rmm.features")
class Log(Map, BaseEstimator):
    """The natural logarithm of some columns, with their error bars carried through it.

    A value or a set that reaches zero is an error, unless ``Ramps`` or ``Rules`` follows.

    Parameters
    ----------
    columns : list of names or of indices, optional
        All columns by default. The others pass through, and all keep their names.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[1.0], [100.0]], ["faint", "bright"]
    >>> model = rmm.RMClassifier(features=rmm.features.Log()).fit(X, y)
    >>> model.predict([[9.0], [11.0]]).tolist()
    ['faint', 'bright']
    """

    def __init__(self, columns: Any = None) -> None:
        self.columns = columns

    def _extend(self, chain: Chain, sample: Sample) -> tuple[Chain, Region]:
        if self.columns is None:
            columns = np.flatnonzero(~chain.zero_one)
        else:
            columns = self._places(sample.names)
            LogTransform(columns).width(chain.n_own)
            chain.refuse_categories(columns, "Log", sample.names)
        return chain.then(LogTransform(columns), sample.region)

    def _places(self, names: Names) -> np.ndarray:
        given = np.ravel(np.asarray(self.columns, dtype=object)).tolist()
        if given and all(isinstance(column, str) for column in given):
            return np.unique(_find(given, names, "Log"))
        if given and all(isinstance(c, Integral) and not isinstance(c, bool) for c in given):
            return np.unique(np.array(given, dtype=np.intp))
        raise ValueError(f"Log's columns must list names or indices, not {self.columns!r}.")


def check_maps(features: Any) -> tuple[Map, ...]:
    """The ``features`` of an estimator, as the maps to apply in turn."""
    if features is None:
        return ()
    maps = features if isinstance(features, list | tuple) else [features]
    for choice in maps:
        if not isinstance(choice, Map):
            raise TypeError(
                f"features must be a map from rmm.features, such as Ramps(), or a list of them, "
                f"not {choice!r}. Other transformers would move X and leave its sets behind."
            )
    for choice in maps[:-1]:
        if choice._is_basis:
            raise ValueError(
                f"{type(choice).__name__} must be the last of features. Put Log and Linear before "
                "it, and use only one of Ramps and Rules."
            )
    return tuple(maps)


def _own_knots(key: Any, given: Any, chain: Chain, names: Names) -> tuple[int, Floats]:
    """A column's position, and the caller's knots as they reach the ramps."""
    column = _find([key], names, "Ramps' knots")[0] if isinstance(key, str) else key
    if isinstance(column, bool) or column not in range(chain.n_own):
        raise ValueError(
            f"Ramps' knots name the column {key!r}. Use a name, or a position from 0 to "
            f"{chain.n_own - 1}."
        )
    chain.refuse_categories([column], "knots", names)
    if hasattr(given, "unit"):
        raise TypeError(f"The knots of {key!r} have a unit. Pass numbers in the column's own unit.")
    knots = np.unique(real_array(given, f"The knots of {key!r}").astype(np.float64))
    for transform in chain.transforms[chain.n_mixed :]:
        knots = transform.on_column(knots, column)
    if np.ndim(given) != 1 or len(knots) < 2 or not np.isfinite(knots).all():
        raise ValueError(
            f"The knots of {key!r} must be a list of two or more different, finite numbers, "
            f"positive after Log, not {given!r}."
        )
    return int(column), knots


def _passing_by(chain: Chain, names: Names, matrix: Floats, outputs: Any) -> tuple[Floats, Any]:
    """A matrix on the caller's columns, and its rows' names, with a row for each 0/1 feature."""
    LinearTransform(matrix).width(chain.n_own)
    chain.refuse_categories(np.flatnonzero(matrix.any(axis=0)), "Linear", names)
    unit = np.eye(chain.n_columns)
    if outputs is not None:
        kept = [names[at] if names else "" for at in np.flatnonzero(chain.zero_one)]
        outputs = np.array([*outputs, *kept])
    return np.vstack([matrix @ unit[: chain.n_own], unit[chain.zero_one]]), outputs


def _check_matrix(matrix: Any) -> np.ndarray:
    values = as_labelled(matrix, "matrix").values
    if len(values.shape) != 2 or 0 in values.shape:
        raise ValueError(
            f"Linear's matrix has shape {values.shape}, but must be (m, p): a row for each new "
            "feature."
        )
    values = np.array(dense(check_matrix(values)))
    check_finite(values, "Linear's matrix")
    return values


def _find(wanted: Any, names: Names, owner: str) -> list[int]:
    if names is None:
        raise ValueError(
            f"{owner} names its columns, but the features that it is given have no names. Pass "
            "DataFrames, or use indices."
        )
    if unknown := [name for name in wanted if name not in names]:
        more = " and more" if len(names) > 12 else ""
        raise ValueError(
            f"{owner} names {unknown[0]!r}, which is not among the columns that it is given, "
            f"{list(names[:12])}{more}. Check the name."
        )
    return [names.index(name) for name in wanted]
