"""Problems on real data. Each takes the folder that ``--data`` names, and has C = 1."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness import public_data
from harness.workloads import TOL, Instance

PIXEL_RADIUS = 0.1  # a tenth of the range of a pixel


def breast_cancer(folder: Path | None = None) -> Instance:
    """The plain SVM, without an intercept, so that LinearSVC and ReHLine compete."""
    data = public_data.breast_cancer()
    return _problem("breast-cancer", _standardized(data.X), data.y, 0.0, "l2", intercept=False)


def digits(folder: Path | None = None) -> Instance:
    data = public_data.digits()
    rows = np.isin(data.y, (3, 8))
    return _problem("digits", data.X[rows], data.y[rows], PIXEL_RADIUS, "linf")


def mnist(
    folder: Path | None, pair: tuple[int, int] = (3, 8), radius: float = PIXEL_RADIUS
) -> Instance:
    data = public_data.mnist(folder, pair)
    return _problem("mnist", data.X, data.y, radius, "linf")


def sonar(folder: Path | None) -> Instance:
    data = public_data.sonar(folder)
    return _problem("sonar", _standardized(data.X), data.y, 0.1, "l2")


def golub(folder: Path | None) -> Instance:
    data = public_data.golub(folder)
    return _problem("golub", _standardized(data.X), data.y, 0.1, "linf")


def sms(folder: Path | None) -> Instance:
    data = public_data.sms(folder)
    return _problem("sms", data.X, data.y, 0.01, "l2")


def quasars(folder: Path | None) -> Instance:
    """A box for each quasar, from the catalogue's own error bars."""
    data = public_data.quasars(folder)
    return _problem(
        "quasars", _standardized(data.X), data.y, data.below / data.X.std(axis=0), "linf"
    )


BUNDLED: dict[str, Callable[[Path | None], Instance]] = {
    "breast-cancer": breast_cancer,
    "digits": digits,
}
REAL: dict[str, Callable[[Path | None], Instance]] = {
    **BUNDLED,
    "sonar": sonar,
    "golub": golub,
    "sms": sms,
    "quasars": quasars,
    "mnist": mnist,
}


def _standardized(X: np.ndarray) -> np.ndarray:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1.0)


def _problem(
    name: str, X: Any, labels: np.ndarray, eps: Any, norm: str, intercept: bool = True
) -> Instance:
    y = np.where(labels == np.unique(labels)[-1], 1.0, -1.0)
    eps = np.full(len(y), eps) if np.ndim(eps) == 0 else eps
    return Instance(name, X, y, eps, C=1.0, norm=norm, fit_intercept=intercept, tol=TOL)
