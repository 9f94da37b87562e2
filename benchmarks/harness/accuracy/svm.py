"""Nested cross-validation of RM against an equally tuned linear SVC.

python benchmarks/accuracy.py svm --jobs 2

Each row of data is held out once, and scored by models that were tuned and fitted without it.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.parallel import Parallel, delayed

import rmm
from harness import public_data
from harness.report import Row, progress, tabulate


@dataclass(frozen=True)
class Task:
    """A table, its perturbation sets at size 1, and the attack sizes to tune for."""

    name: str
    X: np.ndarray
    y: np.ndarray
    eps: np.ndarray  # a radius, or a row of bars, for each row of X
    norm: str
    sizes: tuple[float, ...]
    unit: str = ""
    standardize: bool = False

    def take(self, rows: np.ndarray) -> Task:
        return replace(self, X=self.X[rows], y=self.y[rows], eps=self.eps[rows])

    def sample(self, n: int) -> Task:
        rows = np.arange(len(self.y))
        return self.take(train_test_split(rows, train_size=n, stratify=self.y, random_state=0)[0])

    def radii(self, model: Any) -> np.ndarray:
        """The size of attack that breaks each row: 0 if it is misclassified already."""
        radii = rmm.certified_radius(model, self.X, self.eps, norm=self.norm)
        return np.where(model.predict(self.X) == self.y, radii, 0.0)

    def folds(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(StratifiedKFold(count, shuffle=True, random_state=0).split(self.X, self.y))

    @property
    def majority(self) -> float:
        return np.unique(self.y, return_counts=True)[1].max() / len(self.y)


@dataclass(frozen=True)
class Design:
    """The numbers of folds, and RM's grid."""

    outer: int = 5
    inner: int = 3
    # Down to where the SVC is constant, so that it too can fall back on the commonest class.
    Cs: tuple[float, ...] = (0.0001, 0.001, 0.01, 0.1, 1.0, 10.0)
    eps_scales: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 1.0)

    @property
    def baseline_Cs(self) -> np.ndarray:
        """As many candidates as RM has, over the same range of C."""
        return np.geomspace(self.Cs[0], self.Cs[-1], len(self.Cs) * len(self.eps_scales))


class Baseline:
    """A fitted linear ``SVC``, one class against the rest, with weights in the units of X."""

    def __init__(self, task: Task, C: float) -> None:
        scaler = StandardScaler(with_mean=False, with_std=task.standardize).fit(task.X)
        self.classes_ = np.unique(task.y)
        fits = [
            SVC(C=C, kernel="linear").fit(scaler.transform(task.X), task.y == label)
            for label in (self.classes_[1:] if len(self.classes_) == 2 else self.classes_)
        ]
        self.coef_ = scaler.transform(np.vstack([fit.coef_ for fit in fits]))  # w / scale
        self.intercept_ = np.hstack([fit.intercept_ for fit in fits])

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.coef_.T + self.intercept_
        return self.classes_[(scores[:, 0] > 0) * 1 if len(self.coef_) == 1 else scores.argmax(1)]


def load_tasks() -> list[Task]:
    tumours, images = public_data.breast_cancer(), public_data.digits()
    means, errors = tumours.X[:, :10], tumours.X[:, 10:20]
    cancer = Task("Breast cancer, boxes", means, tumours.y, errors, "linf", (1, 3), "σ", True)
    digits = Task("Ten digits, ℓ∞", images.X, images.y, np.ones(len(images.y)), "linf", (0.05, 0.1))
    pair = digits.take(np.flatnonzero(np.isin(images.y, [3, 8])))
    return [
        cancer,
        replace(cancer, name="Breast cancer, ellipsoids", norm="l2"),
        replace(pair, name="Digits 3 and 8, ℓ∞", sizes=(0.1, 0.2)),
        replace(pair, name="Digits 3 and 8, ℓ2", norm="l2", sizes=(0.5,)),
        digits,
    ]


