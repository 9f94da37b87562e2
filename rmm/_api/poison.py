"""The paper's adversary, who moves the training rows to mislead the learner."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from .._data.containers import container_of
from .._data.gate import admit
from .._data.validation import check_count, check_flag, check_labels
from .._model.hyperplane import direction
from .._model.posing import PosedProblem, pose
from .._model.problem import Problem
from .._model.sets import as_set
from .._model.solution import Solution
from .._rows.finite import check_finite
from .._rows.rows import ArrayRows
from .._support.budget import Budget
from .._support.errors import InfeasibleError, SolverError, warn
from .._support.kinds import is_dask, is_sparse
from .._support.memory import require_memory
from .._support.types import Floats
from .solve import solve_posed, start_of

_WIDTH = 0.3  # of the sigmoid that stands in for an error, as a share of the scores' spread
_STEPS_TO_HALVE = 4  # the first step is as long as the radius, and step k is 1/(1 + k/4) of that
_RETREAT = 0.15  # the share of the way back to safety, after a step that leaves no classifier


def poison(
    X: Any,
    y: Any,
    eps: Any,
    X_test: Any,
    y_test: Any,
    *,
    robust: bool = False,
    C: float | None = None,
    fit_intercept: bool = False,
    steps: int = 40,
    progress: bool = False,
) -> Any:
    """Move each training row within its radius, so that the classifier trained on X errs most.

    The search is projected gradient ascent on a smoothed test error, through the derivative of the
    classifier with respect to X. It keeps the worst X that it sees, so the damage is a lower bound
    on what an adversary can do. It keeps to moves after which the classifier still exists.
    To move the test rows instead, use ``attack``.

    Parameters
    ----------
    X : dense array-like or DataFrame of shape (n, p)
        The training rows. Never modified.
    y : array-like of shape (n,)
        Any two labels. They do not change.
    eps : float, array-like of shape (n,), or an ℓ2 ``rmm.sets.Ball``
        How far each row may move, in the ℓ2 norm.
    X_test, y_test : array-likes of shapes (m, p) and (m,)
        The rows on which the classifier is to err. The search fits them, so measure the damage on
        other rows, unless these very rows are the target.
    robust : bool
        The learner to mislead: ``solve_max_margin`` if False, and if True ``solve_rm``, which is
        given ``eps`` as its radii.
    C, fit_intercept
        The learner's settings, as in ``solve_rm``. Its loss is the hinge.
    steps : int
        The steps of the search, each of which is one solve.
    progress : bool
        Show a progress bar on stderr.

    Returns
    -------
    ndarray of shape (n, p)
        The moved rows, in float64, or a table like X. They are X's own if no move did damage.

    Raises
    ------
    InfeasibleError
        The learner has no hard-margin classifier even on the unmoved rows.

    Examples
    --------
    >>> import rmm
    >>> X, y, X_test, y_test = [[1.0, 0.0], [-1.0, 0.0]], [1, -1], [[1.0, 3.0]], [1]
    >>> rmm.solve_max_margin(X, y).score(X_test, y_test)
    1.0
    >>> poisoned = rmm.poison(X, y, 0.5, X_test, y_test)
    >>> rmm.solve_max_margin(poisoned, y).score(X_test, y_test)
    0.0
    """
    robust, steps = check_flag(robust, "robust"), check_count(steps, "steps")
    table, y, eps, _ = admit(X, y, eps)
    if (n_classes := len(set(check_labels(y, table.shape[0]).tolist()))) > 2:
        raise ValueError(f"poison takes two classes, but y has {n_classes}. Keep two of them.")
    rows = _dense(table.values, "X")
    sets = as_set(eps, None)._about(rows).sets
    if not sets.is_round:
        raise ValueError(
            f"poison takes ℓ2 radii, but eps states {sets.summary}. Pass one radius, or one for "
            "each row."
        )
    posed = pose(table, y, sets.radii * robust, C=C, fit_intercept=fit_intercept)
    test_rows, test_signs = _test_set(X_test, y_test, posed)
    first, cautions = solve_posed(posed, Budget())
    for caution in cautions:
        warn(caution)

    # With a free intercept the origin is arbitrary, and the search should not depend on it.
    origin = rows.mean(axis=0) * fit_intercept
    target = _Target(test_rows - origin, test_signs, rows - origin)
    first = replace(first, b=first.b + origin @ first.w)
    moved = rows + _search(posed, first, target, sets.radii[:, None], steps, progress)
    container = container_of(X)
    written = container.with_columns(dict(enumerate(moved.T))) if container else None
    return moved if written is None else written


def _dense(values: Any, name: str) -> Floats:
    if is_sparse(values) or is_dask(values):
        kind, method = ("sparse", "toarray") if is_sparse(values) else ("on Dask", "compute")
        raise TypeError(f"poison takes dense rows, but {name} is {kind}. Pass {name}.{method}().")
    job = f"Poisoning, with copies of {name} of shape {values.shape},"
    require_memory(10 * 8.0 * values.size, job, "Use fewer rows.")
    check_finite(values, name)
    return values.astype(np.float64, copy=False)


def _test_set(X_test: Any, y_test: Any, posed: PosedProblem) -> tuple[Floats, Floats]:
    """The test rows and their signs, checked against the training data."""
    try:
        table, y_test, _, _ = admit(X_test, y_test, header=posed.settings.header)
        labels = check_labels(y_test, table.shape[0])
    except (TypeError, ValueError) as error:
        raise type(error)(f"In X_test and y_test: {error}") from None
    if table.shape[1] != (p := posed.settings.shape[1]):
        raise ValueError(f"X_test has {table.shape[1]} columns, but X has {p}. Pass the same ones.")
    is_negative, is_positive = (labels == label for label in posed.classes)
    if len(unknown := labels[~(is_negative | is_positive)]):
        raise ValueError(
            f"y_test holds {unknown[:1].tolist()[0]!r}, but the classes of y are "
            f"{posed.classes.tolist()}. Use the same labels in both."
        )
    return _dense(table.values, "X_test"), np.where(is_positive, 1.0, -1.0)


class _Target(NamedTuple):
    """What the adversary wants: errors on the test rows."""

    rows: Floats  # (m, p)
    signs: Floats  # (m,)
    training_rows: Floats  # (n, p), unmoved; their scores give the margins a scale

    def damage(self, w: Floats, b: float) -> tuple[int, Floats, float]:
        """The number of errors, and the gradient in w and in b of a smooth stand-in for it."""
        scores, training_scores = self.rows @ w + b, self.training_rows @ w + b
        errors = int(np.sum((scores > 0) != (self.signs > 0)))
        if not (square := training_scores @ training_scores):
            return errors, np.zeros(len(w)), 0.0
        margins = self.signs * scores / (_WIDTH * np.sqrt(square / len(training_scores)))
        slopes = -self.signs * expit(margins) * expit(-margins)
        # The spread grows with (w, b), so that merely scaling the classifier changes nothing.
        training_slopes = -(slopes @ scores) / square * training_scores
        in_w = slopes @ self.rows + training_slopes @ self.training_rows
        return errors, in_w, slopes.sum() + training_slopes.sum()


def _search(
    posed: PosedProblem, first: Solution, target: _Target, radii: Floats, steps: int, progress: bool
) -> Floats:
    """The moves of shape (n, p) that caused the most errors, starting from none."""
    rows, signs, solution = target.training_rows, posed.problem.signs, first
    moves = worst_moves = np.zeros(rows.shape)
    if not solution.w.any():  # a constant classifier has no derivative
        return moves
    most_errors, in_w, in_b = target.damage(solution.w, solution.b)
    # Pushing every row at the boundary can flatten the classifier, which no gradient shows.
    inward = -radii * np.outer(signs, direction(solution.w))
    answer = _solve(posed, replace(posed.problem, rows=ArrayRows(rows + inward)), solution)
    if answer is not None and (errors := target.damage(answer.w, answer.b)[0]) > most_errors:
        most_errors, worst_moves = errors, inward
    problem, answer = replace(posed.problem, rows=ArrayRows(rows)), solution
    for step in tqdm(range(steps), desc="poison", disable=not progress):
        if answer is solution:
            length = radii / (1 + step / _STEPS_TO_HALVE)
            moves = moves + length * _uphill(problem, solution, in_w, in_b)
            moves = direction(moves) * np.minimum(np.linalg.norm(moves, axis=1)[:, None], radii)
        else:
            # The last moves left no classifier, or a constant one. Backing away from the boundary
            # mends that, and keeps most of the damage, where a shorter step would soon stall.
            outward = radii * np.outer(signs, direction(solution.w))
            moves = moves + _RETREAT * (outward - moves)
        problem = replace(problem, rows=ArrayRows(rows + moves))
        if (answer := _solve(posed, problem, solution)) is not None:
            errors, in_w, in_b = target.damage(answer.w, answer.b)
            if errors > most_errors:
                most_errors, worst_moves = errors, moves
            if answer.w.any():
                solution = answer
    return worst_moves


def _solve(posed: PosedProblem, problem: Problem, earlier: Solution) -> Solution | None:
    """The classifier on other rows, or None if there is none."""
    problem.rows.survey()
    posed = replace(posed, problem=problem, whole=problem)
    try:
        return solve_posed(posed, Budget(), start=start_of(posed, earlier))[0]
    except (InfeasibleError, SolverError):
        return None


def _uphill(problem: Problem, solution: Solution, in_w: Floats, in_b: float) -> Floats:
    """A unit step for each row that raises a function with this gradient: shape (n, p).

    A row beyond the margin has no gradient. It heads for the margin if its pull on the classifier
    would help the adversary, and away from it if not.
    """
    in_rows, gains = derivative(problem, solution, in_w, in_b)
    inward = -np.outer(problem.signs * np.sign(gains), solution.w)
    return direction(np.where(in_rows.any(axis=1, keepdims=True), in_rows, inward))


def derivative(
    problem: Problem, solution: Solution, in_w: Floats, in_b: float
) -> tuple[Floats, Floats]:
    """The derivatives of a function of the solution, given its gradient in w and in b.

    They come from differentiating eq. (20) and the tight constraints, as docs/reference/proofs.md
    shows. The first is in X, with shape (n, p). The second, with shape (n,), is in an extra
    multiplier for each row.
    """
    signs, radii, w, alpha = problem.signs, problem.sets.radii, solution.w, solution.alpha
    unit, slack = direction(w), problem.margins(w, solution.b) - 1
    # Solvers leave rounding in both, so the smaller of a multiplier and its slack counts as zero.
    is_tight = np.minimum(alpha, problem.costs - alpha) > np.abs(slack) * alpha.max()
    alpha = np.where(is_tight | (slack < 0), alpha, 0)
    normals = signs[:, None] * problem.rows.dense() - np.outer(radii, unit)
    across = (1 + alpha @ radii * solution.margin) ** -0.5

    def whiten(vectors: Floats) -> Floats:
        """Times H^(−1/2), which shrinks whatever is orthogonal to w."""
        return across * vectors + (1 - across) * (vectors @ unit)[..., None] * unit

    # Eliminate the intercept. It is the mean of the values that its anchors would give it.
    shares = np.zeros(len(signs))
    if problem.fit_intercept:
        anchors = np.flatnonzero(is_tight) if is_tight.any() else _ends_of_interval(signs * slack)
        shares[anchors] = signs[anchors] / len(anchors)
    centre = shares @ normals
    normals -= np.outer(signs, centre)
    gradient, tight = whiten(in_w - in_b * centre), whiten(normals[is_tight])
    multipliers = in_b * shares
    fit = np.linalg.lstsq(tight.T, gradient, rcond=1e-10)[0]
    multipliers[is_tight] += fit
    # Where the tight rows pin w down, the residual is only rounding. The gradient breaks the tie.
    v = whiten(gradient - fit @ tight + 1e-9 * gradient)
    in_rows = signs[:, None] * (np.outer(alpha, v) - np.outer(multipliers, w))
    return in_rows, normals @ v


def _ends_of_interval(offsets: Floats) -> list[int]:
    """With no row tight, b lies midway between the two rows that its change would make tight."""
    return [int(np.where(side * offsets > 0, side * offsets, np.inf).argmin()) for side in (1, -1)]
