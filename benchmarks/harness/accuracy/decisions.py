"""Finding a rare class, and how often a threshold's guarantee holds.

python benchmarks/accuracy.py decisions --data DIR

Each data set is split once into stratified halves. Everything is fitted and tuned on the first.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split

import rmm
from harness.commands import add_data_option, count
from harness.public_data import find
from harness.report import Row, tabulate

ASTROMETRY = ["parallax", "pmra", "pmdec"]
GRID: dict[str, list[Any]] = {
    "features": [rmm.features.Ramps(n, knots="balanced") for n in (16, 32)],
    "class_weight": [None, {True: 3}],
    "C": [10, 100],
    "eps_scale": [0, 0.5, 1],
}
ASSAY_ERROR = 0.1  # of kappa and lambda, as a share of the value: assumed, as the file has no bars
TARGETS = {"recall": 0.9, "precision": 0.3}
CONFIDENCE = 0.95


def halves(y: np.ndarray, seed: int) -> list[np.ndarray]:
    return train_test_split(np.arange(len(y)), test_size=0.5, stratify=y, random_state=seed)


def cluster_members(folder: Path, seed: int, grid: dict[str, Any]) -> Iterator[Row]:
    """The members of NGC 2323, against a box of 1σ bars."""
    from astropy.table import Table

    stars = Table.read(find(folder, "ngc2323.fits")).to_pandas()
    X, y = stars[ASTROMETRY].to_numpy(), stars["member"].to_numpy()
    bars = stars[[f"{name}_error" for name in ASTROMETRY]].to_numpy(float)
    train, test = halves(y, seed)
    scorers = {"certified F1": rmm.robust_scorer(metric="certified_f1"), "clean F1": "f1"}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(
        rmm.RMClassifier(norm="linf"), grid, scoring=scorers, cv=folds, refit=False
    )
    # Some candidates give the members up, say so, and lose.
    with sklearn.config_context(enable_metadata_routing=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", rmm.RMWarning)
        results = search.fit(X[train], y[train], eps=bars[train]).cv_results_
    for name in scorers:
        choice = results["params"][results[f"rank_test_{name}"].argmin()]
        model = rmm.RMClassifier(norm="linf", **choice).fit(X[train], y[train], eps=bars[train])
        members = rmm.robust_report(model, X[test], y[test], bars[test]).iloc[1]
        yield {
            "Tuned for": name,
            "Choice": choice,
            "Members' F1": f"{members.f1:.3f}",
            "Certified at 1σ": f"{members.certified_f1:.3f}",
        }


def guarantees(folder: Path, seed: int, draws: int) -> Iterator[Row]:
    """The held-out half of flchain is the population, and samples are drawn with replacement."""
    people = pd.read_csv(find(folder, "flchain.csv"))
    X, y = people[["age", "kappa", "lambda"]].to_numpy(), people["outcome"].to_numpy() == "died"
    bars = X * [0, ASSAY_ERROR, ASSAY_ERROR]
    train, test = halves(y, seed)
    model = rmm.RMClassifier(norm="linf", standardize=True, class_weight="balanced")
    model.fit(X[train], y[train], eps=bars[train])
    random = np.random.default_rng(seed)
    for name, target in TARGETS.items():
        for size in (500, 2000):
            reached = np.full((draws, 2), np.nan)
            for draw in range(draws):
                rows = random.choice(test, size)
                for column, confidence in enumerate((CONFIDENCE, None)):
                    asked: dict[str, Any] = {name: target, "confidence": confidence}
                    try:
                        model.threshold = rmm.choose_threshold(
                            model, X[rows], y[rows], bars[rows], **asked
                        )
                    except ValueError:
                        continue
                    report = rmm.robust_report(model, X[test], y[test], bars[test])
                    reached[draw, column] = report[f"certified_{name}"].iloc[1]
            met, met_without_confidence = (reached >= target).mean(axis=0)
            yield {
                "Certified target": f"{name} {target:.0%}",
                "Sample": f"{size:,}",
                "Refused": f"{np.isnan(reached[:, 0]).mean():.1%}",
                "Met": f"{met:.1%}",
                "Met with no confidence": f"{met_without_confidence:.1%}",
                "Mean reached": f"{np.nanmean(reached[:, 0]):.1%}",
            }


def add_options(parser: argparse.ArgumentParser) -> None:
    add_data_option(parser, required=True)
    parser.add_argument("--seed", type=int, default=0, help="of the splits and the samples")
    parser.add_argument("--draws", type=count, default=1000, help="samples for each line")


def main(args: argparse.Namespace) -> None:
    draws = 3 if args.toy else args.draws
    grid = {name: values[-1:] for name, values in GRID.items()} if args.toy else GRID
    tabulate(args.out, "thresholds", guarantees(args.data, args.seed, draws))
    print()
    tabulate(args.out, "rare-class", cluster_members(args.data, args.seed, grid))
