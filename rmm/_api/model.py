"""The problem as plain cvxpy objects, for users who want to change it."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from .._data.gate import Header
from .._data.kinds import is_dask
from .._model.posing import pose
from .._model.solution import Settings
from .._solvers.conic.builder import Builder, require_model_memory
from .._support.public import public
from .._support.types import Floats


@public()
@dataclass(frozen=True)
class Model:
    """A cvxpy model of the RM classifier, in the caller's units; see ``build_problem``.

    ``margins``, ``penalty`` and ``loss`` depend on ``w`` and ``b`` alone, so any of them can be
    used without the others. Once solved, a model can be certified, attacked and plotted.

    Attributes
    ----------
    problem : cvxpy.Problem
    w : cvxpy.Variable of shape (p,)
    b : cvxpy.Variable of shape (), or the constant 0 without an intercept
    margins : concave cvxpy expression of shape (n,)
        Each row's worst-case margin.
    penalty : convex cvxpy expression of shape ()
        The penalty on ``w``: ‖w‖ under the hard margin.
    loss : convex cvxpy expression of shape ()
        The rows' losses, summed with C and their weights. Under the hard margin it is 0, and
        ``problem.constraints`` keep every margin at 1 or above.

    Examples
    --------
    >>> import cvxpy as cp, rmm
    >>> model = rmm.build_problem([[2, 1], [-2, -1]], [1, -1], 0.1, C=10)
    >>> objective = cp.Minimize(cp.norm1(model.w) + model.loss)  # a penalty of your own
    >>> _ = cp.Problem(objective, model.problem.constraints).solve(solver="CLARABEL")
    >>> abs(model.w.value).round(3), model.margins.value.round(3)
    (array([0.526, 0.   ]), array([1., 1.]))
    """

    problem: cp.Problem
    w: cp.Variable
    b: cp.Expression
    _: KW_ONLY
    margins: cp.Expression = None
    penalty: cp.Expression = None
    loss: cp.Expression = None
    _classes: np.ndarray | None = field(default=None, repr=False, compare=False)
    _settings: Settings | None = field(default=None, repr=False, compare=False)

    @property
    def _norm(self) -> str | None:
        return None if self._settings is None else self._settings.norm

    @property
    def _header(self) -> Header:
        return Header() if self._settings is None else self._settings.header

    def _hyperplane(self) -> tuple[Floats, float]:
        if self.w.value is None or self.b.value is None:
            raise ValueError("This Model is not solved. Call model.problem.solve() first.")
        return self.w.value, float(self.b.value)


def build_problem(
    X: Any,
    y: Any,
    eps: Any,
    *,
    C: float | None = None,
    fit_intercept: bool = False,
    norm: str = "l2",
    sample_weight: Any = None,
    loss: str = "hinge",
    l1_ratio: float = 0.0,
    monotonic_cst: Any = None,
) -> Model:
    """The RM problem as plain cvxpy objects, to which you can add constraints of your own.

    The arguments are those of ``solve_rm``, with X of shape (n, p), dense or sparse. The model is
    not rescaled, and what you solve yourself is not proved optimal.

    Examples
    --------
    >>> import cvxpy as cp, rmm
    >>> model = rmm.build_problem([[2, -1], [-1, 0]], [1, -1], 0.0)
    >>> constraints = [*model.problem.constraints, model.w >= 0.5]
    >>> _ = cp.Problem(model.problem.objective, constraints).solve(solver="CLARABEL")
    >>> model.w.value.round(4)
    array([1. , 0.5])
    """
    if is_dask(X):
        raise TypeError("cvxpy needs X in memory. Pass X.compute(), or call solve_rm.")
    posed = pose(
        X,
        y,
        eps,
        C=C,
        fit_intercept=fit_intercept,
        norm=norm,
        sample_weight=sample_weight,
        loss=loss,
        l1_ratio=l1_ratio,
        monotonic_cst=monotonic_cst,
    )
    problem = posed.problem
    require_model_memory(problem)
    builder = Builder(problem)
    margins = builder.signed_scores(posed.whole) - posed.whole.sets.expression(builder.w)
    return Model(
        builder.direct(),
        builder.w,
        builder.b,
        margins=margins,
        penalty=cp.norm(builder.w, 2)
        if problem.loss.hard
        else problem.penalty.expression(builder.w),
        loss=problem.loss.expression(margins if posed.kept is None else margins[posed.kept]),
        _classes=posed.classes,
        _settings=posed.settings,
    )
