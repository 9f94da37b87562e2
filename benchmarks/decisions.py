"""Finding a rare class, and how often a threshold's guarantee holds.

    python benchmarks/decisions.py --data DIR

Each data set is split once into stratified halves. Everything is fitted and tuned on the first.
Prints two Markdown tables.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from harness.public_data import add_data_option, find
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split

import rmm

ASTROMETRY = ["parallax", "pmra", "pmdec"]
GRID = {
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


def cluster_members(folder: Path, seed: int) -> None:
    """The members of NGC 2323, against a box of 1σ bars."""
    from astropy.table import Table

    stars = Table.read(find(folder, "ngc2323.fits")).to_pandas()
    X, y = stars[ASTROMETRY].to_numpy(), stars["member"].to_numpy()
    bars = stars[[f"{name}_error" for name in ASTROMETRY]].to_numpy(float)
    train, test = halves(y, seed)
    scorers = {"certified F1": rmm.robust_scorer(metric="certified_f1"), "clean F1": "f1"}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(
        rmm.RMClassifier(norm="linf"), GRID, scoring=scorers, cv=folds, refit=False
    )
    # Some candidates give the members up, say so, and lose.
    with sklearn.config_context(enable_metadata_routing=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", rmm.RMWarning)
        results = search.fit(X[train], y[train], eps=bars[train]).cv_results_
    print("| Tuned for | Choice | Members' F1 | Certified at 1σ |\n|---|---|--:|--:|")
    for name in scorers:
        choice = results["params"][results[f"rank_test_{name}"].argmin()]
        model = rmm.RMClassifier(norm="linf", **choice).fit(X[train], y[train], eps=bars[train])
        members = rmm.robust_report(model, X[test], y[test], bars[test]).iloc[1]
        print(
            f"| {name} | `{choice}` | {members.f1:.3f} | {members.certified_f1:.3f} |", flush=True
        )


def guarantees(folder: Path, seed: int, draws: int) -> None:
    """The held-out half of flchain is the population, and samples are drawn with replacement."""
    people = pd.read_csv(find(folder, "flchain.csv"))
    X, y = people[["age", "kappa", "lambda"]].to_numpy(), people["outcome"].to_numpy() == "died"
    bars = X * [0, ASSAY_ERROR, ASSAY_ERROR]
    train, test = halves(y, seed)
    model = rmm.RMClassifier(norm="linf", standardize=True, class_weight="balanced")
    model.fit(X[train], y[train], eps=bars[train])
    random = np.random.default_rng(seed)
    print("| Certified target | Sample | Refused | Met | Met with no `confidence` | Mean reached |")
    print("|---|--:|--:|--:|--:|--:|")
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
            (met, plain), refused = (reached >= target).mean(axis=0), np.isnan(reached[:, 0]).mean()
            shares = (f"{share:.1%}" for share in (refused, met, plain, np.nanmean(reached[:, 0])))
            print(f"| {name} {target:.0%} | {size:,} | {' | '.join(shares)} |", flush=True)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_option(parser, required=True)
    parser.add_argument("--seed", type=int, default=0, help="of the splits and the samples")
    parser.add_argument("--draws", type=int, default=1000, help="samples for each line")
    given = parser.parse_args(arguments)
    guarantees(given.data, given.seed, given.draws)
    print()
    cluster_members(given.data, given.seed)


if __name__ == "__main__":
    main()
