"""Held-out clean and certified accuracy on public data, beside gradient boosting under attack.

python benchmarks/accuracy.py held-out --data DIR --only quasars cod-rna --models rules

No held-out row has a say in any setting.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.ensemble import HistGradientBoostingClassifier

import rmm
from harness import pictures
from harness.accuracy.box_attack import survives
from harness.accuracy.studies import STUDIES, Study
from harness.commands import add_data_option, skip_if_missing
from harness.measuring import seconds_of
from harness.report import Row, Table, progress

HEADINGS = {
    "linear": "Linear",
    "additive": "Ramps",
    "columns": "Rules, no sums",
    "rules": "Rules",
    "boosting": "Boosting",
}
COLOURS = {
    "linear": pictures.SKY,
    "additive": pictures.GREEN,
    "columns": pictures.ORANGE,
    "rules": pictures.BLUE,
    "boosting": pictures.PINK,
}
FEW_COLUMNS = 100  # with more, the attack on boosting tries only the two ends of each interval


class Accuracy(NamedTuple):
    clean: float
    robust: float  # certified for ours; what the attack leaves for boosting
    attacked: float  # what an attack leaves, for rules and boosting
    seconds: float  # of one fit


def ours(
    study: Study, kind: str, train: np.ndarray, test: np.ndarray, jobs: int | None
) -> Accuracy:
    model = study.model(kind).set_params(n_jobs=jobs)
    with warnings.catch_warnings(action="ignore", category=rmm.ConstantClassifierWarning):
        seconds = seconds_of(
            lambda: model.fit(study.X[train], study.y[train], eps=study.sets(train))
        )
    X, y, sets = study.X[test], study.y[test], study.sets(test)
    attacked = model.score(rmm.attack(model, X, y, sets), y) if kind == "rules" else np.nan
    return Accuracy(model.score(X, y), rmm.robust_accuracy(model, X, y, sets), attacked, seconds)


def boosting(study: Study, train: np.ndarray, test: np.ndarray) -> Accuracy:
    def features(X: np.ndarray) -> np.ndarray:
        return X if study.mix is None else X @ study.mix.T

    model = HistGradientBoostingClassifier(random_state=0)
    seconds = seconds_of(lambda: model.fit(features(study.X[train]), study.y[train]))
    X, truth = study.X[test], np.searchsorted(model.classes_, study.y[test])
    stops = 9 if X.shape[1] <= FEW_COLUMNS else 2
    left = survives(
        lambda points: model.predict_proba(features(points)),
        truth,
        X,
        *study.ends(train, test),
        stops,
    ).mean()
    return Accuracy(model.score(features(X), study.y[test]), left, left, seconds)


def measure(study: Study, kind: str, jobs: int | None = None) -> Accuracy:
    """A model's accuracy over all held-out rows."""
    accuracies = [
        boosting(study, *split) if kind == "boosting" else ours(study, kind, *split, jobs)
        for split in study.splits
    ]
    return Accuracy(
        *np.average(accuracies, axis=0, weights=[len(test) for _, test in study.splits])
    )


def row_of(studies: list[Study], accuracies: dict[str, Accuracy]) -> Row:
    held = [study.y[study.held_out] for study in studies]
    commonest = np.mean([np.unique(y, return_counts=True)[1].max() / len(y) for y in held])
    row = {"Data": studies[0].title, "Uncertainty": studies[0].uncertainty}
    row["Constant"] = f"{100 * commonest:.1f}"
    for kind, heading in HEADINGS.items():
        shares = accuracies[kind][: 3 if kind == "rules" else 2] if kind in accuracies else ()
        row[heading] = " / ".join(f"{100 * share:.1f}" for share in shares) or "–"
    for kind in ("rules", "boosting"):
        row[f"{HEADINGS[kind]}, s"] = (
            f"{accuracies[kind].seconds:.3g}" if kind in accuracies else "–"
        )
    return row


def compile_rules() -> None:
    """So that no line's time includes compiling."""
    X = np.random.default_rng(0).normal(size=(200, 2))
    rmm.RMClassifier(features=rmm.features.Rules()).fit(X, X.prod(axis=1) > 0, eps=0.01)


def draw(results: dict[str, dict[str, Accuracy]]) -> Figure:
    """A bar for each model's robust accuracy, and a paler one on to its clean accuracy."""
    figure = Figure(figsize=(8, 1.2 + 0.6 * len(results)), layout="constrained")
    ax = figure.subplots()
    for row, accuracies in enumerate(results.values()):
        for place, (kind, (clean, robust, _, _)) in enumerate(accuracies.items()):
            height = row + 0.21 * (place - (len(accuracies) - 1) / 2)
            ax.barh(height, 100 * clean, 0.19, color=COLOURS[kind], alpha=0.25)
            ax.barh(height, 100 * robust, 0.19, color=COLOURS[kind])
    ax.set_yticks(range(len(results)), list(results))
    ax.set(xlim=(0, 100), ylim=(len(results) - 0.5, -0.5), axisbelow=True)
    ax.set_xlabel("certified held-out accuracy, % (pale: with no perturbation)")
    ax.grid(axis="x", color="0.9")
    ax.spines[["top", "right"]].set_visible(False)
    words = [*list(HEADINGS.values())[:-1], "Boosting, attacked"]
    handles = [Line2D([], [], color=colour, linewidth=7) for colour in COLOURS.values()]
    figure.legend(handles, words, loc="outside upper center", ncols=5, frameon=False)
    return figure


def add_options(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser, required=True)
    parser.add_argument("--only", nargs="+", choices=STUDIES, help="default: all that are at hand")
    parser.add_argument("--models", nargs="+", choices=COLOURS, default=list(COLOURS))
    parser.add_argument("--jobs", type=int, help="fits to run at once")
    parser.add_argument("--picture", type=Path, help="where to save the bars")


def main(args: argparse.Namespace) -> None:
    compile_rules()
    table, results = Table(args.out, "held-out"), {}
    for name in progress(args.only or STUDIES, unit="study"):
        with skip_if_missing(name, asked_for=bool(args.only)):
            made = STUDIES[name](args.data)
            studies = made if isinstance(made, list) else [made]
            if args.toy:
                studies = [studies[0].as_toy()]
            accuracies = {
                kind: Accuracy(*np.mean([measure(study, kind, args.jobs) for study in studies], 0))
                for kind in studies[0].kinds
                if kind in args.models
            }
            results[f"{studies[0].title}\n{studies[0].uncertainty}"] = accuracies
            row = row_of(studies, accuracies)
            table.add(row, row)
    print(table)
    if args.picture and results:
        pictures.save(draw(results), args.picture, dpi=120)
