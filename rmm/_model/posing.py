"""From the caller's arguments to a problem, validated once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.gate import admit
from .._data.header import Header
from .._data.validation import (
    LARGEST,
    check_choice,
    check_flag,
    check_positive,
    check_real,
    check_weights,
    encode_labels,
)
from .._rows.rows import ArrayRows, Rows
from .._support.kinds import is_dask
from .._support.memory import require_memory
from .._support.messages import Message, Option
from .._support.types import Floats, Indices, Matrix, repeated
from .constraints import check_constraints, listed_constraints
from .losses import LOSSES, HardMargin, MarginLoss
from .penalty import Penalty, check_monotonic_cst
from .problem import Problem
from .sets import CentredSets, Set, Uncertainty, as_set, chosen
from .sets.streamed import in_step_with, surveyed_on_dask
from .solution import Settings
from .streamable import check_streamable


@dataclass(frozen=True)
class PosedProblem:
    """A problem, with what it takes to put its answer in the caller's terms."""

    problem: Problem
    whole: Problem  # with the rows of zero weight too
    settings: Settings
    classes: np.ndarray
    kept: Indices | None  # the caller's rows that the problem has; None for all
    lopsided: tuple[Set, Matrix] | None = None  # the sets and X, if scaling moves their centres

    def caller_rows(self, ids: Indices) -> Indices:
        return ids if self.kept is None else self.kept[ids]

    def with_eps_times(self, factor: float) -> PosedProblem:
        if self.lopsided is None:
            problem = self.problem.with_eps_times(factor)
            whole = problem if self.kept is None else self.whole.with_eps_times(factor)
            return replace(self, problem=problem, whole=whole)
        stated, X = factor * self.lopsided[0], self.lopsided[1]
        rows, sets = _surveyed(stated._about(X), self.whole.signs, self.kept)
        whole = replace(self.whole, rows=rows, sets=sets)
        problem = whole if self.kept is None else whole.subset(self.kept)
        return replace(self, problem=problem, whole=whole, lopsided=(stated, X))


def pose(
    X: Any, y: Any, eps: Any, *, norm: str = "l2", sample_weight: Any = None, **options: Any
) -> PosedProblem:
    """Validate the caller's input. The ``options`` are those of ``pose_placed``."""
    table, y, eps, sample_weight = admit(X, y, eps, sample_weight)
    X, stated, weighted = table.values, as_set(eps, chosen(norm)), sample_weight is not None
    if is_dask(X) or is_dask(y) or is_dask(eps) or (weighted and is_dask(sample_weight)):
        check_streamable(X, stated, options)
        X, y, sample_weight, stated = in_step_with(X, y, sample_weight, stated)
    require_vectors(*X.shape)
    posed = pose_placed(stated._about(X), y, sample_weight, Header.of(table), **options)
    return posed if stated._proportional else replace(posed, lopsided=(stated, X))


def require_vectors(n: int, p: int) -> None:
    """Every solve holds a few vectors of each length, however sparse X is."""
    job = f"Solving for {n:,} rows and {p:,} features"
    require_memory(64.0 * (n + p), job, "Use fewer rows, or drop unused columns.")


def pose_placed(
    placed: CentredSets,
    y: Any,
    sample_weight: Any = None,
    header: Header | None = None,
    *,
    C: float | None = None,
    fit_intercept: bool = False,
    loss: str = "hinge",
    l1_ratio: float = 0.0,
    monotonic_cst: Any = None,
    constraints: Any = None,
    tol: float = 1e-6,
) -> PosedProblem:
    """For rows that have passed the gate, or are ``Rows``. Those of zero weight are left out."""
    (n, p), header = placed.centres.shape, header or Header()
    if check_positive(tol, "tol") >= 1:
        raise ValueError(
            Message(Option("tol"), f" is a relative gap, so it must be below 1, not {tol}.")
        )
    signs, classes = encode_labels(y, n)
    settings = Settings(
        shape=(n, p),
        C=_check_cost(C),
        fit_intercept=check_flag(fit_intercept, "fit_intercept"),
        norm=placed.sets.norm.name,
        sample_weight=None if sample_weight is None else check_weights(sample_weight, n).copy(),
        tol=tol,
        header=header,
        loss=check_choice(loss, "loss", tuple(LOSSES)),
        l1_ratio=_check_l1_ratio(l1_ratio),
        monotonic_cst=check_monotonic_cst(monotonic_cst, p, header.names),
        constraints=listed_constraints(constraints),
    )
    weights, objective = settings.sample_weight, _loss(settings)
    kept = None if weights is None or weights.all() else np.flatnonzero(weights)
    if fit_intercept:
        _require_both_classes(signs if kept is None else signs[kept], classes, kept is not None)
    penalty = Penalty(1 - settings.l1_ratio, settings.l1_ratio, settings.monotonic_cst)
    linear = check_constraints(settings.constraints, p, settings.fit_intercept)
    rows, sets = _surveyed(placed, signs, kept)
    whole = Problem(rows, signs, sets, objective, settings.fit_intercept, penalty, linear)
    return PosedProblem(
        whole if kept is None else whole.subset(kept), whole, settings, classes, kept
    )


def _surveyed(placed: CentredSets, signs: Floats, kept: Indices | None) -> tuple[Rows, Uncertainty]:
    X, sets = placed.centres, placed.sets.simplified()
    if is_dask(X):
        return surveyed_on_dask(X, sets, signs, kept)
    rows = X if isinstance(X, Rows) else ArrayRows(X)
    rows.survey()
    return rows, sets


def _check_l1_ratio(l1_ratio: Any) -> float:
    if not 0 <= check_real(l1_ratio, "l1_ratio", "a number from 0 to 1") <= 1:
        raise ValueError(f"l1_ratio must be a number from 0 to 1, not {l1_ratio}.")
    return float(l1_ratio)


def _check_cost(C: Any) -> float | None:
    if C is None or check_positive(C, "C") == np.inf:
        return None
    if not 1 / LARGEST <= C <= LARGEST:
        fault = f" must lie within 1e±100, not {C:g}. For the hard margin, pass "
        raise ValueError(Message(Option("C"), fault, Option("C", None), "."))
    return float(C)


def _loss(settings: Settings) -> MarginLoss:
    n, C, weights = settings.shape[0], settings.C, settings.sample_weight
    if C is not None:
        return LOSSES[settings.loss](repeated(C, n) if weights is None else C * weights)
    for name, default in (("loss", HardMargin.name), ("l1_ratio", 0)):
        if (value := getattr(settings, name)) != default:
            cure = Message("Pass a finite ", Option("C"), ", or leave out ", Option(name), ".")
            raise ValueError(Message(Option(name, value), " needs a soft margin. ", cure))
    return HardMargin.on(n)


def _require_both_classes(signs: Floats, classes: np.ndarray, weighted: bool) -> None:
    if signs.min() == signs.max():
        absent = classes.tolist()[int(signs[0] < 0)]
        cause = "sample_weight leaves" if weighted else "y has"
        raise ValueError(
            Message(
                f"{cause} no row of class {absent!r}, and with one class a free intercept has no "
                "optimum. Include rows of both classes, or pass ",
                Option("fit_intercept", False),
                ".",
            )
        )
