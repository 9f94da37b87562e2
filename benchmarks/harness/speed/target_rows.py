"""The speed targets: for each, a problem, a rival and the ratio to reach."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness import real_workloads, solvers
from harness.race import MOST_OVER_BASELINE
from harness.speed import rivals, variants
from harness.workloads import (
    LINF_SHRINK,
    TOL,
    TWISTS,
    Instance,
    boxes,
    ellipsoids,
    fair,
    logistic,
    overlapping,
    separable,
    svm,
    text_like,
    text_linf,
)

# From the folder of data, and whether a toy size will do.
Maker = Callable[[Path | None, bool], Instance]

TOY_ROWS = 40


@dataclass(frozen=True)
class Target:
    """``must`` and ``aim`` are multiples of the rival's time, or speed-ups if ``speedup`` is set.

    ``memory`` limits the extra memory, in bytes. A row with ``either_intercept`` runs without and
    with one, and may then take ``intercept_allowance`` times as long. Any other runs as it is made.
    """

    make: Maker
    rival: rivals.Timer
    must: float
    aim: float
    speedup: bool = False
    memory: float | None = None
    solver: solvers.Solver = solvers.AUTO
    either_intercept: bool = False
    intercept_allowance: float = 1.0
    needs_baseline: bool = False


def drawn(
    make: Callable[[int, int], Instance],
    shape: tuple[int, int],
    toy_shape: tuple[int, int] = (100, 5),
    **changes: Any,
) -> Maker:
    return lambda folder, toy: replace(make(*(toy_shape if toy else shape)), **changes)


def real(load: Callable[[Path | None], Instance], rows: int | None = None, **changes: Any) -> Maker:
    """The data set, or its first rows."""

    def make(folder: Path | None, toy: bool) -> Instance:
        whole = replace(load(folder), **changes)
        if toy:
            return whole.sample(TOY_ROWS)
        return whole if rows is None else whole.take(np.arange(rows))

    return make


def against_baseline(make: Maker, solver: solvers.Solver, either_intercept: bool = False) -> Target:
    """A row whose rival is the same call in another checkout."""
    return Target(
        make,
        rivals.baseline(solver),
        must=MOST_OVER_BASELINE,
        aim=1,
        solver=solver,
        either_intercept=either_intercept,
        needs_baseline=True,
    )


def _text_under_l2(text: Instance) -> Instance:
    return replace(text, eps=text.eps * LINF_SHRINK, norm="l2")


_speedup = partial(Target, speedup=True)
_ECOS, _SCS, _CLARABEL = map(rivals.cvxpy, ("ecos", "scs", "clarabel"))
_TEXT = (100_000, 50_000), (200, 100)

_GAUSSIAN = {
    "small": _speedup(drawn(separable, (100, 40), (30, 5)), _ECOS, 10, 50),
    "tall": _speedup(drawn(separable, (20_000, 100)), _ECOS, 200, 1000),
    "square": _speedup(drawn(separable, (2000, 500), (40, 10)), _SCS, 30, 200),
    "wide": _speedup(drawn(separable, (300, 5000), (10, 40)), _SCS, 300, 1000),
    "very-tall": Target(
        drawn(separable, (1_000_000, 100), (1000, 5)),
        rivals.yardstick(solvers.ONE_SCAN),
        15,
        5,
        memory=200e6,  # a quarter of X
    ),
    "very-wide": Target(
        drawn(separable, (2000, 20_000), (20, 200)), rivals.yardstick(solvers.ONE_GRAM), 1.6, 1.1
    ),
    "overlapping": _speedup(drawn(overlapping, (20_000, 100)), _ECOS, 50, 300),
    "boxes": _speedup(drawn(boxes, (20_000, 30), (100, 3)), _ECOS, 15, 100),
    "text-like": Target(drawn(text_like, *_TEXT), rivals.at_zero_eps(solvers.LINEAR_SVC), 1.5, 0.7),
}

_REHLINE = rivals.at_zero_eps(solvers.REHLINE)
_SVM = {
    "svm-small": Target(drawn(svm, (200, 10), tol=TOL), _REHLINE, 1, 0.5),
    "svm-cancer": Target(real(real_workloads.breast_cancer), _REHLINE, 1, 0.5),
    "svm-square": Target(drawn(svm, (3000, 2000), (30, 20), tol=TOL), _REHLINE, 1, 0.3),
}

_MNIST = {
    "mnist-1000": _speedup(real(real_workloads.mnist, 1000), _CLARABEL, 15, 100),
    "mnist-all": _speedup(real(real_workloads.mnist), _CLARABEL, 60, 500),
    "mnist-ramps": Target(
        real(partial(real_workloads.mnist, pair=(2, 6), radius=0.3), name="mnist, 16 ramps"),
        rivals.yardstick(variants.BOOSTED_TREES),
        10,
        1,
        memory=1.5e9,
        solver=variants.ADDITIVE,
    ),
}

_MODELS = {
    "text-linf": Target(
        drawn(text_linf, *_TEXT),
        rivals.ourselves("rmm under ℓ2", _text_under_l2),
        10,
        2,
        memory=1e9,
    ),
    "ellipsoids": Target(
        drawn(ellipsoids, (20_000, 30)),
        rivals.ourselves("rmm on boxes", partial(replace, norm="linf")),
        4,
        2,
    ),
    "logistic": Target(
        drawn(logistic, (20_000, 100)),
        rivals.at_zero_eps(*solvers.LOGISTIC_REGRESSION),
        2,
        1,
    ),
}

_CONSTRAINTS = {
    "fair-svm": Target(drawn(lambda n, p: fair(svm(n, p), 2), (10_000, 20)), _REHLINE, 1, 0.5),
    "fair-radii": Target(
        drawn(lambda n, p: fair(overlapping(n, p), 3), (12_000, 25)), _ECOS, 0.05, 0.005
    ),
}

# However awkward the data, rmm must keep its certificate and be no slower than cvxpy.
_AWKWARD = {
    f"{make.__name__}-{twist}": _speedup(
        drawn(partial(make, twist=twist), (5000, 40), (300, 4), name=f"{make.__name__}, {twist}"),
        _ECOS,
        1,
        1,
        either_intercept=True,
    )
    for make in (separable, overlapping, boxes)
    for twist in TWISTS
}

# These have no rival but another checkout.
_BASELINE = {
    "search": against_baseline(
        drawn(boxes, (10_000, 20), (60, 3), name="search, boxes", fit_intercept=True, tol=TOL),
        variants.SEARCH,
    ),
    "covariances": against_baseline(
        drawn(ellipsoids, (20_000, 10), name="full covariances"), variants.TILTED_ELLIPSOIDS
    ),
    "lopsided": against_baseline(
        drawn(boxes, (20_000, 10), name="asymmetric boxes", tol=TOL), variants.LOPSIDED_BOXES
    ),
}

GROUPS = {
    # These targets were set without an intercept.
    "gaussian": {
        name: replace(row, either_intercept=True, intercept_allowance=2.0)
        for name, row in _GAUSSIAN.items()
    },
    "svm": _SVM,
    "mnist": _MNIST,
    "models": _MODELS,
    "constraints": _CONSTRAINTS,
    "baseline": _BASELINE,
    "awkward": _AWKWARD,
}
TARGETS = {name: row for group in GROUPS.values() for name, row in group.items()}
