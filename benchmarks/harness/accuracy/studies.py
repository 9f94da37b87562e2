"""The data, uncertainty, splits and model settings of the accuracy benchmark."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

import rmm
from harness import public_data
from rmm.features import Linear, Ramps, Rules
from rmm.sets import Box

Split = tuple[np.ndarray, np.ndarray]

TUNED_UP_TO = 1000  # rows. Smaller tables search the default grid; larger ones take the default C.
# Rules are never tuned.
N_RAMPS = 16
TOY_ROWS = 150


@dataclass(frozen=True, eq=False)
class Study:
    """Each cell may lie from ``X - below`` to ``X + above``, within ``clip``. NaN is missing.

    Under the norm "l2", ``below`` is the radius of a ball, or holds the axes of each ellipsoid.
    """

    title: str
    uncertainty: str
    X: np.ndarray
    y: np.ndarray
    splits: list[Split]
    below: Any = 0.0
    above: Any = 0.0
    clip: tuple[float, float] | None = None
    standardize: bool = True  # for the linear model; pixels are on one scale already
    mix: np.ndarray | None = None  # makes the features of every model but the linear one
    kinds: Sequence[str] = ("linear", "additive", "rules", "boosting")
    rules: Rules = field(default_factory=Rules)
    norm: str = "linf"

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.splits])

    def as_toy(self) -> Study:
        """The first split alone, on a few rows that are spread through each side of it."""
        train, test = (rows[:: max(1, len(rows) // TOY_ROWS)] for rows in self.splits[0])
        return replace(self, splits=[(train, test)])

    def sets(self, rows: np.ndarray) -> Any:
        below, above = (bars[rows] if np.ndim(bars) else bars for bars in (self.below, self.above))
        return Box(below, above, clip=self.clip) if self.norm == "linf" else below

    def ends(self, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The held-out rows' boxes, worked out without rmm."""
        X, seen, ends = self.X[test], self.X[train], []
        for sign, bars, extreme in ((-1, self.below, np.nanmin), (1, self.above, np.nanmax)):
            end = X + sign * (bars[test] if np.ndim(bars) else bars)
            end = np.where(np.isnan(X), extreme(seen, axis=0), end)
            ends.append(np.clip(end, *self.clip) if self.clip else end)
        return ends[0], ends[1]

    def model(self, kind: str) -> Any:
        options: dict[str, Any] = {"multi_class": "ovo", "standardize": self.standardize}
        options["norm"] = self.norm
        if kind != "linear":
            bases = {"additive": Ramps(N_RAMPS), "columns": Rules(max_columns=1)}
            first = [] if self.mix is None else [Linear(self.mix)]
            options["features"] = [*first, bases.get(kind, self.rules)]
        if np.isnan(self.X).any():
            options["missing"] = "range"
        if kind in ("rules", "columns") or len(self.y) > TUNED_UP_TO:
            return rmm.RMClassifier(**options)
        return rmm.RMClassifierCV(cv=_folds(), **options)


def kepler(folder: Path | None, classes: int) -> Study:
    data = public_data.kepler(folder)
    assert data.below is not None and data.above is not None
    rows = (data.y != "CANDIDATE") | (classes == 3)
    X, y, title = data.X[rows], data.y[rows], f"Kepler, {('two', 'three')[classes - 2]} classes"
    return Study(title, "error bars", X, y, _five(X, y), data.below[rows], data.above[rows])


def quasars(folder: Path | None) -> Study:
    data = public_data.quasars(folder)
    colours_and_r = np.vstack([np.eye(4, 5) - np.eye(4, 5, 1), np.eye(5)[2]])
    study = Study("Quasars", "error bars", data.X, data.y, _five(data.X, data.y))
    return replace(study, below=data.below, above=data.above, mix=colours_and_r)


def mnist(folder: Path | None, digits: Sequence[int], radius: float) -> Study:
    train, test = (public_data.mnist(folder, digits, part) for part in ("train", "test"))
    X, y = np.vstack([train.X, test.X]), np.concatenate([train.y, test.y])
    title = "MNIST, {} against {}".format(*digits) if len(digits) == 2 else "MNIST, ten classes"
    splits = _first(len(train.y), len(y))
    return Study(title, f"ℓ∞ {radius}", X, y, splits, radius, radius, (0, 1), standardize=False)


def cod_rna(folder: Path | None) -> Study:
    train, test = (public_data.cod_rna(folder, part) for part in ("train", "test"))
    X, y = np.vstack([train.X, test.X]), np.concatenate([train.y, test.y])
    splits = _first(len(train.y), len(y))
    return Study("cod-rna", "ℓ∞ 0.025", X, y, splits, 0.025, 0.025, standardize=False)


def halved(title: str, uncertainty: str, X: np.ndarray, y: np.ndarray, size: Any) -> Study:
    """Under ℓ2. The even rows train, and the odd rows test."""
    splits = [(np.arange(0, len(y), 2), np.arange(1, len(y), 2))]
    return Study(title, uncertainty, X, y, splits, size, size, **_ROUND)


