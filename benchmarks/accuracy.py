"""Held-out clean and certified accuracy on public data, beside gradient boosting under attack.

    python benchmarks/accuracy.py --data DIR [--only NAME ...] [--jobs N] [--picture FILE.png]

Prints a Markdown table, a line at a time. No held-out row has a say in any setting.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness.box_attack import survives
from harness.public_data import MissingData, add_data_option
from harness.studies import STUDIES, Study
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.ensemble import HistGradientBoostingClassifier

import rmm
from rmm.plotting._style import OTHERS, RM

COLOURS = {"linear": RM.color, "additive": OTHERS[0].color, "boosting": OTHERS[1].color}
FEW_COLUMNS = 100  # with more, the attack on boosting tries only the two ends of each interval


class Accuracy(NamedTuple):
    clean: float
    robust: float  # certified for ours; what the attack leaves for boosting


def ours(
    study: Study, kind: str, train: np.ndarray, test: np.ndarray, jobs: int | None
) -> Accuracy:
    model = study.model(kind).set_params(n_jobs=jobs)
    with warnings.catch_warnings(action="ignore", category=rmm.ConstantClassifierWarning):
        model.fit(study.X[train], study.y[train], eps=study.box(train))
    X, y = study.X[test], study.y[test]
    return Accuracy(model.score(X, y), rmm.robust_accuracy(model, X, y, study.box(test)))


def boosting(study: Study, train: np.ndarray, test: np.ndarray) -> Accuracy:
    def features(X: np.ndarray) -> np.ndarray:
        return X if study.mix is None else X @ study.mix.T

    model = HistGradientBoostingClassifier(random_state=0)
    model.fit(features(study.X[train]), study.y[train])
    X, truth = study.X[test], np.searchsorted(model.classes_, study.y[test])
    stops = 9 if X.shape[1] <= FEW_COLUMNS else 2
    left = survives(
        lambda points: model.predict_proba(features(points)),
        truth,
        X,
        *study.ends(train, test),
        stops,
    )
    return Accuracy(model.score(features(X), study.y[test]), left.mean())


def measure(study: Study, jobs: int | None = None) -> dict[str, Accuracy]:
    """Each model's accuracy over all held-out rows."""
    by_split = {
        kind: [ours(study, kind, *split, jobs) for split in study.splits] for kind in study.kinds
    }
    by_split["boosting"] = [boosting(study, *split) for split in study.splits]
    sizes = [len(test) for _, test in study.splits]
    return {
        kind: Accuracy(*np.average(found, axis=0, weights=sizes))
        for kind, found in by_split.items()
    }


def line(study: Study, found: dict[str, Accuracy]) -> str:
    held = study.y[study.held_out]
    commonest = np.unique(held, return_counts=True)[1].max() / len(held)
    cells = [study.title, study.uncertainty, f"{len(held):,}", f"{100 * commonest:.1f}"]
    for kind in COLOURS:
        cells.append(" / ".join(f"{100 * share:.1f}" for share in found.get(kind, ())) or "not run")
    return f"| {' | '.join(cells)} |"


def draw(results: dict[str, dict[str, Accuracy]]) -> Figure:
    """A bar for each model's robust accuracy, and a paler one on to its clean accuracy."""
    figure = Figure(figsize=(8, 1.2 + 0.55 * len(results)), layout="constrained")
    ax = figure.subplots()
    for row, found in enumerate(results.values()):
        for place, (kind, (clean, robust)) in enumerate(found.items()):
            height = row + 0.26 * (place - (len(found) - 1) / 2)
            ax.barh(height, 100 * clean, 0.24, color=COLOURS[kind], alpha=0.25)
            ax.barh(height, 100 * robust, 0.24, color=COLOURS[kind])
    ax.set_yticks(range(len(results)), list(results))
    ax.set(xlim=(0, 100), ylim=(len(results) - 0.5, -0.5), axisbelow=True)
    ax.set_xlabel("held-out accuracy, % (pale: with no perturbation)")
    ax.grid(axis="x", color="0.9")
    ax.spines[["top", "right"]].set_visible(False)
    words = ["linear RM, certified", "additive RM, certified", "gradient boosting, after an attack"]
    handles = [Line2D([], [], color=colour, linewidth=7) for colour in COLOURS.values()]
    figure.legend(handles, words, loc="outside upper center", ncols=3, frameon=False)
    return figure


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_option(parser, required=True)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--jobs", type=int, help="fits to run at once")
    parser.add_argument("--picture", type=Path, help="where to save the bars")
    options = parser.parse_args(arguments)
    print("| Data | Uncertainty | Held-out rows | Constant | Linear | Additive | Boosting |")
    print("|---|---|--:|--:|--:|--:|--:|")
    results = {}
    for name in options.only:
        try:
            study = STUDIES[name](options.data)
        except MissingData as error:
            print(f"| {name} | skipped: {error} | | | | | |")
            continue
        found = results[f"{study.title}\n{study.uncertainty}"] = measure(study, options.jobs)
        print(line(study, found), flush=True)
    if options.picture and results:
        options.picture.parent.mkdir(parents=True, exist_ok=True)
        draw(results).savefig(options.picture, dpi=120)


if __name__ == "__main__":
    main()
