"""Held-out clean and certified accuracy on public data, beside gradient boosting under attack.

    python benchmarks/accuracy.py --data DIR [--only NAME ...] [--models KIND ...]

Prints a Markdown table, a line at a time. No held-out row has a say in any setting.
"""

from __future__ import annotations

import argparse
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness.accuracy.box_attack import survives
from harness.accuracy.studies import STUDIES, Study
from harness.public_data import MissingData, add_data_option
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.ensemble import HistGradientBoostingClassifier

import rmm
from rmm.plotting._style import OTHERS, RM

COLOURS = {
    "linear": OTHERS[2].color,
    "additive": OTHERS[0].color,
    "rules": RM.color,
    "boosting": OTHERS[1].color,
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
    model, start = study.model(kind).set_params(n_jobs=jobs), time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=rmm.ConstantClassifierWarning):
        model.fit(study.X[train], study.y[train], eps=study.box(train))
    seconds, X, y, box = time.perf_counter() - start, study.X[test], study.y[test], study.box(test)
    attacked = model.score(rmm.attack(model, X, y, box), y) if kind == "rules" else np.nan
    return Accuracy(model.score(X, y), rmm.robust_accuracy(model, X, y, box), attacked, seconds)


def boosting(study: Study, train: np.ndarray, test: np.ndarray) -> Accuracy:
    def features(X: np.ndarray) -> np.ndarray:
        return X if study.mix is None else X @ study.mix.T

    model, start = HistGradientBoostingClassifier(random_state=0), time.perf_counter()
    model.fit(features(study.X[train]), study.y[train])
    seconds = time.perf_counter() - start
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
    found = [
        boosting(study, *split) if kind == "boosting" else ours(study, kind, *split, jobs)
        for split in study.splits
    ]
    return Accuracy(*np.average(found, axis=0, weights=[len(test) for _, test in study.splits]))


def line(studies: list[Study], found: dict[str, Accuracy]) -> str:
    held = [study.y[study.held_out] for study in studies]
    commonest = np.mean([np.unique(y, return_counts=True)[1].max() / len(y) for y in held])
    cells = [studies[0].title, studies[0].uncertainty, f"{100 * commonest:.1f}"]
    for kind in COLOURS:
        shares = found[kind][: 3 if kind == "rules" else 2] if kind in found else ()
        cells.append(" / ".join(f"{100 * share:.1f}" for share in shares) or "–")
    cells += [f"{found[k].seconds:.3g}" if k in found else "–" for k in ("rules", "boosting")]
    return f"| {' | '.join(cells)} |"


def compile_rules() -> None:
    """So that no line's time includes compiling."""
    X = np.random.default_rng(0).normal(size=(200, 2))
    rmm.RMClassifier(features=rmm.features.Rules()).fit(X, X.prod(axis=1) > 0, eps=0.01)


def draw(results: dict[str, dict[str, Accuracy]]) -> Figure:
    """A bar for each model's robust accuracy, and a paler one on to its clean accuracy."""
    figure = Figure(figsize=(8, 1.2 + 0.6 * len(results)), layout="constrained")
    ax = figure.subplots()
    for row, found in enumerate(results.values()):
        for place, (kind, (clean, robust, _, _)) in enumerate(found.items()):
            height = row + 0.21 * (place - (len(found) - 1) / 2)
            ax.barh(height, 100 * clean, 0.19, color=COLOURS[kind], alpha=0.25)
            ax.barh(height, 100 * robust, 0.19, color=COLOURS[kind])
    ax.set_yticks(range(len(results)), list(results))
    ax.set(xlim=(0, 100), ylim=(len(results) - 0.5, -0.5), axisbelow=True)
    ax.set_xlabel("held-out accuracy, % (pale: with no perturbation)")
    ax.grid(axis="x", color="0.9")
    ax.spines[["top", "right"]].set_visible(False)
    words = ["linear, certified", "ramps, certified", "rules, certified", "boosting, attacked"]
    handles = [Line2D([], [], color=colour, linewidth=7) for colour in COLOURS.values()]
    figure.legend(handles, words, loc="outside upper center", ncols=4, frameon=False)
    return figure


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_option(parser, required=True)
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--models", nargs="+", choices=COLOURS, default=list(COLOURS))
    parser.add_argument("--jobs", type=int, help="fits to run at once")
    parser.add_argument("--picture", type=Path, help="where to save the bars")
    options = parser.parse_args(arguments)
    print(
        "| Data | Uncertainty | Constant | Linear | Ramps | Rules | Boosting | Rules, s | "
        "Boosting, s |\n|---|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    compile_rules()
    results = {}
    for name in options.only:
        try:
            made = STUDIES[name](options.data)
        except MissingData as error:
            print(f"| {name} | skipped: {error} | | | | | | | |")
            continue
        studies = made if isinstance(made, list) else [made]
        found = results[f"{studies[0].title}\n{studies[0].uncertainty}"] = {
            kind: Accuracy(*np.mean([measure(own, kind, options.jobs) for own in studies], axis=0))
            for kind in studies[0].kinds
            if kind in options.models
        }
        print(line(studies, found), flush=True)
    if options.picture and results:
        options.picture.parent.mkdir(parents=True, exist_ok=True)
        draw(results).savefig(options.picture, dpi=120)


if __name__ == "__main__":
    main()