def magnitudes(folder: Path | None) -> Study:
    """Every third quasar. No model is given the colours."""
    data = public_data.quasars(folder)
    assert data.below is not None
    return halved("Quasars, magnitudes", "ellipsoids", data.X[::3], data.y[::3], data.below[::3])


def galaxies(folder: Path | None) -> Study:
    data = public_data.skyserver(folder)
    return halved("SkyServer galaxies", "ℓ2 0.03", data.X, data.y, 0.03)


def odd_digits(folder: Path | None) -> Study:
    data = public_data.digits()
    study = halved("Digits, odd against even", "ℓ2 0.3", data.X, data.y % 2, 0.3)
    return replace(study, standardize=False)


def halved_cod_rna(folder: Path | None) -> Study:
    data = public_data.cod_rna(folder)
    return replace(halved("cod-rna", "ℓ2 0.025", data.X, data.y, 0.025), standardize=False)


def small_tables(folder: Path | None) -> list[Study]:
    """Vos and Verwer's, with their folds and radii."""
    studies = []
    with np.load(public_data.find(folder, "small_tables.npz")) as arrays:
        for name in sorted({key.split("/")[0] for key in arrays}):
            X, y, fold, eps = (arrays[f"{name}/{key}"] for key in ("X", "y", "fold", "eps"))
            splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
            study = Study("Mean of 14 small tables", "ℓ∞", X, y, splits, float(eps), float(eps))
            studies.append(replace(study, kinds=("additive", "rules", "boosting")))
    return studies


def changed(make: Callable[[Path | None], Study], **changes: Any) -> Callable[..., Study]:
    return lambda folder: replace(make(folder), **changes)


def as_published(title: str, read: Callable, radius: float, folder: Path | None) -> Study:
    """As Andriushchenko and Hein split and scale these tables."""
    data = read(folder)
    whole = ~np.isnan(data.X).any(axis=1)
    X, y = data.X[whole], data.y[whole]
    splits = _first(int(0.8 * len(y)), len(y))
    seen = X[splits[0][0]]
    X = (X - seen.min(axis=0)) / np.ptp(seen, axis=0)
    return Study(title, f"ℓ∞ {radius}", X, y, splits, radius, radius, standardize=False)


def horse_colic(folder: Path | None) -> Study:
    data = public_data.horse_colic(folder)
    return Study("Horse colic", "missing cells", data.X, data.y, _five(data.X, data.y))


def diabetes_with_gaps(folder: Path | None) -> Study:
    data = public_data.diabetes(folder)
    X = data.X.copy()
    X[:, 1:6][X[:, 1:6] == 0] = np.nan
    return Study("Diabetes", "missing cells", X, data.y, _five(X, data.y))


_KEPLER, _DIGITS = partial(kepler, classes=2), partial(mnist, digits=range(10))
_ROUND: dict[str, Any] = {"norm": "l2", "kinds": ("linear", "columns", "rules")}
_EXACT = {"uncertainty": "none", "below": 0.0, "above": 0.0, "kinds": ("rules", "boosting")}

# Several studies under one name make one line, of their means.
STUDIES: dict[str, Callable[[Path | None], Study | list[Study]]] = {
    "kepler-2": _KEPLER,
    "kepler-ten-rules": changed(
        _KEPLER, title="Kepler, ten rules", kinds=["rules"], rules=Rules(10)
    ),
    "kepler-exact": changed(_KEPLER, **_EXACT),
    "kepler-3": partial(kepler, classes=3),
    "quasars": quasars,
    "quasars-exact": changed(quasars, **_EXACT),
    "horse-colic": horse_colic,
    "diabetes-missing": diabetes_with_gaps,
    "diabetes": partial(as_published, "Diabetes", public_data.diabetes, 0.05),
    "breast-cancer": partial(
        as_published, "Breast cancer, original", public_data.original_breast_cancer, 0.3
    ),
    "small-tables": small_tables,
    "cod-rna": cod_rna,
    "mnist-1-5": partial(mnist, digits=(1, 5), radius=0.3),
    "mnist-2-6": partial(mnist, digits=(2, 6), radius=0.3),
    "mnist": changed(partial(_DIGITS, radius=0.3), kinds=("rules", "boosting")),
    "magnitudes": magnitudes,
    "magnitudes-boxes": changed(magnitudes, uncertainty="boxes", norm="linf"),
    "galaxies": galaxies,
    "digits": odd_digits,
    "cod-rna-l2": halved_cod_rna,
    "mnist-3-8": changed(partial(mnist, digits=(3, 8), radius=1), uncertainty="ℓ2 1", **_ROUND),
}


def _folds() -> StratifiedKFold:
    return StratifiedKFold(5, shuffle=True, random_state=0)


def _five(X: np.ndarray, y: np.ndarray) -> list[Split]:
    return list(_folds().split(X, y))


def _first(n_train: int, n: int) -> list[Split]:
    return [(np.arange(n_train), np.arange(n_train, n))]