def best(first: np.ndarray, second: np.ndarray) -> int:
    """The candidate of highest first score; ties break as in RMClassifierCV."""
    return int(np.lexsort((-second.round(12), -first.round(12)))[0])


def tuned_baselines(task: Task, design: Design) -> Iterator[Baseline]:
    """The SVC tuned for clean accuracy, then for certified accuracy at each size."""
    sizes, folds = np.array([0, *task.sizes]), task.folds(design.inner)

    def held_out_scores(C: float) -> np.ndarray:
        radii = [task.take(test).radii(Baseline(task.take(train), C)) for train, test in folds]
        return np.mean([(fold[:, None] > sizes).mean(axis=0) for fold in radii], axis=0)

    clean, *certified = np.array([held_out_scores(C) for C in design.baseline_Cs]).T
    for index in [best(clean, certified[0]), *(best(scores, clean) for scores in certified)]:
        yield Baseline(task, design.baseline_Cs[index])


def tuned_rms(task: Task, design: Design) -> Iterator[Any]:
    """RM tuned for clean accuracy, then for certified accuracy at each size."""
    options: dict[str, Any] = {"norm": task.norm, "standardize": task.standardize}
    for size in task.sizes:
        search = rmm.RMClassifierCV(
            Cs=design.Cs, eps_scales=design.eps_scales, cv=task.folds(design.inner), **options
        ).fit(task.X, task.y, eps=size * task.eps)
        if size == task.sizes[0]:  # one search scores both metrics
            table = search.cv_results_
            choice = table["params"][
                best(table["mean_test_accuracy"], table["mean_test_certified"])
            ]
            yield rmm.RMClassifier(**choice, **options).fit(task.X, task.y, eps=size * task.eps)
        yield search


def outer_fold(task: Task, design: Design, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Shape (SVC and RM, tunings, held-out rows): the size of attack that breaks each row."""
    seen, held = task.take(train), task.take(test)
    with warnings.catch_warnings(action="ignore", category=rmm.ConstantClassifierWarning):
        tuned = tuned_baselines(seen, design), tuned_rms(seen, design)
        return np.array([[held.radii(model) for model in models] for models in tuned])


def held_out_radii(task: Task, design: Design, jobs: int | None = None) -> np.ndarray:
    """``outer_fold``'s radii for every row, in the table's order."""
    folds = task.folds(design.outer)
    running = Parallel(jobs, return_as="generator")(
        delayed(outer_fold)(task, design, *fold) for fold in folds
    )
    radii = np.concatenate(list(progress(running, desc=task.name, total=len(folds))), axis=2)
    return radii[:, :, np.concatenate([test for _, test in folds]).argsort()]


def estimate(values: np.ndarray, sign: str = "") -> str:
    """A mean over rows and its standard error, in per cent."""
    error = values.std(ddof=1) / np.sqrt(len(values))
    return f"{100 * values.mean():{sign}.1f} ± {100 * error:.1f}"


def report(results: list[tuple[Task, np.ndarray]]) -> Iterator[Row]:
    for task, radii in results:
        for tuning, size in enumerate([0, *task.sizes]):
            svc, rm = (radii[:, tuning] > size).astype(float)
            svc_clean, rm_clean = radii[:, tuning] > 0
            yield {
                "Data": task.name,
                "Tuned for": f"{size:g}{task.unit}" if size else "clean",
                "Constant": f"{100 * task.majority:.1f}",
                "SVC": estimate(svc),
                "RM": estimate(rm),
                "RM − SVC": estimate(rm - svc, "+"),
                "SVC, clean": estimate(svc_clean),
                "RM, clean": estimate(rm_clean),
            }


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=int, help="outer folds to run at once")


def main(args: argparse.Namespace) -> None:
    tasks, design = load_tasks(), Design()
    if args.toy:
        tasks = [task.sample(50) for task in tasks]
        design = Design(outer=2, inner=2, Cs=(1.0,), eps_scales=(0.0, 0.5))
    results = [(task, held_out_radii(task, design, args.jobs)) for task in tasks]
    tabulate(args.out, "svm", report(results))
