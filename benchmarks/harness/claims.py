"""Put a task to rmm, and hand what it claims to the oracle."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint

import harness.warm  # noqa: F401
import rmm
from harness.oracle import Claim, Task, refutations

_NORMS = {1: "l1", 2: "l2", np.inf: "linf"}
_DUALS = {1: np.inf, 2: 2, np.inf: 1}


class Result(NamedTuple):
    outcome: str  # a status, "infeasible" or "no answer"
    faults: list[str]
    claim: Claim | None = None

    @property
    def proved(self) -> bool:
        return self.outcome in ("optimal", "infeasible")


def arguments(task: Task, as_csr: bool) -> tuple[tuple[Any, Any, Any], dict[str, Any]]:
    """X, y and eps as a user would write them, and the keywords that are not at their default."""
    sets, defaults = task.sets, Task(task.X, task.y, task.sets)
    options = {
        name: value for name, value in vars(task).items() if value is not getattr(defaults, name)
    }
    if task.constraints:
        stored = sparse.csr_array if as_csr else np.asarray
        options["constraints"] = [
            Bounds(low, high) if A is None else LinearConstraint(stored(A), low, high)
            for A, low, high in task.constraints
        ]
    if sets.cov is not None:
        eps: Any = rmm.sets.Ellipsoid(sets.cov[0] if len(sets.cov) == 1 else sets.cov)
    elif sets.above is not None:
        eps = rmm.sets.Box(sets.below, sets.above, clip=sets.clip)
    elif sets.budget is not None:
        eps = rmm.sets.Budget(sets.below, sets.budget)
    elif sets.custom:
        norm, dual = (partial(_written, order) for order in (sets.order, _DUALS[sets.order]))
        eps = rmm.sets.Custom(sets.below, norm=norm, dual_norm=dual)
    elif sets.order in _NORMS:
        eps, options["norm"] = sets.below, _NORMS[sets.order]
    else:
        eps = rmm.sets.Ball(sets.below, sets.order)
    return (sparse.csr_array(task.X) if as_csr else task.X, task.y, eps), options


def _written(order: float, z: Any) -> Any:
    import cvxpy as cp

    return cp.norm(z, order)


def put_to_test(task: Task, as_csr: bool = False, **how: Any) -> Result:
    """A task that the native method refuses is solved by the default one."""
    (X, y, eps), options = arguments(task, as_csr)
    answer: rmm.Solution | rmm.InfeasibleError
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rmm.RMWarning)
        try:
            answer = rmm.solve_rm(X, y, eps, **options, **how)
        except rmm.InfeasibleError as error:
            answer = error
        except rmm.SolverError:
            return Result("no answer", ["a soft margin raised"] * (task.C is not None))
        except Exception as error:
            if "method='native' does not take" in str(error):
                return put_to_test(task, as_csr)
            return Result("no answer", [f"crashed with {error!r}"])
    checked = rmm.verify(answer, X, y, eps)
    claim = _claim(task, answer, checked, _moves(task, answer, (X, y, eps)))
    agrees = (checked.status, checked.gap) == (claim.status, claim.gap)
    faults = refutations(task, claim) + ["verify differs"] * (not agrees)
    return Result(claim.status, faults, claim)


def _claim(task: Task, answer: Any, checked: Any, moves: list[Any]) -> Claim:
    proof: dict[str, Any] = {
        "moves": moves,
        "multipliers": np.concatenate([[], *answer.constraint_multipliers]),
    }
    if isinstance(answer, rmm.InfeasibleError):
        return Claim(
            "infeasible",
            np.bincount(answer.rows, answer.weights, len(task.y)),
            margin_bound=min(answer.margin_bound, checked.margin_bound),
            cause=answer.cause,
            **proof,
        )
    figures = answer.objective, answer.gap, checked.lower, checked.upper
    proof["violation"] = checked.violation
    return Claim(answer.status, answer.alpha, answer.w, answer.b, *figures, **proof)


def _moves(task: Task, answer: Any, data: tuple[Any, Any, Any]) -> list[Any]:
    """The moves that the proof uses, where they have no closed form. The oracle trusts none."""
    sets = task.sets
    is_plain = sets.cov is None and sets.budget is None
    if is_plain and (sets.order == np.inf or (sets.order in _NORMS and 1 in sets.below.shape)):
        return []
    from rmm._api.verify import posed_again, verdict_on

    dual = verdict_on(answer, posed_again(answer, *data)).dual
    if not dual.total:
        return []
    used = [dual.moves, dual.sharp_moves]
    return used if sets.cov is None else [dual.sets.steps(moves) for moves in used]
