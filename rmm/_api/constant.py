"""Say why the best classifier gives every row one class."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .._certificate.fitting import constant, fitted
from .._model.posing import PosedProblem
from .._model.problem import Problem
from .._model.solution import Solution
from .._rows.dask_order import computed
from .._solvers.dispatch import solved
from .._support.budget import Budget
from .._support.errors import ConstantClassifierWarning
from .._support.messages import Message, Option
from .intercept import ADD_INTERCEPT, intercept_is_cure

SHRINK_EPS = Message("shrink eps, as a classifier's ", Option("eps_scale"), " does")
# Each cause with its cure, in the order in which they are cleared of blame.
_CAUSES = {
    "balance": (
        "the imbalance of the classes",
        Message("weigh the classes equally, as ", Option("class_weight", "balanced"), " does"),
    ),
    "signs": (
        Message("the signs in ", Option("monotonic_cst")),
        Message("loosen ", Option("monotonic_cst")),
    ),
    "constraints": ("the constraints", Message("loosen ", Option("constraints"))),
    "lasso": ("the ℓ1 penalty", Message("raise ", Option("C"), " or lower ", Option("l1_ratio"))),
    "sets": ("the radii", SHRINK_EPS),
}
_BETTER = 1e-11  # the share by which an objective must beat that of w = 0, beyond rounding
_SHORT = 1e-3  # the largest score on a trial step away from w = 0


def one_class_warning(
    posed: PosedProblem, solution: Solution, X: Any, budget: Budget
) -> ConstantClassifierWarning | None:
    """For a solution that is not w = 0, and yet predicts some class for no row of X."""
    problem = posed.problem
    if problem.loss.hard:
        return None
    # Under every loss, a row whose multiplier is below half its cost is on its own side.
    alpha = solution.alpha if posed.kept is None else solution.alpha[posed.kept]
    right = problem.signs[alpha < 0.49 * problem.costs]
    if abs(right.sum()) < len(right) or abs(problem.signs.sum()) == len(alpha):
        return None  # both classes are predicted, or only one was given
    (positive,) = computed(solution.decision_function(X) > 0)
    if positive.any() and not positive.all():
        return None
    lost = solution.classes.tolist()[0 if positive.any() else 1]
    cure = ADD_INTERCEPT
    if not intercept_is_cure(problem, budget.seconds_left):
        causes = [cause for cause in _causes_in(problem) if cause != "lasso"]
        cures = [part for cause in causes for part in (", or ", _CAUSES[cause][1])]
        cure = Message("It may help to raise ", Option("C"), *cures, ", or to add features.")
    return ConstantClassifierWarning(
        Message(f"The model predicts the class {lost!r} for no training row. ", cure)
    )


def constant_warning(posed: PosedProblem, budget: Budget) -> ConstantClassifierWarning:
    """It names causes that would each have to go, and without which w is not zero."""
    problem, time_left = posed.problem, Budget(None, budget.seconds_left)
    if intercept_is_cure(problem, time_left.seconds_left):
        return ConstantClassifierWarning(
            Message("The best classifier through the origin is constant: w = 0. ", ADD_INTERCEPT)
        )
    blamed = _causes_in(problem)
    if blamed and not _gains(_without(posed, blamed), time_left):
        blamed = []
    for cause in list(blamed):
        others = [other for other in blamed if other != cause]
        if others and _gains(_without(posed, others), time_left):
            blamed = others
    if time_left.exhausted:
        return ConstantClassifierWarning(
            Message(
                "The best classifier is constant: w = 0. To learn why, raise ",
                Option("time_limit"),
                ".",
            )
        )
    if not blamed:
        return ConstantClassifierWarning(
            "No direction in X lowers the loss, so the classifier is constant: w = 0. Use other "
            "features, or a map of these, such as ramps or rules."
        )
    causes, cures = (_sentence_of([_CAUSES[cause][k] for cause in blamed]) for k in (0, 1))
    verb = "has" if blamed in (["balance"], ["lasso"]) else "have"
    return ConstantClassifierWarning(
        Message(causes, f" {verb} made the classifier constant: w = 0. ", cures, ".")
    )


def _causes_in(problem: Problem) -> list[str]:
    plus, minus = _class_costs(problem)
    present = {
        "balance": plus > 0 and minus > 0 and not np.isclose(plus, minus),
        "signs": problem.penalty.signs is not None,
        "constraints": problem.constraints is not None,
        "lasso": problem.penalty.lasso > 0,
        "sets": not problem.sets.is_zero,
    }
    return [cause for cause in _CAUSES if present[cause]]


def _sentence_of(phrases: list[str]) -> Message:
    """The phrases, joined by "and", with a capital letter."""
    _, first, *rest = Message(*(part for phrase in phrases for part in (" and ", phrase))).parts
    return Message(first[0].upper() + first[1:], *rest)


def _class_costs(problem: Problem) -> tuple[float, float]:
    positive = problem.signs > 0
    return float(problem.costs[positive].sum()), float(problem.costs[~positive].sum())


def _without(posed: PosedProblem, causes: list[str]) -> Problem:
    problem = (posed.with_eps_times(0) if "sets" in causes else posed).problem
    penalty, loss = problem.penalty, problem.loss
    if "signs" in causes:
        penalty = replace(penalty, signs=None)
    if "constraints" in causes:
        problem = replace(problem, constraints=None)
    if "lasso" in causes:
        penalty = replace(penalty, ridge=1.0, lasso=0.0)
    if "balance" in causes:
        plus, minus = _class_costs(problem)
        totals = np.where(problem.signs > 0, plus, minus)
        loss = loss.with_costs(problem.costs * ((plus + minus) / (2 * totals)))
    return replace(problem, penalty=penalty, loss=loss)


def _gains(problem: Problem, budget: Budget) -> bool:
    """Whether some w beats w = 0. A short step between the classes' means usually shows it."""
    level, weights = constant(problem).nominal * (1 - _BETTER), problem.costs * problem.signs
    if problem.fit_intercept:
        weights = weights / np.where(problem.signs > 0, *_class_costs(problem))
    step = problem.rows.weighted_sum(weights)
    if size := float(np.linalg.norm(step)) * problem.rows.longest:
        trial = fitted(problem, _SHORT / size * step, 1e-6)
        if trial is not None and trial.nominal < level:
            return True
    best = solved(problem, 1e-6, budget)
    return best is not None and best.primal is not None and best.primal.nominal < level
