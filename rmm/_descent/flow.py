"""Descent for astronomically many steps: the gradient flow, integrated in log time."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.integrate import LSODA
from tqdm import tqdm

from .._data.validation import check_count, check_flag
from .._support.errors import SolverError
from .._support.kinds import is_sparse
from .._support.memory import require_memory
from .._support.types import Floats
from .descent import iterate, prepare
from .losses import Loss
from .objective import Objective, check_objective
from .path import DescentPath, checkpoints

_MOST_STEPS = 1e200  # the gradient falls as 1/t, and must stay clear of underflow
_TOLERANCE = 1e-10
_MOST_INTEGRATOR_STEPS = 20_000  # a smooth flow takes a few hundred


def gradient_flow(
    X: Any,
    y: Any,
    eps: Any,
    *,
    n_steps: float,
    loss: str | Loss = "logistic",
    step_size: float | None = None,
    w0: Any = None,
    norm: str = "l2",
    n_literal: int = 100_000,
    n_checkpoints: int = 200,
    progress: bool = False,
) -> DescentPath:
    """`gradient_descent` for ``n_steps`` like 1e13, by integrating all but its first steps.

    Once steps are small against the curvature, iteration (10) follows the flow
    ``dw/ds = -η exp(s) ∇L(w)`` in ``s = log t``. That is smooth for ℓ2 radii only.

    Parameters
    ----------
    X, y, loss, step_size, w0, n_checkpoints, progress
        As in `gradient_descent`.
    eps : float or array-like of shape (n,)
        The radii.
    n_steps : int or float
        At most 1e200.
    norm : {"l2"}
    n_literal : int
        The steps taken one by one before integration starts. The flow's error falls about in
        proportion as this grows; on large data these steps are most of the cost.

    Returns
    -------
    DescentPath
        Its ``integrated`` marks the checkpoints after ``n_literal``.

    Raises
    ------
    SolverError
        If the literal steps diverge or the integrator fails.

    Examples
    --------
    >>> import rmm
    >>> path = rmm.gradient_flow([[1, 0], [0, -1]], [1, -1], [0.2, 0], n_steps=1e13)
    >>> int(path.steps[-1]), bool(path.distance_to([4 / 3, 1])[-1] < 0.01)  # the RM classifier
    (10000000000000, True)
    """
    n_steps, progress = check_count(n_steps, "n_steps"), check_flag(progress, "progress")
    if n_steps > _MOST_STEPS:
        raise ValueError(f"n_steps must be at most {_MOST_STEPS:g}, or the gradient underflows.")
    n_literal = min(check_count(n_literal, "n_literal"), n_steps)
    objective = check_objective(X, y, eps, loss, norm, w0)
    _check_smooth(objective)
    steps = checkpoints(n_steps, n_checkpoints, objective.rows.shape[1])
    early, late = [t for t in steps if t <= n_literal], [t for t in steps if t > n_literal]
    if late:
        _require_flow_memory(*objective.rows.shape)
    start, step = prepare(objective, w0, step_size, False)
    literal = iterate(
        objective, start, step, [*early, n_literal], normalize=False, progress=progress
    )
    (*weights, handover), losses = literal[0], list(literal[1][:-1])
    if late:
        times = np.array([math.log(t) for t in [n_literal, *late]])
        weights.extend(_integrate_in_span(objective, handover, step.size, times, progress))
        losses.extend(map(objective.value, weights[len(early) :]))
    return DescentPath(
        steps=np.array(steps, dtype=np.int64 if n_steps < 2**63 else np.float64),
        weights=np.array(weights),
        losses=np.array(losses),
        integrated=np.arange(len(steps)) >= len(early),
        step_size=step.size,
    )


def _check_smooth(objective: Objective) -> None:
    if not objective.sets.is_round:
        raise ValueError(
            "gradient_flow takes ℓ2 radii only: norm='l2', with a scalar eps or one per row. Use "
            "rmm.gradient_descent for other sets."
        )
    if objective.is_least_at_zero():
        raise ValueError(
            "The robust loss is least at w = 0, where the flow has no direction. Shrink eps, or "
            "centre X: there is no intercept."
        )


def _require_flow_memory(n: int, p: int) -> None:
    entries = 2.0 * p * p if p <= n + 1 else 4.0 * (n + 1) * p
    job = f"Integrating the flow of {n:,} rows and {p:,} features"
    require_memory(8 * entries, job, "Use rmm.gradient_descent with normalize=True.")


def _integrate_in_span(
    objective: Objective, w: Floats, step_size: float, times: Floats, progress: bool
) -> Floats:
    """The flow stays in the span of w and the rows: on wide data, a far smaller Jacobian."""
    rows = objective.rows
    if len(w) <= rows.shape[0] + 1:
        return _integrate(objective, w, step_size, times, progress)
    basis, coordinates = np.linalg.qr(np.vstack([w, rows.toarray() if is_sparse(rows) else rows]).T)
    reduced = replace(objective, rows=coordinates[:, 1:].T)
    return _integrate(reduced, coordinates[:, 0], step_size, times, progress) @ basis.T


def _integrate(
    objective: Objective, w: Floats, step_size: float, times: Floats, progress: bool
) -> Floats:
    """The flow through w at log time ``times[0]``, at each of the later log times."""
    # The integrator works on w/unit, so that its tolerances suit data of any scale.
    unit = np.abs(w).max() or 1.0

    def velocity(s: float, v: Floats) -> Floats:
        return -math.exp(s) * (objective.gradient(unit * v) * step_size / unit)

    solver = LSODA(velocity, times[0], w / unit, times[-1], rtol=_TOLERANCE, atol=_TOLERANCE)
    weights: list[Floats] = []
    layout = "flow: {percentage:3.0f}% of log t|{bar}| [{elapsed}]"
    with (
        tqdm(total=len(times) - 1, bar_format=layout, disable=not progress) as bar,
        np.errstate(over="ignore", invalid="ignore"),  # a trial step may overflow, and be retried
    ):
        for _ in range(_MOST_INTEGRATOR_STEPS):
            solver.step()
            if solver.status == "failed" or not np.isfinite(solver.y).all():
                break
            passed = times[1 + len(weights) : np.searchsorted(times, solver.t, "right")]
            if len(passed):
                weights.extend(unit * solver.dense_output()(passed).T)
                bar.update(len(passed))
            if solver.status == "finished":
                return np.array(weights)
    raise SolverError(
        f"The integrator stalled near step {math.exp(solver.t):.3g}. The loss may have a kink, or "
        "its gradient may be lost in rounding. Lower n_steps, or use rmm.gradient_descent."
    )
