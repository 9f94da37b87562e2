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
    data = public_data.breast_cancer().standardized()
    return _problem("breast-cancer", data, 0.0, "l2").with_intercept(False)


def digits(folder: Path | None = None) -> Instance:
    return _problem("digits", public_data.digits((3, 8)), PIXEL_RADIUS, "linf")


def mnist(
    folder: Path | None, pair: tuple[int, int] = (3, 8), radius: float = PIXEL_RADIUS
) -> Instance:
    return _problem("mnist", public_data.mnist(folder, pair), radius, "linf")


def sonar(folder: Path | None) -> Instance:
    return _problem("sonar", public_data.sonar(folder).standardized(), 0.1, "l2")


def golub(folder: Path | None) -> Instance:
    return _problem("golub", public_data.golub(folder).standardized(), 0.1, "linf")


def sms(folder: Path | None) -> Instance:
    return _problem("sms", public_data.sms(folder), 0.01, "l2")


def quasars(folder: Path | None) -> Instance:
    """A box for each quasar, from the catalogue's own error bars."""
    data = public_data.quasars(folder)
    return _problem("quasars", data.standardized(), data.below / data.X.std(axis=0), "linf")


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


def _problem(name: str, data: public_data.Data, eps: Any, norm: str) -> Instance:
    eps = np.full(len(data.y), eps) if np.ndim(eps) == 0 else eps
    return Instance(name, data.X, data.signs, eps, C=1.0, norm=norm, fit_intercept=True, tol=TOL)
