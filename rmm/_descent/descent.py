"""The literal iteration (10)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from tqdm import tqdm

from .._data.validation import check_count, check_flag
from .._model.hyperplane import check_through_origin
from .._support.errors import ConstantClassifierWarning, SolverError, warn
from .._support.kinds import is_sparse
from .._support.types import Floats
from . import kernels
from .losses import EXPONENTIAL, LOGISTIC, Loss
from .objective import Objective, check_objective
from .path import DescentPath, checkpoints
from .step_size import Step, choose_step

# Compiled code cannot see Ctrl-C, so it returns after about this many multiplications.
_WORK_PER_SLICE = 10**7
_MOST_STEPS = 10**18


def gradient_descent(
    X: Any,
    y: Any,
    eps: Any,
    *,
    n_steps: float,
    loss: str | Loss = "logistic",
    step_size: float | None = None,
    w0: Any = None,
    norm: str = "l2",
    normalize: bool = False,
    n_checkpoints: int = 200,
    progress: bool = False,
) -> DescentPath:
    """Adversarial training: the paper's iteration (10) on the robust loss (13).

    For ℓ2 radii, if the RM classifier exists, the iterates approach its direction (Theorem 1), at
    a rate of 1/log t. There is no intercept. Ctrl-C stops a run at once.

    Parameters
    ----------
    X : array-like or SciPy sparse matrix of shape (n, p)
    y : array-like of shape (n,)
        Two labels; the larger is the positive class.
    eps : float, array-like of shape (n,), (n, 1), (1, p) or (n, p), or a set from ``rmm.sets``
        Radii or error bars, as in `solve_rm`.
    n_steps : int
        A float such as 1e6 will do. For far more, see `gradient_flow`.
    loss : {"logistic", "exponential"} or Loss
        The two named losses run compiled on dense X.
    step_size : float, optional
        By default, a fifth of Lemma 3's bound ``2 / (β (σ_max(X) + ‖eps‖)²)``. A step at or above
        the bound warns. For sets other than ℓ2 balls, for the exponential loss and for normalised
        steps, the bound and the default are heuristics.
    w0 : array-like of shape (p,), optional
        The start; zero by default.
    norm : {"l2", "linf", "l1"}
        The shape of the perturbation sets.
    normalize : bool
        Divide each gradient by ``Σ|ℓ′|``, so that steps do not shrink with the loss. This is not
        the paper's iteration, and nears RM in far fewer steps.
    n_checkpoints : int
        The most iterates to keep. Memory does not grow with ``n_steps``.
    progress : bool
        Show a progress bar on stderr.

    Returns
    -------
    DescentPath

    Raises
    ------
    SolverError
        If descent diverges: it overflows, or a step not known to be within the bound leaves a
        higher loss than both ``w0`` and zero have.

    Examples
    --------
    >>> import rmm
    >>> X, y, eps = [[1, 0], [0, -1]], [1, -1], [0.2, 0]
    >>> path = rmm.gradient_descent(X, y, eps, n_steps=10_000, normalize=True)
    >>> bool(path.distance_to([4 / 3, 1])[-1] < 1e-3)  # the RM classifier
    True
    """
    n_steps = check_count(n_steps, "n_steps")
    if n_steps > _MOST_STEPS:
        raise ValueError(f"n_steps is above {_MOST_STEPS:.0e}. Use rmm.gradient_flow for so many.")
    normalize, progress = check_flag(normalize, "normalize"), check_flag(progress, "progress")
    objective = check_objective(X, y, eps, loss, norm, w0)
    steps = checkpoints(n_steps, n_checkpoints, objective.rows.shape[1])
    start, step = prepare(objective, w0, step_size, normalize)
    if objective.is_least_at_zero():
        warn(
            "The robust loss is least at w = 0, so descent can only hover around it, and its "
            "direction means nothing. Shrink eps, or centre X: there is no intercept.",
            ConstantClassifierWarning,
        )
    weights, losses = iterate(objective, start, step, steps, normalize=normalize, progress=progress)
    return DescentPath(
        steps=np.array(steps),
        weights=weights,
        losses=losses,
        integrated=np.zeros(len(steps), dtype=bool),
        step_size=step.size,
    )


def prepare(objective: Objective, w0: Any, step_size: Any, normalize: bool) -> tuple[Floats, Step]:
    """The checked start and step."""
    p = objective.rows.shape[1]
    start = np.zeros(p) if w0 is None else check_through_origin(w0, "w0", p)
    return start, choose_step(objective, start, step_size, normalize)


@np.errstate(over="ignore", invalid="ignore")  # overflow is reported below, as divergence
def iterate(
    objective: Objective,
    start: Floats,
    step: Step,
    steps: list[int],
    *,
    normalize: bool,
    progress: bool,
) -> tuple[Floats, Floats]:
    """The iterates, and their losses, after each of the increasing counts ``steps``."""
    advance = _stepper(objective, step.size, normalize)
    longest_slice = max(
        1, _WORK_PER_SLICE // (objective.rows.size + 10 * sum(objective.rows.shape))
    )
    w, done = start.copy(), 0
    weights, losses = np.empty((len(steps), len(w))), np.empty(len(steps))
    with tqdm(total=steps[-1], desc="descent", unit_scale=True, disable=not progress) as bar:
        for k, checkpoint in enumerate(steps):
            while done < checkpoint and np.isfinite(w).all():
                count = min(longest_slice, checkpoint - done)
                advance(w, count)
                done += count
                bar.update(count)
            weights[k], losses[k] = w, objective.value(w)
            if not (np.isfinite(losses[k]) and np.isfinite(w).all()):
                raise _diverged(f"the loss or the weights are not finite by step {done:,}", step)
    # A loss with a bounded slope never overflows, however large the step: it only ends up high.
    baseline = max(objective.value(start), objective.value(np.zeros_like(w)))
    if not step.within_bound and losses[-1] > baseline:
        raise _diverged(
            f"the loss rose from {objective.value(start):.3g} to {losses[-1]:.3g}", step
        )
    return weights, losses


def _diverged(symptom: str, step: Step) -> SolverError:
    return SolverError(
        f"Gradient descent diverged: {symptom}. Pass a step_size below {step.size:.3g}."
    )


def _stepper(objective: Objective, size: float, normalize: bool) -> Callable[[Floats, int], None]:
    """A function that takes some steps in place: compiled if it can be."""
    rows, sets = objective.rows, objective.sets
    logistic = objective.loss is LOGISTIC
    built_in = logistic or objective.loss is EXPONENTIAL
    if (
        built_in
        and not is_sparse(rows)
        and sets.axes.diagonal
        and sets.norm.order in kernels.NORM_CODE
    ):
        # Fresh C arrays, so that numba compiles one signature for every input.
        bars = np.ones(rows.shape[1]) * sets.axes.widths(sets.norm, rows.shape[1])
        code = kernels.NORM_CODE[sets.norm.order]
        problem = rows, np.array(sets.radii), np.ascontiguousarray(bars), code
        return lambda w, count: kernels.descend(w, count, size, *problem, logistic, normalize)

    def advance(w: Floats, count: int) -> None:
        for _ in range(count):
            slopes = objective.margins(w)
            if built_in:
                kernels.margins_to_slopes(slopes, logistic, normalize)
            else:
                slopes = _own_slopes(objective.loss, slopes, normalize)
            w += size * objective.sum_worst_rows(slopes, w)

    return advance


def _own_slopes(loss: Loss, margins: Floats, normalize: bool) -> Floats:
    slopes = -np.asarray(loss.derivative(margins), dtype=np.float64)
    if not normalize:
        return slopes
    if (total := slopes.sum()) < np.finfo(np.float64).tiny:
        raise SolverError(
            f"The loss's derivative is zero, or underflows, at every margin (the least is "
            f"{margins.min():.3g}), so the step cannot be normalised. Take fewer steps, pass "
            "normalize=False, or use a built-in loss."
        )
    return slopes / total
