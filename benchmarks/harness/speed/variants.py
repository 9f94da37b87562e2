"""The toolkit through its other doors, set objects and estimators, and the estimators' rival."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

import rmm
from harness.solvers import Answer, Solver
from harness.workloads import Instance

N_RAMPS = 16


def lopsided_boxes(instance: Instance, tol: float) -> Answer:
    """The instance's own boxes, with each row moved off the centre of its box."""
    X, below, above = _off_centre(instance)
    return _solve(instance, X, rmm.sets.Box(below, above), tol)


def tilted_ellipsoids(instance: Instance, tol: float) -> Answer:
    """The instance's own ellipsoids, in rotated coordinates where every covariance is full."""
    X, covariances, rotation = _rotated(instance)
    return _solve(instance, X, rmm.sets.Ellipsoid(covariances), tol, rotation)


def search(instance: Instance, tol: float) -> Answer:
    model = rmm.RMClassifierCV(norm=instance.norm, tol=tol)
    model.fit(instance.X, instance.y, eps=instance.eps)
    return _own_word(model, f"C = {model.C_:g}, eps_scale = {model.eps_scale_:g}")


def additive(instance: Instance, tol: float) -> Answer:
    """The instance has one radius for all rows."""
    settings: dict[str, Any] = {"features": rmm.features.Ramps(N_RAMPS), "norm": instance.norm}
    model = rmm.RMClassifier(eps=float(instance.eps[0]), tol=tol, **settings)
    return _own_word(model.fit(instance.X, instance.y))


def boosted_trees(instance: Instance, tol: float) -> Answer:
    """A yardstick for the additive model. It solves another problem, and proves nothing."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    HistGradientBoostingClassifier(random_state=0).fit(instance.X, instance.y)
    return Answer("yardstick")


def _solve(
    instance: Instance, X: np.ndarray, sets: Any, tol: float, rotation: np.ndarray | None = None
) -> Answer:
    options: dict[str, Any] = instance.options | {"tol": tol}
    found = rmm.solve_rm(X, instance.y, sets, **options)
    w = found.w if rotation is None else rotation @ found.w
    return Answer(found.status, w, found.b, found.alpha, found.gap, method=found.method)


def _own_word(model: Any, message: str = "") -> Answer:
    claim = next((str(status) for status in model.status_ if status != "optimal"), "optimal")
    return Answer(claim, gap=float(model.gap_.max()), message=message)


# Both restatements are cached, so that the warm-up pays for them and the timed calls do not.
@lru_cache(maxsize=1)
def _off_centre(instance: Instance) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shift = instance.eps * np.random.default_rng(0).uniform(-1, 1, instance.X.shape)
    return instance.X + shift, instance.eps + shift, instance.eps - shift


@lru_cache(maxsize=1)
def _rotated(instance: Instance) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    p = instance.X.shape[1]
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((p, p)))[0]
    factors = instance.eps[:, :, None] * rotation
    return instance.X @ rotation, factors.mT @ factors, rotation


LOPSIDED_BOXES = Solver("Box", lopsided_boxes, compile_allowance=60)
TILTED_ELLIPSOIDS = Solver("Ellipsoid", tilted_ellipsoids, compile_allowance=60)
SEARCH = Solver("RMClassifierCV", search, compile_allowance=60, judged=False)
ADDITIVE = Solver("Ramps", additive, compile_allowance=60, judged=False)
BOOSTED_TREES = Solver("HistGradientBoostingClassifier", boosted_trees)
