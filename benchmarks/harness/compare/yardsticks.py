"""What the paper sets beside RM: the max-margin baseline, and gradient descent.

Neither claims to solve the program, so they count in no profile and no speed-up.
"""

from __future__ import annotations

from functools import partial

import rmm
from harness.solvers import Answer, Solver, toolkit
from harness.workloads import Instance


def _max_margin(instance: Instance, tol: float) -> Answer:
    return toolkit(instance.without_eps(), tol, method="native")


def _descend(instance: Instance, tol: float, *, normalize: bool) -> Answer:
    """Descent has no stopping rule, so a tolerance stands for 1/tol steps."""
    steps = round(1 / tol)
    path = rmm.gradient_descent(
        instance.X,
        instance.y,
        instance.eps,
        norm=instance.norm,
        n_steps=steps,
        normalize=normalize,
        n_checkpoints=1,
    )
    return Answer("stopped", path.weights[-1], message=f"After {steps:,} steps")


MAX_MARGIN = Solver(
    "max-margin baseline",
    _max_margin,
    Instance.has_hard_margin,
    compile_allowance=60,
    needs="a hard margin",
)


def _tends_to_rm(instance: Instance) -> bool:
    return instance.has_hard_margin() and not instance.fit_intercept


DESCENTS = tuple(
    Solver(
        name,
        partial(_descend, normalize=normalize),
        _tends_to_rm,
        compile_allowance=60,
        needs="a hard margin and no intercept",
    )
    for name, normalize in (("gradient descent", False), ("normalised descent", True))
)
YARDSTICKS = (MAX_MARGIN, *DESCENTS)


def is_yardstick(name: str) -> bool:
    return any(name == solver.name for solver in YARDSTICKS)
