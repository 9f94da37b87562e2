"""What a solve returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from .._data.gate import admit, for_prediction
from .._data.header import Header
from .._data.scores import accuracy, linear_scores
from .._rows.blocks import map_cells
from .._support.public import public
from .._support.types import Floats, Indices

HistoryRow: TypeAlias = tuple[float, int, str, float, float, float]
_HISTORY = [
    ("seconds", "f8"),
    ("iteration", "i8"),
    ("algorithm", "U20"),
    ("lower", "f8"),
    ("upper", "f8"),
    ("gap", "f8"),
]


@dataclass(frozen=True, eq=False)
class Settings:
    """What defines a problem besides X, y and eps, kept so that a proof can be checked later."""

    shape: tuple[int, int]
    C: float | None
    fit_intercept: bool
    norm: str
    sample_weight: Floats | None
    tol: float
    header: Header = Header()  # noqa: RUF009 (it is immutable, and stands in for old pickles')
    loss: str = "hinge"
    l1_ratio: float = 0.0
    monotonic_cst: Floats | None = None
    constraints: tuple[Any, ...] = ()  # SciPy's


@public()
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution:
    """A classifier with its proof. Immutable and picklable; it holds no training data.

    Attributes
    ----------
    w : ndarray of shape (p,)
        The weights; ``np.asarray(solution)`` gives them too.
    b : float
        The intercept: 0 unless fitted, and the midpoint of its optimal interval if not unique.
    classes : ndarray of shape (2,)
        The negative and the positive label.
    norm : str
        The shape of the perturbation sets: "l2", "linf", "l1", another order such as "l3",
        "budget" or "custom".
    objective : float
        ‖w‖ under the hard margin, the primal value under the soft one.
    alpha : ndarray of shape (n,)
        The multipliers of the paper's eq. (20).
    constraint_multipliers : tuple of ndarrays
        One for each constraint given, with a λ for each of its rows: positive where ``ub`` binds,
        and negative where ``lb`` does. Raising that bound by δ lowers the objective by about λδ;
        under the hard margin it lowers ½‖w‖² by that much.
    support : ndarray of shape (k,)
        The rows that determine the classifier.
    gap : float
        The proved relative distance of ``objective`` from the optimum.
    status : {"optimal", "inaccurate", "iteration_limit", "time_limit", "unverified"}
        "optimal" exactly when ``gap <= tol``. Only ``Model.solve`` gives "unverified".
    method : {"native", "socp", "fixed_norm", "bisection"}
        The method that gave this answer: "native" for all five of the library's own algorithms.
    algorithm : str or None
        What proposed it: "active_set", "interior_point", "newton", "augmented_lagrangian",
        "coordinate_ascent", or the conic method. None if it was loaded from a model file.
    history : structured ndarray of shape (m,)
        A row for each candidate that was judged: ``seconds`` and ``iteration`` since the call
        began, its ``algorithm``, and the best ``lower``, ``upper`` and ``gap`` so far. Empty if the
        solution was loaded from a model file.
    backend : str or None
        The cvxpy solver, in lower case; None for the native method.
    n_iter : int
        Iterations of every solver that ran.
    solve_time : float
        Seconds, validation and certificate included.

    Examples
    --------
    >>> import rmm
    >>> solution = rmm.solve_rm([[1, 0], [0, -1]], ["yes", "no"], eps=[0.2, 0])
    >>> solution.w.round(4), solution.status
    (array([1.3333, 1.    ]), 'optimal')
    >>> solution.predict([[2, 1]]).tolist()
    ['yes']
    """

    w: Floats
    b: float
    classes: np.ndarray
    norm: str
    objective: float
    alpha: Floats
    support: Indices
    gap: float
    status: str
    method: str
    backend: str | None
    n_iter: int
    solve_time: float
    _settings: Settings
    _moves: Floats | None = field(default=None)  # the proof's perturbations, if it needs any
    algorithm: str | None = None
    constraint_multipliers: tuple[Floats, ...] = ()
    _history: tuple[HistoryRow, ...] = ()

    def __post_init__(self) -> None:
        fields = vars(self)
        for name in ("w", "classes", "alpha", "support", "_moves"):
            if isinstance(value := fields.get(name), np.ndarray):
                frozen = fields[name] = value.view()
                frozen.setflags(write=False)
        for multipliers in self.constraint_multipliers:
            multipliers.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def margin(self) -> float:
        """1/‖w‖; inf at w = 0."""
        length = float(np.linalg.norm(self.w))
        return 1 / length if length else np.inf

    @property
    def history(self) -> np.ndarray:
        """The bounds on the optimum after each candidate that was judged."""
        return np.array(list(self._history), dtype=_HISTORY)

    @property
    def _header(self) -> Header:
        return self._settings.header

    def _hyperplane(self) -> tuple[Floats, float]:
        return self.w, self.b

    def decision_function(self, X: Any) -> Any:
        """``X @ w + b`` for X of shape (m, p): shape (m,), lazy if X is a Dask array."""
        return linear_scores(for_prediction(X, self._header), self.w, self.b)

    def predict(self, X: Any) -> Any:
        """Labels of shape (m,): the positive class where the decision value is above 0."""
        side = (self.decision_function(X) > 0).astype(np.intp)
        return map_cells(self.classes.take, side, self.classes.dtype)

    def score(self, X: Any, y: Any) -> float:
        """Clean accuracy on X of shape (m, p) and y of shape (m,). See also ``robust_accuracy``.

        Examples
        --------
        >>> import rmm
        >>> rmm.solve_max_margin([[1], [-1]], ["yes", "no"]).score([[2], [3]], ["yes", "no"])
        0.5
        """
        table, y, _, _ = admit(X, y, header=Header(names=self._header.names))
        return accuracy(self.predict(table), y)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.w, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        solver = self.method if self.backend is None else f"{self.method}/{self.backend}"
        return (
            f"Solution(status={self.status!r}, objective={self.objective:.8g}, "
            f"margin={self.margin:.6g}, gap={self.gap:.1e}, features={len(self.w)}, "
            f"support={len(self.support)}/{len(self.alpha)}, method={solver!r})"
        )
