"""The problem as plain cvxpy objects, for users who want to change it."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from .._data.gate import for_prediction
from .._data.header import Header, header_of
from .._data.scores import linear_scores
from .._model.posing import pose
from .._model.solution import Settings
from .._solvers.conic.backends import Backend, resolve_backend
from .._solvers.conic.builder import Builder, require_model_memory
from .._support.errors import InaccurateWarning, SolverError, warn
from .._support.kinds import is_dask
from .._support.public import public
from .._support.types import Floats

_TOL = 1e-5  # the built-in back ends are asked for three more digits, which is Clarabel's default
_CURES = {
    "infeasible": "Loosen your constraints or, under the hard margin, shrink eps or pass C.",
    "unbounded": "Add model.penalty to the objective, or bound model.w.",
}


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
    >>> model = model.solve(cp.norm1(model.w) + model.loss)  # a penalty of your own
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
            raise ValueError(
                "This Model is not solved, or its last solve failed. Call model.solve(objective, "
                "constraints), or solve a cvxpy Problem of your own that uses model.w."
            )
        return self.w.value, float(self.b.value)

    def solve(
        self, objective: Any = None, constraints: Any = (), *, backend: str | Backend | None = None
    ) -> Model:
        """Solve with your own objective and further constraints. The answer is not proved.

        Each call starts afresh: it forgets the last one's objective, constraints and weights.

        Parameters
        ----------
        objective : cvxpy objective, or an expression to minimise, optional
            By default, the model's own. Under a soft margin, include ``model.loss`` in yours.
        constraints : cvxpy constraint, or a list of them
            These are added to the model's own.
        backend : str or Backend, optional
            As in ``solve_rm``.

        Returns
        -------
        Model
            This model, with ``w.value`` and ``b.value`` set.

        Raises
        ------
        SolverError
            The back end failed, or reports the problem infeasible or unbounded.

        Examples
        --------
        >>> import rmm
        >>> model = rmm.build_problem([[2, -1], [-1, 0]], ["yes", "no"], 0.0)
        >>> model.solve(constraints=[model.w >= 0.5]).predict([[0, 1]]).tolist()
        ['yes']
        """
        try:
            _run(self._extended(objective, constraints), resolve_backend(backend))
        except BaseException:
            for variable in self.problem.variables():
                variable.value = None
            raise
        return self

    def decision_function(self, X: Any) -> Any:
        """``X @ w + b`` for X of shape (m, p): shape (m,), lazy if X is a Dask array."""
        return linear_scores(for_prediction(X, header_of(self)), *self._hyperplane())

    def predict(self, X: Any) -> Any:
        """Labels of shape (m,): the positive class where the decision value is above 0."""
        classes = np.array([-1, 1]) if self._classes is None else self._classes
        side = (self.decision_function(X) > 0).astype(np.intp)
        return side.map_blocks(classes.take, meta=classes[:0]) if is_dask(side) else classes[side]

    def _extended(self, objective: Any, constraints: Any) -> cp.Problem:
        if objective is None:
            objective = self.problem.objective
        elif isinstance(objective, cp.Expression):
            objective = cp.Minimize(objective)
        elif not isinstance(objective, cp.Minimize | cp.Maximize):
            raise TypeError(
                f"objective must be a cvxpy objective or expression, not a "
                f"{type(objective).__name__}. Pass constraints as constraints=[...]."
            )
        added = [constraints] if isinstance(constraints, cp.Constraint) else constraints
        return cp.Problem(objective, [*self.problem.constraints, *added])


def _run(problem: cp.Problem, backend: Backend) -> None:
    wanted = backend.options(_TOL, None, None)
    options = {name: value for name, value in wanted.items() if value is not None}
    try:
        problem.solve(solver=backend.name.upper(), **options)
    except cp.SolverError as error:
        raise SolverError(f"Back end {backend.name!r} failed: {error}") from error
    said = f"Back end {backend.name!r} reports the status {problem.status!r}"
    cure = _CURES.get(problem.status.split("_")[0], "Scale X, or try another backend or options.")
    if problem.status == cp.OPTIMAL_INACCURATE:
        warn(InaccurateWarning(f"{said}. {cure}"))
    elif problem.status != cp.OPTIMAL:
        raise SolverError(f"{said}, so the model has no weights. {cure}")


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
    >>> import rmm
    >>> model = rmm.build_problem([[2, -1], [-1, 0]], [1, -1], 0.0)
    >>> model.solve(constraints=[model.w >= 0.5]).w.value.round(4)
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
    margins = builder.margins(posed.whole, posed.whole.sets.expression(builder.w))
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
