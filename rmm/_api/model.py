"""The problem as plain cvxpy objects, for users who want to change it."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from .._data.gate import for_prediction
from .._data.header import Header, header_of
from .._data.scores import linear_scores
from .._model.posing import PosedProblem, pose
from .._model.problem import Problem
from .._model.solution import Settings, Solution
from .._rows.blocks import map_cells
from .._solvers.conic.backends import Backend, resolve_backend
from .._solvers.conic.builder import Builder, require_model_memory
from .._solvers.routing import Route
from .._support.budget import Budget
from .._support.errors import InaccurateWarning, SolverError, warn
from .._support.kinds import is_a, is_dask
from .._support.public import public
from .._support.types import Floats
from .model_answers import is_affine, proved, unverified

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
    eps_scale : non-negative cvxpy.Parameter of shape (), or None
        It multiplies the sets, and starts at 1. Set its ``value``, and a sweep compiles once. A
        clipped box does not grow in proportion, and has None.

    Examples
    --------
    >>> import cvxpy as cp, rmm
    >>> model = rmm.build_problem([[2, 1], [-2, -1]], [1, -1], 0.1, C=10)
    >>> solution = model.solve(cp.norm1(model.w) + model.loss)  # a penalty of your own
    >>> abs(solution.w).round(3), solution.status, model.margins.value.round(3)
    (array([0.526, 0.   ]), 'unverified', array([1., 1.]))
    """

    problem: cp.Problem
    w: cp.Variable
    b: cp.Expression
    _: KW_ONLY
    margins: cp.Expression = None
    penalty: cp.Expression = None
    loss: cp.Expression = None
    eps_scale: cp.Parameter | None = None
    _classes: np.ndarray | None = field(default=None, repr=False, compare=False)
    _settings: Settings | None = field(default=None, repr=False, compare=False)
    _posed: PosedProblem | None = field(default=None, repr=False, compare=False)
    _linear: tuple[cp.Constraint, ...] = field(default=(), repr=False, compare=False)  # SciPy's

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
    ) -> Solution:
        """Solve with your own objective and further constraints, and prove the answer if possible.

        Each call forgets the last one's objective and constraints. If it is given the very same
        objects again, with new values in their parameters, cvxpy does not compile them again.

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
        Solution
            It is proved as by ``solve_rm`` if the objective is the model's own, and the constraints
            are affine in ``w`` and ``b``. Otherwise its status is "unverified". The model's
            ``w.value`` and ``b.value`` are set too.

        Raises
        ------
        SolverError
            The back end failed, or reports the problem infeasible or unbounded.

        Examples
        --------
        >>> import rmm
        >>> model = rmm.build_problem([[2, -1], [-1, 0]], ["yes", "no"], 0.0)
        >>> solution = model.solve(constraints=[model.w >= 0.5])
        >>> solution.status, solution.predict([[0, 1]]).tolist()
        ('optimal', ['yes'])
        """
        try:
            with Budget() as budget:
                solution = self._solve(objective, constraints, backend, budget)
        except BaseException:
            for variable in self.problem.variables():
                variable.value = None
            raise
        self.w.value = np.array(solution.w)
        if isinstance(self.b, cp.Variable):
            self.b.value = solution.b
        return solution

    def _solve(self, objective: Any, constraints: Any, backend: Any, budget: Budget) -> Solution:
        added = list(constraints) if np.iterable(constraints) else [constraints]
        added = [part for part in added if part is not None]
        if any(is_a(part, "scipy.optimize", "LinearConstraint", "Bounds") for part in added):
            raise TypeError("Model.solve takes cvxpy's constraints. Pass SciPy's to build_problem.")
        is_own, route = self._is_own(objective), Route("socp", "", resolve_backend(backend))
        problem = self._extended(None if is_own else objective, added)
        doubt = _run(problem, resolve_backend(backend))
        budget.spend(problem.solver_stats.num_iters or 1)
        if is_own and self._posed and all(is_affine(part, self.w, self.b) for part in added):
            return proved(self, self._posed, added, route, backend, budget)
        if doubt:
            warn(InaccurateWarning(doubt))
        return unverified(self, float(problem.value), route, budget)

    def decision_function(self, X: Any) -> Any:
        """``X @ w + b`` for X of shape (m, p): shape (m,), lazy if X is a Dask array."""
        return linear_scores(for_prediction(X, header_of(self)), *self._hyperplane())

    def predict(self, X: Any) -> Any:
        """Labels of shape (m,): the positive class where the decision value is above 0."""
        classes = np.array([-1, 1]) if self._classes is None else self._classes
        side = (self.decision_function(X) > 0).astype(np.intp)
        return map_cells(classes.take, side, classes.dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last"}

    def _is_own(self, objective: Any) -> bool:
        """Whether it is the model's objective, or its penalty and its loss added in any order."""
        if objective is None or objective is self.problem.objective:
            return True
        if self._posed is None:
            return False
        total = objective.expr if isinstance(objective, cp.Minimize) else objective
        sum_type = type(self.w + self.w)
        ours, theirs = (
            sorted(map(id, expression.args if isinstance(expression, sum_type) else [expression]))
            for expression in (self.penalty + self.loss, total)
        )
        return ours == theirs or (total is self.penalty and self._posed.problem.loss.hard)

    def _extended(self, objective: Any, added: list[Any]) -> cp.Problem:
        """The last one again, if its parts are the same: it has cvxpy's compilation."""
        parts, problem = vars(self).get("_last", ([], None))
        if list(map(id, parts)) == list(map(id, [objective, *added])):
            return problem
        parts = [objective, *added]
        if objective is None:
            objective = self.problem.objective
        elif isinstance(objective, cp.Expression):
            objective = cp.Minimize(objective)
        elif not isinstance(objective, cp.Minimize | cp.Maximize):
            raise TypeError(
                f"objective must be a cvxpy objective or expression, not a "
                f"{type(objective).__name__}. Pass constraints as constraints=[...]."
            )
        problem = cp.Problem(objective, [*self.problem.constraints, *added])
        vars(self)["_last"] = parts, problem
        return problem


def _run(problem: cp.Problem, backend: Backend) -> str | None:
    """Returns the back end's doubt about its answer, if it has one."""
    wanted = {"warm_start": False} | backend.options(_TOL, None, None)
    options = {name: value for name, value in wanted.items() if value is not None}
    try:
        problem.solve(solver=backend.name.upper(), **options)
    except cp.SolverError as error:
        raise SolverError(f"Back end {backend.name!r} failed: {error}") from error
    said = f"Back end {backend.name!r} reports the status {problem.status!r}"
    cure = _CURES.get(problem.status.split("_")[0], "Scale X, or try another backend or options.")
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise SolverError(f"{said}, so the model has no weights. {cure}")
    return None if problem.status == cp.OPTIMAL else f"{said}. {cure}"


class _ScalableBuilder(Builder):
    """Its sets are multiplied by a parameter, unless they are clipped, and so do not scale."""

    def __init__(self, posed: PosedProblem) -> None:
        super().__init__(posed.problem)
        self._posed, self.eps_scale = posed, None
        if posed.lopsided is None or not posed.lopsided[0]._reads_rows:
            self.eps_scale = cp.Parameter(nonneg=True, value=1.0, name="eps_scale")

    def margins(self, problem: Problem, reach: Any) -> Any:
        if self.eps_scale is None:
            return super().margins(problem, reach)
        if self._posed.lopsided is None:
            return super().margins(problem, self.eps_scale * reach)
        X, kept = self._posed.lopsided[1], self._posed.kept  # the centres move with the scale
        shifts = problem.rows.whole() - (X if problem is self._posed.whole else X[kept])
        shifts = cp.multiply(problem.signs, shifts @ self.w)
        return super().margins(problem, self.eps_scale * reach - (self.eps_scale - 1) * shifts)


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
    constraints: Any = None,
) -> Model:
    """The RM problem as plain cvxpy objects, to which you can add constraints of your own.

    The arguments are those of ``solve_rm``, with X of shape (n, p), dense or sparse. The model is
    not rescaled. ``Model.solve`` says which answers are proved.

    Examples
    --------
    >>> import rmm
    >>> model = rmm.build_problem([[2, -1], [-1, 0]], [1, -1], 0.0)
    >>> model.solve(constraints=[model.w >= 0.5]).w.round(4)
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
        constraints=constraints,
    )
    problem = posed.problem
    require_model_memory(problem)
    builder = _ScalableBuilder(posed)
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
        eps_scale=builder.eps_scale,
        _posed=posed,
        _linear=tuple(builder.linear),
        _classes=posed.classes,
        _settings=posed.settings,
    )
